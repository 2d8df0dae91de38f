//! The pipeline registers: which thread has an instruction in each stage of a core.
//!
//! The instructions themselves stay in their thread's [`Queue`](super::queue::Queue), in order.

use crate::timed::bits::{Sets, Threads};

/// In the order in which an instruction passes through them. Choosing a thread to fetch for, and one
/// to issue for, keep nothing from one cycle to the next, and so are missing.
#[derive(Clone, Copy)]
pub(super) enum Stage {
    /// `ifetch_data_stage`: chosen in the last cycle, and now at the instruction cache.
    Fetch,
    /// `instruction_decode_stage`.
    Decode,
    /// Enters its thread's FIFO in `thread_select_stage`.
    Enqueue,
    /// `operand_fetch_stage`: issued in the last cycle.
    OperandFetch,
    /// The first stage of its pipe, in which the model has nothing to do.
    FirstOfPipe,
    /// Takes effect, three cycles after its issue.
    Execute,
    /// `writeback_stage`, only for a memory instruction that rolls back.
    MemoryRollback,
}

impl Stage {
    #[inline(always)]
    fn holding(self, threads: Threads) -> Sets {
        Sets::only(self as u32, threads)
    }
}

/// A set for each [`Stage`]. A stage holds at most one instruction, so its set has at most one thread.
#[derive(Clone, Copy, Default)]
pub(super) struct Stages(Sets);

impl Stages {
    #[inline(always)]
    pub(super) fn at(self, stage: Stage) -> Threads {
        self.0.get(stage as u32)
    }

    #[inline(always)]
    pub(super) fn is_empty(self) -> bool {
        self.0 == Sets::default()
    }

    /// Squashes a thread's instructions, but for one in [`Stage::Fetch`], which still uses the cache.
    #[inline(always)]
    pub(super) fn squash(&mut self, thread: usize) {
        let after_fetch = Sets::everywhere(1).shifted();
        self.0 = self.0 & !after_fetch.for_thread(thread);
    }

    pub(super) fn cancel_fetch(&mut self, thread: usize) {
        self.0 = self.0 & !Stage::Fetch.holding(1).for_thread(thread);
    }

    /// Has the thread roll back in the next cycle.
    #[inline(always)]
    pub(super) fn roll_back_next(&mut self, thread: usize) {
        self.0 = self.0 | Stage::MemoryRollback.holding(1).for_thread(thread);
    }

    /// Ends a cycle, given the threads that were chosen for a fetch, have fetched, and have issued.
    #[inline(always)]
    pub(super) fn advance(&mut self, chosen: Threads, fetched: Threads, issued: Threads) {
        let whole = |stage: Stage| stage.holding(Threads::MAX);
        // Whatever is in these stages moves on to the next, unconditionally.
        let moving = whole(Stage::Decode) | whole(Stage::OperandFetch) | whole(Stage::FirstOfPipe);
        self.0 = (self.0 & moving).shifted()
            | self.0 & whole(Stage::MemoryRollback)
            | Stage::Fetch.holding(chosen)
            | Stage::Decode.holding(fetched)
            | Stage::OperandFetch.holding(issued);
    }
}
