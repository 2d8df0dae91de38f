//! A whole program as the subject of a sweep.

use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;

use analysis::sweep::{Measurement, Subject};
use anyhow::{Context, Result, bail, ensure};
use capi_support::startup;
use hsa_runtime::Platform;

use super::choices::Choices;
use crate::program::Program;
use crate::report;
use crate::sampling::SamplingOptions;

/// In the sweep's folder, the one for what failed runs have printed.
const OUTPUTS: &str = "output";

pub(super) struct SweptProgram<'a> {
    pub(super) program: Program,
    pub(super) sampling: &'a SamplingOptions,
    /// What all points share, as options of the command.
    pub(super) group: Option<&'a [u32]>,
    pub(super) macros: &'a [String],
}

impl SweptProgram<'_> {
    pub(super) fn describe(&self) -> Result<Subject> {
        self.program.check_libraries()?;
        let mut details = self.program.line();
        for (name, value) in self.variables(self.group, &[])? {
            details += &format!(", {name}={value}");
        }
        Ok(Subject::new(
            &self.program.name(),
            &details,
            self.program.contents()?,
        ))
    }

    /// Fails if a program cannot be given these choices.
    pub(super) fn check(&self, choices: &Choices) -> Result<()> {
        ensure!(
            !choices.has_conditions(),
            "a program makes its own fences, so `fences` and `caches` are for a kernel"
        );
        self.variables(None, &choices.macros).map(drop)
    }

    fn variables(
        &self,
        group: Option<&[u32]>,
        macros: &[String],
    ) -> Result<Vec<(&'static str, String)>> {
        let mut variables = self.sampling.variables();
        variables.extend(group.map(|sides| (startup::GROUP, report::extent(sides))));
        let mut options = Vec::from_iter(startup::variable(startup::BUILD_OPTIONS));
        for definition in self.macros.iter().chain(macros) {
            ensure!(
                !definition.ends_with('\\'),
                "the macro {definition} cannot end in a backslash"
            );
            options.push(format!("\"-D{}\"", definition.replace('"', "\\\"")));
        }
        variables
            .extend((!options.is_empty()).then(|| (startup::BUILD_OPTIONS, options.join(" "))));
        Ok(variables)
    }

    pub(super) fn measure(
        &self,
        run: usize,
        platform: &Platform,
        choices: &Choices,
        folder: &Path,
        timeout: Option<Duration>,
    ) -> Result<Measurement> {
        // The reason must be the same wherever the folder is.
        let name = Path::new(OUTPUTS).join(format!("point-{}.txt", run + 1));
        let path = folder.join(&name);
        let output = fs::create_dir_all(folder.join(OUTPUTS)).and_then(|()| File::create(&path));
        let output = output.with_context(|| format!("cannot write {}", path.display()))?;
        let variables = self.variables(choices.group.as_deref().or(self.group), &choices.macros)?;
        match self.program.time(platform, &variables, output, timeout)? {
            Err(trouble) => bail!("{trouble}; its output is in {}", name.display()),
            Ok(times) => {
                _ = fs::remove_file(path);
                match self.sampling.missing_kernel(&times) {
                    Some(complaint) => bail!(complaint),
                    None => Ok(Measurement::of_program(&times, platform)),
                }
            }
        }
    }
}
