//! The memory benchmarks of Li et al., run by traffic generators on any platform's bus and memory.
//!
//! ```
//! use analysis::membench::{Experiment, Membench};
//!
//! let bench = Membench::new(&hsa_runtime::Platform::preset("ddr4")?);
//! let table = bench.run(Experiment::Throughput)?;
//! assert!(table.rows[0].values[0] > Some(30.0));
//! # Ok::<(), analysis::membench::Error>(())
//! ```

mod experiments;
mod measure;
mod paper;

use hsa_runtime::Platform;
use hsa_runtime::platform::{PlatformError, TrafficGenerator};
pub use stream_cores::{Pattern, Traffic};

use crate::plot::{Chart, Marks, Series};
pub use experiments::Experiment;

/// Runs experiments on one platform.
#[derive(Clone, Debug)]
pub struct Membench {
    /// What every throughput experiment begins with, before it varies its own settings. The count of
    /// units is chosen for each measurement.
    pub traffic: Traffic,
    /// It has one entry of traffic generators.
    platform: Platform,
}

/// The results of an experiment.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Table {
    /// Which it is.
    pub experiment: Experiment,
    /// What the rows' labels are.
    pub heading: &'static str,
    /// The unit of all values.
    pub unit: &'static str,
    /// What each of a row's values is. Published figures are in columns that begin with `paper`.
    pub columns: Vec<&'static str>,
    /// The measurements.
    pub rows: Vec<Row>,
}

/// One setting of an experiment.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Row {
    /// The setting.
    pub label: String,
    /// One for each column.
    pub values: Vec<Option<f64>>,
}

/// Why an experiment failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The platform cannot have the generators.
    #[error(transparent)]
    Platform(#[from] PlatformError),
    /// A run failed.
    #[error(transparent)]
    Runtime(#[from] hsa_runtime::Error),
    /// The generator cannot make this traffic.
    #[error("{0}")]
    Traffic(String),
}

impl Membench {
    /// Uses the platform's first traffic generator. If it has none, adds one that runs on the clock
    /// of its first Nyuzi accelerator. At first an engine on each channel reads in order, in
    /// units as wide as the bus, with 16 bursts of 16 units outstanding.
    pub fn new(platform: &Platform) -> Self {
        let mut platform = platform.clone();
        let memory = platform.memory;
        let generator = platform.traffic.first().copied().unwrap_or_else(|| {
            let mut generator = TrafficGenerator::default();
            generator.clock_mhz = platform.nyuzi[0].clock_mhz;
            generator.engines = memory.channels;
            generator
        });
        platform.traffic = vec![generator];
        // The other accelerators would only stand by.
        platform.histogram.clear();
        platform.nyuzi.truncate(1);
        platform.nyuzi[0].count = 1;

        let mut traffic = Traffic::default();
        traffic.unit_bytes = platform.bus.data_bits / 8;
        // Several times what the open rows hold, so that a random address seldom finds its row open.
        let rows = 4 * memory.banks * memory.row_bytes;
        traffic.region_bytes = traffic.region_bytes.max(rows);
        traffic.burst = 16;
        traffic.outstanding = 16;
        traffic.engines = generator.engines.min(memory.channels);
        traffic.channels = traffic.engines;
        Self { traffic, platform }
    }

    /// The generators' clock, in which latencies are counted.
    pub fn clock_mhz(&self) -> f64 {
        self.platform.traffic[0].clock_mhz
    }
}

impl Table {
    /// Its columns as lines if its rows are numbers, and as bars if not.
    pub fn chart(&self, platform: &str) -> Chart {
        let series = |(column, &name): (usize, &&str)| Series {
            name: name.into(),
            values: self.rows.iter().map(|row| row.values[column]).collect(),
        };
        let is_sweep = self.rows.iter().all(|row| row.label.parse::<u32>().is_ok());
        Chart {
            title: format!("{} on {platform}", self.experiment.title()),
            x_label: self.heading.into(),
            y_label: self.unit.into(),
            categories: self.rows.iter().map(|row| row.label.clone()).collect(),
            series: self.columns.iter().enumerate().map(series).collect(),
            marks: if is_sweep { Marks::Lines } else { Marks::Bars },
        }
    }
}
