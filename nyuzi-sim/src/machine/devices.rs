//! The console and the timer of upstream's testbench.

use crate::fast::InlineIo;
use crate::semantics::Board;

const SERIAL_OUTPUT: u32 = 0xffff_0048;
const TIMER: u32 = 0xffff_0240;

/// The timer's interrupt line, which is high while its count is 0.
pub(super) const TIMER_LINE: u16 = 1 << 1;

enum Timer {
    Expired,
    /// Written by the last instruction.
    Set(u32),
    ExpiresAt(u64),
}

pub(super) struct Devices {
    /// Console output that has yet to be passed on.
    pub(super) output: Vec<u8>,
    /// A bit for each thread that runs.
    pub(super) enabled_threads: u32,
    existing_threads: u32,
    timer: Timer,
}

impl Devices {
    pub(super) fn new(threads: u32) -> Self {
        Self {
            output: Vec::new(),
            enabled_threads: 1,
            existing_threads: u32::MAX >> (u32::BITS - threads),
            // So its line rises right after reset, as the hardware's does.
            timer: Timer::Set(0),
        }
    }

    /// Lets a count that has just been written begin at `clock`.
    pub(super) fn start_timer(&mut self, clock: u64) {
        if let Timer::Set(count) = self.timer {
            self.timer = Timer::ExpiresAt(clock + u64::from(count));
        }
    }

    /// Moves on to `clock`, and tells whether the timer has just expired.
    pub(super) fn tick(&mut self, clock: u64) -> bool {
        self.start_timer(clock);
        let expires = self.next_event() <= clock;
        if expires {
            self.timer = Timer::Expired;
        }
        expires
    }

    /// The clock at which [`Self::tick`] is next needed.
    pub(super) fn next_event(&self) -> u64 {
        match self.timer {
            Timer::ExpiresAt(clock) => clock,
            _ => u64::MAX,
        }
    }
}

impl Board for Devices {
    /// No device has anything to say. As a serial status, this means ready to send.
    fn read(&mut self, _address: u32) -> Option<u32> {
        Some(u32::MAX)
    }

    fn write(&mut self, address: u32, value: u32) -> Option<()> {
        match (address, &self.timer) {
            (SERIAL_OUTPUT, _) => self.output.push(value as u8),
            (TIMER, Timer::Expired) if value == 0 => {}
            (TIMER, _) => self.timer = Timer::Set(value),
            _ => {}
        }
        Some(())
    }

    fn interrupt_lines(&self) -> u16 {
        match self.timer {
            Timer::Expired => TIMER_LINE,
            _ => 0,
        }
    }

    fn enable_threads(&mut self, threads: u32, enabled: bool) {
        if enabled {
            self.enabled_threads |= threads & self.existing_threads;
        } else {
            self.enabled_threads &= !threads;
        }
    }
}

impl InlineIo for Devices {}
