//! The tables of a platform. Fast mode reads only an accelerator's count, cores, threads and FPU.

use serde::{Deserialize, Serialize};

use crate::{FinalizeOptions, Fpu};

/// One Nyuzi accelerator, or several alike.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Nyuzi {
    /// How many there are. Each is an agent.
    pub count: u32,
    /// Cores in each.
    pub cores: u32,
    /// Hardware threads in a core.
    pub threads: u32,
    /// The clock of cores, caches and bus port.
    pub clock_mhz: f64,
    /// The floating-point unit.
    pub fpu: Fpu,
    /// The size of each of a core's instruction and data caches.
    pub l1_kib: u32,
    /// Their associativity.
    pub l1_ways: u32,
    /// The size of the cache that the cores share.
    pub l2_kib: u32,
    /// Its associativity.
    pub l2_ways: u32,
    /// The bus between the cores and the controller.
    pub io_bus: IoBus,
}

impl Nyuzi {
    /// The emulator's configuration for it, as a bare-metal [`nyuzi_sim::Machine`] needs.
    pub fn emulator_config(&self) -> nyuzi_sim::Config {
        let mut config = nyuzi_sim::Config::default();
        (config.cores, config.threads, config.fpu) = (self.cores, self.threads, self.fpu);
        config
    }

    /// The default options for code that is to run on it.
    pub fn finalize_options(&self) -> FinalizeOptions {
        let mut options = FinalizeOptions::default();
        options.fpu = self.fpu;
        options
    }
}

/// The designs of Nyuzi's I/O bus.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum IoBus {
    /// Upstream's: every access rolls its thread back.
    Blocking,
    /// The paper's: four stages, and a rollback only on a conflict.
    Pipelined,
}

/// The AXI4 bus between accelerators and memory.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Bus {
    /// The width of a beat.
    pub data_bits: u32,
    /// Transactions that a master may have under way.
    pub outstanding: u32,
}

/// The DRAM.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Memory {
    /// Banks, each with a row of its own open.
    pub banks: u32,
    /// The size of a row.
    pub row_bytes: u32,
    /// What interconnect and memory controller add to every access.
    pub latency_ns: f64,
    /// From a column's address to its data.
    pub cas_ns: f64,
    /// Opening a row.
    pub activate_ns: f64,
    /// Closing a row.
    pub precharge_ns: f64,
    /// Between refreshes, which close all rows.
    pub refresh_interval_ns: f64,
}
