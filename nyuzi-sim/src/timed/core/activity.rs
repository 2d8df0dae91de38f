//! What each thread did in the last cycle, for profiles.

use axi::Activity;

use super::Core;
use super::counters::activity_in;
use super::stages::Stage;
use crate::timed::bits::Threads;

impl Core {
    /// What a thread did in the cycle before `now`, and the address of the instruction that it
    /// issued or was to issue next.
    pub(in crate::timed) fn activity(&self, local: usize, now: u64) -> (Activity, u32) {
        let thread: Threads = 1 << local;
        let queue = &self.queues[local];
        let next = queue.address_to_issue();
        if self.clock != now {
            // The core was not stepped in that cycle, as nothing in it could move.
            (activity_in(self.stalls(0), thread), next)
        } else if self.stages.at(Stage::OperandFetch) & thread == 0 {
            (activity_in(self.counters.last_stalls, thread), next)
        } else if queue.lane != 0 {
            // A gather or scatter stays the next instruction until its last lane has issued.
            (Activity::Issuing, next)
        } else {
            (Activity::Issuing, next.wrapping_sub(4))
        }
    }
}
