//! The shared cache, which models the RTL's `l2_cache`. It is the one point of order, and holds the
//! reservations of `load_sync`.
//!
//! The RTL has four stages: `l2_cache_arb_stage`, `_tag_stage`, `_read_stage` and `_update_stage`. They
//! forward their results to each other, so here a request takes effect as it enters, and only its
//! response is delayed.
//!
//! Hazards:
//! - *A miss* waits in a queue for memory and then enters again, ahead of the cores.
//! - *A queue that is almost full* stops new requests, as those in the pipeline may all miss.

mod transfers;
mod untimed;

use std::ops::Range;

use axi::{CacheCounters, Counters, MemoryPort, MemoryView};
use nyuzi_isa::LINE_BYTES;

use super::Backing;
use super::bits::members;
use super::cache::{Cache, Slot};
use super::line::Patch;
use super::message::{Header, Operation, Request, Response};
use crate::Config;
use transfers::{Return, Transfers};

/// From a request's entry until its response changes the L1s.
const RESPONSE_DELAY: u64 = 5;
const RESPONSE_SLOTS: usize = 8;

#[derive(Clone, Copy, Default)]
struct Line {
    /// All of its words, and which bytes have been stored.
    patch: Patch,
    /// Even a store of no bytes costs a writeback.
    is_dirty: bool,
    /// Whether memory may have changed unseen, so that its next use reads it again, in no time.
    is_outdated: bool,
}

pub(super) struct L2 {
    lines: Cache<Line>,
    pub(super) backing: Backing,
    transfers: Transfers,
    /// By the cycle in which they arrive.
    responses: [Response; RESPONSE_SLOTS],
    /// The slots that are in use.
    responding: u8,
    threads_per_core: usize,
    reservations: [u32; u32::BITS as usize],
    /// The threads that have a reservation.
    reserving: u32,
    lookups: CacheCounters,
}

impl L2 {
    pub(super) fn new(config: &Config, port: Box<dyn MemoryPort>) -> Self {
        Self {
            lines: Cache::new(config.l2),
            backing: Backing::Memory,
            transfers: Transfers::new(port, config.outstanding),
            responses: Default::default(),
            responding: 0,
            threads_per_core: config.threads as usize,
            reservations: Default::default(),
            reserving: 0,
            lookups: CacheCounters::default(),
        }
    }

    pub(super) fn allocate(&mut self) -> Result<(), axi::MapError> {
        self.lines.allocate()
    }

    /// Serves the bus, and tells whether the pipeline can take a new request in this cycle.
    #[inline]
    pub(super) fn step(&mut self, now: u64, view: &MemoryView<'_>) -> bool {
        let has_room = now < self.transfers.almost_full_at;
        let is_taken = now >= self.transfers.next_event && self.serve_bus(now, view);
        has_room && !is_taken
    }

    fn serve_bus(&mut self, now: u64, view: &MemoryView<'_>) -> bool {
        match &self.transfers.step(now) {
            Some(Return::Flush(header)) => _ = self.respond(now, *header),
            Some(Return::Miss(miss)) if miss.is_repeat => _ = self.serve(now, &miss.request, view),
            Some(Return::Miss(miss)) => self.fill(now, &miss.request, view),
            None => return false,
        }
        true
    }

    /// The first cycle from `now` on in which it may do something.
    #[inline]
    pub(super) fn next_event(&self, now: u64, is_asked: bool) -> u64 {
        if is_asked && now < self.transfers.almost_full_at {
            return now;
        }
        let response = match self.responding.rotate_right(now as u32) {
            0 => u64::MAX,
            slots => now + u64::from(slots.trailing_zeros()),
        };
        response.min(self.transfers.next_event).max(now)
    }

    #[inline]
    pub(super) fn take_response(&mut self, now: u64) -> Option<&Response> {
        let slot = now as usize % RESPONSE_SLOTS;
        let is_due = self.responding >> slot & 1 != 0;
        self.responding &= !(1 << slot);
        is_due.then(|| &self.responses[slot])
    }

    /// Takes a new request.
    pub(super) fn accept(&mut self, now: u64, request: &Request, view: &MemoryView<'_>) {
        let header = request.header;
        match header.operation {
            Operation::Flush => {
                let slot = self.lines.find(header.line);
                if !slot.is_some_and(|slot| self.clean(now, slot, Some(header), view)) {
                    self.respond(now, header);
                }
            }
            Operation::DropData => {
                self.lines.drop_line(header.line);
                self.respond(now, header);
            }
            Operation::DropCode => _ = self.respond(now, header),
            _ if self.serve(now, request, view) => self.lookups.hits += 1,
            _ => self.lookups.misses += 1,
        }
    }

    /// Answers a load or store or queues it as a miss, and tells whether it has hit.
    fn serve(&mut self, now: u64, request: &Request, view: &MemoryView<'_>) -> bool {
        let Some(slot) = self.lines.find(request.header.line) else {
            self.transfers.queue_miss(now, request);
            return false;
        };
        self.lines.touch(slot);
        let line = &mut self.lines[slot];
        if std::mem::take(&mut line.is_outdated) {
            line.patch.words = self.backing.read(view, request.header.line);
        }
        self.complete(now, request, slot);
        true
    }

