//! A command's way through its phases, and what it is charged for each.

use std::ops::Range;
use std::sync::Arc;

use axi::unstable::Pins;
use axi::{
    Counters, ExecutionCommand, Fault, FaultKind, FenceScope, MemoryView, Outcome, PAGE_BYTES,
    Report, Statistics, Tag, Timing,
};

use super::{Recorder, TimedNyuzi, Waiter};
use crate::accelerator::commands::{COMMANDS, enough_groups, tag_in_use};
use crate::controller::{Dispatch, Placement};
use crate::timed::Maintenance;

pub(super) struct Job {
    pub(super) tag: Tag,
    phase: Phase,
    must_release: bool,
    is_recorded: bool,
    outcome: Outcome,
    /// The processor when the command started, and when its present phase did.
    started: Reading,
    phase_started: Reading,
    statistics: Statistics,
    timing: Timing,
    /// Its windows must outlast the release, which writes dirty lines back through them.
    pins: Option<Arc<Pins>>,
}

enum Phase {
    /// With the grid to run next, unless that is empty.
    Acquiring(Option<Box<Dispatch>>),
    Executing,
    Releasing,
}

/// What the processor has done since it was made.
#[derive(Clone, Copy)]
struct Reading {
    cycle: u64,
    counters: Counters,
    statistics: Statistics,
}

impl TimedNyuzi {
    pub(super) fn start(&mut self, tag: Tag, command: &ExecutionCommand, view: &MemoryView<'_>) {
        let attachment = std::mem::take(&mut self.attachment);
        let checked = self
            .allocate_caches()
            .and_then(|()| self.check(tag, command, view));
        let dispatch = match checked {
            Ok(dispatch) => dispatch.map(|it| Box::new(it.observed_by(attachment.observer))),
            Err(fault) => {
                let report = Report::new(Outcome::Failed(fault), Statistics::default());
                return self.registers.finish(tag, report);
            }
        };
        self.discard_unmapped(view);
        if self.jobs.is_empty() {
            self.processor.reset_turns();
        }
        if let Some(dispatch) = &dispatch {
            // Arguments are the packet's own, so they need no fence, though their memory is reused.
            for bytes in canonical_ranges(dispatch.arguments(), view) {
                self.processor.release(bytes, view);
            }
        }
        let pins = dispatch.as_ref().map(|it| Arc::clone(it.pins()));
        self.processor.backing().spoil();
        if let Some(snapshot) = attachment.snapshot.filter(|_| self.jobs.is_empty()) {
            self.start_saving(snapshot, command, pins.clone(), view);
        }
        let started = self.reading();
        self.jobs.push(Job {
            tag,
            pins,
            phase: Phase::Acquiring(dispatch),
            must_release: command.release == FenceScope::System,
            is_recorded: attachment.records,
            outcome: Outcome::Completed,
            started,
            phase_started: started,
            statistics: Statistics::default(),
            timing: Timing::new(self.clock, self.link.time_of(started.cycle)),
        });
        // The caches are coherent, so a fence within the agent has nothing to do.
        match command.acquire {
            FenceScope::System => self.maintain(Maintenance::Invalidate, Waiter::Command(tag)),
            _ => self.next_phase(tag),
        }
    }

    /// An accelerator that never gets a command takes no host memory for its caches.
    pub(super) fn allocate_caches(&mut self) -> Result<(), Fault> {
        self.processor.allocate_caches().map_err(|error| {
            let cause = format!("no room for the accelerator's caches: {error}");
            Fault::new(FaultKind::OutOfResources, cause)
        })
    }

    fn check(
        &self,
        tag: Tag,
        command: &ExecutionCommand,
        view: &MemoryView<'_>,
    ) -> Result<Option<Dispatch>, Fault> {
        if tag.0 >= COMMANDS || self.position(tag).is_some() {
            return Err(tag_in_use());
        }
        let placement = Placement {
            cores: self.cores,
            threads: self.threads,
            schedulers: 1,
            enough_groups: enough_groups(self.threads),
            slot: tag.0,
            slots: COMMANDS,
        };
        let dispatch = || Dispatch::new(command, view, placement);
        (!command.is_empty()).then(dispatch).transpose()
    }

    fn position(&self, tag: Tag) -> Option<usize> {
        self.jobs.iter().position(|job| job.tag == tag)
    }

    fn reading(&mut self) -> Reading {
        let mut counters = self.processor.counters();
        counters += self.own_counters;
        Reading {
            cycle: self.processor.now(),
            counters,
            statistics: self.processor.statistics(),
        }
    }

    /// The instructions of all threads since a command's present phase began.
    pub(super) fn instructions_of(&self, tag: Tag) -> u64 {
        let now = self.processor.statistics().instructions;
        self.position(tag).map_or(0, |index| {
            now - self.jobs[index].phase_started.statistics.instructions
        })
    }

