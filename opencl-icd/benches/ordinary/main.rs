//! `cargo bench -p opencl-icd --bench ordinary` times the ordinary kernels on this driver and on
//! PoCL in turn, and checks the results of both. With `--recorded` it times any program's kernels
//! instead. docs/performance.md describes the method. With `--oclgrind` it compares the checks.
//!
//! It needs clang, llvm-spirv, OpenCL's headers and loader, and PoCL.

mod checks;
mod description;
mod host;
mod recorded;
mod table;

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, bail};
use clap::Parser;
use workloads::ordinary::{self, Benchmark, Launch};

use description::{Argument, Description, Dimension};
use host::{Buffers, Host};
use recorded::Agreement;
use table::Table;

/// A kernel warms up for this long, or for so many launches if they end sooner.
const WARM_UP_TIME: Duration = Duration::from_millis(10);
const WARM_UP_LAUNCHES: usize = 100;
/// Where the C library's `malloc` puts a large block within a page.
const MALLOC_OFFSET: u16 = 16;

/// The two sides, with their titles.
type Hosts = [(&'static str, Host); 2];

#[derive(Parser)]
struct Options {
    /// Only the kernels whose names contain one of these
    kernels: Vec<String>,
    /// Replay the launches that recorder.c has stored in this folder
    #[arg(long)]
    recorded: Option<PathBuf>,
    /// PoCL's library or its .icd file
    #[arg(long, default_value = "/etc/OpenCL/vendors/pocl.icd")]
    pocl: PathBuf,
    /// Compare the checks with those of Oclgrind, whose `liboclgrind-rt-icd.so` this is
    #[arg(long, value_name = "LIBRARY")]
    oclgrind: Option<PathBuf>,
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

fn describe(benchmark: Benchmark, launch: &Launch) -> Result<Vec<u8>> {
    let range = (launch.grid.iter().zip(&launch.group)).map(|(&grid, &group)| Dimension {
        grid: grid as usize,
        group: group as usize,
    });
    let arguments = launch.arguments.iter().cloned().map(|argument| {
        Ok(match argument {
            ordinary::Argument::Value(bytes) => Argument::Value(bytes),
            ordinary::Argument::Local(bytes) => Argument::Local(bytes as usize),
            ordinary::Argument::Buffer { before, after, .. } => match after {
                Some(_) => Argument::Output(before),
                None => Argument::Input(before),
            },
            _ => bail!("the host program knows no such argument: {argument:?}"),
        })
    });
    let description = Description {
        name: benchmark.name(),
        source: benchmark.source(),
        options: "",
        range: range.collect(),
        arguments: arguments.collect::<Result<_>>()?,
    };
    Ok(description.to_bytes())
}

fn warm_up(host: &mut Host) -> Result<()> {
    // The first launch may compile, and so tells nothing of the kernel's length.
    host.launch()?;
    let mut spent = Duration::ZERO;
    for _ in 0..WARM_UP_LAUNCHES {
        spent += host.launch()?.processor;
        if spent >= WARM_UP_TIME {
            break;
        }
    }
    Ok(())
}

/// The quickest launch on each host. They take turns, so that a busy machine slows both alike.
fn measure(description: &[u8], hosts: &mut Hosts, options: &Options) -> Result<[Duration; 2]> {
    for (title, host) in &mut *hosts {
        host.prepare(description).context(*title)?;
        warm_up(host).context(*title)?;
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
    Ok(quickest)
}

fn run_ordinary(
    benchmark: Benchmark,
    hosts: &mut Hosts,
    options: &Options,
) -> Result<[Duration; 2]> {
    let launch = benchmark.launch(work_items(benchmark))?;
    let times = measure(&describe(benchmark, &launch)?, hosts, options)?;
    for (title, host) in hosts {
        for (index, found) in host.read_buffers()?.iter().enumerate() {
            launch.check(index, found).context(*title)?;
        }
    }
    Ok(times)
}

fn replay(path: &Path, hosts: &mut Hosts, options: &Options) -> Result<([Duration; 2], Agreement)> {
    let times = measure(&fs::read(path)?, hosts, options)?;
    let [found, expected] = hosts.each_mut().map(|(_, host)| host.read_buffers());
    Ok((times, Agreement::of(&found?, &expected?)))
}

fn main() -> Result<()> {
    let options = Options::parse();
    let program = host::program()?;
    let ours = env::current_exe()?.with_file_name("libnyuzi_opencl.so");
    let is_wanted = |name: &str| {
        let parts = &options.kernels;
        parts.is_empty() || parts.iter().any(|part| name.contains(part))
    };
    if let Some(oclgrind) = &options.oclgrind {
        let benchmarks = ordinary::ALL
            .iter()
            .copied()
            .filter(|it| is_wanted(it.name()));
        return checks::compare(&program, [&ours, oclgrind], benchmarks);
    }
    let start = |driver, buffers| Host::start(&program, driver, options.threads, buffers, &[]);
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
    let mut table = Table::begin(hosts.each_ref().map(|(title, _)| *title));
    if let Some(folder) = &options.recorded {
        for (name, path) in recorded::in_folder(folder)? {
            if is_wanted(&name) {
                let (times, agreement) =
                    replay(&path, &mut hosts, &options).context(name.clone())?;
                table.add(&name, times, agreement);
            }
        }
    } else {
        for &benchmark in ordinary::ALL.iter().filter(|it| is_wanted(it.name())) {
            let name = benchmark.name();
            let times = run_ordinary(benchmark, &mut hosts, &options).context(name)?;
            table.add(name, times, "right");
        }
    }
    table.end()
}
