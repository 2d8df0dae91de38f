//! A master's AXI4 port.

use std::collections::VecDeque;

use super::{Burst, BusConfig, Direction, Interconnect, MemoryPort, TestbenchMemory};
use crate::time::{Clock, Time};

/// An AXI4 burst has at most this many beats,
const MAX_BEATS: u32 = 256;
/// and crosses no multiple of this.
const BOUNDARY_BYTES: u32 = 4096;

/// A master's own address, read and write channels into an [`Interconnect`].
///
/// Reads and writes are independent: each has its own order and its own count of outstanding
/// transactions. Within one direction they have one id, so they complete in order.
#[derive(Debug)]
pub struct MasterPort {
    interconnect: Interconnect,
    clock: Clock,
    /// One of the master's cycles, and when it begins.
    anchor_cycle: u64,
    anchor_time: Time,
    reads: Channels,
    writes: Channels,
    /// What takes the place of all that on the testbench. Its cycle 0 is the anchor.
    testbench: Option<TestbenchMemory>,
}

/// The address and data channels of one direction.
#[derive(Debug, Default)]
struct Channels {
    /// The cycles in which the latest transactions complete; as many as may be outstanding.
    completions: VecDeque<u64>,
    /// The first cycle in which each channel is free.
    address_free: u64,
    data_free: u64,
}

impl Channels {
    fn ready(&self, outstanding: u32) -> u64 {
        let is_full = self.completions.len() >= outstanding as usize;
        let oldest = self.completions.front().filter(|_| is_full);
        self.address_free.max(oldest.copied().unwrap_or(0))
    }

    /// Notes a transaction whose data are through in cycle `done`, and tells when it completes.
    fn complete(&mut self, done: u64, outstanding: u32) -> u64 {
        let done = done.max(self.completions.back().copied().unwrap_or(0));
        if self.completions.len() >= outstanding as usize {
            self.completions.pop_front();
        }
        self.completions.push_back(done);
        done
    }
}

impl MasterPort {
    pub(super) fn new(interconnect: Interconnect, clock: Clock) -> Self {
        Self {
            testbench: interconnect.is_testbench.then(TestbenchMemory::default),
            interconnect,
            clock,
            anchor_cycle: 0,
            anchor_time: Time::ZERO,
            reads: Channels::default(),
            writes: Channels::default(),
        }
    }

    /// Tells it that the master's clock, which stops while there is no work, goes on with `cycle`
    /// at `time`. Until then, cycle 0 is at [`Time::ZERO`].
    pub fn resume(&mut self, cycle: u64, time: Time) {
        self.anchor_cycle = cycle;
        self.anchor_time = time;
        if let Some(testbench) = &mut self.testbench {
            *testbench = TestbenchMemory::default();
        }
    }

    /// When one of the master's cycles begins.
    pub fn time_of(&self, cycle: u64) -> Time {
        self.anchor_time + self.clock.time(cycle.saturating_sub(self.anchor_cycle))
    }

    /// The master's first cycle that begins no earlier than `time`.
    pub fn cycle_at(&self, time: Time) -> u64 {
        self.anchor_cycle + self.clock.cycles(time - self.anchor_time)
    }

    /// The first cycle in which it takes another burst of either direction without holding that back.
    pub fn ready(&self) -> u64 {
        let outstanding = self.interconnect.config.outstanding;
        (self.reads.ready(outstanding)).max(self.writes.ready(outstanding))
    }

    fn transaction(&mut self, offered: u64, burst: Burst) -> u64 {
        let BusConfig {
            data_bytes,
            outstanding,
            ..
        } = self.interconnect.config;
        let beats = u64::from((burst.address % data_bytes + burst.bytes).div_ceil(data_bytes));
        match burst.direction {
            Direction::Read => {
                self.reads.address_free = offered.max(self.reads.ready(outstanding)) + 1;
                let (first, last) = self.reach_memory(self.reads.address_free, burst);
                self.reads.data_free = (first.max(self.reads.data_free) + beats).max(last);
                self.reads.complete(self.reads.data_free, outstanding)
            }
            Direction::Write => {
                self.writes.address_free = offered.max(self.writes.ready(outstanding)) + 1;
                self.writes.data_free = self.writes.address_free.max(self.writes.data_free) + beats;
                let (_, last) = self.reach_memory(self.writes.data_free, burst);
                // The response takes a cycle.
                self.writes.complete(last + 1, outstanding)
            }
        }
    }

    /// The cycles in which memory serves the first and the last byte of a request sent in `cycle`.
    fn reach_memory(&self, cycle: u64, burst: Burst) -> (u64, u64) {
        let arrival = self.time_of(cycle) + self.interconnect.config.latency;
        let mut memory = self.interconnect.memory.lock();
        let (first, last) = memory.access(arrival, burst.address, burst.bytes);
        (self.cycle_at(first), self.cycle_at(last))
    }
}

impl MemoryPort for MasterPort {
    fn transfer(&mut self, cycle: u64, burst: Burst) -> u64 {
        if let Some(testbench) = &mut self.testbench {
            // It serves one transaction at a time, whichever the direction.
            self.reads.address_free =
                self.anchor_cycle + testbench.transfer(cycle - self.anchor_cycle, burst);
            return self.reads.address_free;
        }
        let longest = (MAX_BEATS * self.interconnect.config.data_bytes).min(BOUNDARY_BYTES);
        let mut done = cycle + 1;
        for (address, bytes) in super::pieces(burst.address, burst.bytes, longest) {
            let piece = Burst {
                address,
                bytes,
                ..burst
            };
            done = self.transaction(cycle, piece);
        }
        done
    }
}
