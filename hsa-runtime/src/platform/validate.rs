//! What the hardware can and cannot be.

use std::fmt::Display;
use std::ops::RangeInclusive;

use nyuzi_isa::{LINE_BYTES, Pipe};

use super::{
    Bus, Histogram, Memory, MemoryModel, Nyuzi, Platform, PlatformError, TrafficGenerator,
};

const MAX_ACCELERATORS: u64 = 64;

type Verdict = Result<(), String>;

impl Platform {
    /// Checks that the hardware can be built. Loading, overriding and starting all do this.
    pub fn validate(&self) -> Result<(), PlatformError> {
        let _floats = host::DefaultFloats::enter();
        check_platform(self).map_err(|reason| self.impossible(reason))
    }

    pub(crate) fn validate_nyuzi(&self, nyuzi: &Nyuzi) -> Result<(), PlatformError> {
        check_nyuzi(nyuzi, self).map_err(|reason| self.impossible(reason))
    }

    pub(crate) fn impossible(&self, reason: String) -> PlatformError {
        let name = self.name.clone();
        PlatformError::Impossible { name, reason }
    }
}

fn check_platform(platform: &Platform) -> Verdict {
    let accelerators = platform.nyuzi.iter().map(|entry| u64::from(entry.count));
    within(
        "the number of accelerators",
        accelerators.sum(),
        1..=MAX_ACCELERATORS,
    )?;
    check_bus(&platform.bus)?;
    for (index, entry) in platform.nyuzi.iter().enumerate() {
        check_nyuzi(entry, platform).map_err(|reason| match platform.nyuzi.len() {
            1 => reason,
            _ => format!("in nyuzi.{index}, {reason}"),
        })?;
    }
    if platform.memory.model == MemoryModel::Testbench && platform.accelerators().count() > 1 {
        return Err(
            "the testbench's memory serves one accelerator; set model=dram for more".into(),
        );
    }
    check_units(platform)?;
    check_stream_cores(platform)?;
    check_memory(&platform.memory)
}

/// The rules for cores and caches are the emulator's.
fn check_nyuzi(nyuzi: &Nyuzi, platform: &Platform) -> Verdict {
    within("count", nyuzi.count.into(), 1..=MAX_ACCELERATORS)?;
    within("clock_mhz", nyuzi.clock_mhz, 1.0..=10_000.0)?;
    let config = platform.emulator_config(nyuzi);
    config.validate_timed().map_err(|error| error.to_string())
}

fn check_units(platform: &Platform) -> Verdict {
    let opcodes = platform.custom_opcodes();
    for (index, (unit, opcode)) in platform.units.iter().zip(&opcodes).enumerate() {
        opcode.validate()?;
        let name = &unit.name;
        let mut earlier = opcodes[..index].iter();
        if earlier.any(|it| it.name == *name || it.code == unit.opcode) {
            return Err(format!("two units have the name or the opcode of `{name}`"));
        }
        let least = Pipe::Integer.latency();
        within(
            &format!("the latency of `{name}`"),
            unit.latency,
            least..=10_000,
        )?;
        within(
            &format!("the interval of `{name}`"),
            unit.interval,
            1..=10_000,
        )?;
    }
    Ok(())
}

fn check_stream_cores(platform: &Platform) -> Verdict {
    platform.histogram.iter().try_for_each(check_histogram)?;
    platform.traffic.iter().try_for_each(check_generator)?;
    let histograms = platform.histogram.iter().map(|it| (it.count, it.ports));
    let cores = histograms.chain(platform.traffic.iter().map(|it| (it.count, it.engines)));
    let count = cores.clone().map(|(count, _)| u64::from(count)).sum();
    within(
        "the number of fixed-function cores",
        count,
        0..=MAX_ACCELERATORS,
    )?;
    let ports: u32 = cores.map(|(count, ports)| count * ports).sum();
    let memory = &platform.memory;
    if memory.model == MemoryModel::Testbench && (ports > 1 || memory.channels > 1) {
        return Err(
            "the testbench's memory has one channel and serves one port of a \
             fixed-function core; set model=dram for more"
                .into(),
        );
    }
    Ok(())
}

