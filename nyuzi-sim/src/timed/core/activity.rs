//! What each thread did in the last cycle, for profiles.

use axi::Activity;

use super::Core;
use super::ledger::activity_in;
use super::stages::Stage;
use crate::timed::bits::Threads;

impl Core {
    /// What a thread did in the cycle before `now`, and the address of the instruction that it
    /// issued or was to issue next.
    pub(in crate::timed) fn activity(&self, local: usize, now: u64) -> (Activity, u32) {
        let (thread, queue): (Threads, _) = (1 << local, &self.queues[local]);
        if self.clock != now {
            return (
                activity_in(self.stalls(0), thread),
                queue.address_to_issue(),
            );
        } else if self.stages.at(Stage::Issued) & thread == 0 {
            return (
                activity_in(self.ledger.last_stalls, thread),
                queue.address_to_issue(),
            );
        }
        let has_moved_on = queue.lane == 0;
        (
            Activity::Issuing,
            queue
                .address_to_issue()
                .wrapping_sub(4 * u32::from(has_moved_on)),
        )
    }
}
