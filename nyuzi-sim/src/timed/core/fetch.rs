//! The front end: choosing a thread to fetch for, the instruction cache, and decoding.

use axi::{MemoryView, Permissions};
use nyuzi_isa::TrapCause;
use nyuzi_isa::control::{FLAG_INTERRUPTS, FLAG_MMU};

use super::stages::Stage;
use super::{Core, Surroundings, Wait};
use crate::semantics::{Event, Purpose};
use crate::timed::bits::{Threads, first};
use crate::timed::cache::Place;
use crate::timed::decode::{Action, Decoded};
use crate::timed::io::Device;
use crate::timed::line::{line_of, word_of};
use crate::timed::message::Operation;

impl Core {
    #[inline(always)]
    pub(super) fn fetch_candidates(&self) -> Threads {
        self.may_fetch & !self.heads.stocked()
    }

    /// Does the work of each stage of the front end, and gives the thread whose fetch has succeeded.
    #[inline(always)]
    pub(super) fn step_front_end<D: Device>(
        &mut self,
        around: &mut Surroundings<'_, D>,
    ) -> Threads {
        let [fetching, entering] = [Stage::Fetching, Stage::Entering].map(|it| self.stages.at(it));
        if entering != 0 {
            self.queues[first(entering)].reveal();
            self.review(first(entering));
        }

        let has_fetched = fetching != 0 && self.fetch(first(fetching), around.now, around.view);
        if has_fetched { fetching } else { 0 }
    }

    /// Takes note of a change in a thread's flags.
    #[inline(always)]
    pub(super) fn review_flags(&mut self, local: usize) {
        let is_wary = self.threads[local]
            .control
            .has_flag(FLAG_INTERRUPTS | FLAG_MMU);
        self.wary = self.wary & !(1 << local) | Threads::from(is_wary) << local;
    }

    /// An interrupt takes the place of the instruction that is being decoded.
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
            *self.queues[local].newest() = Decoded::bare(Action::Trap(TrapCause::Interrupt));
        }
    }

    /// Looks an instruction up, and tells whether the thread's fetching can go on.
    #[inline(always)]
    fn fetch(&mut self, local: usize, now: u64, view: &MemoryView<'_>) -> bool {
        let pc = self.queues[local].fetch_pc;
        if (self.rolled_back | self.wary) >> local & 1 == 0
            && pc.is_multiple_of(4)
            && let Some(place) = self.l1.code.find(line_of(pc))
        {
            self.hit(place, now);
            self.queues[local].push(&self.l1.code[place][word_of(pc)]);
            return true;
        }
        self.fetch_with_care(local, now, view)
    }

    /// The same for any case. A fetch that a rollback has squashed still uses the cache.
    #[inline(never)]
    fn fetch_with_care(&mut self, local: usize, now: u64, view: &MemoryView<'_>) -> bool {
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
        let Some(place) = self.l1.code.find(line_of(address)) else {
            return !is_squashed && self.miss(local, address, now, view);
        };
        self.hit(place, now);
        if !is_squashed {
            self.queues[local].push(&self.l1.code[place][word_of(address)]);
        }
        !is_squashed
    }

    #[inline(always)]
    fn hit(&mut self, place: Place, now: u64) {
        if !self.l1.arriving.fills_code {
            self.l1.code.touch(place);
        }
        self.ledger.fetches.hits += 1;
        self.ledger.announce(Event::InstructionHit, now + 2);
    }

    /// Sends a fault down the pipeline, where a branch may yet discard it.
    #[cold]
    fn fetch_fault(&mut self, local: usize, action: Action) -> bool {
        self.queues[local].push(&Decoded::bare(action));
        true
    }

    fn miss(&mut self, local: usize, address: u32, now: u64, view: &MemoryView<'_>) -> bool {
        if view.translate(address, Permissions::EXECUTE).is_none() {
            return self.fetch_fault(local, Action::Unmapped(address));
        }
        self.ledger.fetches.misses += 1;
        self.ledger.announce(Event::InstructionMiss, now + 2);
        let line = line_of(address);
        if self.l1.arriving.code != Some(line) {
            self.l1.code_misses.add(local, line, Operation::Fetch);
            self.sleep(Wait::Code, 1 << local);
        }
        false
    }
}
