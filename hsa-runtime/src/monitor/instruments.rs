//! The choice of checks, limits, traces and profiles.

use std::ffi::OsString;
use std::fmt::Display;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use checker::unstable::Reporting;
use checker::{Checks, Suppressions, Traced};

use crate::error::{Error, Result};
use crate::platform::Fpga;

/// What a [`Runtime`](crate::Runtime) watches as kernels run. By default nothing, at no cost.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Instruments {
    /// What to check. Findings go to standard error and to [`Runtime::findings`](crate::Runtime::findings).
    pub checks: Checks,
    /// Whether work-items that write the same value to one place are free of a race.
    pub allows_equal_writes: bool,
    /// The findings to ignore.
    pub suppressions: Suppressions,
    /// A file to which each finding is appended as a line of JSON.
    pub findings_log: Option<PathBuf>,
    /// Whether to stop before the first kernel's first line, and take a debugger's commands from
    /// standard input. This needs fast mode.
    pub debugs: bool,
    /// Whose HSAIL instructions to print to standard error.
    pub traced: Option<Traced>,
    /// The host time after which a packet that runs, or waits for signals, fails.
    pub time_limit: Option<Duration>,
    /// The Nyuzi instructions after which a dispatch fails. It may run a little further.
    pub instruction_limit: Option<u64>,
    /// What to do when nothing can move unless the host helps.
    pub on_deadlock: OnDeadlock,
    /// Whether to gather a [`Runtime::profile`](crate::Runtime::profile), which needs timed mode.
    pub profiles: bool,
    /// Where that goes when the runtime ends. Any of these turns it on.
    pub outputs: ProfileOutputs,
    /// Whether a profile does without advice, for which dispatches run again on other hardware.
    pub skips_advice: bool,
    /// The board that the advice must fit. By default the [platform's name tells](Fpga::for_platform).
    pub board: Option<Fpga>,
    /// In timed mode, how many of the first dispatches of each kernel and grid are timed. The others
    /// run in fast mode, and their times are [estimates](crate::Timing::is_estimate).
    pub timed_dispatches: Option<NonZeroU32>,
    /// In timed mode, the only kernels that are timed, if there are any.
    pub timed_kernels: Vec<String>,
    /// A file to which each timed packet is appended. It is unstable.
    #[doc(hidden)]
    pub packet_log: Option<PathBuf>,
}

/// What becomes of packets that all wait for one another or for the host.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum OnDeadlock {
    /// They wait, and nobody looks.
    #[default]
    Wait,
    /// They wait, and what they wait for is printed once.
    Report,
    /// That is printed, and they fail. This suits a host that never helps.
    Fail,
}

/// The forms in which a profile is written.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProfileOutputs {
    /// Whether to print it to standard error.
    pub text: bool,
    /// A file for the timeline.
    pub timeline: Option<PathBuf>,
    /// A file for the HTML page.
    pub report: Option<PathBuf>,
}

impl Instruments {
    /// The variable for the log of packets. It is unstable.
    #[doc(hidden)]
    pub const PACKET_LOG: &str = "NYUZI_HSA_PACKET_LOG";

