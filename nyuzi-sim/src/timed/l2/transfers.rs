//! The L2's queues of misses and of writebacks, and their turns on the bus. It models the RTL's
//! `l2_axi_bus_interface` and `l2_cache_pending_miss_cam`.
//!
//! The RTL has one state machine, and so one transfer at a time. With more outstanding transactions,
//! which no RTL has, reads and writes each have that many and do not wait for one another.

use std::collections::VecDeque;

use axi::{Burst, MemoryPort};
use nyuzi_isa::LINE_BYTES;

use crate::timed::message::{Header, Operation, Request};

/// From a request's entry into the L2 until it shows in a queue.
const QUEUE_DELAY: u64 = 4;
/// The L2 takes no new requests while a queue holds this many.
const ALMOST_FULL: usize = 4;

pub(super) struct Miss {
    pub(super) request: Request,
    /// An earlier miss brings the same line, so this one only has to try again.
    pub(super) is_repeat: bool,
}

struct Writeback {
    line: u32,
    /// The `dflush` to answer afterwards.
    asked_by: Option<Header>,
}

/// What takes the L2's pipeline, ahead of the cores, when a transfer has ended.
pub(super) enum Return {
    Miss(Miss),
    Flush(Header),
}

struct Queue<T> {
    /// Each with the cycle in which it shows.
    entries: VecDeque<(u64, T)>,
    /// The first entries are on the bus, and end in these cycles.
    ends: VecDeque<u64>,
}

impl<T> Queue<T> {
    fn new() -> Self {
        Self {
            entries: VecDeque::with_capacity(2 * ALMOST_FULL),
            ends: VecDeque::new(),
        }
    }

    fn visible_at(&self, index: usize) -> u64 {
        self.entries.get(index).map_or(u64::MAX, |entry| entry.0)
    }

    /// The first entry that is not on the bus, if it shows by `now`.
    fn next_to_start(&self, now: u64) -> Option<&T> {
        let (_, entry) = self.entries.get(self.ends.len()).filter(|at| at.0 <= now)?;
        Some(entry)
    }

    fn finish(&mut self, now: u64) -> Option<T> {
        self.ends.pop_front_if(|end| *end <= now)?;
        Some(self.entries.pop_front()?.1)
    }

    /// The first cycle in which an entry ends, or starts if it may.
    fn next_event(&self, may_start: bool) -> u64 {
        let end = self.ends.front().copied().unwrap_or(u64::MAX);
        match may_start {
            true => end.min(self.visible_at(self.ends.len())),
            false => end,
        }
    }
}

pub(super) struct Transfers {
    port: Box<dyn MemoryPort>,
    outstanding: usize,
    misses: Queue<Miss>,
    writebacks: Queue<Writeback>,
    /// Nothing starts or ends before this cycle.
    pub(super) next_event: u64,
    /// The cycle from which a queue is almost full.
    pub(super) almost_full_at: u64,
    pub(super) lines_read: u64,
    pub(super) lines_queued: u64,
    pub(super) lines_written: u64,
}

impl Transfers {
    pub(super) fn new(port: Box<dyn MemoryPort>, outstanding: u32) -> Self {
        Self {
            port,
            outstanding: outstanding as usize,
            misses: Queue::new(),
            writebacks: Queue::new(),
            next_event: u64::MAX,
            almost_full_at: u64::MAX,
            lines_read: 0,
            lines_queued: 0,
            lines_written: 0,
        }
    }

    pub(super) fn queue_miss(&mut self, now: u64, request: &Request) {
        let is_repeat =
            self.misses.entries.iter().any(|(_, miss)| {
                !miss.is_repeat && miss.request.header.line == request.header.line
            });
        let miss = Miss {
            request: *request,
            is_repeat,
        };
        self.misses.entries.push_back((now + QUEUE_DELAY, miss));
        self.plan();
    }

    pub(super) fn queue_writeback(&mut self, now: u64, line: u32, asked_by: Option<Header>) {
        let entry = (now + QUEUE_DELAY, Writeback { line, asked_by });
        self.writebacks.entries.push_back(entry);
        self.lines_queued += 1;
        self.plan();
    }

    pub(super) fn step(&mut self, now: u64) -> Option<Return> {
        // Writebacks go first.
        self.start_writeback(now);
        self.start_miss(now);
        // The pipeline takes one of them in a cycle.
        let returning = match self.writebacks.finish(now) {
            Some(writeback) => {
                self.lines_written += 1;
                writeback.asked_by.map(Return::Flush)
            }
            None => self.misses.finish(now).map(Return::Miss),
        };
        self.plan();
        returning
    }

    fn has_room<T>(&self, queue: &Queue<T>) -> bool {
        match self.outstanding {
            1 => self.misses.ends.is_empty() && self.writebacks.ends.is_empty(),
            most => queue.ends.len() < most,
        }
    }

    /// An address reaches the bus in the next cycle.
    fn start_writeback(&mut self, now: u64) {
        if self.has_room(&self.writebacks)
            && let Some(writeback) = self.writebacks.next_to_start(now)
        {
            let burst = Burst::write(writeback.line, LINE_BYTES);
            let end = self.port.transfer(now + 1, burst);
            self.writebacks.ends.push_back(end);
        }
    }

    fn start_miss(&mut self, now: u64) {
        if self.has_room(&self.misses)
            && let Some(miss) = self.misses.next_to_start(now)
        {
            let Request { header, patch } = &miss.request;
            let mut last_beat = now;
            if !(miss.is_repeat || header.operation == Operation::Store && patch.is_whole()) {
                last_beat = (self.port).transfer(now + 1, Burst::read(header.line, LINE_BYTES));
                self.lines_read += 1;
            }
            self.misses.ends.push_back(last_beat + 1);
        }
    }

    fn plan(&mut self) {
        let misses = &self.misses;
        let writebacks = &self.writebacks;
        self.almost_full_at =
            (misses.visible_at(ALMOST_FULL - 1)).min(writebacks.visible_at(ALMOST_FULL - 1));
        self.next_event = (misses.next_event(self.has_room(misses)))
            .min(writebacks.next_event(self.has_room(writebacks)));
    }
}
