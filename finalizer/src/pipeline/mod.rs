//! Runs the passes of [`table`], and skips, dumps, verifies and times them.
//!
//! | `RUST_LOG=` | Shows |
//! |---|---|
//! | `finalizer::dump::NAME=trace` | the code after each run of that pass; without `::NAME`, of all |
//! | `finalizer::time=debug` | each pass's time and number of runs |
//! | `finalizer::verify=debug` | nothing, but verifies after each pass, as a debug build does |

#[cfg(test)]
mod file_tests;
mod table;
mod unit;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use log::{Level, log_enabled};

use crate::ir::verify;
use table::{Pass, TABLE};
pub(crate) use unit::{Goal, Settings, Stage, Unit, WholeGroups};

const TIME_TARGET: &str = "finalizer::time";

/// Each pass once, in the order of its first run.
fn passes() -> Vec<&'static Pass> {
    let mut passes: Vec<&Pass> = Vec::new();
    for pass in TABLE
        .iter()
        .flat_map(|row| row.passes.iter().chain(row.cleanup))
    {
        if passes.iter().all(|known| known.name != pass.name) {
            passes.push(pass);
        }
    }
    passes
}

pub(crate) fn optional_passes() -> Vec<&'static str> {
    let optional = passes().into_iter().filter(|pass| pass.is_optional);
    optional.map(|pass| pass.name).collect()
}

#[derive(Default)]
pub(crate) struct Pipeline<'a> {
    skipped: &'a [String],
    /// For each pass, its time and its runs. Is empty unless they are logged.
    times: RefCell<BTreeMap<&'static str, (Duration, u32)>>,
}

impl<'a> Pipeline<'a> {
    /// Fails with the first name that is not that of an optional pass.
    pub(crate) fn new(skipped: &'a [String]) -> Result<Self, &'a str> {
        let is_unknown = |name: &&String| !optional_passes().contains(&name.as_str());
        if let Some(name) = skipped.iter().find(is_unknown) {
            return Err(name);
        }
        Ok(Self {
            skipped,
            ..Self::default()
        })
    }

    /// Fails with the reason why the unit cannot be compiled.
    pub(crate) fn run(&self, stage: Stage, unit: &mut Unit) -> Result<(), String> {
        if stage == Stage::Prepare {
            inspect("lift", unit);
        }
        for row in TABLE.iter().filter(|row| row.stage == stage) {
            let changed = (row.applies)(unit) && self.run_all(row.passes, unit)?;
            if changed {
                self.run_all(row.cleanup, unit)?;
            }
            unit.last_row_changed = changed;
        }
        Ok(())
    }

    /// Tells whether the last has changed anything.
    fn run_all(&self, passes: &[Pass], unit: &mut Unit) -> Result<bool, String> {
        let mut changed = false;
        for pass in passes {
            let is_skipped = self.skipped.iter().any(|name| name == pass.name);
            changed = !is_skipped && self.run_pass(pass, unit)?;
        }
        Ok(changed)
    }

    fn run_pass(&self, pass: &Pass, unit: &mut Unit) -> Result<bool, String> {
        let start = log_enabled!(target: TIME_TARGET, Level::Debug).then(Instant::now);
        let changed = (pass.run)(unit)?;
        if let Some(start) = start {
            let mut times = self.times.borrow_mut();
            let (time, runs) = times.entry(pass.name).or_default();
            *time += start.elapsed();
            *runs += 1;
        }
        unit.level = pass.lowers_to.unwrap_or(unit.level);
        if changed {
            inspect(pass.name, unit);
        }
        Ok(changed)
    }

    pub(crate) fn log_times(&self) {
        for (name, (time, runs)) in self.times.borrow().iter() {
            log::debug!(target: TIME_TARGET, "{name:<18} {time:>10.2?} in {runs} runs");
        }
    }
}

fn inspect(pass: &str, unit: &Unit) {
    if log::max_level() == Level::Trace {
        let target = format!("finalizer::dump::{pass}");
        log::trace!(target: &target, "{} after {pass}:\n{unit}", unit.name);
    }
    let verifies =
        cfg!(debug_assertions) || log_enabled!(target: "finalizer::verify", Level::Debug);
    if verifies
        && unit.machine.is_none()
        && let Err(complaint) = verify(&unit.function, unit.level)
    {
        panic!("in {} after {pass}, {complaint}:\n{unit}", unit.name);
    }
}