    /// What `NYUZI_HSA_CHECK`, `NYUZI_HSA_ALLOW_EQUAL_WRITES`, `NYUZI_HSA_SUPPRESSIONS`,
    /// `NYUZI_HSA_FINDINGS`, `NYUZI_HSA_DEBUG`, `NYUZI_HSA_TRACE_INSTRUCTIONS`, `NYUZI_HSA_TIMEOUT`,
    /// `NYUZI_HSA_MAX_INSTRUCTIONS`, `NYUZI_HSA_PROFILE`, `NYUZI_HSA_TRACE`, `NYUZI_HSA_REPORT`,
    /// `NYUZI_HSA_NO_ADVICE`, `NYUZI_HSA_BOARD`, `NYUZI_HSA_SAMPLE` and `NYUZI_HSA_TIMED_KERNELS` ask for.
    pub fn from_env() -> Result<Self> {
        let checks = parsed("NYUZI_HSA_CHECK", str::parse)?.unwrap_or_default();
        let time_limit = parsed("NYUZI_HSA_TIMEOUT", Self::parse_seconds)?;
        let is_off = |value: &OsString| ["0", "off", "no", "false"].iter().any(|it| value == it);
        let is_on = |name| variable(name).is_some_and(|it| !is_off(&it));
        let names = |list: OsString| {
            let list = list.to_string_lossy();
            list.split(',').map(|it| it.trim().to_owned()).collect()
        };
        let suppressions = variable("NYUZI_HSA_SUPPRESSIONS").map(Self::read_suppressions);
        Ok(Self {
            checks,
            allows_equal_writes: is_on("NYUZI_HSA_ALLOW_EQUAL_WRITES"),
            suppressions: suppressions.transpose()?.unwrap_or_default(),
            findings_log: variable("NYUZI_HSA_FINDINGS").map(PathBuf::from),
            debugs: is_on("NYUZI_HSA_DEBUG"),
            traced: parsed("NYUZI_HSA_TRACE_INSTRUCTIONS", str::parse)?,
            time_limit,
            instruction_limit: parsed("NYUZI_HSA_MAX_INSTRUCTIONS", Self::parse_count)?,
            on_deadlock: if checks != Checks::NONE || time_limit.is_some() {
                OnDeadlock::Report
            } else {
                OnDeadlock::Wait
            },
            profiles: false,
            outputs: ProfileOutputs {
                text: is_on("NYUZI_HSA_PROFILE"),
                timeline: variable("NYUZI_HSA_TRACE").map(PathBuf::from),
                report: variable("NYUZI_HSA_REPORT").map(PathBuf::from),
            },
            skips_advice: is_on("NYUZI_HSA_NO_ADVICE"),
            board: parsed("NYUZI_HSA_BOARD", |name| Fpga::load(name))?,
            timed_dispatches: parsed("NYUZI_HSA_SAMPLE", str::parse)?,
            timed_kernels: variable("NYUZI_HSA_TIMED_KERNELS").map_or_else(Vec::new, names),
            packet_log: variable(Self::PACKET_LOG).map(PathBuf::from),
        })
    }

    /// Reads a file of suppressions.
    pub fn read_suppressions(path: impl AsRef<Path>) -> Result<Suppressions> {
        let path = path.as_ref();
        let text = crate::platform::read_text(path).map_err(|error| error.to_string());
        let parsed = text.and_then(|text| text.parse().map_err(|error| format!("{error}")));
        parsed.map_err(|reason| {
            Error::Instruments(format!(
                "cannot use the suppressions in {}: {reason}",
                path.display()
            ))
        })
    }

    /// Whether OpenCL C should be [compiled for checks](crate::OpenClCompiler::for_checks).
    pub fn needs_source(&self) -> bool {
        self.checks != Checks::NONE || self.debugs
    }

    /// What becomes of findings. It is unstable.
    #[doc(hidden)]
    pub fn reporting(&self) -> Reporting {
        Reporting {
            suppressions: self.suppressions.clone(),
            log: self.findings_log.clone(),
        }
    }

    /// Reads a time limit, such as `2.5`.
    pub fn parse_seconds(text: &str) -> Result<Duration, String> {
        let _floats = host::DefaultFloats::enter();
        let seconds = text.trim().trim_end_matches('s').trim().parse().ok();
        let time = seconds.and_then(|it| Duration::try_from_secs_f64(it).ok());
        time.filter(|it| !it.is_zero())
            .ok_or_else(|| format!("`{text}` is no positive number of seconds"))
    }

    /// Reads an instruction limit, such as `1000000` or `1e6`.
    pub fn parse_count(text: &str) -> Result<u64, String> {
        let _floats = host::DefaultFloats::enter();
        let count = text.trim().replace('_', "").parse::<f64>().ok();
        let count = count.filter(|it| *it >= 1.0 && it.fract() == 0.0);
        count
            .map(|it| it as u64)
            .ok_or_else(|| format!("`{text}` is no positive whole number"))
    }

    /// How many dispatches of each kernel and grid are timed, if not all of every kernel.
    pub(crate) fn samples(&self) -> Option<NonZeroU32> {
        let all = (!self.timed_kernels.is_empty()).then_some(NonZeroU32::MAX);
        self.timed_dispatches.or(all)
    }

    /// Whether a profile is to have advice. A timeline alone would not show it.
    pub(crate) fn wants_advice(&self) -> bool {
        !self.skips_advice && (self.profiles || self.outputs.text || self.outputs.report.is_some())
    }

    /// Whether anything asks for a profile.
    pub fn needs_timed_mode(&self) -> bool {
        self.profiles || self.outputs != ProfileOutputs::default()
    }
}

fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

fn parsed<T, E: Display>(name: &str, parse: impl Fn(&str) -> Result<T, E>) -> Result<Option<T>> {
    let value = variable(name).map(|value| parse(&value.to_string_lossy()));
    value
        .transpose()
        .map_err(|error| Error::Instruments(format!("{name}: {error}")))
}
