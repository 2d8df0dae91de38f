//! What a platform takes of an FPGA. `docs/prices.md` has the measurements behind each number.
//!
//! Synthesis of upstream's RTL gives what each field adds. A factor and a constant for each kind of
//! logic carry that over to the paper's Table 1.

use std::iter::Sum;
use std::ops::{Add, Mul};

use nyuzi_isa::{CustomOpcode, Fpu, LANES};

use super::{Histogram, Nyuzi, Platform, Unit};

/// Amounts of an FPGA's parts. This is plumbing for `analysis`, and may change in any release.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[allow(missing_docs)]
pub struct Size {
    pub luts: f64,
    pub flip_flops: f64,
    /// Of 36 Kibit.
    pub block_rams: f64,
    pub dsps: f64,
}

const fn logic(luts: f64, flip_flops: f64) -> Size {
    Size {
        luts,
        flip_flops,
        block_rams: 0.0,
        dsps: 0.0,
    }
}

// As Yosys counts them.
const CORE: Size = logic(11_520.0, 5670.0);
const PER_THREAD: Size = logic(578.0, 1438.0);
/// The queues of misses and stores compare each thread's address with every other's.
const PER_THREAD_SQUARED: Size = logic(166.0, 1.4);
const PER_L1_WAY: Size = logic(162.0, 75.0);
const PER_L1_KIB: Size = logic(58.0, 30.0);
const INTEGER_PIPE: Size = logic(14_180.0, 714.0);
/// What is left of the float pipe without a floating-point unit.
const MULTIPLIER: Size = logic(145.0 * LANES as f64, 294.0 * LANES as f64);
const FLOAT_PIPE: Size = logic(13_637.0, 10_377.0);
/// A last stage that normalizes, makes subnormals and rounds, for each lane.
const IEEE_ROUNDING: Size = logic(441.0 * LANES as f64, 138.0 * LANES as f64);
const L2: Size = logic(2850.0, 5920.0);
const PER_L2_KIB: Size = logic(24.8, 15.9);
const PER_L2_WAY: Size = logic(89.0, 9.0);
const PER_BUS_BIT: Size = logic(0.1, 1.0);
/// No RTL has a second outstanding transaction. Each is taken to be another bus interface.
const PER_TRANSACTION: Size = logic(760.0, 1200.0);

/// What the paper's builds take for each LUT and each flip-flop that Yosys counts.
const PAPERS_LUTS: f64 = 0.75;
const PAPERS_FLIP_FLOPS: f64 = 0.78;
/// What they take beyond that, as upstream has no controller.
const CONTROLLER: Size = logic(4500.0, 2010.0);

/// The registers and the L1 caches are as wide as a line and no deeper than a block RAM, so neither
/// threads nor the L1's size change their number.
const BLOCK_RAMS_PER_CORE: f64 = 35.5;
/// A line takes so many side by side, which then hold 32 KiB.
const BLOCK_RAMS_PER_LINE: f64 = 7.5;
const DSPS_PER_CORE: f64 = 64.0;

/// What LibHSA takes beside the accelerators.
const ENVIRONMENT: Size = Size {
    block_rams: 8.0,
    ..logic(8300.0, 7100.0)
};

/// The fields whose price is known, or is nothing.
const PRICED: [&str; 17] = [
    "name",
    "description",
    "nyuzi.count",
    "nyuzi.cores",
    "nyuzi.threads",
    "nyuzi.fpu",
    "nyuzi.l1_kib",
    "nyuzi.l1_ways",
    "nyuzi.l2_kib",
    "nyuzi.l2_ways",
    "nyuzi.relaxed_math",
    "bus.data_bits",
    "bus.outstanding",
    "histogram.count",
    "histogram.ports",
    "histogram.vector_bytes",
    "histogram.replicas",
];

impl Platform {
    /// An estimate for LibHSA and all accelerators but traffic generators. It is unstable.
    #[doc(hidden)]
    pub fn size(&self) -> Size {
        let processors = self.accelerators().map(|nyuzi| self.size_of(nyuzi));
        let histograms = self
            .histogram
            .iter()
            .map(|it| size_of_histogram(it) * it.count);
        ENVIRONMENT + processors.chain(histograms).sum()
    }

    /// An estimate for one accelerator on its bus. It is unstable.
    #[doc(hidden)]
    pub fn size_of(&self, nyuzi: &Nyuzi) -> Size {
        let counted = self.synthesized(nyuzi);
        let cores = f64::from(nyuzi.cores);
        let units: Size = self.units.iter().map(size_of_unit).sum();
        CONTROLLER
            + units * nyuzi.cores
            + Size {
                luts: counted.luts * PAPERS_LUTS,
                flip_flops: counted.flip_flops * PAPERS_FLIP_FLOPS,
                block_rams: BLOCK_RAMS_PER_CORE * cores
                    + BLOCK_RAMS_PER_LINE * f64::from(nyuzi.l2_kib.div_ceil(32)),
                dsps: DSPS_PER_CORE * cores,
            }
    }

