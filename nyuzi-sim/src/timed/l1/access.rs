//! The data cache as one instruction finds it, which models the RTL's `dcache_tag_stage` and
//! `dcache_data_stage`.

use axi::{IO_BASE, MemoryView, Permissions};
use nyuzi_isa::CacheOperation;

use super::L1;
use crate::semantics::{Lanes, Memory};
use crate::timed::cache::Slot;
use crate::timed::line::{Patch, line_of, word_of};
use crate::timed::message::Operation;

/// Why an instruction must run again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::timed) enum Obstacle {
    /// Its line arrives in this very cycle, so there is nothing to wait for.
    NearMiss,
    Miss,
    StoreBuffer,
    Io,
}

/// An access that gives `None` has met an [`Obstacle`], or else has found no memory.
pub(in crate::timed) struct DataAccess<'a> {
    pub(in crate::timed) l1: &'a mut L1,
    pub(in crate::timed) view: &'a MemoryView<'a>,
    pub(in crate::timed) thread: usize,
    pub(in crate::timed) now: u64,
    pub(in crate::timed) obstacle: Option<Obstacle>,
    /// Whether a load has found its line.
    pub(in crate::timed) has_hit: bool,
}

impl DataAccess<'_> {
    #[inline]
    fn look_up(&mut self, line: u32) -> Option<Slot> {
        match self.l1.data.find(line) {
            Some(slot) => Some(self.hit(slot)),
            None => self.miss(line, Operation::Load),
        }
    }

    #[inline]
    fn hit(&mut self, slot: Slot) -> Slot {
        if !self.l1.arriving.fills_data {
            self.l1.data.touch(slot);
        }
        self.has_hit = true;
        slot
    }

    fn miss(&mut self, line: u32, operation: Operation) -> Option<Slot> {
        self.view.translate(line, Permissions::READ)?;
        if operation == Operation::Load && self.l1.arriving.data == Some(line) {
            self.obstacle = Some(Obstacle::NearMiss);
        } else {
            self.l1.data_misses.add(self.thread, line, operation);
            self.obstacle = Some(Obstacle::Miss);
        }
        None
    }

    #[inline]
    fn own_bytes(&self, address: u32) -> Option<&Patch> {
        (self.l1.stores).own_bytes(self.thread, line_of(address), self.now)
    }

    #[inline]
    fn word(&self, slot: Slot, address: u32) -> u32 {
        let word = self.l1.data[slot][word_of(address)];
        self.own_bytes(address)
            .map_or(word, |patch| patch.cover_word(word_of(address), word))
    }

    #[inline]
    fn buffer(&mut self, address: u32, operation: Operation) -> Option<&mut Patch> {
        if operation.is_store() {
            self.view.translate(address, Permissions::WRITE)?;
        }
        let patch = (self.l1.stores).claim(self.thread, line_of(address), operation);
        if patch.is_none() {
            self.obstacle = Some(Obstacle::StoreBuffer);
        }
        patch
    }
}

impl Memory for DataAccess<'_> {
    const BUFFERS_STORES: bool = true;

    /// Instructions come from the other cache.
    fn fetch(&mut self, _address: u32) -> Option<u32> {
        None
    }

    #[inline]
    fn load(&mut self, address: u32, bytes: u32) -> Option<u32> {
        let address = self.view.canonical(address);
        let slot = self.look_up(line_of(address))?;
        Some(self.word(slot, address) >> (address % 4 * 8) & u32::MAX >> (32 - 8 * bytes))
    }

    #[inline]
    fn store(&mut self, address: u32, bytes: u32, value: u32) -> Option<()> {
        let address = self.view.canonical(address);
        let patch = self.buffer(address, Operation::Store)?;
        patch.set_scalar(address, bytes, value);
        Some(())
    }

    fn load_block(&mut self, address: u32) -> Option<Lanes> {
        let address = self.view.canonical(address);
        let slot = self.look_up(address)?;
        let mut lanes = self.l1.data[slot];
        if let Some(patch) = self.own_bytes(address) {
            patch.cover(&mut lanes);
        }
        Some(lanes)
    }

    fn store_block(&mut self, address: u32, lanes: &Lanes, mask: u16) -> Option<()> {
        let address = self.view.canonical(address);
        let patch = self.buffer(address, Operation::Store)?;
        patch.set_block(lanes, mask);
        Some(())
    }

    /// The first try always misses, so that the L2 makes the reservation.
    fn load_sync(&mut self, address: u32) -> Option<u32> {
        let address = self.view.canonical(address);
        let line = line_of(address);
        let bit = 1 << self.thread;
        self.view.translate(line, Permissions::READ)?;
        self.l1.amid_load_sync ^= bit;
        let slot = match self.l1.data.find(line) {
            Some(slot) if self.l1.amid_load_sync & bit == 0 => self.hit(slot),
            _ => self.miss(line, Operation::LoadSync)?,
        };
        Some(self.word(slot, address))
    }

    /// The first try sends the store, and the second takes the answer.
    fn store_sync(&mut self, address: u32, value: u32) -> Option<bool> {
        let address = self.view.canonical(address);
        self.l1.stores.take_sync_result(self.thread).or_else(|| {
            let patch = self.buffer(address, Operation::StoreSync)?;
            patch.set_scalar(address, 4, value);
            self.obstacle = Some(Obstacle::StoreBuffer);
            None
        })
    }

    fn maintain(&mut self, operation: CacheOperation, address: u32) {
        let address = self.view.canonical(address);
        let operation = match operation {
            CacheOperation::Membar => {
                let is_open = self.l1.stores.open >> self.thread & 1 != 0;
                self.obstacle = is_open.then_some(Obstacle::StoreBuffer);
                return;
            }
            _ if address >= IO_BASE => return,
            CacheOperation::DFlush => Operation::Flush,
            CacheOperation::DInvalidate => Operation::DropData,
            _ => Operation::DropCode,
        };
        self.buffer(address, operation);
    }
}
