//! The two caches of a core and their traffic with the L2, which models the RTL's `l1_l2_interface`.
//!
//! It sends the L2 one request a cycle, and applies the L2's responses. Both caches are write-through,
//! and each core snoops the responses to all stores.
//!
//! Hazard: a response is applied at the end of its cycle, so a lookup in that cycle misses, and must
//! not wait for a line that has already come. [`Arrival`] tells it so.

mod access;
mod misses;
mod stores;

use std::ops::Range;

use nyuzi_isa::LANES;

use super::bits::Threads;
use super::cache::Cache;
use super::decoded::Decoded;
use super::message::{Header, Operation, Request, Response};
use crate::Config;
use crate::semantics::Lanes;
use crate::semantics::custom::CustomCodes;
pub(super) use access::{DataAccess, Obstacle};
use misses::Misses;
use stores::Stores;

/// What this cycle's response is about to do. Lookups in the same cycle do not see it yet.
#[derive(Clone, Copy, Default)]
pub(super) struct Arrival {
    pub(super) code: Option<u32>,
    pub(super) data: Option<u32>,
    /// A fill takes the one update that a cache's replacement state allows per cycle.
    pub(super) fills_code: bool,
    pub(super) fills_data: bool,
    /// Where the line goes that a store has brought in.
    way_for_store: usize,
}

pub(super) struct L1 {
    core: u8,
    pub(super) code: Cache<[Decoded; LANES]>,
    data: Cache<Lanes>,
    pub(super) code_misses: Misses,
    data_misses: Misses,
    pub(super) stores: Stores,
    amid_load_sync: Threads,
    pub(super) arriving: Arrival,
    /// How many undefined ways it has chosen.
    draws: u32,
    seed: u32,
    custom: CustomCodes,
    /// Whether it has ever held an instruction that changes the instruction TLB. Most programs have none.
    pub(super) has_tlb_code: bool,
}

impl L1 {
    pub(super) fn new(core: u8, config: &Config) -> Self {
        Self {
            core,
            code: Cache::new(config.l1),
            data: Cache::new(config.l1),
            code_misses: Misses::default(),
            data_misses: Misses::default(),
            stores: Stores::default(),
            amid_load_sync: 0,
            arriving: Arrival::default(),
            draws: 0,
            seed: config.seed,
            has_tlb_code: false,
            custom: CustomCodes::of(&config.units),
        }
    }

    pub(super) fn allocate(&mut self) -> Result<(), axi::MapError> {
        self.code.allocate()?;
        self.data.allocate()
    }

    #[inline]
    pub(super) fn has_requests(&self) -> bool {
        self.data_misses.unsent | self.code_misses.unsent | self.stores.unsent != 0
    }

    /// Hands the L2 a data miss, or else an instruction miss, or else a store.
    #[inline]
    pub(super) fn send(&mut self) -> Option<Request> {
        let data = self.data_misses.turns.grant(self.data_misses.unsent);
        let code = self.code_misses.turns.grant(self.code_misses.unsent);
        let store = self.stores.turns.grant(self.stores.unsent);
        let thread = data.or(code).or(store)?;
        let without_bytes = |(operation, line)| (operation, line, Default::default());
        let (operation, line, patch) = match (data, code) {
            (Some(_), _) => without_bytes(self.data_misses.send(thread)),
            (_, Some(_)) => without_bytes(self.code_misses.send(thread)),
            _ => self.stores.send(thread),
        };
        let header = Header {
            operation,
            core: self.core,
            thread: thread as u8,
            line,
        };
        Some(Request { header, patch })
    }

    /// Lets cycles pass in which the L2 takes nothing. The RTL's arbiters advance all the same.
    #[inline]
    pub(super) fn wait_to_send(&mut self, cycles: u64) {
        (self.data_misses.turns).spin(self.data_misses.unsent, cycles);
        (self.code_misses.turns).spin(self.code_misses.unsent, cycles);
        self.stores.turns.spin(self.stores.unsent, cycles);
    }

