//! Whether to give the FPGA to another application, by Yamato's method.
//!
//! The FPGA serves one application at a time. [`advise`] reads from a log what each application
//! costs without it, has a [`Laboratory`] measure the costliest on other accelerators, and compares
//! the time that each would save.

mod explanation;
mod simulation;
mod usage;

use hsa_runtime::Request;
use hsa_runtime::platform::Nyuzi;
use serde::Serialize;
pub use simulation::{Simulation, cpu_stand_in};
pub use usage::Usage;

/// Where applications are measured. Times are in seconds.
pub trait Laboratory {
    /// Whether it can run the application at all.
    fn knows(&self, application: &str) -> bool;

    /// One request's time without the FPGA.
    fn time_on_cpu(&mut self, application: &str, size: &[u32]) -> Result<f64, Error>;

    /// The accelerator that is in the FPGA now.
    fn present(&self) -> Nyuzi;

    /// The few accelerators that are worth measuring.
    fn candidates(&mut self, application: &str, size: &[u32]) -> Result<Vec<Nyuzi>, Error>;

    /// One request's time on an accelerator.
    fn time_on(&mut self, nyuzi: &Nyuzi, application: &str, size: &[u32]) -> Result<f64, Error>;
}

/// The method's parameters. The defaults are the paper's.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Options {
    /// How many times the present saving a change must exceed. Below 1, it counts as 1.
    pub threshold: f64,
    /// How many of the applications with the highest load are measured.
    pub applications: usize,
    /// The hours that the log covers, if its arrival times are not to tell.
    pub hours: Option<f64>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            threshold: 2.0,
            applications: 2,
            hours: None,
        }
    }
}

/// Why there is no advice.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is nothing to go by.
    #[error("the log has no requests")]
    Empty,
    /// An option is out of range.
    #[error("{0} must be a number above 0")]
    Option(&'static str),
    /// A measurement failed.
    #[error("cannot measure {application:?} at size {size:?}: {reason}")]
    Measurement {
        /// The application's name.
        application: String,
        /// The size that the log gives it.
        size: Vec<u32>,
        /// The cause.
        reason: String,
    },
}

/// An application's measured time on one accelerator.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Trial {
    /// The application's name.
    pub application: String,
    /// The accelerator.
    pub nyuzi: Nyuzi,
    /// One request's time without it.
    pub cpu_seconds: f64,
    /// One request's time with it.
    pub seconds: f64,
    /// Their difference, times the requests of an hour.
    pub saved_seconds_per_hour: f64,
}

/// The outcome and all steps to it. It prints as its reasoning.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Advice {
    /// The time that the log covers.
    pub hours: f64,
    /// Every application, with the highest load first.
    pub usage: Vec<Usage>,
    /// What the FPGA does now: it serves the application of the last offloaded request.
    pub present: Option<Trial>,
    /// What it could do, with the highest saving first.
    pub trials: Vec<Trial>,
    /// As in the options.
    pub threshold: f64,
}

impl Advice {
    /// How many times the present saving the best trial saves, unless the FPGA saves nothing now.
    pub fn ratio(&self) -> Option<f64> {
        let present = self.present.as_ref()?.saved_seconds_per_hour;
        let best = self.trials.first()?.saved_seconds_per_hour;
        (present > 0.0).then(|| best / present)
    }

    /// The applications that have no trial although they have a large load: a tenth of the whole, or
    /// more than one that has a trial. A better proposal may lie among them.
    pub fn left_out(&self) -> Vec<&Usage> {
        let is_tried = |usage: &&Usage| {
            self.trials
                .iter()
                .any(|it| it.application == usage.application)
        };
        let tenth = self.usage.iter().map(|it| it.load_seconds).sum::<f64>() / 10.0;
        let tried = self.usage.iter().filter(is_tried);
        let large = tried.map(|it| it.load_seconds).fold(tenth, f64::min);
        (self.usage.iter())
            .filter(|it| !is_tried(it) && it.load_seconds >= large)
            .collect()
    }

    /// The change that is worth making, if there is one.
    pub fn proposal(&self) -> Option<&Trial> {
        let best = self.trials.first()?;
        let least = self.threshold.max(1.0);
        let is_enough = self.ratio().is_none_or(|ratio| ratio > least);
        (is_enough && best.saved_seconds_per_hour > 0.0).then_some(best)
    }
}

/// Works out what to do about these requests, and changes nothing.
pub fn advise(
    requests: &[Request],
    laboratory: &mut impl Laboratory,
    options: &Options,
) -> Result<Advice, Error> {
    for (name, value) in [
        ("the threshold", options.threshold),
        ("the number of applications", options.applications as f64),
        ("the number of hours", options.hours.unwrap_or(1.0)),
    ] {
        if !(value > 0.0 && value.is_finite()) {
            return Err(Error::Option(name));
        }
    }
    if requests.is_empty() {
        return Err(Error::Empty);
    }
    let hours = options.hours.unwrap_or_else(|| usage::hours(requests));
    let usage = usage::rank(requests, hours, laboratory)?;
    let offloaded = usage::offloaded_now(requests);
    let mut present = None;
    if let Some(usage) = usage.iter().find(|it| Some(&*it.application) == offloaded) {
        present = Some(measure(usage, laboratory.present(), laboratory)?);
    }
    let mut trials = Vec::new();
    for usage in usage
        .iter()
        .filter(|it| it.is_known)
        .take(options.applications)
    {
        for nyuzi in laboratory.candidates(&usage.application, &usage.size)? {
            trials.push(measure(usage, nyuzi, laboratory)?);
        }
    }
    trials.sort_by(|a, b| (b.saved_seconds_per_hour).total_cmp(&a.saved_seconds_per_hour));
    Ok(Advice {
        hours,
        usage,
        present,
        trials,
        threshold: options.threshold,
    })
}

fn measure(usage: &Usage, nyuzi: Nyuzi, laboratory: &mut impl Laboratory) -> Result<Trial, Error> {
    let cpu_seconds = laboratory.time_on_cpu(&usage.application, &usage.size)?;
    let seconds = laboratory.time_on(&nyuzi, &usage.application, &usage.size)?;
    Ok(Trial {
        application: usage.application.clone(),
        nyuzi,
        cpu_seconds,
        seconds,
        saved_seconds_per_hour: (cpu_seconds - seconds) * usage.requests_per_hour,
    })
}