fn check_histogram(histogram: &Histogram) -> Verdict {
    let Histogram {
        count,
        clock_mhz,
        ports,
        vector_bytes,
        replicas,
        pipe_depth,
        launch_us,
    } = *histogram;
    within("histogram.count", count.into(), 0..=MAX_ACCELERATORS)?;
    within("histogram.clock_mhz", clock_mhz, 1.0..=10_000.0)?;
    within("histogram.ports", ports, 1..=4)?;
    power_of_two("histogram.vector_bytes", vector_bytes, 1..=64)?;
    power_of_two("histogram.replicas", replicas, 1..=8)?;
    power_of_two("histogram.pipe_depth", pipe_depth, 1..=32_768)?;
    within("histogram.launch_us", launch_us, 0.0..=1e6)
}

fn check_generator(generator: &TrafficGenerator) -> Verdict {
    let TrafficGenerator {
        count,
        clock_mhz,
        engines,
    } = *generator;
    within("traffic.count", count.into(), 0..=MAX_ACCELERATORS)?;
    within("traffic.clock_mhz", clock_mhz, 1.0..=10_000.0)?;
    within("traffic.engines", engines, 1..=64)
}

fn check_bus(bus: &Bus) -> Verdict {
    let Bus {
        data_bits,
        outstanding,
        control_clock_mhz,
    } = *bus;
    power_of_two("bus.data_bits", data_bits, 32..=512)?;
    within("bus.control_clock_mhz", control_clock_mhz, 1.0..=10_000.0)?;
    within("bus.outstanding", outstanding, 1..=256)
}

fn check_memory(memory: &Memory) -> Verdict {
    let Memory {
        model: _,
        channels,
        interleave_bytes,
        mapping: _,
        gb_per_s,
        banks,
        row_bytes,
        latency_ns,
        cas_ns,
        activate_ns,
        precharge_ns,
        refresh_interval_ns,
        refresh_ns,
    } = *memory;
    power_of_two("memory.channels", channels, 1..=64)?;
    power_of_two(
        "memory.interleave_bytes",
        interleave_bytes,
        LINE_BYTES..=axi::PAGE_BYTES,
    )?;
    within("memory.gb_per_s", gb_per_s, 0.001..=1000.0)?;
    power_of_two("memory.banks", banks, 1..=256)?;
    power_of_two("memory.row_bytes", row_bytes, LINE_BYTES..=65_536)?;
    within("memory.latency_ns", latency_ns, 0.0..=1e6)?;
    within("memory.cas_ns", cas_ns, 0.0..=1e6)?;
    within("memory.activate_ns", activate_ns, 0.0..=1e6)?;
    within("memory.precharge_ns", precharge_ns, 0.0..=1e6)?;
    within(
        "memory.refresh_interval_ns",
        refresh_interval_ns,
        100.0..=1e9,
    )?;
    within(
        "memory.refresh_ns",
        refresh_ns,
        0.0..=refresh_interval_ns / 2.0,
    )
    .map_err(|reason| format!("{reason}; refreshing may take half of refresh_interval_ns"))
}

fn within<T: PartialOrd + Display>(name: &str, value: T, range: RangeInclusive<T>) -> Verdict {
    if range.contains(&value) {
        return Ok(());
    }
    let (low, high) = range.into_inner();
    Err(format!("{name} must be from {low} to {high}, not {value}"))
}

fn power_of_two(name: &str, value: u32, range: RangeInclusive<u32>) -> Verdict {
    within(name, value, range)?;
    if value.is_power_of_two() {
        return Ok(());
    }
    Err(format!("{name} must be a power of two, not {value}"))
}
