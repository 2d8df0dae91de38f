//! Measures how constructing histograms scales from one accelerator to eight, in timed mode.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use hsa_runtime::{Activity, Counters, Mode, Platform, Runtime, Timing};
use workloads::gbdt::{Construction, Dataset, Fixed, Histogrammer};

/// Speed-up, overhead and cost of the GBDT histogram kernel on 1, 2, 4 and 8 accelerators
#[derive(Parser)]
struct Options {
    /// The platform whose accelerator is repeated
    #[arg(long, default_value = "sidewinder-4")]
    platform: PathBuf,
    /// Change a field of the platform
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Rows in the data set; the leaf has about half of them
    #[arg(long, default_value_t = 1 << 16)]
    rows: u32,
    #[arg(long, default_value_t = 28)]
    features: u32,
    #[arg(long, value_delimiter = ',', default_value = "16,64,256")]
    bins: Vec<u32>,
    /// What one accelerator costs for an hour
    #[arg(long, default_value_t = 1.65)]
    price: f64,
}

fn main() -> Result<()> {
    let options = Options::parse();
    ensure!(
        options.price.is_finite() && options.price >= 0.0,
        "a price is a number from 0 up"
    );
    let mut platform = Platform::load(&options.platform)?.with_overrides(&options.set)?;
    platform.nyuzi.truncate(1);
    println!(
        "| Bins | Accelerators | Time, ms | Speed-up | Overhead | Cost of a million leaves | Bus, MB | Bus, GB/s | Threads waiting for memory |"
    );
    println!("|---:|---:|---:|---:|---:|---:|---:|---:|---:|");
    for &bins in &options.bins {
        let dataset = Dataset::random(bins, options.rows, options.features, 1)?;
        let mut rng = fastrand::Rng::with_seed(2);
        let leaf: Vec<_> = (0..options.rows).filter(|_| rng.bool()).collect();
        let values = Fixed::new(&Vec::from_iter((0..options.rows).map(|_| rng.f32())))?;
        let expected = dataset.reference(&leaf, &values, &values)?;
        let mut alone = None;
        for count in [1, 2, 4, 8] {
            platform.nyuzi[0].count = count;
            let builder = Runtime::builder().platform(platform.clone());
            let runtime = builder.mode(Mode::Timed).start()?;
            let done = Histogrammer::new(&runtime, &dataset)?.construct(&leaf, &values, &values)?;
            ensure!(done.bins == expected, "the histograms are wrong");
            let figures = Figures::of(&done).context("the dispatches were not timed")?;
            let Figures {
                seconds,
                overhead,
                bus_bytes,
                waiting,
            } = figures;
            println!(
                "| {bins} | {count} | {:.2} | {:.2} | {:.1}% | {:.2} | {:.1} | {:.2} | {:.0}% |",
                seconds * 1e3,
                *alone.get_or_insert(seconds) / seconds,
                overhead * 100.0,
                1e6 * seconds / 3600.0 * options.price * f64::from(count),
                bus_bytes / 1e6,
                bus_bytes / seconds / 1e9,
                waiting * 100.0,
            );
        }
    }
    Ok(())
}

struct Figures {
    seconds: f64,
    /// The share of the time in which an average accelerator is not constructing its histograms.
    overhead: f64,
    bus_bytes: f64,
    /// The share of the threads' cycles in which they sleep on a load or a store.
    waiting: f64,
}

impl Figures {
    fn of(done: &Construction) -> Option<Self> {
        let timings = done.parts.iter().chain(&done.merge).map(|it| it.timing);
        let timings: Vec<Timing> = timings.collect::<Option<_>>()?;
        let start = timings.iter().map(|it| it.start).min()?;
        let seconds = (timings.iter().map(Timing::end).max()? - start).seconds();
        let parts = &timings[..done.parts.len()];
        let executing: f64 = parts.iter().map(|it| it.execution.seconds()).sum();
        let mut counters = Counters::default();
        timings.iter().for_each(|it| counters += it.counters);
        let threads = counters.threads;
        let asleep = threads[Activity::DataMiss] + threads[Activity::StoreBuffer];
        Some(Self {
            seconds,
            overhead: 1.0 - executing / parts.len() as f64 / seconds,
            bus_bytes: (counters.bytes_read + counters.bytes_written) as f64,
            waiting: asleep as f64 / threads.total().max(1) as f64,
        })
    }
}
