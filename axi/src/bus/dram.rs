//! DRAM: channels, each with banks that keep a row open, data pins that they share, and refresh.

use super::calendar::Calendar;
use crate::time::Time;

/// How much of a row [`AddressMapping::RowColumnBank`] takes before it moves to the next bank.
const BANK_TURN_BYTES: u32 = 64;

/// A DRAM's geometry and timing. Its channels are alike, and work independently.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct DramConfig {
    /// Channels, a power of two.
    pub channels: u32,
    /// So many consecutive bytes lie in one channel, and the next so many in the next.
    pub interleave_bytes: u32,
    /// Where a channel keeps its bytes.
    pub mapping: AddressMapping,
    /// Banks in a channel, each with a row of its own open.
    pub banks: u32,
    /// The size of a row.
    pub row_bytes: u32,
    /// What a channel's data pins carry, in bytes a nanosecond.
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

/// The fields of an address within a channel, from its high bits to its low ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AddressMapping {
    /// Addresses run through a row, and then on to the next bank.
    RowBankColumn,
    /// Addresses run through all rows of a bank, and then on to the next.
    BankRowColumn,
    /// Every 64 bytes lie in the next bank.
    RowColumnBank,
}

impl Default for DramConfig {
    /// One 64-bit channel of DDR4-2400.
    fn default() -> Self {
        Self {
            channels: 1,
            interleave_bytes: 4096,
            mapping: AddressMapping::RowBankColumn,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct DramAddress {
    channel: usize,
    bank: usize,
    row: u32,
}

impl DramConfig {
    /// Aligned pieces of this size lie within one row.
    fn piece_bytes(&self) -> u32 {
        match (self.mapping, self.channels) {
            (AddressMapping::RowColumnBank, _) => BANK_TURN_BYTES,
            (_, 1) => self.row_bytes,
            _ => self.row_bytes.min(self.interleave_bytes),
        }
    }

    fn decode(&self, address: u32) -> DramAddress {
        let stripe = address / self.interleave_bytes;
        let within = address % self.interleave_bytes;
        let local = stripe / self.channels * self.interleave_bytes + within;
        let rows = local / self.row_bytes;
        let (bank, row) = match self.mapping {
            AddressMapping::RowBankColumn => (rows % self.banks, rows / self.banks),
            AddressMapping::RowColumnBank => {
                (local / BANK_TURN_BYTES % self.banks, rows / self.banks)
            }
            AddressMapping::BankRowColumn => {
                let rows_in_bank = u32::MAX / self.channels / self.banks / self.row_bytes + 1;
                (rows / rows_in_bank, rows % rows_in_bank)
            }
        };
        DramAddress {
            channel: (stripe % self.channels) as usize,
            bank: bank as usize,
            row,
        }
    }

    /// The first moment from `time` on that is outside a refresh, and the number of its interval.
    fn after_refresh(&self, origin: Time, time: Time) -> (Time, u64) {
        let length = self.refresh_interval.picoseconds();
        let elapsed = (time - origin).picoseconds();
        let left = Time::from_picoseconds(length - elapsed % length);
        if left <= self.refresh {
            (time + left, elapsed / length + 1)
        } else {
            (time, elapsed / length)
        }
    }
}

#[derive(Clone, Debug, Default)]
struct Bank {
    open: Option<OpenRow>,
    busy: Calendar,
}

#[derive(Clone, Copy, Debug)]
struct OpenRow {
    row: u32,
    since: Time,
    /// The refresh at the end of this interval closes it.
    interval: u64,
}

#[derive(Clone, Debug)]
struct Channel {
    banks: Vec<Bank>,
    pins: Calendar,
}

#[derive(Debug)]
pub(super) struct Dram {
    config: DramConfig,
    /// When the first refresh interval began. Each ends with its refresh.
    origin: Time,
    channels: Vec<Channel>,
}

impl Dram {
    /// Just refreshed at `origin`.
    pub(super) fn new(config: DramConfig, origin: Time) -> Self {
        let channel = Channel {
            banks: vec![Bank::default(); config.banks as usize],
            pins: Calendar::default(),
        };
        Self {
            config,
            origin,
            channels: vec![channel; config.channels as usize],
        }
    }

    pub(super) fn restart(&mut self, origin: Time) {
        *self = Self::new(self.config, origin);
    }

    /// Reads or writes, and tells when the first and the last byte cross the pins.
    pub(super) fn access(&mut self, arrival: Time, address: u32, bytes: u32) -> (Time, Time) {
        let mut pieces = super::pieces(address, bytes, self.config.piece_bytes())
            .map(|(address, bytes)| self.access_row(arrival, address, bytes));
        let first = pieces.next().unwrap_or((arrival, arrival));
        pieces.fold(first, |(first, last), (_, end)| (first, last.max(end)))
    }

    /// Takes the first moment outside a refresh at which the bank is free, and then the pins are.
    fn access_row(&mut self, arrival: Time, address: u32, bytes: u32) -> (Time, Time) {
        let config = &self.config;
        let DramAddress { channel, bank, row } = config.decode(address);
        let Channel { banks, pins } = &mut self.channels[channel];
        let bank = &mut banks[bank];
        let data = Time::from_nanoseconds(f64::from(bytes) / config.gb_per_s);
        let mut earliest = bank.open.map_or(arrival, |open| arrival.max(open.since));
        loop {
            let (start, interval) = config.after_refresh(self.origin, earliest);
            let open = bank.open.filter(|open| open.interval >= interval);
            let opening = match open {
                Some(open) if open.row == row => Time::ZERO,
                Some(_) => config.precharge + config.activate,
                None => config.activate,
            };
            // Column accesses are pipelined, so their latency does not keep the bank busy.
            let busy = opening + data;
            let delay = opening + config.cas;
            earliest = pins.first_gap(bank.busy.first_gap(start, busy) + delay, data) - delay;
            if earliest == start {
                bank.busy.book(start, busy);
                let since = start + opening;
                bank.open = open.filter(|open| open.row == row).or(Some(OpenRow {
                    row,
                    since,
                    interval,
                }));
                let first = pins.book(start + delay, data);
                return (first, first + data);
            }
        }
    }
}

#[test]
fn every_mapping_fills_rows_exactly() {
    use AddressMapping::*;
    for mapping in [RowBankColumn, BankRowColumn, RowColumnBank] {
        let config = DramConfig {
            channels: 4,
            interleave_bytes: 256,
            mapping,
            row_bytes: 1024,
            ..DramConfig::default()
        };
        let mut bytes = std::collections::HashMap::<DramAddress, u32>::new();
        for address in (0..1 << 18).step_by(64).flat_map(|low: u32| [low, !low]) {
            *bytes.entry(config.decode(address)).or_default() += 64;
        }
        assert!(bytes.values().all(|&bytes| bytes == 1024), "{mapping:?}");
        let is_inside = |at: &DramAddress| at.channel < 4 && at.bank < 16;
        assert!(bytes.keys().all(is_inside), "{mapping:?}");
    }
}
