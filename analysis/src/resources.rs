//! Estimates of what an accelerator takes of an FPGA, as sweeps store them. The model is the platform's.

use std::fmt;
use std::str::FromStr;

use hsa_runtime::Platform;
use hsa_runtime::platform::{Fpga, Nyuzi, Size};
use serde::{Deserialize, Serialize};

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
    /// An estimate for one accelerator, on the default platform's bus.
    pub fn estimate(nyuzi: &Nyuzi) -> Self {
        Self::of(Platform::default().size_of(nyuzi))
    }

    /// An estimate for LibHSA and all of a platform's accelerators.
    pub(crate) fn of_platform(platform: &Platform) -> Self {
        Self::of(platform.size())
    }

    fn of(size: Size) -> Self {
        // Short decimals also come back from JSON unchanged.
        let rounded = |amount: f64| (amount * 100.0).round() / 100.0;
        Self {
            kilo_luts: rounded(size.luts / 1e3),
            kilo_flip_flops: rounded(size.flip_flops / 1e3),
            block_rams: rounded(size.block_rams),
            dsps: rounded(size.dsps),
        }
    }

    pub(crate) fn size(self) -> Size {
        Size {
            luts: self.kilo_luts * 1e3,
            flip_flops: self.kilo_flip_flops * 1e3,
            block_rams: self.block_rams,
            dsps: self.dsps,
        }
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
        let mut platform = Platform::default();
        platform.nyuzi = vec![*nyuzi];
        platform.nyuzi[0].count = 1;
        Fpga::from(self).holds(platform.size())
    }
}

impl From<Board> for Fpga {
    fn from(board: Board) -> Self {
        match board {
            Board::UltraZed => Self::ultrazed(),
            Board::Sidewinder => Self::sidewinder(),
        }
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
        formatter.write_str(Fpga::from(*self).name())
    }
}

#[test]
fn the_papers_builds_are_estimated_within_5_percent_and_fit_their_boards() {
    for (preset, published) in [
        ("ultrazed-1", [40.9, 24.5, 96.5, 160.0]),
        ("ultrazed-2", [57.4, 33.6, 78.5, 128.0]),
        ("sidewinder-4", [117.0, 65.0, 171.0, 256.0]),
        ("sidewinder-8", [229.0, 124.0, 345.0, 512.0]),
    ] {
        let nyuzi = Platform::preset(preset).unwrap().nyuzi[0];
        let it = Resources::estimate(&nyuzi);
        let estimate = [it.kilo_luts, it.kilo_flip_flops, it.block_rams, it.dsps];
        for part in 0..3 {
            let ratio = estimate[part] / published[part];
            assert!((ratio - 1.0).abs() < 0.05, "{preset}: {estimate:?}");
        }
        assert_eq!(estimate[3] == published[3], nyuzi.cores > 1);
        assert_eq!(Board::UltraZed.fits(&nyuzi), nyuzi.cores <= 2);
        assert!(Board::Sidewinder.fits(&nyuzi));
    }
}
