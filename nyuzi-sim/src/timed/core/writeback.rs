//! Writeback, which models the RTL's `writeback_stage`.
//!
//! It frees the register of the one result that is due in a cycle, and carries out rollbacks. The
//! value itself has been in the register since [execution](super::execute).
//!
//! Hazards:
//! - *Control.* Nothing is predicted. A taken branch or a trap squashes the thread's younger
//!   instructions, which are then fetched again from the new address.
//! - *Memory.* An access that cannot complete rolls back to itself, a cycle later than a branch does,
//!   as its pipe is a stage longer. Its thread then sleeps until it can try again.
//! - *Results in flight.* An older instruction may still be in the float pipe at a rollback, so its
//!   register stays busy. Those of the squashed instructions are freed at once.

use super::stages::Stage;
use super::{Core, Wait};
use crate::timed::decoded::RegisterSet;
use crate::timed::l1::Obstacle;

impl Core {
    /// Frees the register whose result is due.
    #[inline(always)]
    pub(super) fn write_back(&mut self, now: u64) {
        let (thread, register) = self.port.advance(now);
        self.free(thread, register);
        if self.units.are_busy() {
            self.write_back_custom(now);
        }
    }

    #[cold]
    fn write_back_custom(&mut self, now: u64) {
        while let Some((thread, register)) = self.units.take_due(now) {
            self.free(thread, register);
        }
    }

    #[inline(always)]
    fn free(&mut self, thread: usize, register: RegisterSet) {
        let queue = &mut self.queues[thread];
        queue.busy &= !register;
        queue.committed &= !register;
        self.readiness.update_operands(thread, queue);
    }

    /// Squashes what a thread has not executed, and has it fetch from its program counter.
    #[inline]
    pub(super) fn roll_back(&mut self, local: usize) {
        self.stages.squash(local);
        self.rolled_back |= 1 << local;
        let queue = &mut self.queues[local];
        self.squashed_pc = queue.fetch_pc;
        queue.roll_back(self.threads[local].pc, self.threads[local].subcycle);
        self.readiness.update(local, queue);
    }

    /// Puts the thread whose access has just failed to sleep, unless it can try again at once.
    pub(super) fn sleep_on(&mut self, obstacle: Obstacle) {
        self.obstacle = None;
        let wait = match obstacle {
            Obstacle::NearMiss => return,
            Obstacle::Miss => Wait::Data,
            Obstacle::StoreBuffer => Wait::Store,
            Obstacle::Io => Wait::Io,
        };
        self.sleep(wait, self.stages.at(Stage::MemoryRollback));
    }
}
