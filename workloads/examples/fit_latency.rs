//! Fits Sidewinder's `latency_ns` to the paper's two Vec Add times on that board, by least squares
//! of the relative errors.

use std::error::Error;

use hsa_runtime::{Mode, Platform, Runtime};

const BUILDS: [&str; 2] = ["sidewinder-4", "sidewinder-8"];

/// Our time less the paper's, as a share of the paper's.
fn residual(build: &str, latency: u32) -> Result<f64, Box<dyn Error>> {
    let workload = workloads::named("vec-add").ok_or("there is no vec-add")?;
    let platform = Platform::preset(build)?.with_overrides([format!("latency_ns={latency}")])?;
    let paper = workload.paper_seconds(&platform).ok_or("no such cell")?;
    let builder = Runtime::builder().platform(platform).mode(Mode::Timed);
    let timing = workload.run(&builder.start()?)?.timing.ok_or("untimed")?;
    Ok(timing.total().seconds() / paper - 1.0)
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut trials = Vec::new();
    for latency in (100..=300).step_by(5) {
        let residuals = [residual(BUILDS[0], latency)?, residual(BUILDS[1], latency)?];
        trials.push((latency, residuals));
    }
    let distance = |[first, second]: [f64; 2]| first.hypot(second);
    trials.sort_by(|a, b| distance(a.1).total_cmp(&distance(b.1)));
    let (latency, residuals) = trials[0];
    println!("latency_ns = {latency}, and {} on UltraZed", 4 * latency);
    for (build, residual) in BUILDS.iter().zip(residuals) {
        println!("{build}: {:+.1}%", 100.0 * residual);
    }
    Ok(())
}
