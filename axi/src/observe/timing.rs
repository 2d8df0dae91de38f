//! Where a command's simulated time went.

use std::fmt;
use std::ops::{AddAssign, Index, IndexMut, Sub};

use crate::time::{Clock, Time};

/// What timed mode measures of a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timing {
    /// The accelerator's clock.
    pub clock: Clock,
    /// When the packet processor began to fetch the packet, on the clock of the whole system.
    pub start: Time,
    /// Fetching the packet, sending the command, and updating the completion signal.
    pub packet_processing: Time,
    /// The acquire fence.
    pub acquire: Time,
    /// From the end of that until the last work-item has finished.
    pub execution: Time,
    /// The release fence.
    pub release: Time,
    /// What the whole accelerator did meanwhile, for any command.
    pub counters: Counters,
    /// Whether the command ran in fast mode, so that all this follows from others that were timed.
    pub is_estimate: bool,
}

impl Timing {
    /// A command that has taken no time yet.
    pub fn new(clock: Clock, start: Time) -> Self {
        Self {
            clock,
            start,
            packet_processing: Time::ZERO,
            acquire: Time::ZERO,
            execution: Time::ZERO,
            release: Time::ZERO,
            counters: Counters::default(),
            is_estimate: false,
        }
    }

    /// The sum of its four phases.
    pub fn total(&self) -> Time {
        self.packet_processing + self.acquire + self.execution + self.release
    }

    /// That, in cycles of the accelerator's clock.
    pub fn cycles(&self) -> u64 {
        self.clock.cycles(self.total())
    }

    /// When its completion signal had changed.
    pub fn end(&self) -> Time {
        self.start + self.total()
    }
}

/// Its cycles and their phases, on one line.
impl fmt::Display for Timing {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cycles = |time| self.clock.cycles(time);
        write!(
            formatter,
            "{} cycles, {:.3} us: packet processing {}, acquire {}, execution {}, release {}",
            self.cycles(),
            self.total().seconds() * 1e6,
            cycles(self.packet_processing),
            cycles(self.acquire),
            cycles(self.execution),
            cycles(self.release)
        )
    }
}

/// Events in caches, bus and threads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Fetches, in all L1 instruction caches.
    pub instruction_cache: CacheCounters,
    /// Loads, in all L1 data caches.
    pub data_cache: CacheCounters,
    /// Requests to the shared cache.
    pub l2_cache: CacheCounters,
    /// Bytes that came over the bus.
    pub bytes_read: u64,
    /// Bytes that went over the bus.
    pub bytes_written: u64,
    /// What the hardware threads did during execution.
    pub threads: ThreadCycles,
}

/// Look-ups in a cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CacheCounters {
    /// Those that found their line.
    pub hits: u64,
    /// Those that did not.
    pub misses: u64,
}

macro_rules! activities {
    ($($(#[$doc:meta])* $variant:ident $name:literal,)*) => {
        /// What a hardware thread does in a cycle: it issues, or it has one reason not to.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Activity {
            $($(#[$doc])* $variant,)*
        }

        impl Activity {
            /// Every one.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// A few lower-case words for it.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

activities! {
    /// It issues an instruction.
    Issuing "issuing",
    /// It is disabled, for want of work.
    Idle "idle",
    /// It has no instruction, and waits for a line of code.
    InstructionMiss "instruction miss",
    /// It has no instruction yet, mostly after a taken branch or another rollback.
    Refilling "pipeline refill",
    /// It sleeps until a line of data arrives.
    DataMiss "data miss",
    /// It sleeps until the L2 has acknowledged its last store.
    StoreBuffer "store buffer",
    /// It sleeps until its access to the I/O bus is answered.
    Io "i/o",
    /// Its next instruction waits for a register.
    Dependence "dependence",
    /// Its result would reach the registers in the same cycle as another.
    WritebackPort "writeback port",
    /// It is ready, but another thread of its core issues.
    OtherThread "other thread",
}

/// Cycles of hardware threads by [`Activity`]. Each cycle of each thread counts once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ThreadCycles([u64; Activity::ALL.len()]);

impl ThreadCycles {
    /// Their sum, which is the number of threads times that of cycles.
    pub fn total(&self) -> u64 {
        self.0.iter().sum()
    }
}

impl AddAssign for ThreadCycles {
    fn add_assign(&mut self, other: Self) {
        for (cycles, other) in self.0.iter_mut().zip(other.0) {
            *cycles += other;
        }
    }
}

impl Index<Activity> for ThreadCycles {
    type Output = u64;

    fn index(&self, activity: Activity) -> &u64 {
        &self.0[activity as usize]
    }
}

impl IndexMut<Activity> for ThreadCycles {
    fn index_mut(&mut self, activity: Activity) -> &mut u64 {
        &mut self.0[activity as usize]
    }
}

impl Counters {
    fn combine(mut self, other: Self, operation: fn(u64, u64) -> u64) -> Self {
        let Self {
            instruction_cache,
            data_cache,
            l2_cache,
            bytes_read,
            bytes_written,
            threads,
        } = &mut self;
        let apply = |count: &mut u64, other: u64| *count = operation(*count, other);
        for (cache, other) in [
            (instruction_cache, other.instruction_cache),
            (data_cache, other.data_cache),
            (l2_cache, other.l2_cache),
        ] {
            apply(&mut cache.hits, other.hits);
            apply(&mut cache.misses, other.misses);
        }
        apply(bytes_read, other.bytes_read);
        apply(bytes_written, other.bytes_written);
        for (cycles, other) in threads.0.iter_mut().zip(other.threads.0) {
            apply(cycles, other);
        }
        self
    }
}

/// What has been counted since an earlier reading.
impl Sub for Counters {
    type Output = Self;

    fn sub(self, earlier: Self) -> Self {
        self.combine(earlier, u64::saturating_sub)
    }
}

impl AddAssign for Counters {
    fn add_assign(&mut self, other: Self) {
        *self = self.combine(other, u64::saturating_add);
    }
}
