//! The time that the bus and memory take.
//!
//! Nothing here is stepped. A request books the channels, the bank and the pins that it needs, and
//! learns at once when it will be complete.

mod burst;
mod calendar;
mod dram;
mod master;
mod testbench;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use host::Mutex;

use crate::time::{Clock, Time};
pub use burst::{Burst, Direction, MemoryPort};
use dram::Dram;
pub use dram::{AddressMapping, DramConfig};
pub use master::MasterPort;
pub use testbench::TestbenchMemory;

/// An AXI-Lite read: the address, then the data.
pub const LITE_READ_CYCLES: u64 = 2;
/// An AXI-Lite write: address and data together, the slave's acceptance, then the response.
pub const LITE_WRITE_CYCLES: u64 = 3;

/// The AXI4 side of an [`Interconnect`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BusConfig {
    /// The width of a beat, a power of two.
    pub data_bytes: u32,
    /// Reads that a master may have under way, and as many writes; at least 1.
    pub outstanding: u32,
    /// What interconnect and memory controller add to every transaction, there and back.
    pub latency: Time,
}

impl Default for BusConfig {
    /// 128 bits, one transaction at a time, and no latency.
    fn default() -> Self {
        Self {
            data_bytes: 16,
            outstanding: 1,
            latency: Time::ZERO,
        }
    }
}

/// Joins any number of masters to one DRAM. Its clones lead to the same memory.
#[derive(Clone, Debug)]
pub struct Interconnect {
    config: BusConfig,
    memory: Arc<Mutex<Dram>>,
    is_testbench: bool,
}

impl Interconnect {
    /// An idle bus and memory. No size, count or interval may be 0.
    pub fn new(config: BusConfig, memory: DramConfig) -> Self {
        let memory = Arc::new(Mutex::new(Dram::new(memory, Time::ZERO)));
        Self {
            config,
            memory,
            is_testbench: false,
        }
    }

    /// One in which each master has a [`TestbenchMemory`] to itself instead.
    pub fn testbench() -> Self {
        Self {
            is_testbench: true,
            ..Self::new(BusConfig::default(), DramConfig::default())
        }
    }

    /// A port for a further master, which runs on `clock`.
    pub fn port(&self, clock: Clock) -> MasterPort {
        MasterPort::new(self.clone(), clock)
    }

    /// A port whose beats have at most `data_bytes`, a power of two, and that has its own limit of
    /// outstanding transactions if one is given.
    pub fn port_with(&self, clock: Clock, data_bytes: u32, outstanding: Option<u32>) -> MasterPort {
        let mut own = self.clone();
        own.config.data_bytes = data_bytes.clamp(1, self.config.data_bytes);
        own.config.outstanding = outstanding.unwrap_or(self.config.outstanding).max(1);
        MasterPort::new(own, clock)
    }

    /// Ends a pause of the whole system at `time`. Memory has then just been refreshed, so that
    /// what follows takes the same time whatever came before.
    pub fn wake(&self, time: Time) {
        self.memory.lock().restart(time);
    }
}

/// Cuts a range of addresses at each multiple of `unit`, into addresses and lengths.
fn pieces(mut address: u32, mut bytes: u32, unit: u32) -> impl Iterator<Item = (u32, u32)> {
    std::iter::from_fn(move || {
        let start = address;
        let length = bytes.min(unit - start % unit);
        address = start.wrapping_add(length);
        bytes -= length;
        (length > 0).then_some((start, length))
    })
}
