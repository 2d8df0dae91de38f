//! The boards that a platform must fit: the paper's two, or one from a file.

use std::path::Path;

use serde::Deserialize;

use super::{Size, read_text};

/// The version of the file format.
const VERSION: u32 = 1;

/// The paper's fullest build takes 93% of its FPGA's look-up tables.
const USABLE_PERCENT: f64 = 95.0;

/// What a board's FPGA has.
///
/// ```
/// let board = hsa_runtime::platform::Fpga::load("ultrazed")?;
/// assert_eq!(board.name(), "UltraZed");
/// # Ok::<(), String>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fpga {
    name: String,
    /// Look-up tables, flip-flops, block RAMs and multiplier slices.
    parts: [u32; 4],
    /// In hundredths of a percent.
    usable: u32,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    version: u32,
    name: Option<String>,
    luts: u32,
    flip_flops: u32,
    /// Data sheets give halves.
    block_rams: f64,
    dsps: u32,
    usable_percent: Option<f64>,
}

impl Fpga {
    fn new(name: &str, parts: [u32; 4], usable_percent: f64) -> Self {
        Self {
            name: name.into(),
            parts,
            usable: (usable_percent * 100.0).round() as u32,
        }
    }

    /// The paper's small board. Its amounts, like the other's, follow from the paper's percentages.
    pub fn ultrazed() -> Self {
        Self::new("UltraZed", [70_600, 141_000, 215, 360], USABLE_PERCENT)
    }

    /// The paper's large board.
    pub fn sidewinder() -> Self {
        Self::new(
            "Sidewinder-100",
            [520_000, 1_045_000, 985, 1970],
            USABLE_PERCENT,
        )
    }

    /// The UltraZed for a platform whose name begins so, and else the Sidewinder-100.
    pub fn for_platform(name: &str) -> Self {
        match name.starts_with("ultrazed") {
            true => Self::ultrazed(),
            false => Self::sidewinder(),
        }
    }

    /// `ultrazed`, `sidewinder`, or else the file at this path. An error says what is wrong.
    pub fn load(name_or_path: impl AsRef<Path>) -> Result<Self, String> {
        let path = name_or_path.as_ref();
        match &*path.to_string_lossy().to_ascii_lowercase() {
            "ultrazed" => return Ok(Self::ultrazed()),
            "sidewinder" | "sidewinder-100" => return Ok(Self::sidewinder()),
            _ => {}
        }
        let shown = path.display();
        let text = read_text(path).map_err(|error| {
            format!("the boards are `ultrazed` and `sidewinder`, or a file; cannot read {shown}: {error}")
        })?;
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        Self::parse(&stem, &text).map_err(|reason| format!("board {shown}: {reason}"))
    }

    fn parse(default_name: &str, text: &str) -> Result<Self, String> {
        let _floats = host::DefaultFloats::enter();
        let file: File = toml::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|error| error.to_string().trim_end().to_owned())?;
        let usable_percent = file.usable_percent.unwrap_or(USABLE_PERCENT);
        let parts = [
            file.luts,
            file.flip_flops,
            file.block_rams as u32,
            file.dsps,
        ];
        if file.version != VERSION {
            Err(format!(
                "it has version {}, and only {VERSION} is known",
                file.version
            ))
        } else if parts.contains(&0) {
            Err("luts, flip_flops, block_rams and dsps must each be at least 1".into())
        } else if !(1.0..=100.0).contains(&usable_percent) {
            Err(format!(
                "usable_percent must be from 1 to 100, not {usable_percent}"
            ))
        } else {
            let name = file.name.as_deref().unwrap_or(default_name);
            Ok(Self::new(name, parts, usable_percent))
        }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The share of any of its parts that a design may take.
    pub fn usable_share(&self) -> f64 {
        f64::from(self.usable) / 1e4
    }

    /// The share that a design takes of the part that runs out first. It is unstable.
    #[doc(hidden)]
    pub fn share(&self, design: Size) -> f64 {
        let amounts = [
            design.luts,
            design.flip_flops,
            design.block_rams,
            design.dsps,
        ];
        let shares = (amounts.into_iter().zip(self.parts)).map(|(used, all)| used / f64::from(all));
        shares.fold(0.0, f64::max)
    }

    /// Whether a design fits. It is unstable.
    #[doc(hidden)]
    pub fn holds(&self, design: Size) -> bool {
        self.share(design) <= self.usable_share()
    }
}
