//! The times that Bauer et al. measured on their boards, in their Table 2.

use hsa_runtime::Platform;

use crate::Workload;

/// The presets that stand for the paper's builds, in the order of its rows.
pub const PAPER_PLATFORMS: [&str; 4] = ["ultrazed-1", "ultrazed-2", "sidewinder-4", "sidewinder-8"];

const MILLISECONDS: [(&str, [f64; 4]); 5] = [
    ("vec-add", [10.6, 4.83, 1.87, 1.90]),
    ("mat-mul", [15_300.0, 129_200.0, 312.5, 90.0]),
    ("gauss-3x3", [164.4, 86.0, 15.0, 10.4]),
    ("gauss-5x5", [336.2, 186.7, 28.3, 14.2]),
    ("diff-of-gauss", [588.4, 377.9, 57.8, 38.8]),
];

impl Workload {
    /// The time that the paper reports, if it has this workload at this size on this accelerator.
    pub fn paper_seconds(&self, platform: &Platform) -> Option<f64> {
        let row = PAPER_PLATFORMS
            .iter()
            .position(|&name| name == platform.name)?;
        let (_, times) = MILLISECONDS.iter().find(|(name, _)| *name == self.name)?;
        let is_same = crate::named(self.name)?.size == self.size
            && Platform::preset(&platform.name).ok()?.nyuzi == platform.nyuzi;
        is_same.then(|| times[row] / 1e3)
    }

    /// Whether the platform's memory latency was chosen to match the [paper's time](Self::paper_seconds).
    pub fn is_fitted(&self, platform: &Platform) -> bool {
        self.name == "vec-add"
            && platform.name.starts_with("sidewinder")
            && !self.is_plain
            && self.paper_seconds(platform).is_some()
    }
}

#[test]
fn only_the_papers_sizes_and_builds_have_its_times() {
    let workload = crate::named("mat-mul").unwrap();
    let board = Platform::preset("sidewinder-8").unwrap();
    assert_eq!(workload.paper_seconds(&board), Some(0.09));
    assert_eq!(workload.with_size(&[5]).paper_seconds(&board), None);
    assert_eq!(workload.paper_seconds(&Platform::default()), None);
    let smaller = board.with_overrides(["cores=2"]).unwrap();
    assert_eq!(workload.paper_seconds(&smaller), None);
}
