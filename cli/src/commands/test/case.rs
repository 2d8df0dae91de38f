//! Runs one case and judges its outcome.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use hsa_runtime::{
    Checks, CodeObject, Executable, FindingPattern, Grid, Instruments, Kernel, Runtime,
};

use super::suite::{Case, Several};
use crate::array::{Array, Element, Kind};
use crate::commands::finalize::{Sources, protect_listed_sources};
use crate::commands::run::binding::{Binder, Value, position};
use crate::commands::run::choose_kernel;
use crate::commands::run::syntax::{Given, Source};
use crate::options::SystemOptions;

const DEFAULT_TIMEOUT_SECONDS: f64 = 60.0;

/// What the cases of one file share.
pub(super) struct Setting<'a> {
    runtime: &'a Runtime,
    system: &'a SystemOptions,
    instruments: &'a Instruments,
    /// Where their data files are.
    folder: &'a Path,
    /// By the modules, and whether addresses are exact.
    finalized: HashMap<(Vec<PathBuf>, bool), CodeObject>,
}

impl<'a> Setting<'a> {
    pub(super) fn new(
        runtime: &'a Runtime,
        system: &'a SystemOptions,
        instruments: &'a Instruments,
        file: &'a Path,
    ) -> Self {
        Self {
            runtime,
            system,
            instruments,
            folder: file.parent().unwrap_or(file),
            finalized: HashMap::new(),
        }
    }

    /// Loads the code afresh, so that no case sees what another has left in a variable.
    fn load(&mut self, case: &Case) -> Result<Executable> {
        let code = match self
            .finalized
            .entry((case.files.clone(), case.exact_addresses))
        {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(entry) => {
                let sources = Sources {
                    files: case.files.clone(),
                    exact_addresses: case.exact_addresses,
                    no_vectorize: false,
                    skip_pass: Vec::new(),
                    preprocessor: Default::default(),
                };
                sources.protect_includes()?;
                let code =
                    sources.compile(self.runtime.platform(), self.instruments.needs_source())?;
                if crate::files::replaces_any() {
                    protect_listed_sources(&code)?;
                }
                entry.insert(code)
            }
        };
        Ok(self.runtime.agent().load(code)?)
    }
}

impl Case {
    /// Fails with the reason, unless the case passes.
    pub(super) fn check(&self, setting: &mut Setting) -> Result<()> {
        if self.finding.is_some() {
            return self.check_findings(setting, &self.findings()?);
        }
        self.check_outcome(setting)
    }

    /// It runs on a system of its own, so that its findings are not those of the whole run.
    fn check_findings(&self, setting: &Setting, expected: &[FindingPattern]) -> Result<()> {
        let mut instruments = setting.instruments.clone();
        instruments.checks = Checks::ALL;
        instruments.profiles = false;
        let runtime = setting.system.start_watched(&instruments)?;
        let mut own = Setting {
            runtime: &runtime,
            instruments: &instruments,
            finalized: HashMap::new(),
            ..*setting
        };
        if self.error.is_some() || !self.expect.is_empty() {
            self.check_outcome(&mut own)?;
        } else if let Err(error) = self.run(&mut own) {
            // A bad access is still made, so a fault may follow its finding.
            let is_fault = matches!(error.downcast_ref(), Some(hsa_runtime::Error::Fault(_)));
            if !is_fault || expected.is_empty() {
                return Err(error);
            }
        }
        let findings = runtime.findings();
        if let Some(missing) = expected
            .iter()
            .find(|wanted| !findings.iter().any(|it| wanted.matches(it)))
        {
            bail!("the checks have found nothing with {missing}");
        }
        match findings
            .iter()
            .find(|it| !expected.iter().any(|wanted| wanted.matches(it)))
        {
            Some(finding) => bail!("this finding is not expected: {finding}"),
            None => Ok(()),
        }
    }

    fn check_outcome(&self, setting: &mut Setting) -> Result<()> {
        let phrases = self.error.as_ref().map_or(&[][..], Several::as_slice);
        ensure!(
            phrases.is_empty() != self.expect.is_empty(),
            "a case needs either `expect` or `error`, or else `finding`"
        );
        ensure!(
            !phrases.contains(&String::new()),
            "`error` must not be empty"
        );
        let (kernel, values) = match self.run(setting) {
            Ok(_) if !phrases.is_empty() => {
                bail!("there was no error, but one with {phrases:?} is expected")
            }
            Ok(outcome) => outcome,
            // Only the system's own errors can be expected, and not a mistake in the case.
            Err(error) if phrases.is_empty() || !error.is::<hsa_runtime::Error>() => {
                return Err(error);
            }
            Err(error) => {
                let message = format!("{error:#}");
                return match phrases.iter().find(|&phrase| !message.contains(phrase)) {
                    Some(phrase) => bail!("the error does not say {phrase:?}: {message}"),
                    None => Ok(()),
                };
            }
        };
        for (name, expected) in &self.expect {
            let actual = values[position(&kernel, name)?].array();
            let actual = actual.with_context(|| format!("argument `{name}` is not a buffer"))?;
            let expected =
                source(expected, setting.folder).and_then(|it| expected_array(it, actual));
            let expected = expected.with_context(|| format!("expect.{name}"))?;
            self.compare(name, actual, &expected)?;
        }
        Ok(())
    }

