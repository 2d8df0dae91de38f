//! The tables of a platform. Fast mode reads only an accelerator's count, cores, threads and FPU.

use axi::{BusConfig, Clock, DramConfig, Interconnect, Time};
use finalizer::Options as FinalizeOptions;
use nyuzi_isa::Fpu;
use nyuzi_sim::CacheConfig;
use serde::{Deserialize, Serialize};

use super::Platform;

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
    /// Whether code for it is finalized with [relaxed math](FinalizeOptions::relaxes_math).
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub relaxed_math: bool,
    /// Chooses the L1's ways where the RTL leaves them to chance. Other seeds show a result's spread.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub seed: u32,
}

fn is_zero(number: &u32) -> bool {
    *number == 0
}

impl Nyuzi {
    /// Its clock.
    pub fn clock(&self) -> Clock {
        Clock::from_mhz(self.clock_mhz)
    }

    /// The default options for code that is to run on it, with none of its platform's units.
    pub fn finalize_options(&self) -> FinalizeOptions {
        let mut options = FinalizeOptions::default();
        options.fpu = self.fpu;
        options.relaxes_math = self.relaxed_math;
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
    /// Reads that a master may have under way, and as many writes.
    pub outstanding: u32,
    /// The clock of the packet processor and of AXI-Lite.
    pub control_clock_mhz: f64,
}

/// The DRAM.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Memory {
    /// How its time is worked out.
    pub model: MemoryModel,
    /// Channels, which work independently. The fields from `mapping` on describe each.
    pub channels: u32,
    /// So many consecutive bytes lie in one channel, and the next so many in the next.
    pub interleave_bytes: u32,
    /// Where a channel keeps its bytes.
    pub mapping: AddressMapping,
    /// What its data pins can carry, in 10^9 bytes a second.
    pub gb_per_s: f64,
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
    /// How long a refresh keeps all banks busy.
    pub refresh_ns: f64,
}

/// The fields of an address within a channel, from its high bits to its low ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum AddressMapping {
    /// Addresses run through a row, and then on to the next bank.
    RowBankColumn,
    /// Addresses run through all rows of a bank, and then on to the next.
    BankRowColumn,
    /// Every 64 bytes lie in the next bank.
    RowColumnBank,
}

impl AddressMapping {
    /// Every one.
    pub const ALL: &[Self] = &[
        Self::RowBankColumn,
        Self::BankRowColumn,
        Self::RowColumnBank,
    ];

    /// As a platform writes it.
    pub fn name(self) -> &'static str {
        ["row-bank-column", "bank-row-column", "row-column-bank"][self as usize]
    }
}

/// The models of bus and memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum MemoryModel {
    /// AXI4 and DRAM as the platform's fields describe them.
    Dram,
    /// The Nyuzi RTL's testbench, to the cycle. It ignores the bus's width and the memory's fields.
    Testbench,
}

impl Platform {
    /// The default options for code that is to run on its first accelerator.
    pub fn finalize_options(&self) -> FinalizeOptions {
        let mut options = self.nyuzi[0].finalize_options();
        options.custom_opcodes = self.custom_opcodes();
        options
    }

    pub(crate) fn emulator_config(&self, nyuzi: &Nyuzi) -> nyuzi_sim::Config {
        let mut config = nyuzi_sim::Config::default();
        config.cores = nyuzi.cores;
        config.threads = nyuzi.threads;
        config.fpu = nyuzi.fpu;
        let cache = |kib, ways| CacheConfig { kib, ways };
        config.l1 = cache(nyuzi.l1_kib, nyuzi.l1_ways);
        config.l2 = cache(nyuzi.l2_kib, nyuzi.l2_ways);
        config.io_bus = match nyuzi.io_bus {
            IoBus::Blocking => nyuzi_sim::IoBus::Blocking,
            IoBus::Pipelined => nyuzi_sim::IoBus::Pipelined,
        };
        config.units = self.emulated_units();
        config.seed = nyuzi.seed;
        config.outstanding = self.bus.outstanding;
        config
    }

    pub(crate) fn interconnect(&self) -> Interconnect {
        let _floats = host::DefaultFloats::enter();
        let memory = &self.memory;
        if memory.model == MemoryModel::Testbench {
            return Interconnect::testbench();
        }
        let mut bus = BusConfig::default();
        bus.data_bytes = self.bus.data_bits / 8;
        bus.outstanding = self.bus.outstanding;
        bus.latency = Time::from_nanoseconds(memory.latency_ns);
        let mut dram = DramConfig::default();
        dram.banks = memory.banks;
        dram.row_bytes = memory.row_bytes;
        dram.gb_per_s = memory.gb_per_s;
        dram.channels = memory.channels;
        dram.interleave_bytes = memory.interleave_bytes;
        dram.mapping = match memory.mapping {
            AddressMapping::RowBankColumn => axi::AddressMapping::RowBankColumn,
            AddressMapping::BankRowColumn => axi::AddressMapping::BankRowColumn,
            AddressMapping::RowColumnBank => axi::AddressMapping::RowColumnBank,
        };
        dram.cas = Time::from_nanoseconds(memory.cas_ns);
        dram.activate = Time::from_nanoseconds(memory.activate_ns);
        dram.precharge = Time::from_nanoseconds(memory.precharge_ns);
        dram.refresh_interval = Time::from_nanoseconds(memory.refresh_interval_ns);
        dram.refresh = Time::from_nanoseconds(memory.refresh_ns);
        Interconnect::new(bus, dram)
    }
}
