//! DRAM: banks that keep a row open, data pins that they share, and refresh.

use super::calendar::Calendar;
use crate::Time;

/// A DRAM's geometry and timing. Addresses run through a row, then through the banks.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct DramConfig {
    /// Banks, each with a row of its own open.
    pub banks: u32,
    /// The size of a row.
    pub row_bytes: u32,
    /// What the data pins carry, in bytes a nanosecond.
    pub gb_per_s: f64,
    /// From a column's address to its data.
    pub cas: Time,
    /// Opening a row.
    pub activate: Time,
    /// Closing a row.
    pub precharge: Time,
    /// From one refresh to the next.
    pub refresh_interval: Time,
    /// How long a refresh keeps all banks busy. It leaves them closed.
    pub refresh: Time,
}

impl Default for DramConfig {
    /// One 64-bit channel of DDR4-2400.
    fn default() -> Self {
        Self {
            banks: 16,
            row_bytes: 8192,
            gb_per_s: 19.2,
            cas: Time::from_nanoseconds(14.0),
            activate: Time::from_nanoseconds(14.0),
            precharge: Time::from_nanoseconds(14.0),
            refresh_interval: Time::from_nanoseconds(7800.0),
            refresh: Time::from_nanoseconds(350.0),
        }
    }
}

#[derive(Clone, Debug, Default)]
struct Bank {
    /// The open row, and the refresh interval in which it was last used.
    open: Option<(u32, u64)>,
    busy: Calendar,
}

#[derive(Debug)]
pub(super) struct Dram {
    config: DramConfig,
    /// When the first refresh interval began. Each ends with its refresh.
    origin: Time,
    banks: Vec<Bank>,
    pins: Calendar,
}

impl Dram {
    /// Just refreshed at `origin`.
    pub(super) fn new(config: DramConfig, origin: Time) -> Self {
        Self {
            config,
            origin,
            banks: vec![Bank::default(); config.banks as usize],
            pins: Calendar::default(),
        }
    }

    pub(super) fn restart(&mut self, origin: Time) {
        *self = Self::new(self.config, origin);
    }

    /// Reads or writes, and tells when the first and the last byte cross the pins.
    pub(super) fn access(&mut self, arrival: Time, address: u32, bytes: u32) -> (Time, Time) {
        let mut pieces = super::pieces(address, bytes, self.config.row_bytes)
            .map(|(address, bytes)| self.access_row(arrival, address, bytes));
        let first = pieces.next().unwrap_or((arrival, arrival));
        pieces.fold(first, |(first, last), (_, end)| (first, last.max(end)))
    }

    fn access_row(&mut self, arrival: Time, address: u32, bytes: u32) -> (Time, Time) {
        let (start, interval) = self.after_refresh(arrival);
        let config = &self.config;
        let row = address / config.row_bytes;
        let bank = &mut self.banks[(row % config.banks) as usize];
        let opening = match bank.open.replace((row, interval)) {
            Some((open, used)) if used >= interval && open == row => Time::ZERO,
            Some((_, used)) if used >= interval => config.precharge + config.activate,
            _ => config.activate,
        };
        let data = Time::from_nanoseconds(f64::from(bytes) / config.gb_per_s);
        // Column accesses are pipelined, so their latency does not keep the bank busy.
        let column = bank.busy.book(start, opening + data) + opening;
        let first = self.pins.book(column + config.cas, data);
        (first, first + data)
    }

    /// The first moment from `time` on that is outside a refresh, and the number of its interval.
    fn after_refresh(&self, time: Time) -> (Time, u64) {
        let length = self.config.refresh_interval.picoseconds();
        let elapsed = (time - self.origin).picoseconds();
        let left = Time::from_picoseconds(length - elapsed % length);
        if left <= self.config.refresh {
            (time + left, elapsed / length + 1)
        } else {
            (time, elapsed / length)
        }
    }
}
