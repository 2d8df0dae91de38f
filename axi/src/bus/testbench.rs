//! The SDRAM of the Nyuzi RTL's testbench, with its controller and interconnect, to the cycle.

use super::{Burst, Direction, MemoryPort};

/// The controller moves eight 32-bit words at a time.
const CHUNK_BYTES: u32 = 32;
const CHUNK_CYCLES: u64 = 8;
const BANKS: usize = 4;
const ROW_BYTES: u32 = 1024;
/// To close a row or to open one, and also from a read command to its data.
const COMMAND_CYCLES: u64 = 2;
/// The first cycle after the power-up sequence.
const READY_AT: u64 = 11;
const FIRST_REFRESH: u64 = 750;
/// From the start of a refresh until the controller is free, and until the next is due.
const REFRESH_CYCLES: u64 = 5;
const REFRESH_PERIOD: u64 = 752;

/// The memory of upstream's testbench. It runs on its master's clock, from reset at cycle 0.
///
/// It has one master, and serves one transaction at a time.
#[derive(Clone, Debug)]
pub struct TestbenchMemory {
    open_rows: [Option<u32>; BANKS],
    /// The first cycle in which the controller can decide what to do next.
    free_at: u64,
    refresh_at: u64,
    /// The last chunk of a write, which the master need not wait for, and when it was complete.
    posted: Option<(u32, u64)>,
    /// When the last transaction was complete.
    done_at: u64,
}

impl Default for TestbenchMemory {
    fn default() -> Self {
        Self {
            open_rows: [None; BANKS],
            free_at: READY_AT,
            refresh_at: FIRST_REFRESH,
            posted: None,
            done_at: 0,
        }
    }
}

impl TestbenchMemory {
    /// The first cycle from `ready` on in which the controller is free and needs no refresh.
    fn first_chance(&mut self, ready: u64) -> u64 {
        while self.refresh_at <= ready.max(self.free_at) {
            let mut start = self.refresh_at.max(self.free_at);
            if std::mem::take(&mut self.open_rows) == [None; BANKS] {
                start += ready.saturating_sub(start) / REFRESH_PERIOD * REFRESH_PERIOD;
            } else {
                start += COMMAND_CYCLES;
            }
            self.free_at = start + REFRESH_CYCLES;
            self.refresh_at = start + REFRESH_PERIOD;
        }
        ready.max(self.free_at)
    }

    /// Moves a chunk between controller and SDRAM, and gives the cycle after its last word.
    fn move_chunk(&mut self, address: u32, ready: u64, direction: Direction) -> u64 {
        let start = self.first_chance(ready);
        let row = address / ROW_BYTES;
        let row_commands = match self.open_rows[row as usize % BANKS].replace(row) {
            Some(open) if open == row => 0,
            None => 1,
            Some(_) => 2,
        };
        let commands = row_commands + u64::from(direction == Direction::Read);
        self.free_at = start + 1 + commands * COMMAND_CYCLES + CHUNK_CYCLES;
        self.free_at
    }

    /// Writes the posted chunk if `goes_now` says so, given its address and its first chance.
    fn write_posted(&mut self, goes_now: impl FnOnce(u32, u64) -> bool) -> Option<u64> {
        let (address, ready) = self.posted?;
        if !goes_now(address, self.first_chance(ready)) {
            return None;
        }
        self.posted = None;
        Some(self.move_chunk(address, ready, Direction::Write))
    }

    /// A read passes a posted write, unless that is to the same chunk.
    fn read(&mut self, cycle: u64, chunks: impl Iterator<Item = u32>) -> u64 {
        let arrival = cycle + 2;
        self.write_posted(|_, chance| chance < arrival);
        let mut last_beat = arrival - 1;
        for address in chunks {
            self.write_posted(|posted, _| posted == address);
            last_beat = self.move_chunk(address, last_beat + 1, Direction::Read);
        }
        last_beat
    }

    /// The controller buffers one chunk, and takes the next while it writes that.
    fn write(&mut self, cycle: u64, chunks: impl Iterator<Item = u32>) -> u64 {
        let accepted = (cycle + 1).max(self.write_posted(|_, _| true).unwrap_or(0));
        let mut last_beat = accepted;
        for address in chunks {
            last_beat = (self.write_posted(|_, _| true)).unwrap_or(accepted + CHUNK_CYCLES);
            self.posted = Some((address, last_beat + 1));
        }
        last_beat
    }
}

impl MemoryPort for TestbenchMemory {
    fn transfer(&mut self, cycle: u64, burst: Burst) -> u64 {
        let first = burst.address / CHUNK_BYTES;
        let last = burst.address.saturating_add(burst.bytes.max(1) - 1) / CHUNK_BYTES;
        let chunks = (first..=last).map(|chunk| chunk * CHUNK_BYTES);
        let cycle = cycle.max(self.done_at);
        self.done_at = match burst.direction {
            Direction::Read => self.read(cycle, chunks),
            Direction::Write => self.write(cycle, chunks),
        };
        self.done_at
    }
}
