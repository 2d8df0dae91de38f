//! The L2's queues of misses and of writebacks, and their turns on the bus. It models the RTL's
//! `l2_axi_bus_interface` and `l2_cache_pending_miss_cam`.

use std::collections::VecDeque;

use axi::{Burst, Direction, MemoryPort};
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
    /// How many of the first are on the bus.
    started: usize,
}

impl<T> Queue<T> {
    fn new() -> Self {
        Self {
            entries: VecDeque::with_capacity(2 * ALMOST_FULL),
            started: 0,
        }
    }

    fn visible_at(&self, index: usize) -> u64 {
        self.entries.get(index).map_or(u64::MAX, |entry| entry.0)
    }

    fn start(&mut self, now: u64) -> Option<&T> {
        let (_, entry) = self.entries.get(self.started).filter(|at| at.0 <= now)?;
        self.started += 1;
        Some(entry)
    }

    fn finish(&mut self) -> Option<T> {
        self.started -= 1;
        Some(self.entries.pop_front()?.1)
    }
}

pub(super) struct Transfers {
    port: Box<dyn MemoryPort>,
    outstanding: usize,
    misses: Queue<Miss>,
    writebacks: Queue<Writeback>,
    /// When each transfer on the bus ends, in their order.
    under_way: VecDeque<(u64, Direction)>,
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
            under_way: VecDeque::new(),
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
        if self.under_way.len() < self.outstanding {
            self.start(now);
        }
        let ended = self.under_way.pop_front_if(|transfer| transfer.0 <= now);
        let returning = ended.and_then(|(_, direction)| match direction {
            Direction::Read => self.misses.finish().map(Return::Miss),
            Direction::Write => {
                self.lines_written += 1;
                self.writebacks.finish()?.asked_by.map(Return::Flush)
            }
        });
        self.plan();
        returning
    }

    /// Writebacks go first. An address reaches the bus in the next cycle.
    fn start(&mut self, now: u64) {
        if let Some(writeback) = self.writebacks.start(now) {
            let burst = Burst::write(writeback.line, LINE_BYTES);
            let end = self.port.transfer(now + 1, burst);
            self.under_way.push_back((end, Direction::Write));
        } else if let Some(miss) = self.misses.start(now) {
            let Request { header, patch } = &miss.request;
            let mut last_beat = now;
            if !(miss.is_repeat || header.operation == Operation::Store && patch.is_whole()) {
                last_beat = (self.port).transfer(now + 1, Burst::read(header.line, LINE_BYTES));
                self.lines_read += 1;
            }
            self.under_way.push_back((last_beat + 1, Direction::Read));
        }
    }

    fn plan(&mut self) {
        let misses = &self.misses;
        let writebacks = &self.writebacks;
        self.almost_full_at =
            (misses.visible_at(ALMOST_FULL - 1)).min(writebacks.visible_at(ALMOST_FULL - 1));
        self.next_event = self.under_way.front().map_or(u64::MAX, |first| first.0);
        if self.under_way.len() < self.outstanding {
            self.next_event = (self.next_event)
                .min(misses.visible_at(misses.started))
                .min(writebacks.visible_at(writebacks.started));
        }
    }
}