    /// The kernel, and its arguments after it has run.
    fn run(&self, setting: &mut Setting) -> Result<(Kernel, Vec<Value>)> {
        let seconds = self.timeout.unwrap_or(DEFAULT_TIMEOUT_SECONDS);
        let timeout = Duration::try_from_secs_f64(seconds).context("`timeout`")?;
        let runtime = setting.runtime;
        let executable = setting.load(self)?;
        let kernel = choose_kernel(&executable, self.kernel.as_deref(), "`kernel`")?;
        let sizes = self.grid.as_ref().map_or(&[1][..], Several::as_slice);
        let binder = Binder {
            runtime,
            executable: &executable,
            kernel: &kernel,
            grid: sizes,
        };
        let mut values = binder.bind(&self.given(setting.folder)?, "an entry of `args`")?;
        let mut grid = Grid::new(sizes).with_dynamic_group_bytes(self.group_memory);
        if let Some(group) = &self.group {
            grid = grid.with_group(group.as_slice());
        }

        // Dropping the queue ends a kernel that is still running.
        let queue = runtime.agent().queue()?;
        let arguments: Vec<_> = values.iter().map(Value::argument).collect();
        let outcome = queue
            .enqueue(&kernel, grid, &arguments)?
            .wait_timeout(timeout);
        outcome.with_context(|| {
            format!("the kernel has not ended after {seconds} s; `timeout` allows more")
        })??;
        values.iter_mut().for_each(Value::read_back);
        Ok((kernel, values))
    }

    fn given(&self, folder: &Path) -> Result<Vec<Given>> {
        let given = |(name, value): (&String, _)| {
            Ok(Given {
                name: Some(name.clone()),
                source: source(value, folder).with_context(|| format!("args.{name}"))?,
            })
        };
        self.args.iter().map(given).collect()
    }

    fn compare(&self, name: &str, actual: &Array, expected: &Array) -> Result<()> {
        let element = expected.element;
        ensure!(
            actual.bytes.len() == expected.bytes.len(),
            "`{name}` is {actual}, but the expected values are {expected}"
        );
        let pairs = actual
            .bytes
            .chunks(element.bytes)
            .zip(expected.bytes.chunks(element.bytes));
        let total = pairs.len();
        let mut wrong = pairs
            .enumerate()
            .filter(|(_, (got, wanted))| !self.agree(element, got, wanted));
        let Some((index, (got, wanted))) = wrong.next() else {
            return Ok(());
        };
        let [got, wanted] = [got, wanted].map(|it| element.format(it));
        let count = 1 + wrong.count();
        bail!("{name}[{index}] is {got}, not {wanted}; wrong elements: {count} of {total}")
    }

    fn agree(&self, element: Element, got: &[u8], wanted: &[u8]) -> bool {
        if got == wanted || element.kind != Kind::Float {
            return got == wanted;
        }
        let [got, wanted] = [got, wanted].map(|bytes| element.float(bytes));
        let is_near = wanted.is_finite() && (got - wanted).abs() <= self.tolerance * wanted.abs();
        got.is_nan() && wanted.is_nan() || self.tolerance > 0.0 && is_near
    }
}

fn source(value: &impl ToString, folder: &Path) -> Result<Source> {
    let text = value.to_string();
    ensure!(!text.is_empty(), "the value is missing");
    let mut source: Source = text.parse()?;
    source.place_in(folder);
    Ok(source)
}

/// Numbers have the buffer's type unless they state one, and a single one stands for all.
fn expected_array(source: Source, actual: &Array) -> Result<Array> {
    match source {
        Source::Numbers(stated, text) => {
            let mut array = Array::parse(stated.unwrap_or(actual.element), &text)?;
            if array.shape == [1] {
                array.shape[0] = actual.bytes.len() / array.element.bytes;
                array.bytes = array.bytes.repeat(array.shape[0]);
            }
            Ok(array)
        }
        Source::List(element, text) => Array::parse(element, &text),
        Source::File(file) => file.read(Some(actual.element)),
        _ => bail!("it must be numbers or a file"),
    }
}
