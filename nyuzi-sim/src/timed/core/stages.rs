//! Which thread has an instruction in each stage of a core.

use crate::timed::bits::{Sets, Threads};

/// In the order in which an instruction passes through them.
#[derive(Clone, Copy)]
pub(super) enum Stage {
    /// Chosen in the last cycle, and now at the instruction cache.
    Fetching,
    Decoding,
    /// Enters its queue in this cycle.
    Entering,
    /// Issued in the last cycle. The stage after this has no name.
    Issued,
    /// Issued three cycles ago.
    Executing = 5,
    /// Rolls back in this cycle, for a memory instruction.
    Replaying,
}

/// A stage holds at most one instruction, so its set has at most one thread.
#[derive(Clone, Copy, Default)]
pub(super) struct Stages(Sets);

impl Stages {
    #[inline(always)]
    pub(super) fn at(self, stage: Stage) -> Threads {
        self.0.get(stage as u32)
    }

    #[inline(always)]
    pub(super) fn is_empty(self) -> bool {
        self.0.0 == 0
    }

    /// Discards a thread's instructions, but for one that is at the instruction cache.
    #[inline(always)]
    pub(super) fn discard(&mut self, thread: usize) {
        self.0.0 &= !(Sets::ALL << Threads::BITS << thread);
    }

    pub(super) fn cancel_fetch(&mut self, thread: usize) {
        self.0.0 &= !(1 << thread);
    }

    #[inline(always)]
    pub(super) fn replay(&mut self, thread: usize) {
        self.0.0 |= Sets::one(Stage::Replaying as u32, 1) << thread;
    }

    /// Ends a cycle, given what the stages take in that do not just follow the one before.
    #[inline(always)]
    pub(super) fn advance(&mut self, chosen: Threads, fetched: Threads, issued: Threads) {
        let only = |stage: Stage, threads| Sets::one(stage as u32, threads);
        let moving = only(Stage::Decoding, !0) | (only(Stage::Issued, !0) * 0x101);
        self.0.0 = (self.0.0 & moving) << Threads::BITS
            | self.0.0 & only(Stage::Replaying, !0)
            | only(Stage::Fetching, chosen)
            | only(Stage::Decoding, fetched)
            | only(Stage::Issued, issued);
    }
}