    /// The logic of an accelerator, as Yosys would count it.
    fn synthesized(&self, nyuzi: &Nyuzi) -> Size {
        let float_pipe = match nyuzi.fpu {
            Fpu::None => MULTIPLIER,
            Fpu::Rtl => FLOAT_PIPE,
            Fpu::Ieee => FLOAT_PIPE + IEEE_ROUNDING,
        };
        let core = CORE
            + PER_THREAD * nyuzi.threads
            + PER_THREAD_SQUARED * nyuzi.threads.pow(2)
            + PER_L1_WAY * nyuzi.l1_ways
            + PER_L1_KIB * nyuzi.l1_kib
            + INTEGER_PIPE
            + float_pipe;
        let l2 = L2 + PER_L2_KIB * nyuzi.l2_kib + PER_L2_WAY * nyuzi.l2_ways;
        let bus = PER_BUS_BIT * self.bus.data_bits
            + PER_TRANSACTION * self.bus.outstanding.saturating_sub(1);
        core * nyuzi.cores + l2 + bus
    }

    /// The fields that [`Self::size`] is blind to, each with its value. It is unstable.
    #[doc(hidden)]
    pub fn unpriced_settings(&self) -> Vec<(String, String)> {
        let mut settings = self.settings();
        settings.retain(|(key, _)| !PRICED.contains(&key.as_str()) && !key.starts_with("unit."));
        for unit in self.units.iter().filter(|unit| !has_price(unit)) {
            let timing = format!("{} {} {}", unit.name, unit.latency, unit.interval);
            settings.push(("unit".into(), timing));
        }
        // More accelerators of one kind are no other kind.
        settings.sort();
        settings.dedup();
        settings
    }
}

/// From the synthesis of one lane.
pub(super) fn of_built_in_unit(code: u8) -> Size {
    let (luts, flip_flops, dsps) = match code {
        CustomOpcode::FMA => (1185.0, 484.0, 2.0),
        CustomOpcode::DIV => (635.0, 209.0, 0.0),
        _ => (267.0, 119.0, 0.0),
    };
    let lane = Size {
        dsps,
        ..logic(luts * PAPERS_LUTS, flip_flops * PAPERS_FLIP_FLOPS)
    };
    lane * LANES as u32
}

fn size_of_unit(unit: &Unit) -> Size {
    Size {
        luts: unit.luts.into(),
        flip_flops: unit.flip_flops.into(),
        block_rams: unit.block_rams.into(),
        dsps: unit.dsps.into(),
    }
}

/// A built-in unit's price is for its own timing.
fn has_price(unit: &Unit) -> bool {
    match Unit::built_in(&unit.name) {
        Ok(usual) if usual.luts == unit.luts => {
            (usual.latency, usual.interval) == (unit.latency, unit.interval)
        }
        _ => unit.luts > 0,
    }
}

/// From Tables 1 to 3 of the histogram paper, whose arrays of bins cost more with more ports.
fn size_of_histogram(histogram: &Histogram) -> Size {
    let (luts, flip_flops, block_rams) = match histogram.ports {
        1 => (195.5, 184.0, 2.24),
        2 => (244.0, 143.0, 2.34),
        // Half way, as the paper has no such build.
        3 => (312.0, 356.0, 2.18),
        _ => (380.0, 569.0, 2.01),
    };
    let array = Size {
        block_rams,
        ..logic(luts, flip_flops)
    };
    let stages = Size {
        block_rams: 3.0,
        ..logic(2810.0, 1920.0)
    };
    stages + array * (histogram.ports * histogram.vector_bytes * histogram.replicas)
}

impl Add for Size {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            luts: self.luts + other.luts,
            flip_flops: self.flip_flops + other.flip_flops,
            block_rams: self.block_rams + other.block_rams,
            dsps: self.dsps + other.dsps,
        }
    }
}

impl Mul<u32> for Size {
    type Output = Self;

    fn mul(self, count: u32) -> Self {
        let count = f64::from(count);
        Self {
            luts: self.luts * count,
            flip_flops: self.flip_flops * count,
            block_rams: self.block_rams * count,
            dsps: self.dsps * count,
        }
    }
}

impl Sum for Size {
    fn sum<I: Iterator<Item = Self>>(sizes: I) -> Self {
        sizes.fold(Self::default(), Add::add)
    }
}

/// Each is Yosys's count without the two pipes, of a build that no constant was fitted to.
#[test]
fn relative_prices_follow_the_synthesis_of_other_builds() {
    let builds = [
        (
            "cores=1 threads=2 l1_ways=8 l1_kib=16 l2_ways=2 l2_kib=64 data_bits=256",
            [20_084, 16_698],
        ),
        (
            "cores=2 threads=4 l1_ways=4 l1_kib=4 l2_ways=8 l2_kib=16 data_bits=128",
            [38_722, 30_263],
        ),
        (
            "cores=1 threads=8 l1_ways=8 l1_kib=16 l2_ways=8 l2_kib=32 data_bits=32",
            [33_377, 25_017],
        ),
    ];
    let priced = builds.map(|(settings, [luts, flip_flops])| {
        let platform = Platform::default().with_overrides(settings.split(' ').chain(["fpu=rtl"]));
        let platform = platform.unwrap();
        let nyuzi = &platform.nyuzi[0];
        let counted =
            logic(luts.into(), flip_flops.into()) + (INTEGER_PIPE + FLOAT_PIPE) * nyuzi.cores;
        let price = platform.size_of(nyuzi);
        [
            price.luts / counted.luts,
            price.flip_flops / counted.flip_flops,
        ]
    });
    for (one, other) in priced.iter().zip(priced.iter().cycle().skip(1)) {
        for part in 0..2 {
            assert!((one[part] / other[part] - 1.0).abs() < 0.1, "{priced:?}");
        }
    }
}
