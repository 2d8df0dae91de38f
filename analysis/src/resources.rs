//! Estimates of what an accelerator takes of an FPGA, fitted to the paper's four builds.

use std::str::FromStr;

use hsa_runtime::platform::Nyuzi;
use serde::Serialize;

/// What LibHSA takes beside the accelerators.
const ENVIRONMENT: Resources = Resources {
    kilo_luts: 8.3,
    block_rams: 8.0,
    dsps: 0.0,
};

/// The paper's fullest build takes 93% of its FPGA's look-up tables.
const USABLE_SHARE: f64 = 0.95;

/// Amounts of an FPGA's parts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Resources {
    /// Thousands of look-up tables.
    pub kilo_luts: f64,
    /// Block RAMs of 36 Kibit.
    pub block_rams: f64,
    /// Multiplier slices.
    pub dsps: f64,
}

impl Resources {
    /// An estimate for one accelerator, from its cores and its L2. The builds behind it have four
    /// threads a core and no floating-point unit, and their L1's size makes no difference.
    pub fn estimate(nyuzi: &Nyuzi) -> Self {
        let (cores, l2_kib) = (f64::from(nyuzi.cores), f64::from(nyuzi.l2_kib));
        Self {
            kilo_luts: 2.9 + 26.9 * cores + 0.0433 * l2_kib,
            block_rams: 2.5 + 35.5 * cores + 0.223 * l2_kib,
            dsps: 64.0 * cores,
        }
    }

    fn amounts(self) -> [f64; 3] {
        [self.kilo_luts, self.block_rams, self.dsps]
    }
}

/// The paper's FPGA boards.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Board {
    /// The small one.
    UltraZed,
    /// The Sidewinder-100.
    Sidewinder,
}

impl Board {
    /// Whether the accelerator is estimated to fit beside LibHSA.
    pub fn fits(self, nyuzi: &Nyuzi) -> bool {
        // These follow from the amounts and percentages that the paper gives.
        let capacity = match self {
            Self::UltraZed => [70.6, 215.0, 360.0],
            Self::Sidewinder => [520.0, 985.0, 1970.0],
        };
        let (own, shared) = (Resources::estimate(nyuzi).amounts(), ENVIRONMENT.amounts());
        (0..3).all(|part| own[part] + shared[part] <= capacity[part] * USABLE_SHARE)
    }
}

impl FromStr for Board {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match &*name.to_ascii_lowercase() {
            "ultrazed" => Ok(Self::UltraZed),
            "sidewinder" => Ok(Self::Sidewinder),
            _ => Err("the boards are `ultrazed` and `sidewinder`"),
        }
    }
}

#[test]
fn the_papers_builds_are_estimated_within_3_percent_and_fit_their_boards() {
    for (preset, kilo_luts, block_rams) in [
        ("ultrazed-1", 40.9, 96.5),
        ("ultrazed-2", 57.4, 78.5),
        ("sidewinder-4", 117.0, 171.0),
        ("sidewinder-8", 229.0, 345.0),
    ] {
        let nyuzi = hsa_runtime::Platform::preset(preset).unwrap().nyuzi[0];
        let estimate = Resources::estimate(&nyuzi);
        assert!((estimate.kilo_luts / kilo_luts - 1.0).abs() < 0.03);
        assert!((estimate.block_rams / block_rams - 1.0).abs() < 0.03);
        assert_eq!(Board::UltraZed.fits(&nyuzi), nyuzi.cores <= 2);
        assert!(Board::Sidewinder.fits(&nyuzi));
    }
}
