//! What came of each run, gathered from any number of files.

use std::path::{Path, PathBuf};
use std::{fs, io};

use hsa_runtime::profiling::Times;
use hsa_runtime::{Platform, Statistics};
use serde::{Deserialize, Serialize};

use super::journal::{self, Record, Stored};
use super::{CSV_FILE, Error, JSON_FILE, PAGE_FILE, PLOT_FILE, Plan};
use crate::Resources;

/// What came of one run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "lowercase")]
#[non_exhaustive]
pub enum Outcome {
    /// It ran to its end.
    Ok(Measurement),
    /// Its hardware cannot be built.
    Impossible {
        /// The rule that it breaks.
        reason: String,
    },
    /// Its kernel faulted, gave a wrong result or took too long.
    Failed {
        /// The error's message.
        reason: String,
    },
    /// It has not run.
    Missing,
}

impl Outcome {
    /// Its kind, as a word.
    pub fn status(&self) -> &'static str {
        match self {
            Self::Ok(_) => "ok",
            Self::Impossible { .. } => "impossible",
            Self::Failed { .. } => "failed",
            Self::Missing => "missing",
        }
    }

    /// Its figures, if it has any.
    pub fn measurement(&self) -> Option<&Measurement> {
        match self {
            Self::Ok(measurement) => Some(measurement),
            _ => None,
        }
    }

    /// Why it is impossible or has failed.
    pub fn reason(&self) -> Option<&str> {
        match self {
            Self::Impossible { reason } | Self::Failed { reason } => Some(reason),
            _ => None,
        }
    }

    /// Whether both have found the same, whichever release has priced them.
    fn agrees_with(&self, other: &Self) -> bool {
        let (Self::Ok(own), Self::Ok(other)) = (self, other) else {
            return self == other;
        };
        let priced_alike = Measurement {
            estimated: own.estimated,
            is_fully_priced: own.is_fully_priced,
            ..other.clone()
        };
        *own == priced_alike
    }

    /// A failure is not, as the host may have been short of time or memory.
    pub(super) fn is_settled(&self) -> bool {
        matches!(self, Self::Ok(_) | Self::Impossible { .. })
    }
}

/// The figures of one run. None depends on the host, and each is read back exactly as written.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    pub(super) picoseconds: u64,
    pub(super) cycles: u64,
    pub(super) instructions: u64,
    pub(super) l1d_misses: u64,
    pub(super) l2_misses: u64,
    pub(super) bytes_read: u64,
    pub(super) bytes_written: u64,
    pub(super) estimated: Resources,
    /// False for the first release's estimates, which knew only `count`, `cores` and `l2_kib`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_fully_priced: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    time_is_estimate: bool,
}

impl Measurement {
    /// That of one dispatch, if it was timed. It is unstable.
    #[doc(hidden)]
    pub fn of_dispatch(statistics: &Statistics, platform: &Platform) -> Option<Self> {
        let timing = statistics.timing.as_ref()?;
        let counters = &timing.counters;
        Some(Self {
            picoseconds: timing.total().picoseconds(),
            cycles: timing.cycles(),
            instructions: statistics.instructions,
            l1d_misses: counters.data_cache.misses,
            l2_misses: counters.l2_cache.misses,
            bytes_read: counters.bytes_read,
            bytes_written: counters.bytes_written,
            estimated: Resources::of_platform(platform),
            is_fully_priced: true,
            time_is_estimate: timing.is_estimate,
        })
    }

    /// That of a whole program. It is unstable.
    #[doc(hidden)]
    pub fn of_program(times: &Times, platform: &Platform) -> Self {
        let costs = times.costs();
        Self {
            picoseconds: times.elapsed().picoseconds(),
            cycles: times.cycles(),
            instructions: costs.instructions,
            l1d_misses: costs.l1d_misses,
            l2_misses: costs.l2_misses,
            bytes_read: costs.bytes_read,
            bytes_written: costs.bytes_written,
            estimated: Resources::of_platform(platform),
            is_fully_priced: true,
            time_is_estimate: times.is_estimate(),
        }
    }

    /// Whether only some dispatches were timed.
    pub fn time_is_estimate(&self) -> bool {
        self.time_is_estimate
    }

    /// The simulated time of the whole dispatch or program.
    pub fn seconds(&self) -> f64 {
        self.picoseconds as f64 / 1e12
    }

    /// The same in the accelerator's cycles.
    pub fn cycles(&self) -> u64 {
        self.cycles
    }

