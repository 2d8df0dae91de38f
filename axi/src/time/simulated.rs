//! Simulated time.

use std::ops::{Add, AddAssign, Sub};

/// A moment or a span of simulated time. It counts picoseconds, as a system's clocks differ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(u64);

impl Time {
    /// The beginning, or no time at all.
    pub const ZERO: Self = Self(0);

    /// So many picoseconds.
    pub const fn from_picoseconds(picoseconds: u64) -> Self {
        Self(picoseconds)
    }

    /// So many nanoseconds, to the nearest picosecond.
    pub const fn from_nanoseconds(nanoseconds: f64) -> Self {
        Self((nanoseconds * 1e3).round() as u64)
    }

    /// In picoseconds.
    pub const fn picoseconds(self) -> u64 {
        self.0
    }

    /// In seconds.
    pub fn seconds(self) -> f64 {
        self.0 as f64 / 1e12
    }
}

impl Add for Time {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl AddAssign for Time {
    fn add_assign(&mut self, other: Self) {
        self.0 += other.0;
    }
}

/// Gives [`Time::ZERO`] if `other` is later.
impl Sub for Time {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

/// A clock whose period is a whole number of picoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Clock {
    period: u64,
}

impl Clock {
    /// The clock that comes nearest to this frequency.
    pub fn from_mhz(mhz: f64) -> Self {
        let period = ((1e6 / mhz).round() as u64).max(1);
        Self { period }
    }

    /// How long so many cycles take.
    pub fn time(self, cycles: u64) -> Time {
        Time(cycles * self.period)
    }

    /// The fewest cycles that take at least this long.
    pub fn cycles(self, time: Time) -> u64 {
        time.0.div_ceil(self.period)
    }
}
