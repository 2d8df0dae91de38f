//! Timed runs over ranges of platform fields.
//!
//! A [`Space`] is a platform with fields that vary. A [`Sweep`] runs each [`Subject`] on each of its
//! points, and keeps a journal so that it can be resumed or shared out. [`Results`] are what
//! journals hold, and a [`Report`] sets them against estimates of FPGA resources.

mod axis;
mod csv;
mod front;
mod journal;
mod page;
mod plan;
mod plot;
mod report;
mod results;
mod space;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

pub use axis::Axis;
use hsa_runtime::platform::PlatformError;
use hsa_runtime::{Mode, Runtime, Statistics};
use journal::Journal;
use plan::Plan;
pub use plan::{Shard, Subject};
pub use report::{Report, Row};
pub use results::{Measurement, Outcome, Results};
pub use space::{Point, Space};

use crate::in_parallel;

/// Of journals and of `results.json`. Every earlier version must stay readable.
const VERSION: u32 = 1;

/// The most runs in a sweep.
const MAX_RUNS: usize = 100_000;

const JSON_FILE: &str = "results.json";
const CSV_FILE: &str = "results.csv";
const PLOT_FILE: &str = "plot.svg";

/// The file in a sweep's folder that is for [`Report::to_html`].
pub const PAGE_FILE: &str = "results.html";

/// Why a sweep cannot start or go on. A run that fails is an [`Outcome`] instead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A key or a value is none that a platform can have.
    #[error(transparent)]
    Platform(#[from] PlatformError),
    /// What is asked for makes no sense.
    #[error("{0}")]
    Request(String),
    /// A file or folder cannot be used.
    #[error("{}: {reason}", path.display())]
    File {
        /// Its path.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
}

impl Error {
    fn file(path: &Path, reason: impl ToString) -> Self {
        Self::File {
            path: path.into(),
            reason: reason.to_string(),
        }
    }
}

/// A sweep, or one shard of it, that holds its journal.
pub struct Sweep {
    space: Space,
    shard: Shard,
    results: Results,
    journal: Journal,
}

impl Sweep {
    /// Starts in `folder`, or takes up the same sweep's results there.
    pub fn open(
        space: Space,
        subjects: Vec<Subject>,
        folder: &Path,
        shard: Shard,
    ) -> Result<Self, Error> {
        let plan = Plan::new(&space, subjects)?;
        let mut results = Results::none_of(plan.clone());
        results.add_folder(folder)?;
        results.update_prices();
        Ok(Self {
            journal: Journal::open(folder, shard, &plan)?,
            space,
            shard,
            results,
        })
    }

    /// The number of runs in its shard.
    pub fn runs(&self) -> usize {
        self.shard.runs(self.results.plan.runs()).count()
    }

    /// How many of those [`Self::run`] would try: all that are missing or have failed.
    pub fn runs_left(&self) -> usize {
        self.pending().count()
    }

    fn pending(&self) -> impl Iterator<Item = usize> {
        let runs = self.shard.runs(self.results.plan.runs());
        runs.filter(|&run| !self.results.outcomes[run].is_settled())
    }

    /// Does the runs that are left, so many at a time, each on a timed system of its own.
    ///
    /// `measure` runs the subject with that index. `observe` gets a run's name and its outcome once
    /// that is safe in the journal.
    pub fn run(
        self,
        threads: usize,
        measure: impl Fn(usize, &Runtime) -> Result<Statistics, String> + Sync,
        observe: impl Fn(&str, &Outcome) + Sync,
    ) -> Result<Results, Error> {
        let at_point = |_, subject, point: &Point| point.time(|runtime| measure(subject, runtime));
        self.run_at_points(threads, at_point, observe)
    }

    /// The same, where `measure` gets the run's number, its subject's index and its point. It is unstable.
    #[doc(hidden)]
    pub fn run_at_points(
        mut self,
        threads: usize,
        measure: impl Fn(usize, usize, &Point) -> Result<Measurement, String> + Sync,
        observe: impl Fn(&str, &Outcome) + Sync,
    ) -> Result<Results, Error> {
        let pending: Vec<_> = self.pending().collect();
        let journal_error = OnceLock::new();
        let outcomes = in_parallel(&pending, threads, |&run| {
            if journal_error.get().is_some() {
                return Outcome::Missing;
            }
            let outcome = self.attempt(run, &measure);
            match self.journal.append(run, &outcome) {
                Ok(()) => observe(&self.results.plan.name_of(run), &outcome),
                Err(error) => _ = journal_error.set(error),
            }
            outcome
        });
        for (run, outcome) in pending.into_iter().zip(outcomes) {
            self.results.outcomes[run] = outcome;
        }
        journal_error.into_inner().map_or(Ok(self.results), Err)
    }

    fn attempt(
        &self,
        run: usize,
        measure: impl Fn(usize, usize, &Point) -> Result<Measurement, String>,
    ) -> Outcome {
        let (subject, point) = self.results.plan.locate(run);
        let measured = match self.space.point(point) {
            Err(PlatformError::Impossible { reason, .. }) => return Outcome::Impossible { reason },
            Err(error) => Err(error.to_string()),
            Ok(point) => measure(run, subject, &point),
        };
        measured.map_or_else(|reason| Outcome::Failed { reason }, Outcome::Ok)
    }
}

impl Point<'_> {
    /// Measures the dispatch that `run` makes on a timed system of its own.
    pub fn time(
        &self,
        run: impl FnOnce(&Runtime) -> Result<Statistics, String>,
    ) -> Result<Measurement, String> {
        let builder = Runtime::builder().platform(self.platform.clone());
        let runtime = builder.mode(Mode::Timed).host_threads(1).start();
        let statistics = run(&runtime.map_err(|error| error.to_string())?)?;
        Measurement::of_dispatch(&statistics, &self.platform).ok_or("it was not timed".into())
    }
}

/// The files that a shard of a sweep, and then its report, write in a folder.
pub fn files_in(folder: &Path, shard: Shard) -> [std::path::PathBuf; 4] {
    [&journal::file_name(shard), JSON_FILE, CSV_FILE, PLOT_FILE].map(|name| folder.join(name))
}
