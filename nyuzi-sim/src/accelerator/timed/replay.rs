//! Running a command again, on other hardware and from the memory that it began with.
//!
//! While the command runs for real, the L2 saves each line before it changes it. A replay lays those
//! lines over memory and keeps its own stores to itself, so the program sees nothing of it.

use std::sync::Arc;

use axi::unstable::{Pins, Snapshot};
use axi::{Accelerator, ExecutionCommand, FenceScope, MemoryView, Outcome, Tag, Time, register};
use host::Mutex;

use super::TimedNyuzi;
use crate::timed::Backing;

/// A release always ends, so this only keeps the clock's sums small.
const LONGEST_RELEASE_NS: f64 = 1e12;

impl TimedNyuzi {
    pub(super) fn start_saving(
        &mut self,
        snapshot: Arc<Mutex<Snapshot>>,
        command: &ExecutionCommand,
        pins: Option<Arc<Pins>>,
        view: &MemoryView<'_>,
    ) {
        self.processor.start_saving(Arc::clone(&snapshot), view);
        let mut snapshot = snapshot.lock();
        snapshot.is_whole = true;
        snapshot.pins = pins.map(|it| it as _);
        if command.acquire == FenceScope::System {
            snapshot.cached.clear();
        }
    }

    pub(super) fn stop_saving(&mut self) {
        if let backing @ Backing::Saving(_) = self.processor.backing() {
            *backing = Backing::Memory;
        }
    }

    /// What a command that has just ended would have taken here, and then a release in a command of its
    /// own. None if the first is over `limit` or would have failed. This is plumbing for `hsa-runtime`,
    /// and may change in any release.
    #[doc(hidden)]
    pub fn replay(
        mut self,
        command: &ExecutionCommand,
        snapshot: &Snapshot,
        limit: Time,
    ) -> Option<[Time; 2]> {
        self.allocate_caches().ok()?;
        self.processor.restore(snapshot);
        let own = self.time_of(command, limit)?;
        let mut fence = *command;
        fence.grid_size = [0; 3];
        fence.acquire = FenceScope::None;
        fence.release = FenceScope::System;
        let release = self.time_of(&fence, limit + Time::from_nanoseconds(LONGEST_RELEASE_NS))?;
        Some([own, release])
    }

    fn time_of(&mut self, command: &ExecutionCommand, end: Time) -> Option<Time> {
        command.send(Tag(0), self);
        while !self.interrupt() {
            if self.advance_to(end) >= end {
                return None;
            }
        }
        self.read(register::DONE);
        let report = self.take_report();
        let timing = report.statistics.timing?;
        (report.outcome == Outcome::Completed).then(|| timing.total())
    }
}
