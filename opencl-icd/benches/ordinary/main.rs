//! `cargo bench -p opencl-icd --bench ordinary` times the ordinary kernels on this driver and on
//! PoCL in turn, and checks the results of both. docs/performance.md describes the method.
//!
//! It needs clang, llvm-spirv, OpenCL's headers and loader, and PoCL.

mod host;

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Parser;
use workloads::ordinary::{self, Benchmark};

use host::{Buffers, Host};

const WARM_UP_LAUNCHES: usize = 2;
/// Where the C library's `malloc` puts a large block within a page.
const MALLOC_OFFSET: u16 = 16;

#[derive(Parser)]
struct Options {
    /// Only the kernels whose names contain one of these
    kernels: Vec<String>,
    /// PoCL's library or its .icd file
    #[arg(long, default_value = "/etc/OpenCL/vendors/pocl.icd")]
    pocl: PathBuf,
    /// The cores that each driver gets. On one, times are the processor's, and else the wall's
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..))]
    threads: u8,
    /// Compare this driver on buffers that begin 16 bytes into a line with itself on aligned ones
    #[arg(long)]
    malloc: bool,
    /// The timed launches of each kernel, of which the quickest counts
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    launches: u32,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

/// A size at which a launch takes some milliseconds.
fn work_items(benchmark: Benchmark) -> u32 {
    let scale = match benchmark.name() {
        // Their work grows faster than their grids.
        "sgemm" | "nbody" | "dense_layer" => 4,
        _ => 32,
    };
    benchmark.usual_work_items() * scale
}

/// The quickest launch on each host. They take turns, so that a busy machine slows both alike.
fn measure(
    benchmark: Benchmark,
    hosts: &mut [(&str, Host); 2],
    options: &Options,
) -> Result<[Duration; 2]> {
    let launch = benchmark.launch(work_items(benchmark))?;
    for (_, host) in &mut *hosts {
        host.prepare(benchmark, &launch)?;
        for _ in 0..WARM_UP_LAUNCHES {
            host.launch()?;
        }
    }
    let mut quickest = [Duration::MAX; 2];
    for _ in 0..options.launches {
        for ((_, host), quickest) in hosts.iter_mut().zip(&mut quickest) {
            let times = host.launch()?;
            *quickest = (*quickest).min(match options.threads {
                1 => times.processor,
                _ => times.wall,
            });
        }
    }
    for (title, host) in hosts {
        host.check(&launch).context(title.to_owned())?;
    }
    Ok(quickest)
}

fn main() -> Result<()> {
    let options = Options::parse();
    let program = host::program()?;
    let ours = env::current_exe()?.with_file_name("libnyuzi_opencl.so");
    let start = |driver, buffers| Host::start(&program, driver, options.threads, buffers);
    let mut hosts = if options.malloc {
        [
            ("malloc", start(&ours, Buffers::InPlace(MALLOC_OFFSET))?),
            ("Aligned", start(&ours, Buffers::InPlace(0))?),
        ]
    } else {
        [
            ("Ours", start(&ours, Buffers::OfTheDriver)?),
            ("PoCL", start(&options.pocl, Buffers::OfTheDriver)?),
        ]
    };
    let is_wanted = |benchmark: &&Benchmark| {
        let names = &options.kernels;
        names.is_empty() || names.iter().any(|name| benchmark.name().contains(name))
    };
    let [first, second] = hosts.each_ref().map(|(title, _)| format!("{title}, ms"));
    println!("| Kernel         | {first:>11} | {second:>11} | Ratio |\n|---|---:|---:|---:|");
    let mut ratios = Vec::new();
    for &benchmark in ordinary::ALL.iter().filter(is_wanted) {
        let name = benchmark.name();
        let times = measure(benchmark, &mut hosts, &options).context(name)?;
        let [first, second] = times.map(|time| time.as_secs_f64() * 1e3);
        let ratio = first / second;
        println!("| {name:14} | {first:11.3} | {second:11.3} | {ratio:5.2} |");
        ratios.push((ratio, name));
    }
    let worst = ratios.iter().max_by(|a, b| a.0.total_cmp(&b.0));
    let (worst, name) = worst.context("no kernel has such a name")?;
    let logarithms: f64 = ratios.iter().map(|(ratio, _)| ratio.ln()).sum();
    let mean = (logarithms / ratios.len() as f64).exp();
    println!("| geometric mean | | | {mean:.2} |\n| worst, {name} | | | {worst:.2} |");
    Ok(())
}