    /// Begins the cycle of a response to this core. `accessed` is the address of the memory
    /// instruction that reaches the cache in the same cycle.
    pub(super) fn expect(&mut self, response: &Response, now: u64, accessed: Option<u32>) {
        let Header {
            operation, line, ..
        } = response.header;
        if operation.is_buffered() {
            (self.stores).acknowledge(response.header.thread.into(), response.stored, now);
        }
        match operation {
            Operation::Fetch => {
                self.arriving.code = Some(line);
                self.arriving.fills_code = true;
            }
            Operation::Load | Operation::LoadSync => {
                self.arriving.data = Some(line);
                self.arriving.fills_data = true;
            }
            Operation::Store | Operation::StoreSync => {
                self.arriving.data = Some(line);
                if self.data.find(line).is_none() {
                    self.arriving.way_for_store = self.way_for_store(accessed);
                }
            }
            Operation::Flush | Operation::DropData | Operation::DropCode => {}
        }
    }

    /// The hardware does not read the replacement state for a store. It goes by whatever that
    /// memory puts out: the set of another access, or else something undefined.
    fn way_for_store(&mut self, accessed: Option<u32>) -> usize {
        match accessed {
            Some(address) => self.data.oldest_way(address),
            None => self.draw_way(),
        }
    }

    /// Stands in for an undefined way: any is as likely as another, but runs repeat.
    fn draw_way(&mut self) -> usize {
        let position = self.draws.wrapping_add(self.seed.wrapping_mul(0x2545_f491));
        let hash = (position ^ u32::from(self.core) << 24).wrapping_mul(0x9e37_79b1);
        self.draws = self.draws.wrapping_add(1);
        ((hash ^ hash >> 15).wrapping_mul(0x85eb_ca6b) >> 29) as usize
    }

    /// Ends the cycle of a response to this core, and gives the threads that waited for it.
    pub(super) fn receive(&mut self, response: &Response) -> Threads {
        let way_for_store = std::mem::take(&mut self.arriving).way_for_store;
        let line = response.header.line;
        let thread = response.header.thread.into();
        let (way, woken) = match response.header.operation {
            Operation::Fetch => {
                let slot = self.code.choose_victim(line);
                if !response.is_stale {
                    let decoded = response.words.map(|word| Decoded::new(word, self.custom));
                    self.has_tlb_code |= decoded.iter().any(Decoded::changes_instruction_tlb);
                    *self.code.install(slot, line) = decoded;
                }
                return self.code_misses.answer(thread);
            }
            Operation::Load | Operation::LoadSync => (
                self.data.choose_victim(line),
                self.data_misses.answer(thread),
            ),
            Operation::Store | Operation::StoreSync => {
                (self.data.slot(line, way_for_store), 1 << thread)
            }
            Operation::Flush | Operation::DropData | Operation::DropCode => {
                self.snoop(response);
                return 1 << thread;
            }
        };
        if !response.is_stale {
            let slot = self.data.find(line).unwrap_or(way);
            *self.data.install(slot, line) = response.words;
        }
        woken
    }

    /// Does what every core does with a response, whoever has asked.
    #[inline]
    pub(super) fn snoop(&mut self, response: &Response) {
        let line = response.header.line;
        match response.header.operation {
            Operation::Store | Operation::StoreSync => {
                if let Some(slot) = self.data.find(line) {
                    self.data[slot] = response.words;
                }
            }
            Operation::DropData => self.data.drop_line(line),
            Operation::DropCode => {
                self.code.drop_set(line);
                self.arriving.code = None;
            }
            _ => {}
        }
    }

    /// Whether the thread is between the two runs of a `load_sync` or `store_sync`.
    pub(super) fn is_amid_sync(&self, thread: usize) -> bool {
        self.amid_load_sync >> thread & 1 != 0 || self.stores.is_amid_sync(thread)
    }

    /// The RTL takes a `load_sync` that traps for one of its two runs. So after a TLB miss the retry
    /// may hit without a reservation, and the `store_sync` then fails.
    pub(super) fn count_trapped_load_sync(&mut self, thread: usize) {
        self.amid_load_sync ^= 1 << thread;
    }

    pub(super) fn abandon_sync(&mut self, thread: usize) {
        self.amid_load_sync &= !(1 << thread);
        self.stores.orphan(thread);
    }

    pub(super) fn drop_lines(&mut self, lines: &Range<u32>) {
        self.code.drop_lines(lines);
        self.data.drop_lines(lines);
    }

    pub(super) fn clear(&mut self) {
        self.code.clear();
        self.data.clear();
        self.draws = 0;
    }

    pub(super) fn clear_data(&mut self) {
        self.data.clear();
    }

    /// Resets its arbiters.
    pub(super) fn reset_turns(&mut self) {
        self.code_misses.turns = Default::default();
        self.data_misses.turns = Default::default();
        self.stores.turns = Default::default();
    }
}
