//! The time of events' profiles, in nanoseconds.
//!
//! In simulated time the host is infinitely fast. Its time moves only when it sees that a command
//! has ended, and a command starts once its device is free and all that it waits for has ended. So
//! the times do not depend on which host thread happens to run first.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use hsa_runtime::Mode;

pub(crate) enum Clock {
    /// The host's, since this moment.
    Host(Instant),
    /// The latest end of a command that the program knows of.
    Simulated(AtomicU64),
}

impl Clock {
    pub(crate) fn new(mode: Mode) -> Self {
        if mode == Mode::Timed {
            // No time is 0, which programs take for a missing one.
            Self::Simulated(AtomicU64::new(1))
        } else {
            Self::Host(Instant::now())
        }
    }

    /// The program's time.
    pub(crate) fn now(&self) -> u64 {
        match self {
            Self::Host(start) => start.elapsed().as_nanos() as u64,
            Self::Simulated(now) => now.load(Ordering::Relaxed),
        }
    }

    /// The time of something that happens now, and at `simulated` in simulated time.
    pub(crate) fn stamp(&self, simulated: u64) -> u64 {
        match self {
            Self::Host(_) => self.now(),
            Self::Simulated(_) => simulated,
        }
    }

    /// Notes that the program knows of a command that ended at this time.
    pub(crate) fn observe(&self, end: u64) {
        if let Self::Simulated(now) = self {
            now.fetch_max(end, Ordering::Relaxed);
        }
    }
}
