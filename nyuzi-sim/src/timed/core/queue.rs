//! A thread's instruction FIFO and its scoreboard, which the RTL has in `thread_select_stage` and
//! `scoreboard`.
//!
//! One ring holds an instruction all the way from its fetch to its execution, so nothing is copied
//! from stage to stage. Four counters divide the ring, from the oldest instruction to the youngest:
//!
//! ```text
//! executed ..in a pipe.. issued ..in the FIFO.. decoded ..in decode.. fetched
//! ```

use crate::timed::decoded::{Decoded, RegisterSet};

/// Holds the hardware's queue of eight, and what is in the stages behind it.
const SLOTS: usize = 16;

/// A thread is not fetched for while it has this many instructions to select from.
const ALMOST_FULL: u8 = 5;

#[derive(Default)]
pub(super) struct Queue {
    slots: [Decoded; SLOTS],
    // How many instructions have passed each point since the last rollback. They wrap.
    fetched: u8,
    decoded: u8,
    issued: u8,
    executed: u8,
    /// The next lane to issue of a gather or scatter.
    pub(super) lane: u8,
    pub(super) fetch_pc: u32,
    /// The scoreboard: the registers that issued instructions have yet to write.
    pub(super) busy: RegisterSet,
    /// Those among them whose instructions have executed, and so survive a rollback.
    pub(super) committed: RegisterSet,
}

impl Queue {
    #[inline(always)]
    pub(super) fn push(&mut self, decoded: &Decoded) {
        self.slots[usize::from(self.fetched) % SLOTS] = *decoded;
        self.fetched = self.fetched.wrapping_add(1);
        self.fetch_pc = self.fetch_pc.wrapping_add(4);
    }

    /// The instruction that was pushed last.
    pub(super) fn newest(&mut self) -> &mut Decoded {
        &mut self.slots[usize::from(self.fetched.wrapping_sub(1)) % SLOTS]
    }

    /// Moves an instruction into the FIFO, where selection sees it.
    #[inline(always)]
    pub(super) fn finish_decode(&mut self) {
        self.decoded = self.decoded.wrapping_add(1);
    }

    #[inline(always)]
    pub(super) fn is_empty(&self) -> bool {
        self.decoded == self.issued
    }

    #[inline(always)]
    pub(super) fn is_almost_full(&self) -> bool {
        self.decoded.wrapping_sub(self.issued) >= ALMOST_FULL
    }

    #[inline(always)]
    pub(super) fn next_to_issue(&self) -> &Decoded {
        &self.slots[usize::from(self.issued) % SLOTS]
    }

    /// Whether no earlier instruction has yet to write a register of the next one to issue.
    #[inline(always)]
    pub(super) fn operands_are_ready(&self) -> bool {
        self.next_to_issue().waits_for & self.busy == 0
    }

    #[inline(always)]
    pub(super) fn finish_issue(&mut self) {
        self.issued = self.issued.wrapping_add(1);
    }

    #[inline(always)]
    pub(super) fn next_to_execute(&self) -> &Decoded {
        &self.slots[usize::from(self.executed) % SLOTS]
    }

    pub(super) fn second_to_execute(&self) -> &Decoded {
        &self.slots[usize::from(self.executed.wrapping_add(1)) % SLOTS]
    }

    #[inline(always)]
    pub(super) fn finish_execution(&mut self) {
        self.executed = self.executed.wrapping_add(1);
    }

    pub(super) fn address_to_issue(&self) -> u32 {
        self.fetch_pc
            .wrapping_sub(4 * u32::from(self.fetched.wrapping_sub(self.issued)))
    }

    /// Discards all that has not executed, to go on from a lane of the instruction at `pc`.
    #[inline]
    pub(super) fn roll_back(&mut self, pc: u32, lane: usize) {
        self.fetched = 0;
        self.decoded = 0;
        self.issued = 0;
        self.executed = 0;
        self.fetch_pc = pc;
        self.lane = lane as u8;
        self.busy = self.committed;
    }
}
