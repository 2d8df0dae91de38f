//! A master's AXI4 port.

use std::collections::VecDeque;

use super::{Burst, Direction, Interconnect, MemoryPort, TestbenchMemory};
use crate::time::{Clock, Time};

/// An AXI4 burst has at most this many beats,
const MAX_BEATS: u32 = 256;
/// and crosses no multiple of this.
const BOUNDARY_BYTES: u32 = 4096;

/// A master's own address, read and write channels into an [`Interconnect`].
///
/// Its transactions have one id, so they complete in order.
#[derive(Debug)]
pub struct MasterPort {
    interconnect: Interconnect,
    clock: Clock,
    /// One of the master's cycles, and when it begins.
    anchor_cycle: u64,
    anchor_time: Time,
    /// The cycles in which the latest transactions complete; as many as may be outstanding.
    completions: VecDeque<u64>,
    /// The first cycle in which each channel is free.
    address_free: u64,
    read_free: u64,
    write_free: u64,
    /// What takes the place of all that on the testbench. Its cycle 0 is the anchor.
    testbench: Option<TestbenchMemory>,
}

impl MasterPort {
    pub(super) fn new(interconnect: Interconnect, clock: Clock) -> Self {
        Self {
            testbench: interconnect.is_testbench.then(TestbenchMemory::default),
            interconnect,
            clock,
            anchor_cycle: 0,
            anchor_time: Time::ZERO,
            completions: VecDeque::new(),
            address_free: 0,
            read_free: 0,
            write_free: 0,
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

    /// The first cycle in which it takes another burst without holding that back.
    pub fn ready(&self) -> u64 {
        let oldest = self.completions.front().filter(|_| self.is_full());
        self.address_free.max(oldest.copied().unwrap_or(0))
    }

    fn is_full(&self) -> bool {
        self.completions.len() >= self.interconnect.config.outstanding as usize
    }

    fn transaction(&mut self, offered: u64, burst: Burst) -> u64 {
        let config = self.interconnect.config;
        self.address_free = offered.max(self.ready()) + 1;
        if self.is_full() {
            self.completions.pop_front();
        }
        let beats = (burst.address % config.data_bytes + burst.bytes).div_ceil(config.data_bytes);
        let done = match burst.direction {
            Direction::Read => {
                let (first, last) = self.reach_memory(self.address_free, burst);
                self.read_free = (first.max(self.read_free) + u64::from(beats)).max(last);
                self.read_free
            }
            Direction::Write => {
                self.write_free = self.address_free.max(self.write_free) + u64::from(beats);
                let (_, last) = self.reach_memory(self.write_free, burst);
                // The response takes a cycle.
                last + 1
            }
        };
        let done = done.max(self.completions.back().copied().unwrap_or(0));
        self.completions.push_back(done);
        done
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
            self.address_free =
                self.anchor_cycle + testbench.transfer(cycle - self.anchor_cycle, burst);
            return self.address_free;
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
