//! Estimates of what an accelerator takes of an FPGA, fitted to the paper's four builds.

use std::fmt;
use std::str::FromStr;

use hsa_runtime::Platform;
use hsa_runtime::platform::Nyuzi;
use serde::{Deserialize, Serialize};

/// In the order of the fields of [`Resources`].
type Amounts = [f64; 4];

// Least squares over the paper's Table 1. Three of its four builds have exactly 64 DSPs a core.
const PER_ACCELERATOR: Amounts = [3.32, 5.03, 2.74, 0.0];
const PER_CORE: Amounts = [26.90, 14.23, 35.42, 64.0];
const PER_L2_KIB: Amounts = [0.0421, 0.0206, 0.2268, 0.0];

/// What LibHSA takes beside the accelerators.
const ENVIRONMENT: Amounts = [8.3, 7.1, 8.0, 0.0];

/// The paper's fullest build takes 93% of its FPGA's look-up tables.
const USABLE_SHARE: f64 = 0.95;

/// Amounts of an FPGA's parts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Resources {
    /// Thousands of look-up tables.
    pub kilo_luts: f64,
    /// Thousands of flip-flops.
    pub kilo_flip_flops: f64,
    /// Block RAMs of 36 Kibit.
    pub block_rams: f64,
    /// Multiplier slices.
    pub dsps: f64,
}

impl Resources {
    /// The fields of a platform that the estimates depend on.
    pub(crate) const FIELDS: [&str; 3] = ["count", "cores", "l2_kib"];

    /// An estimate for one accelerator, from its cores and its L2. The builds behind it have four
    /// threads a core and no floating-point unit, and their L1's size makes no difference.
    pub fn estimate(nyuzi: &Nyuzi) -> Self {
        Self::sum([0.0; 4], [nyuzi])
    }

    /// An estimate for LibHSA and all of a platform's Nyuzi accelerators.
    pub(crate) fn of_platform(platform: &Platform) -> Self {
        Self::sum(ENVIRONMENT, platform.accelerators())
    }

    fn sum<'a>(mut total: Amounts, accelerators: impl IntoIterator<Item = &'a Nyuzi>) -> Self {
        for nyuzi in accelerators {
            for (part, amount) in total.iter_mut().enumerate() {
                *amount += PER_ACCELERATOR[part]
                    + PER_CORE[part] * f64::from(nyuzi.cores)
                    + PER_L2_KIB[part] * f64::from(nyuzi.l2_kib);
            }
        }
        // Short decimals also come back from JSON unchanged.
        let [kilo_luts, kilo_flip_flops, block_rams, dsps] =
            total.map(|amount| (amount * 100.0).round() / 100.0);
        Self {
            kilo_luts,
            kilo_flip_flops,
            block_rams,
            dsps,
        }
    }

    fn amounts(self) -> Amounts {
        [
            self.kilo_luts,
            self.kilo_flip_flops,
            self.block_rams,
            self.dsps,
        ]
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
        self.holds(Resources::sum(ENVIRONMENT, [nyuzi]))
    }

    pub(crate) fn holds(self, design: Resources) -> bool {
        self.share(design) <= USABLE_SHARE
    }

    /// The share that a whole design takes of the part that runs out first.
    pub(crate) fn share(self, design: Resources) -> f64 {
        // These follow from the amounts and percentages that the paper gives.
        let capacity = match self {
            Self::UltraZed => [70.6, 141.0, 215.0, 360.0],
            Self::Sidewinder => [520.0, 1045.0, 985.0, 1970.0],
        };
        let parts = design.amounts().into_iter().zip(capacity);
        parts.map(|(used, all)| used / all).fold(0.0, f64::max)
    }
}

impl FromStr for Board {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match &*name.to_ascii_lowercase() {
            "ultrazed" => Ok(Self::UltraZed),
            "sidewinder" | "sidewinder-100" => Ok(Self::Sidewinder),
            _ => Err("the boards are `ultrazed` and `sidewinder`"),
        }
    }
}

impl fmt::Display for Board {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::UltraZed => "UltraZed",
            Self::Sidewinder => "Sidewinder-100",
        })
    }
}

#[test]
fn the_papers_builds_are_estimated_within_2_percent_and_fit_their_boards() {
    for (preset, published) in [
        ("ultrazed-1", [40.9, 24.5, 96.5, 160.0]),
        ("ultrazed-2", [57.4, 33.6, 78.5, 128.0]),
        ("sidewinder-4", [117.0, 65.0, 171.0, 256.0]),
        ("sidewinder-8", [229.0, 124.0, 345.0, 512.0]),
    ] {
        let nyuzi = Platform::preset(preset).unwrap().nyuzi[0];
        let estimate = Resources::estimate(&nyuzi).amounts();
        for part in 0..3 {
            let ratio = estimate[part] / published[part];
            assert!((ratio - 1.0).abs() < 0.02, "{preset}: {estimate:?}");
        }
        assert_eq!(estimate[3] == published[3], nyuzi.cores > 1);
        assert_eq!(Board::UltraZed.fits(&nyuzi), nyuzi.cores <= 2);
        assert!(Board::Sidewinder.fits(&nyuzi));
    }
}
