//! The options that check, limit, trace and profile kernels.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::Args;
use hsa_runtime::{Checks, Finding, Instruments, OnDeadlock, Profile, Runtime, Traced};

use crate::options::{BOARDS, load_board};
use crate::{files, report};

#[derive(Args)]
#[command(next_help_heading = "Checks and profiles")]
pub(crate) struct InstrumentOptions {
    /// Find bad accesses, races, uninitialized values and other mistakes. KINDS are bounds, freed,
    /// alignment, uninitialized, race, barrier, async, acquire, release, flags, mapped, order and api;
    /// no-race turns one off
    #[arg(long, value_name = "KINDS", num_args = 0..=1, require_equals = true, default_missing_value = "all")]
    check: Option<Spelled<Checks>>,
    /// Let work-items write the same value to one place. This and the next two imply --check
    #[arg(long)]
    allow_equal_writes: bool,
    /// Ignore the findings that a TOML file describes
    #[arg(long, value_name = "FILE")]
    suppressions: Option<PathBuf>,
    /// Also write each finding to a file, as a line of JSON
    #[arg(long, value_name = "FILE")]
    findings: Option<PathBuf>,
    /// Stop a kernel after so much host time, and say what it was waiting for
    #[arg(long, value_name = "SECONDS", value_parser = Instruments::parse_seconds)]
    timeout: Option<Duration>,
    /// The same, after so many Nyuzi instructions
    #[arg(long, value_name = "COUNT", value_parser = Instruments::parse_count)]
    max_instructions: Option<u64>,
    /// Print each HSAIL instruction with its mask and results. WHO is all, group=X,Y,Z or item=X,Y,Z
    #[arg(long, value_name = "WHO")]
    trace_instructions: Option<Spelled<Traced>>,
    /// Print cycles, stalls and misses by source line. This and the next two imply --mode timed
    #[arg(long)]
    profile: bool,
    /// Write a timeline that Perfetto opens
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Write a page that says where the time went
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Give a profile no advice, for which dispatches run again on about ten other platforms
    #[arg(long)]
    no_advice: bool,
    /// The board that advice must fit [default: the platform's, or sidewinder]
    #[arg(long, value_name = BOARDS, value_parser = crate::options::board)]
    board: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Checks and profiles")]
pub(crate) struct DebugOption {
    /// Stop before the first line of a kernel, and take commands as gdb does; `help` lists them
    #[arg(long)]
    debug: bool,
}

impl DebugOption {
    pub(crate) fn apply(&self, chosen: &mut Chosen) {
        chosen.instruments.debugs |= self.debug;
    }

    pub(crate) fn export(&self, command: &mut Command) {
        if self.debug {
            command.env("NYUZI_HSA_DEBUG", "1");
        }
    }
}

/// An option's value with its text, which a variable can pass on.
#[derive(Clone)]
struct Spelled<T> {
    value: T,
    text: String,
}

impl<T: FromStr> FromStr for Spelled<T> {
    type Err = T::Err;

    fn from_str(text: &str) -> Result<Self, T::Err> {
        Ok(Self {
            value: text.parse()?,
            text: text.to_owned(),
        })
    }
}

/// What the instruments of one or more runtimes have gathered.
#[derive(Default)]
pub(crate) struct Gathered {
    findings: Vec<Finding>,
    profile: Profile,
}

impl Gathered {
    pub(crate) fn of(runtime: &Runtime) -> Self {
        Self {
            findings: runtime.findings(),
            profile: runtime.profile().unwrap_or_default(),
        }
    }

    pub(crate) fn append(&mut self, later: Self) {
        self.findings.extend(later.findings);
        self.profile.append(later.profile);
    }

    /// The findings as JSON, unless there is none.
    pub(crate) fn findings_to_json(&self) -> Option<serde_json::Value> {
        let parse = |it: &Finding| serde_json::from_str::<serde_json::Value>(&it.to_json()).ok();
        (!self.findings.is_empty()).then(|| self.findings.iter().map(parse).collect())
    }

