//! What the traffic generator's kernels are asked to do.

use std::ops::RangeInclusive;

use super::TrafficGenerator;
use super::addresses::MAX_UNITS;

/// The order in which an engine visits the units of its region.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pattern {
    /// In steps of the stride, and from the start again at the end.
    Sequential = 0,
    /// Each once in the order of a linear-feedback shift register, and then again.
    Lfsr = 1,
    /// Each drawn independently, so that some repeat and some are missed.
    Random = 2,
    /// From unit 0 along a list: a unit's first word is the index of the next.
    Chase = 3,
}

impl Pattern {
    /// Every one, by its number.
    pub const ALL: &[Self] = &[Self::Sequential, Self::Lfsr, Self::Random, Self::Chase];

    /// A lower-case word for it.
    pub fn name(self) -> &'static str {
        ["sequential", "lfsr", "random", "chase"][self as usize]
    }
}

/// The numbers that the generator's kernels take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// The order of the addresses.
    pub pattern: Pattern,
    /// The units that each engine moves.
    pub count: u32,
    /// The size of each engine's region, which lies in one channel.
    pub region_bytes: u32,
    /// What an engine moves in a cycle at most.
    pub unit_bytes: u32,
    /// The step of a sequential pattern, in units.
    pub stride: u32,
    /// The first engine's channel, counted from the one that the buffer begins in.
    pub first_channel: u32,
    /// If it is not 0, the cycles from a transaction's end to the start of the next.
    pub pause: u32,
    /// The most units in a transaction. Only consecutive units can share one.
    pub burst: u32,
    /// The transactions that an engine may have under way.
    pub outstanding: u32,
    /// A sequential pattern runs through so many equal parts of the region, by turns.
    pub cursors: u32,
    /// The engines are dealt out to so many channels.
    pub channels: u32,
    /// The engines that work.
    pub engines: u32,
    /// Whether they write each unit's index to its words, instead of reading.
    pub writes: bool,
}

impl Default for Traffic {
    /// One engine reads 1 MiB in order, 32 bytes at a time.
    fn default() -> Self {
        Self {
            pattern: Pattern::Sequential,
            count: 1 << 15,
            region_bytes: 1 << 20,
            unit_bytes: 32,
            stride: 1,
            first_channel: 0,
            pause: 0,
            burst: 1,
            outstanding: 1,
            cursors: 1,
            channels: 1,
            engines: 1,
            writes: false,
        }
    }
}

impl Traffic {
    /// The arguments of `throughput` after its two buffers. `latency` takes only the first seven.
    pub fn arguments(&self) -> [u32; 13] {
        [
            self.pattern as u32,
            self.count,
            self.region_bytes,
            self.unit_bytes,
            self.stride,
            self.first_channel,
            self.pause,
            self.burst,
            self.outstanding,
            self.cursors,
            self.channels,
            self.engines,
            self.writes.into(),
        ]
    }

    /// Those that are left out are the default's.
    pub(super) fn from_arguments(given: &[u64]) -> Result<Self, String> {
        let mut all = Self::default().arguments();
        (all.iter_mut().zip(given)).for_each(|(each, &given)| *each = given as u32);
        within("pattern", all[0], 0..=Pattern::ALL.len() as u32 - 1)?;
        within("writes", all[12], 0..=1)?;
        Ok(Self {
            pattern: Pattern::ALL[all[0] as usize],
            count: all[1],
            region_bytes: all[2],
            unit_bytes: all[3],
            stride: all[4],
            first_channel: all[5],
            pause: all[6],
            burst: all[7],
            outstanding: all[8],
            cursors: all[9],
            channels: all[10],
            engines: all[11],
            writes: all[12] == 1,
        })
    }

    /// The units in a region.
    pub fn units(&self) -> u32 {
        self.region_bytes / self.unit_bytes
    }

    /// Whether its units are consecutive, so that it can use bursts.
    pub fn is_contiguous(&self) -> bool {
        self.pattern == Pattern::Sequential && self.stride == 1
    }
}

impl TrafficGenerator {
    /// Tells why it cannot generate this traffic, if it cannot.
    pub fn check(&self, traffic: &Traffic) -> Result<(), String> {
        let unit = traffic.unit_bytes;
        power_of_two("unit_bytes", unit, 4..=64)?;
        let region = 4 * unit..=MAX_UNITS * unit;
        power_of_two("region_bytes", traffic.region_bytes, region)?;
        within("stride", traffic.stride, 1..=traffic.units() - 1)?;
        power_of_two("cursors", traffic.cursors, 1..=traffic.units().min(256))?;
        within("burst", traffic.burst, 1..=256)?;
        within("outstanding", traffic.outstanding, 1..=256)?;
        within("channels", traffic.channels, 1..=self.channels)?;
        within("engines", traffic.engines, 1..=self.engines)
            .map_err(|error| format!("{error}; the platform's `traffic.engines` is the limit"))?;
        let spare = self.channels - traffic.channels;
        within("first_channel", traffic.first_channel, 0..=spare)?;
        if traffic.writes && traffic.pattern == Pattern::Chase {
            return Err("a list can be followed only by reading it".into());
        }
        Ok(())
    }
}

fn within(name: &str, value: u32, range: RangeInclusive<u32>) -> Result<(), String> {
    let (low, high) = (range.start(), range.end());
    let error = || format!("{name} must be from {low} to {high}, not {value}");
    range.contains(&value).then_some(()).ok_or_else(error)
}

fn power_of_two(name: &str, value: u32, range: RangeInclusive<u32>) -> Result<(), String> {
    within(name, value, range)?;
    let error = || format!("{name} must be a power of two, not {value}");
    value.is_power_of_two().then_some(()).ok_or_else(error)
}