    /// Cuts a command short. What it has stored so far reaches memory.
    pub(super) fn abort(&mut self, tag: Tag, outcome: Outcome) {
        let Some(job) = self.position(tag).map(|index| &mut self.jobs[index]) else {
            return;
        };
        match &mut job.phase {
            Phase::Acquiring(dispatch) => {
                *dispatch = None;
                job.outcome = outcome;
            }
            Phase::Executing => {
                job.must_release = true;
                job.outcome = outcome;
                self.next_phase(tag);
            }
            Phase::Releasing => {}
        }
    }

    /// Ends the execution of the commands that have nothing more to run.
    pub(super) fn collect_ended(&mut self) {
        while let Some((tag, shortage)) = self.allocator.ended() {
            match shortage.map(|error| Fault::new(FaultKind::OutOfResources, error.to_string())) {
                Some(fault) => self.abort(tag, Outcome::Failed(fault)),
                None => self.next_phase(tag),
            }
        }
    }

    /// Ends a command's phase, and also those after it that have nothing to do.
    pub(super) fn next_phase(&mut self, tag: Tag) {
        let Some(index) = self.position(tag) else {
            return;
        };
        let now = self.reading();
        let job = &mut self.jobs[index];
        let before = std::mem::replace(&mut job.phase_started, now);
        let time = self.clock.time(now.cycle - before.cycle);
        match std::mem::replace(&mut job.phase, Phase::Releasing) {
            Phase::Acquiring(Some(dispatch)) => {
                job.timing.acquire = time;
                job.phase = Phase::Executing;
                if job.is_recorded {
                    self.recorders.push(Recorder::new(
                        tag,
                        self.cores,
                        &mut self.processor,
                        &self.link,
                    ));
                }
                return self.allocator.add(tag, *dispatch);
            }
            Phase::Acquiring(None) => job.timing.acquire = time,
            Phase::Executing => {
                job.timing.execution = time;
                job.count_execution(&before, &now);
                job.statistics.wavefronts = self
                    .allocator
                    .scheduler(tag)
                    .map_or(0, |it| it.wavefronts());
                for recorder in self.recorders.iter_mut().filter(|it| it.tag() == tag) {
                    recorder.end_execution(now.cycle, &self.link);
                }
                self.free_threads(tag);
            }
            Phase::Releasing => {
                job.timing.release = time;
                let job = self.jobs.remove(index);
                self.protect_host_memory(&job);
                self.stop_saving();
                let mut report = job.report(&now);
                let recorder = self.recorders.extract_if(.., |it| it.tag() == tag).next();
                report.recording =
                    recorder.map(|it| Box::new(it.finish(&mut self.processor, &self.link)));
                return self.registers.finish(tag, report);
            }
        }
        if self.jobs[index].must_release {
            self.maintain(Maintenance::Flush, Waiter::Command(tag));
        } else {
            self.next_phase(tag);
        }
    }

    /// A program may free its own memory unseen, which a later writeback would then damage. Hardware
    /// would take no care of that, so this takes no time.
    fn protect_host_memory(&mut self, job: &Job) {
        if job.must_release || !self.smmu.shares_process() {
            return;
        }
        let has_loans = job.pins.as_ref().is_some_and(|it| it.has_loans());
        match self.smmu.trusts_release_scopes() {
            false => self.with_view(|this, view| this.processor.write_through(view)),
            // Whoever fences for the program knows only of allocations.
            true if has_loans => self.with_view(|this, view| this.processor.share_memory(view)),
            true => {}
        }
    }
}

/// The addresses under which the caches keep some bytes, page by page.
fn canonical_ranges(bytes: Range<u32>, view: &MemoryView<'_>) -> Vec<Range<u32>> {
    let mut ranges = Vec::new();
    let mut next = bytes.start;
    loop {
        let length = (bytes.end - next).min(PAGE_BYTES - next % PAGE_BYTES);
        let start = view.canonical(next);
        ranges.push(start..start + length);
        next += length;
        if next == bytes.end {
            return ranges;
        }
    }
}

impl Job {
    fn count_execution(&mut self, before: &Reading, after: &Reading) {
        let since =
            |count: fn(&Statistics) -> u64| count(&after.statistics) - count(&before.statistics);
        self.statistics.instructions = since(|it| it.instructions);
        self.statistics.vector_instructions = since(|it| it.vector_instructions);
        self.statistics.enabled_lanes = since(|it| it.enabled_lanes);
        self.timing.counters = after.counters - before.counters;
    }

    fn report(mut self, end: &Reading) -> Report {
        let threads = self.timing.counters.threads;
        self.timing.counters = end.counters - self.started.counters;
        self.timing.counters.threads = threads;
        self.statistics.timing = Some(self.timing);
        Report::new(self.outcome, self.statistics)
    }
}
