//! What selection needs to know of all threads' queues, as sets of threads.
//!
//! The RTL derives these signals from each FIFO and scoreboard in every cycle. The model keeps them,
//! and updates a thread's whenever its [`Queue`] changes.

use nyuzi_isa::Pipe;

use super::queue::Queue;
use crate::timed::bits::{Sets, Threads};

// The sets 0 to 2 are those of the pipes.
const HAS_INSTRUCTION: u32 = 3;
const OPERANDS_READY: u32 = 4;
const ALMOST_FULL: u32 = 5;

#[derive(Default)]
pub(super) struct Readiness(Sets);

impl Readiness {
    /// The threads whose FIFO is not empty.
    #[inline(always)]
    pub(super) fn has_instruction(&self) -> Threads {
        self.0.get(HAS_INSTRUCTION)
    }

    /// Those whose next instruction, if they have one, waits for no register.
    #[inline(always)]
    pub(super) fn operands_ready(&self) -> Threads {
        self.0.get(OPERANDS_READY)
    }

    /// Those whose next instruction, if they have one, goes down `pipe`.
    #[inline(always)]
    pub(super) fn bound_for(&self, pipe: Pipe) -> Threads {
        self.0.get(pipe as u32)
    }

    /// Those whose FIFO is too full to fetch for.
    #[inline(always)]
    pub(super) fn almost_full(&self) -> Threads {
        self.0.get(ALMOST_FULL)
    }

    /// Takes note of any change in a thread's queue.
    #[inline(always)]
    pub(super) fn update(&mut self, thread: usize, queue: &Queue) {
        // A gather's later lanes do not wait for the register that its first has made busy.
        let operands_ready = queue.operands_are_ready() | (queue.lane != 0);
        let facts = Sets::only(queue.next_to_issue().pipe as u32, 1)
            | Sets::only(HAS_INSTRUCTION, (!queue.is_empty()).into())
            | Sets::only(OPERANDS_READY, operands_ready.into())
            | Sets::only(ALMOST_FULL, queue.is_almost_full().into());
        let others = self.0 & !Sets::everywhere(1).for_thread(thread);
        self.0 = others | facts.for_thread(thread);
    }

    /// A quicker [`Self::update`], for when registers have been freed and nothing else has changed.
    #[inline(always)]
    pub(super) fn update_operands(&mut self, thread: usize, queue: &Queue) {
        let ready = Sets::only(OPERANDS_READY, queue.operands_are_ready().into());
        self.0 = self.0 | ready.for_thread(thread);
    }
}
