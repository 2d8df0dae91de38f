//! The register file's one write port, which the three pipes share.
//!
//! The RTL reserves it in a shift register of `thread_select_stage`, `writeback_allocate`.

use nyuzi_isa::Pipe;

use crate::timed::bits::{THREADS, Threads};
use crate::timed::decoded::RegisterSet;

/// More than the longest latency.
const HORIZON: usize = 16;

/// Takes one result a cycle.
#[derive(Default)]
pub(super) struct WritebackPort {
    /// Bit n is set if a result is due n cycles from now.
    reserved: u16,
    /// By cycle, the thread and the register that are written.
    results: [(u8, RegisterSet); HORIZON],
}

impl WritebackPort {
    /// Whether no result is due after this cycle.
    #[inline(always)]
    pub(super) fn is_idle(&self) -> bool {
        self.reserved <= 1
    }

    /// All threads if an instruction that entered `pipe` now would find the port taken, and else none.
    #[inline(always)]
    pub(super) fn blocks(&self, pipe: Pipe) -> Threads {
        let is_taken = self.reserved >> pipe.latency() & 1;
        (is_taken as Threads).wrapping_neg()
    }

    /// Reserves it for an instruction that enters `pipe` now.
    #[inline(always)]
    pub(super) fn reserve(&mut self, pipe: Pipe) {
        self.reserved |= 1 << pipe.latency();
    }

    /// Reserves the first free cycle that is at least `delay` from now, and tells its delay.
    pub(super) fn reserve_from(&mut self, delay: u64) -> u64 {
        let delay = delay + u64::from((self.reserved >> delay).trailing_ones());
        self.reserved |= 1 << delay;
        delay
    }

    /// Says what is written in a cycle that has been reserved.
    #[inline(always)]
    pub(super) fn schedule(&mut self, cycle: u64, thread: usize, register: RegisterSet) {
        self.results[cycle as usize % HORIZON] = (thread as u8, register);
    }

    /// Moves on to cycle `now`, and gives a thread and the register that it writes, if any.
    #[inline(always)]
    pub(super) fn advance(&mut self, now: u64) -> (usize, RegisterSet) {
        self.reserved >>= 1;
        let (thread, register) = &mut self.results[now as usize % HORIZON];
        (usize::from(*thread) % THREADS, std::mem::take(register))
    }
}
