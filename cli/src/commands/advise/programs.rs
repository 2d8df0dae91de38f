//! Users' own applications, which `advise` measures beside the workloads.

use std::collections::BTreeMap;
use std::io::{Read, Seek};
use std::path::Path;

use analysis::advice::{Error, Laboratory, Simulation, cpu_stand_in};
use anyhow::{Context, Result, anyhow, ensure};
use capi_support::startup;
use hsa_runtime::Statistics;
use hsa_runtime::platform::Nyuzi;
use hsa_runtime::profiling::Times;
use serde::Deserialize;

use crate::program::Program;
use crate::{files, report};

/// The version of the file format.
const VERSION: u32 = 1;

const MAX_FILE_BYTES: u64 = 1 << 20;

/// How many of a failed program's last lines are shown.
const LINES_SHOWN: usize = 10;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    version: u32,
    /// For each application, the words of a command that serves one request.
    programs: BTreeMap<String, Vec<String>>,
}

#[derive(PartialEq)]
struct Run {
    nyuzi: Nyuzi,
    application: String,
    size: Vec<u32>,
    is_scalar: bool,
}

/// Runs the applications that have a command, and leaves the others to the simulation of workloads.
pub(super) struct Programs {
    commands: BTreeMap<String, Vec<String>>,
    workloads: Simulation,
    variables: Vec<(&'static str, String)>,
    known_times: Vec<(Run, Times)>,
}

fn read_commands(path: &Path) -> Result<BTreeMap<String, Vec<String>>> {
    let text = String::from_utf8(files::read(path, MAX_FILE_BYTES)?).ok();
    let text = text.context("it is not UTF-8; save it so")?;
    let file: File = toml::from_str(text.trim_start_matches('\u{feff}'))?;
    ensure!(
        file.version == VERSION,
        "it has version {}, and only {VERSION} is known",
        file.version
    );
    for (name, words) in &file.programs {
        ensure!(!words.is_empty(), "the command for {name} is empty");
    }
    Ok(file.programs)
}

/// `{size}` becomes all sides, as in `640x480`, and `{1}` the first.
fn fill_in(word: &str, size: &[u32]) -> Result<String> {
    let mut word = word.replace("{size}", &report::extent(size));
    for (number, side) in (1..).zip(size) {
        word = word.replace(&format!("{{{number}}}"), &side.to_string());
    }
    let missing = format!("{{{}}}", size.len() + 1);
    ensure!(
        !word.contains(&missing),
        "its command has {missing}, but the size has no such side"
    );
    Ok(word)
}

impl Programs {
    /// `variables` go to every program.
    pub(super) fn read(
        path: Option<&Path>,
        workloads: Simulation,
        variables: Vec<(&'static str, String)>,
    ) -> Result<Self> {
        let read = |path: &Path| read_commands(path).with_context(|| path.display().to_string());
        Ok(Self {
            commands: path.map(read).transpose()?.unwrap_or_default(),
            workloads,
            variables,
            known_times: Vec::new(),
        })
    }

    fn times(
        &mut self,
        nyuzi: Nyuzi,
        application: &str,
        size: &[u32],
        is_scalar: bool,
    ) -> Result<Times, Error> {
        let run = Run {
            nyuzi,
            application: application.into(),
            size: size.into(),
            is_scalar,
        };
        if let Some((_, times)) = self.known_times.iter().find(|(known, _)| *known == run) {
            return Ok(times.clone());
        }
        let times = self.measure(&run).map_err(|error| Error::Measurement {
            application: application.into(),
            size: size.into(),
            reason: format!("{error:#}"),
        })?;
        self.known_times.push((run, times.clone()));
        Ok(times)
    }

    fn measure(&self, run: &Run) -> Result<Times> {
        let words = self.commands[&run.application].iter();
        let words = words.map(|word| fill_in(word, &run.size).map(Into::into));
        let program = Program(words.collect::<Result<_>>()?);
        let mut variables = self.variables.clone();
        variables.extend(run.is_scalar.then(|| (startup::SCALAR, "1".into())));
        let platform = self.workloads.platform_with(&run.nyuzi);
        let mut output = tempfile::tempfile()?;
        let outcome = program.time(&platform, &variables, output.try_clone()?, None)?;
        outcome.or_else(|trouble| {
            let mut printed = Vec::new();
            output.rewind()?;
            output.read_to_end(&mut printed)?;
            let printed = String::from_utf8_lossy(&printed);
            let lines = Vec::from_iter(printed.lines());
            let last = lines[lines.len().saturating_sub(LINES_SHOWN)..].join("\n");
            Err(anyhow!("{trouble}\n{last}"))
        })
    }
}

impl Laboratory for Programs {
    fn knows(&self, application: &str) -> bool {
        self.commands.contains_key(application) || self.workloads.knows(application)
    }

    fn time_on_cpu(&mut self, application: &str, size: &[u32]) -> Result<f64, Error> {
        if !self.commands.contains_key(application) {
            return self.workloads.time_on_cpu(application, size);
        }
        let times = self.times(cpu_stand_in(&self.present()), application, size, true)?;
        Ok(times.elapsed().seconds())
    }

    fn present(&self) -> Nyuzi {
        self.workloads.present()
    }

    fn candidates(&mut self, application: &str, size: &[u32]) -> Result<Vec<Nyuzi>, Error> {
        if !self.commands.contains_key(application) {
            return self.workloads.candidates(application, size);
        }
        let costs = self
            .times(self.present(), application, size, false)?
            .costs();
        let mut work = Statistics::default();
        work.instructions = costs.instructions;
        work.wavefronts = costs.wavefronts;
        let bytes = costs.bytes_read + costs.bytes_written;
        Ok(self.workloads.shortlist(&work, bytes as usize))
    }

    fn time_on(&mut self, nyuzi: &Nyuzi, application: &str, size: &[u32]) -> Result<f64, Error> {
        if !self.commands.contains_key(application) {
            return self.workloads.time_on(nyuzi, application, size);
        }
        Ok(self
            .times(*nyuzi, application, size, false)?
            .elapsed()
            .seconds())
    }
}