    /// What its platform is estimated to take of an FPGA.
    pub fn estimated(&self) -> Resources {
        self.estimated
    }
}

/// An outcome for each run of one sweep.
#[derive(Clone, Debug)]
pub struct Results {
    pub(super) plan: Plan,
    pub(super) outcomes: Vec<Outcome>,
}

impl Results {
    /// Joins what `sources` hold with what the `destination` folder holds already. A source is a
    /// sweep's folder, a journal or a `results.json`, of this release or an earlier one.
    pub fn merge(sources: &[PathBuf], destination: &Path) -> Result<Self, Error> {
        let mut merged = None;
        for source in sources {
            let files = if source.is_dir() {
                stored_in(source)?
            } else {
                vec![source.clone()]
            };
            if files.is_empty() {
                return Err(Error::file(source, "it holds no sweep's results"));
            }
            for path in files {
                if let Some(stored) = journal::read(&path)? {
                    let first = || Self::none_of(stored.sweep.clone());
                    merged.get_or_insert_with(first).add(&path, stored)?;
                }
            }
        }
        let nothing = || Error::Request("the sweep has not started".into());
        let mut merged = merged.ok_or_else(nothing)?;
        if !sources.iter().any(|source| source == destination) {
            merged.add_folder(destination)?;
        }
        if !merged.has_first_prices() {
            merged.update_prices();
        }
        Ok(merged)
    }

    /// Whether it is all the first release's work. Such results stay as that release has judged them.
    pub(super) fn has_first_prices(&self) -> bool {
        let mut measurements = self
            .outcomes
            .iter()
            .filter_map(Outcome::measurement)
            .peekable();
        measurements.peek().is_some() && measurements.all(|it| !it.is_fully_priced)
    }

    /// Gives the first release's runs today's estimates, so that they compare with new runs.
    pub(super) fn update_prices(&mut self) {
        let space = self.plan.space();
        for (run, outcome) in self.outcomes.iter_mut().enumerate() {
            if let Outcome::Ok(measurement) = outcome
                && !measurement.is_fully_priced
                && let Some(Ok(point)) = space.as_ref().map(|it| it.point(self.plan.locate(run).1))
            {
                measurement.estimated = Resources::of_platform(&point.platform);
                measurement.is_fully_priced = true;
            }
        }
    }

    pub(super) fn none_of(plan: Plan) -> Self {
        Self {
            outcomes: vec![Outcome::Missing; plan.runs()],
            plan,
        }
    }

    /// Takes in the folder that a report will go to. Fails if that would replace something else.
    pub(super) fn add_folder(&mut self, folder: &Path) -> Result<(), Error> {
        let files = stored_in(folder)?;
        let mut outputs = [CSV_FILE, PLOT_FILE, PAGE_FILE]
            .into_iter()
            .map(|it| folder.join(it));
        if let Some(path) = outputs.find(|path| files.is_empty() && path.exists()) {
            let reason = "it is no sweep's, and would be replaced; choose another folder";
            return Err(Error::file(&path, reason));
        }
        for path in files {
            if let Some(stored) = journal::read(&path)? {
                self.add(&path, stored)?;
            }
        }
        Ok(())
    }

    fn add(&mut self, path: &Path, stored: Stored) -> Result<(), Error> {
        if let Some(difference) = stored.sweep.difference(&self.plan) {
            let reason = format!("it belongs to a different sweep: {difference}");
            return Err(Error::file(path, reason));
        }
        for Record { run, outcome } in stored.runs {
            let unknown = || Error::file(path, format!("its sweep has no run {run}"));
            let known = self.outcomes.get_mut(run).ok_or_else(unknown)?;
            if known.is_settled() && outcome.is_settled() && !known.agrees_with(&outcome) {
                let name = self.plan.name_of(run);
                let reason = format!("its figures for {name} differ from another file's");
                return Err(Error::file(path, reason));
            }
            if !known.is_settled() && outcome != Outcome::Missing {
                *known = outcome;
            }
        }
        Ok(())
    }
}

/// A folder's `results.json` and then its journals, which may be newer.
fn stored_in(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let list =
        || -> io::Result<Vec<_>> { fs::read_dir(folder)?.map(|it| Ok(it?.path())).collect() };
    let mut paths = match list() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        listed => listed.map_err(|error| Error::file(folder, error))?,
    };
    paths.retain(|path| path.ends_with(JSON_FILE) || journal::is_journal(path));
    paths.sort_by_key(|path| (journal::is_journal(path), path.clone()));
    Ok(paths)
}
