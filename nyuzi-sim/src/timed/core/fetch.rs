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
//!   Unless the TLB has missed, the cache is looked up all the same.
//! - *A change of the instruction TLB* takes that TLB's one port, so no thread is chosen in its cycle.
//! - *A change of the flags* reaches fetching a cycle after it is written, which for a trap in the
//!   memory pipe is a cycle after that instruction has executed.

use axi::{MemoryView, Permissions};
use nyuzi_isa::control::{FLAG_INTERRUPTS, FLAG_MMU, FLAG_SUPERVISOR};

use super::stages::Stage;
use super::{Core, Wait};
use crate::semantics::{Event, Purpose};
use crate::timed::bits::{Threads, first};
use crate::timed::cache::Slot;
use crate::timed::decoded::{Action, Decoded};
use crate::timed::line::{line_of, word_of};
use crate::timed::message::Operation;

/// A thread's flags before and after their last change.
#[derive(Clone, Copy)]
pub(super) struct FetchFlags {
    old: u32,
    new: u32,
    /// The first cycle in which fetching sees the new ones.
    from: u64,
}

impl FetchFlags {
    pub(super) const AT_RESET: Self = Self {
        old: FLAG_SUPERVISOR,
        new: FLAG_SUPERVISOR,
        from: 0,
    };

    fn at(self, now: u64) -> u32 {
        if now < self.from { self.old } else { self.new }
    }
}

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

    /// Does the work of the first stage. This cycle's rollback must have happened, as an instruction
    /// that it squashes leaves the TLB alone.
    #[inline(always)]
    pub(super) fn choose_fetch(&mut self, candidates: Threads) -> Threads {
        let at_tags = self.stages.at(Stage::FirstOfPipe);
        if self.l1.has_tlb_code && at_tags != 0 && self.changes_tlb(first(at_tags)) {
            return 0;
        }
        let chosen = self.fetch_turns.grant(candidates);
        chosen.map_or(0, |thread| 1 << thread)
    }

    /// Whether the thread's instruction at `dcache_tag_stage` takes the instruction TLB.
    #[cold]
    fn changes_tlb(&self, local: usize) -> bool {
        let queue = &self.queues[local];
        // Any older instruction has executed by now, unless it is about to roll back.
        let is_behind = self.stages.at(Stage::MemoryRollback) >> local & 1 != 0;
        let decoded = match is_behind {
            true => queue.second_to_execute(),
            false => queue.next_to_execute(),
        };
        decoded.changes_instruction_tlb() && self.threads[local].control.has_flag(FLAG_SUPERVISOR)
    }

    /// Takes note of a change in a thread's flags, which fetching sees from a cycle on.
    #[inline(always)]
    pub(super) fn update_flags(&mut self, local: usize, from: u64) {
        let flags = self.threads[local].control.flags();
        if flags != self.fetch_flags[local].new {
            self.change_flags(local, flags, from);
        }
    }

    #[cold]
    fn change_flags(&mut self, local: usize, new: u32, from: u64) {
        let old = self.fetch_flags[local].new;
        self.fetch_flags[local] = FetchFlags { old, new, from };
        // The bit stays until the next change, as fetching goes by the old flags for a while.
        let is_on = (old | new) & (FLAG_INTERRUPTS | FLAG_MMU) != 0;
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
        let flags = self.fetch_flags[local].at(now);
        let thread = &self.threads[local];
        let (address, trap) = match thread.look_up(&mut self.shared, flags, pc, 4, Purpose::Fetch) {
            Ok(found) => found,
            Err(miss) => return !is_squashed && self.fetch_fault(local, Action::Trap(miss.cause)),
        };
        let slot = self.l1.code.find(line_of(address));
        if let Some(slot) = slot {
            self.hit(slot, now);
        }
        match (trap, slot) {
            _ if is_squashed => false,
            (None, Some(slot)) => {
                self.queues[local].push(&self.l1.code[slot][word_of(address)]);
                true
            }
            (None, None) if view.translate(address, Permissions::EXECUTE).is_none() => {
                self.fetch_fault(local, Action::Unmapped(address))
            }
            (None, None) => {
                self.miss(local, address, now);
                false
            }
            (Some(trap), _) => {
                if slot.is_none() && view.translate(address, Permissions::EXECUTE).is_some() {
                    self.miss(local, address, now);
                }
                self.fetch_fault(local, Action::Trap(trap.cause))
            }
        }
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

    fn miss(&mut self, local: usize, address: u32, now: u64) {
        self.missed = 1 << local;
        self.counters.fetches.misses += 1;
        self.counters.schedule(Event::InstructionMiss, now + 2);
        let line = line_of(address);
        if self.l1.arriving.code != Some(line) {
            self.l1.code_misses.add(local, line, Operation::Fetch);
            self.sleep(Wait::Code, 1 << local);
        }
    }
}
