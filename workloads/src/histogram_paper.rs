//! The builds that Hosseinabady and Nunez-Yanez measured, in their Tables 1 to 3.

/// One row of those tables.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct HistogramBuild {
    /// The preset of its board.
    pub board: &'static str,
    /// What the paper calls its optimizations.
    pub optimization: &'static str,
    /// The total time that the paper reports for 2^25 bytes.
    pub paper_seconds: f64,
    clock_mhz: u32,
    ports: u32,
    vector_bytes: u32,
    replicas: u32,
}

/// The paper's 11 builds, in its order.
pub const HISTOGRAM_BUILDS: [HistogramBuild; 11] = {
    const fn build(
        board: &'static str,
        step: usize,
        mhz: u32,
        ports: u32,
        ms: f64,
    ) -> HistogramBuild {
        HistogramBuild {
            board,
            optimization: ["none", "II", "II+vec", "II+vec+mp"][step],
            paper_seconds: ms / 1e3,
            clock_mhz: mhz,
            ports,
            vector_bytes: [1, 1, 64, 64][step],
            replicas: [1, 2, 2, 2][step],
        }
    }
    [
        build("7v3", 0, 200, 1, 335.97),
        build("7v3", 1, 200, 1, 168.146),
        build("7v3", 2, 200, 1, 4.003),
        build("ku3", 0, 200, 1, 335.89),
        build("ku3", 1, 200, 1, 168.155),
        build("ku3", 2, 200, 1, 3.403),
        build("ku3", 3, 200, 2, 2.195),
        build("ku115", 0, 260, 1, 258.5),
        build("ku115", 1, 300, 1, 112.189),
        build("ku115", 2, 234, 1, 2.66),
        build("ku115", 3, 190, 4, 0.87),
    ]
};

impl HistogramBuild {
    /// The overrides that make this build of its board's preset.
    pub fn settings(&self) -> [String; 4] {
        [
            ("clock_mhz", self.clock_mhz),
            ("ports", self.ports),
            ("vector_bytes", self.vector_bytes),
            ("replicas", self.replicas),
        ]
        .map(|(key, value)| format!("histogram.{key}={value}"))
    }
}
