//! The first slice of commands, on the caller's thread alone.
//!
//! Most of a short command's time would go into preparing for it. So those that follow each other
//! share a slice: its view of memory, its check of the decoded code and its deadline. One that is
//! like the last also takes over that one's checked kernel, its grid and its pins.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axi::{ExecutionCommand, Fault, MemoryView, Observer, Outcome, Report, Statistics, Tag};

use super::{Entry, Job, Nyuzi};
use crate::accelerator::commands::COMMANDS;
use crate::controller::{Dispatch, Placement};

/// A dispatch has the caller's thread alone for this long, which is about what waking others costs.
const FIRST_SLICE: Duration = Duration::from_micros(50);

/// Few kernels get through this many wavefronts in that time, so they do not wait for help.
const MANY_WAVEFRONTS: u64 = 1 << 13;

/// No further command joins a slice after this many instructions. The finished ones are waiting to
/// be heard of, and counting is cheaper than asking the clock.
const SHARED_INSTRUCTIONS: u64 = 1 << 12;

/// A command that has been sent, and has not been looked at yet.
pub(super) struct Fresh {
    pub(super) tag: Tag,
    pub(super) command: ExecutionCommand,
    pub(super) observer: Option<Arc<dyn Observer>>,
}

/// The dispatch of the slice's latest command.
type Latest = Option<(ExecutionCommand, Dispatch)>;

impl Nyuzi {
    /// Runs the fresh commands at the front of the line, for as long as they finish quickly.
    pub(super) fn run_first_slice(&mut self) {
        if self.line.is_empty() {
            return;
        }
        let smmu = Arc::clone(&self.smmu);
        let view = smmu.view();
        self.engine.revalidate_code();
        self.engine.set_runs_alone(true);
        let deadline = Instant::now() + FIRST_SLICE;
        let mut latest = None;
        let mut instructions = 0;
        while instructions < SHARED_INSTRUCTIONS
            && let Some(Entry::Fresh(fresh)) = self.line.pop_front_if(|it| it.is_fresh())
        {
            let tag = fresh.tag;
            let dispatch = match self.prepare(fresh, &mut latest, &view) {
                Ok(dispatch) => dispatch,
                Err(fault) => return self.refuse(tag, fault),
            };
            if dispatch.most_wavefronts() >= MANY_WAVEFRONTS {
                return self.line.push_front(job(tag, latest, Vec::new()));
            }
            let mut worker = self.new_worker(0);
            worker.work_within(&mut self.engine, dispatch, &view, deadline);
            if !worker.is_done() {
                return self.line.push_back(job(tag, latest, vec![worker]));
            }
            let mut report = Report::default();
            if let Some(fault) = worker.finish(&mut report.statistics) {
                report.outcome = Outcome::Failed(fault);
            }
            instructions += report.statistics.instructions;
            self.registers.finish(tag, report);
            self.spare_workers.push(worker);
        }
    }

    /// Makes `latest` the dispatch of a fresh command.
    fn prepare<'a>(
        &self,
        fresh: Fresh,
        latest: &'a mut Latest,
        view: &MemoryView<'_>,
    ) -> Result<&'a Dispatch, Fault> {
        let Fresh {
            tag,
            command,
            observer,
        } = fresh;
        let is_repeated = |(earlier, dispatch): &(_, Dispatch)| {
            observer.is_none() && dispatch.may_repeat(earlier, &command)
        };
        if !latest.as_ref().is_some_and(is_repeated) {
            // Its pins must not take addresses that the new one needs.
            *latest = None;
        }
        if let Some((_, dispatch)) = latest {
            dispatch.repeat(&command, tag.0)?;
            return Ok(dispatch);
        }
        let placement = Placement {
            cores: self.layout.cores,
            threads: self.layout.cores * self.layout.threads_per_core,
            schedulers: self.layout.workers,
            enough_groups: self.enough_groups,
            slot: tag.0,
            slots: COMMANDS,
        };
        let dispatch = Dispatch::new(&command, view, placement)?.observed_by(observer);
        Ok(&latest.insert((command, dispatch)).1)
    }

    pub(super) fn refuse(&mut self, tag: Tag, fault: Fault) {
        let report = Report::new(Outcome::Failed(fault), Statistics::default());
        self.registers.finish(tag, report);
    }
}

/// The latest command, which goes on in slices of its own.
fn job(tag: Tag, latest: Latest, workers: super::Workers) -> Entry {
    let (_, dispatch) = latest.expect("it has been prepared");
    Entry::Running(Job {
        tag,
        dispatch: Arc::new(dispatch),
        workers,
    })
}
