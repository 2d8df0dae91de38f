//! What a master asks of the bus.

/// Which way data moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From memory to the master.
    Read,
    /// From the master to memory.
    Write,
}

/// One transaction on consecutive bytes, such as a cache line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Burst {
    /// Which way its data moves.
    pub direction: Direction,
    /// The device address of its first byte.
    pub address: u32,
    /// Its length.
    pub bytes: u32,
}

impl Burst {
    /// A read of `bytes` from `address` on.
    pub fn read(address: u32, bytes: u32) -> Self {
        Self {
            direction: Direction::Read,
            address,
            bytes,
        }
    }

    /// A write of `bytes` from `address` on.
    pub fn write(address: u32, bytes: u32) -> Self {
        Self {
            direction: Direction::Write,
            address,
            bytes,
        }
    }
}

/// A master's connection to memory. It tells time only: data moves through the
/// [`Smmu`](crate::Smmu).
pub trait MemoryPort: Send {
    /// Offers a burst's address in a cycle of the master's own clock, and returns the later cycle
    /// in which the burst is complete: its last beat has arrived, or the write is acknowledged.
    ///
    /// `cycle` never decreases from call to call. A master need not wait for earlier bursts: the
    /// port holds this one back until it may start.
    fn transfer(&mut self, cycle: u64, burst: Burst) -> u64;
}
