//! Decoding, which models the RTL's `instruction_decode_stage`.
//!
//! The model decodes a line once, when it enters the instruction cache. So this stage only takes
//! interrupts, and passes the instruction on to its thread's FIFO.
//!
//! Hazards:
//! - *Precise interrupts.* Older instructions may yet roll back. So an interrupt replaces the
//!   instruction in this stage with a trap, which takes effect in order, or is squashed.
//! - *Accesses that run twice.* `load_sync`, `store_sync` and I/O send their request in one run and
//!   take the answer in the next. No interrupt may come between, or the request would be repeated.

use nyuzi_isa::TrapCause;

use super::{Core, Surroundings};
use crate::timed::decoded::{Action, Decoded};
use crate::timed::io::Device;

impl Core {
    /// Replaces the instruction that is being decoded if an interrupt is pending.
    #[cold]
    pub(super) fn check_interrupts<D: Device>(
        &mut self,
        local: usize,
        around: &mut Surroundings<'_, D>,
    ) {
        let thread = &self.threads[local];
        let id = thread.control.id();
        if !self.l1.is_amid_sync(local)
            && !around.io.is_amid_access(id as usize)
            && thread.interrupt(&self.shared, &around.port(id)).is_some()
        {
            let replaced = self.queues[local].newest();
            // In place of a gather or scatter, the trap still issues once for each lane.
            let goes_by_lane = replaced.goes_by_lane;
            *replaced = Decoded::bare(Action::Trap(TrapCause::Interrupt));
            replaced.goes_by_lane = goes_by_lane;
        }
    }

    /// Puts the thread's decoded instruction into its FIFO. It can issue in the next cycle.
    #[inline(always)]
    pub(super) fn enqueue(&mut self, local: usize) {
        self.queues[local].finish_decode();
        self.readiness.update(local, &self.queues[local]);
    }
}