    fn fill(&mut self, now: u64, request: &Request, view: &MemoryView<'_>) {
        let line = request.header.line;
        let slot = self.lines.choose_victim(line);
        self.clean(now, slot, None, view);
        let words = self.backing.read(view, line);
        *self.lines.install(slot, line) = Line {
            patch: Patch { words, bytes: 0 },
            ..Line::default()
        };
        self.complete(now, request, slot);
    }

    fn complete(&mut self, now: u64, request: &Request, slot: Slot) {
        let header = request.header;
        let thread = usize::from(header.core) * self.threads_per_core + usize::from(header.thread);
        let is_reserved =
            self.reserving >> thread & 1 != 0 && self.reservations[thread] == header.line;
        let stored = header.operation == Operation::Store
            || header.operation == Operation::StoreSync && is_reserved;
        if header.operation == Operation::LoadSync {
            self.reservations[thread] = header.line;
            self.reserving |= 1 << thread;
        }
        let line = &mut self.lines[slot];
        line.is_dirty |= header.operation.is_store();
        if stored {
            request.patch.cover(&mut line.patch.words);
            line.patch.bytes |= request.patch.bytes;
            self.end_reservations(|line| line == header.line);
        }
        let words = self.lines[slot].patch.words;
        let response = self.respond(now, header);
        response.words = words;
        response.stored = stored;
    }

    fn respond(&mut self, now: u64, header: Header) -> &mut Response {
        let slot = (now + RESPONSE_DELAY) as usize % RESPONSE_SLOTS;
        self.responding |= 1 << slot;
        let response = &mut self.responses[slot];
        response.header = header;
        response.is_stale = false;
        response
    }

    fn end_reservations(&mut self, is_lost: impl Fn(u32) -> bool) {
        for thread in members(self.reserving) {
            self.reserving &= !(u32::from(is_lost(self.reservations[thread])) << thread);
        }
    }

    /// Writes a line back if it is dirty, and tells whether it was.
    fn clean(
        &mut self,
        now: u64,
        slot: Slot,
        asked_by: Option<Header>,
        view: &MemoryView<'_>,
    ) -> bool {
        let Some(address) = self.lines.line(slot).filter(|_| self.lines[slot].is_dirty) else {
            return false;
        };
        let line = &mut self.lines[slot];
        self.backing.write(view, address, &line.patch);
        line.patch.bytes = 0;
        line.is_dirty = false;
        self.transfers.queue_writeback(now, address, asked_by);
        true
    }

    pub(super) fn set_count(&self) -> u32 {
        self.lines.set_count()
    }

    /// Writes back one dirty line of a set, and tells whether there was one.
    pub(super) fn clean_one_of(&mut self, now: u64, set: u32, view: &MemoryView<'_>) -> bool {
        (self.lines.slots(set)).any(|slot| self.clean(now, slot, None, view))
    }

    pub(super) fn clean_line(&mut self, now: u64, line: u32, view: &MemoryView<'_>) {
        if let Some(slot) = self.lines.find(line) {
            self.clean(now, slot, None, view);
        }
    }

    /// Writes back and drops lines, with their reservations and the copies that are on their way
    /// to the L1s.
    pub(super) fn evict(&mut self, now: u64, lines: &Range<u32>, view: &MemoryView<'_>) {
        for set in self.lines.sets_of(lines) {
            for slot in self.lines.slots(set) {
                if self.lines.line(slot).is_some_and(|at| lines.contains(&at)) {
                    self.clean(now, slot, None, view);
                }
            }
        }
        self.lines.drop_lines(lines);
        self.end_reservations(|line| lines.contains(&line));
        for response in &mut self.responses {
            response.is_stale |= lines.contains(&response.header.line);
        }
    }

    /// Drops lines without writing them back.
    pub(super) fn discard(&mut self, lines: &Range<u32>) {
        self.lines.drop_lines(lines);
    }

    /// Evicts everything, and resets the replacement state.
    pub(super) fn clear(&mut self, now: u64, view: &MemoryView<'_>) {
        self.evict(now, &(0..u32::MAX), view);
        self.lines.clear();
    }

    /// How many writebacks have been queued so far, and how many have ended.
    pub(super) fn writebacks(&self) -> (u64, u64) {
        (self.transfers.lines_queued, self.transfers.lines_written)
    }

    /// The bytes of a line that memory does not have yet.
    pub(super) fn unwritten(&self, line: u32) -> Option<&Patch> {
        Some(&self.lines[self.lines.find(line)?].patch)
    }

    pub(super) fn count(&self, counters: &mut Counters) {
        counters.l2_cache = self.lookups;
        counters.bytes_read = self.transfers.lines_read * u64::from(LINE_BYTES);
        counters.bytes_written = self.transfers.lines_written * u64::from(LINE_BYTES);
    }
}
