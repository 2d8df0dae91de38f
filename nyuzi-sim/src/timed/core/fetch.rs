//! Instruction fetch, which models the RTL's `ifetch_tag_stage` and `ifetch_data_stage`.
//!
//! The first chooses a thread in each cycle, in round-robin order. In the next cycle the second looks
//! that thread's address up in the TLB and the instruction cache. It always assumes that the next
//! instruction follows in memory.
//!
//! Hazards:
//! - *A full FIFO.* A thread is not chosen while its FIFO is almost full, which leaves room for the
//!   instructions that are still on their way there.
//! - *A miss.* The thread fetches nothing until its line has come, but goes on issuing what it has.
//!   If the line arrives in this very cycle, it just tries again.
//! - *A rollback.* A fetch that is under way is squashed, but still counts as a use of the cache.
//! - *A fault.* It may lie behind a taken branch, so it goes down the pipeline as an instruction.

use axi::{MemoryView, Permissions};
use nyuzi_isa::control::{FLAG_INTERRUPTS, FLAG_MMU};

use super::stages::Stage;
use super::{Core, Wait};
use crate::semantics::{Event, Purpose};
use crate::timed::bits::{Threads, first};
use crate::timed::cache::Slot;
use crate::timed::decoded::{Action, Decoded};
use crate::timed::line::{line_of, word_of};
use crate::timed::message::Operation;

impl Core {
    /// The threads that the first stage may choose.
    #[inline(always)]
    pub(super) fn fetch_candidates(&self) -> Threads {
        self.may_fetch & !self.readiness.almost_full()
    }

    /// Does the work of the second stage, and gives the thread whose fetch has succeeded.
    #[inline(always)]
    pub(super) fn step_fetch(&mut self, now: u64, view: &MemoryView<'_>) -> Threads {
        let fetching = self.stages.at(Stage::Fetch);
        let has_fetched = fetching != 0 && self.fetch(first(fetching), now, view);
        if has_fetched { fetching } else { 0 }
    }

    /// Takes note of a change in a thread's flags.
    #[inline(always)]
    pub(super) fn update_flags(&mut self, local: usize) {
        let is_on = self.threads[local]
            .control
            .has_flag(FLAG_INTERRUPTS | FLAG_MMU);
        let others = self.interrupts_or_mmu & !(1 << local);
        self.interrupts_or_mmu = others | Threads::from(is_on) << local;
    }

    /// Looks an instruction up, and tells whether the thread's fetching can go on.
    #[inline(always)]
    fn fetch(&mut self, local: usize, now: u64, view: &MemoryView<'_>) -> bool {
        let pc = self.queues[local].fetch_pc;
        if (self.rolled_back | self.interrupts_or_mmu) >> local & 1 == 0
            && pc.is_multiple_of(4)
            && let Some(slot) = self.l1.code.find(line_of(pc))
        {
            self.hit(slot, now);
            self.queues[local].push(&self.l1.code[slot][word_of(pc)]);
            return true;
        }
        self.fetch_slowly(local, now, view)
    }

    /// The same for all but a plain hit.
    #[inline(never)]
    fn fetch_slowly(&mut self, local: usize, now: u64, view: &MemoryView<'_>) -> bool {
        let is_squashed = self.rolled_back >> local & 1 != 0;
        let pc = if is_squashed {
            self.squashed_pc
        } else {
            self.queues[local].fetch_pc
        };
        let mut address = pc;
        if !pc.is_multiple_of(4) || self.threads[local].control.has_flag(FLAG_MMU) {
            match self.threads[local].translate(&mut self.shared, pc, 4, Purpose::Fetch) {
                Ok(physical) => address = physical,
                Err(_) if is_squashed => return false,
                Err(trap) => return self.fetch_fault(local, Action::Trap(trap.cause)),
            }
        }
        let Some(slot) = self.l1.code.find(line_of(address)) else {
            return !is_squashed && self.miss(local, address, now, view);
        };
        self.hit(slot, now);
        if !is_squashed {
            self.queues[local].push(&self.l1.code[slot][word_of(address)]);
        }
        !is_squashed
    }

    #[inline(always)]
    fn hit(&mut self, slot: Slot, now: u64) {
        if !self.l1.arriving.fills_code {
            self.l1.code.touch(slot);
        }
        self.counters.fetches.hits += 1;
        self.counters.schedule(Event::InstructionHit, now + 2);
    }

    #[cold]
    fn fetch_fault(&mut self, local: usize, action: Action) -> bool {
        self.queues[local].push(&Decoded::bare(action));
        true
    }

    fn miss(&mut self, local: usize, address: u32, now: u64, view: &MemoryView<'_>) -> bool {
        if view.translate(address, Permissions::EXECUTE).is_none() {
            return self.fetch_fault(local, Action::Unmapped(address));
        }
        self.counters.fetches.misses += 1;
        self.counters.schedule(Event::InstructionMiss, now + 2);
        let line = line_of(address);
        if self.l1.arriving.code != Some(line) {
            self.l1.code_misses.add(local, line, Operation::Fetch);
            self.sleep(Wait::Code, 1 << local);
        }
        false
    }
}