    /// Fails if anything has been found.
    pub(crate) fn verdict(&self) -> Result<()> {
        match Finding::summary(&self.findings) {
            Some(summary) => bail!(summary),
            None => Ok(()),
        }
    }
}

/// The instruments, and where the command writes their profile.
pub(crate) struct Chosen {
    pub(crate) instruments: Instruments,
    prints_profile: bool,
    findings: Option<PathBuf>,
    trace: Option<PathBuf>,
    report: Option<PathBuf>,
}

impl InstrumentOptions {
    /// Sets the variables by which a program's libraries get these options.
    pub(crate) fn export(&self, command: &mut Command) -> Result<()> {
        if let Some(checks) = &self.check {
            command.env("NYUZI_HSA_CHECK", &checks.text);
        } else if self.implies_checks()? {
            command.env("NYUZI_HSA_CHECK", "all");
        }
        if self.allow_equal_writes {
            command.env("NYUZI_HSA_ALLOW_EQUAL_WRITES", "1");
        }
        if let Some(traced) = &self.trace_instructions {
            command.env("NYUZI_HSA_TRACE_INSTRUCTIONS", &traced.text);
        }
        if let Some(limit) = self.timeout {
            command.env("NYUZI_HSA_TIMEOUT", limit.as_secs_f64().to_string());
        }
        if let Some(limit) = self.max_instructions {
            command.env("NYUZI_HSA_MAX_INSTRUCTIONS", limit.to_string());
        }
        if self.profile {
            command.env("NYUZI_HSA_PROFILE", "1");
        }
        if self.no_advice {
            command.env("NYUZI_HSA_NO_ADVICE", "1");
        }
        // The program may change its folder.
        if let Some(name) = &self.board {
            let absolute = name
                .is_file()
                .then(|| std::path::absolute(name))
                .transpose()?;
            command.env("NYUZI_HSA_BOARD", absolute.as_ref().unwrap_or(name));
        }
        if let Some(path) = &self.suppressions {
            command.env("NYUZI_HSA_SUPPRESSIONS", std::path::absolute(path)?);
        }
        if let Some(path) = &self.findings {
            command.env("NYUZI_HSA_FINDINGS", std::path::absolute(path)?);
        }
        if let Some(path) = &self.trace {
            command.env("NYUZI_HSA_TRACE", std::path::absolute(path)?);
        }
        if let Some(path) = &self.report {
            command.env("NYUZI_HSA_REPORT", std::path::absolute(path)?);
        }
        Ok(())
    }

    /// Whether an option needs checks, and nothing has chosen any.
    fn implies_checks(&self) -> Result<bool> {
        let needs =
            self.allow_equal_writes || self.suppressions.is_some() || self.findings.is_some();
        Ok(needs && self.check.is_none() && Instruments::from_env()?.checks == Checks::NONE)
    }

    /// The options, and the environment's choices where there are none.
    pub(crate) fn choose(&self) -> Result<Chosen> {
        let mut instruments = Instruments::from_env()?;
        instruments.checks = self
            .check
            .as_ref()
            .map_or(instruments.checks, |it| it.value);
        if self.implies_checks()? {
            instruments.checks = Checks::ALL;
        }
        instruments.allows_equal_writes |= self.allow_equal_writes;
        if let Some(path) = &self.suppressions {
            files::protect(path)?;
            instruments.suppressions = Instruments::read_suppressions(path)?;
        }
        instruments.findings_log = self.findings.clone().or(instruments.findings_log);
        instruments.traced = self
            .trace_instructions
            .as_ref()
            .map(|it| it.value)
            .or(instruments.traced);
        instruments.time_limit = self.timeout.or(instruments.time_limit);
        instruments.instruction_limit = self.max_instructions.or(instruments.instruction_limit);
        // The command only waits for its kernels.
        instruments.on_deadlock = OnDeadlock::Fail;
        let outputs = std::mem::take(&mut instruments.outputs);
        let prints_profile = self.profile || outputs.text;
        let trace = self.trace.clone().or(outputs.timeline);
        let report = self.report.clone().or(outputs.report);
        instruments.profiles = prints_profile || trace.is_some() || report.is_some();
        instruments.skips_advice |= self.no_advice || !prints_profile && report.is_none();
        instruments.board = load_board(self.board.as_deref())?.or(instruments.board);
        Ok(Chosen {
            instruments,
            prints_profile,
            findings: self.findings.clone(),
            trace,
            report,
        })
    }
}

impl Chosen {
    pub(crate) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.trace.iter().chain(&self.report)
    }

    /// Fails unless its outputs can be written, and none replaces an input.
    pub(crate) fn check_outputs(&self, inputs: &[PathBuf]) -> Result<()> {
        files::check_outputs(self.paths().chain(&self.findings), inputs)
    }

    /// Empties the file for findings, as those are appended when they happen.
    pub(crate) fn clear_findings(&self) -> Result<()> {
        let empty = self.findings.as_deref().map(|path| (path, b""));
        files::write_all(empty.as_slice())
    }

    /// Writes the profile. Its text goes to standard error if standard output is spoken for.
    pub(crate) fn present(&self, gathered: &Gathered, output_is_free: bool) -> Result<()> {
        let profile = &gathered.profile;
        let mut contents: Vec<(&Path, Vec<u8>)> = Vec::new();
        contents.extend(
            self.trace
                .as_deref()
                .map(|path| (path, profile.to_timeline().into_bytes())),
        );
        contents.extend(
            self.report
                .as_deref()
                .map(|path| (path, profile.to_html().into_bytes())),
        );
        files::write_all(&contents)?;
        match (self.prints_profile, output_is_free) {
            (true, true) => report::print(&format!("\n{}", profile.to_text()))?,
            (true, false) => report::note(&profile.to_text()),
            (false, _) => {}
        }
        Ok(())
    }
}
