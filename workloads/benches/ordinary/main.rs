//! Code size, finalizing time and timed cycles of the ordinary OpenCL C kernels, and of the paper's
//! five in HSAIL. Every result is checked.
//!
//! `cargo bench -p workloads --bench ordinary -- --help`

mod table;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use cpu_time::ProcessTime;
use hsa_runtime::{Activity, CodeObject, Mode, Platform, Program, Runtime, Statistics};
use workloads::{Workload, ordinary};

use table::Row;

/// Prints code size, finalizing time and timed cycles. Paths start from the `workloads` folder.
#[derive(Parser)]
struct Options {
    /// Run only the kernels whose names contain one of these
    names: Vec<String>,
    /// The floating-point unit
    #[arg(long, default_value = "ieee", value_parser = ["ieee", "rtl", "none"])]
    fpu: String,
    /// Change another field of the default platform, as in units=fma
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Write the figures to this table
    #[arg(long, value_name = "FILE.tsv")]
    save: Option<PathBuf>,
    /// Also print each figure over that of an earlier table
    #[arg(long, value_name = "FILE.tsv")]
    against: Option<PathBuf>,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

enum Subject {
    Ordinary(ordinary::Benchmark),
    Paper(Workload),
}

impl Subject {
    fn name(&self) -> &'static str {
        match self {
            Self::Ordinary(benchmark) => benchmark.name(),
            Self::Paper(workload) => workload.name(),
        }
    }

    fn program(&self) -> Result<Program> {
        let mut program = Program::new();
        match self {
            Self::Ordinary(it) => program.add_module(&format!("{}.cl", it.name()), it.source())?,
            Self::Paper(it) => program.add_module(it.name(), it.source())?,
        };
        Ok(program)
    }

    fn run(&self, runtime: &Runtime, code: &CodeObject) -> Result<Statistics> {
        match self {
            Self::Ordinary(benchmark) => {
                let kernel = runtime.agent().load(code)?.kernel(benchmark.name())?;
                let launch = benchmark.launch(benchmark.usual_work_items())?;
                Ok(launch.run(runtime, &kernel)?)
            }
            Self::Paper(workload) => {
                let job = workload.prepare_code(runtime, code)?;
                let statistics = job.enqueue()?.wait()?;
                job.check()?;
                Ok(statistics)
            }
        }
    }

    /// Each has a system of its own, so that its cycles do not depend on what ran before.
    fn measure(&self, platform: &Platform) -> Result<Row> {
        let builder = Runtime::builder().platform(platform.clone());
        let runtime = builder.mode(Mode::Timed).start()?;
        let program = self.program()?;
        let start = ProcessTime::now();
        let code = program.finalize(&runtime.agent().finalize_options())?;
        let finalizing = start.elapsed();
        let timing = self.run(&runtime, &code)?.timing;
        let timing = timing.context("nothing was timed")?;
        let code_bytes = code.image.len() as u64 - u64::from(code.metadata.code_offset);
        Ok(Row {
            name: self.name().to_owned(),
            figures: [
                code_bytes / 4,
                finalizing.as_micros() as u64,
                timing.cycles(),
                timing.counters.threads[Activity::Issuing],
            ],
        })
    }
}

fn main() -> Result<()> {
    let options = Options::parse();
    let platform = Platform::default().with_overrides([format!("fpu={}", options.fpu)])?;
    let platform = platform.with_overrides(&options.set)?;
    let earlier = options.against.as_deref().map(table::read).transpose()?;
    let is_chosen = |subject: &Subject| {
        options.names.is_empty() || options.names.iter().any(|it| subject.name().contains(it))
    };
    let subjects: Vec<_> = (ordinary::ALL.iter().copied().map(Subject::Ordinary))
        .chain(workloads::ALL.iter().copied().map(Subject::Paper))
        .filter(is_chosen)
        .collect();
    ensure!(!subjects.is_empty(), "no kernel has such a name");

    let mut printer = table::Printer::start(earlier);
    let mut rows = Vec::new();
    for subject in &subjects {
        match subject.measure(&platform) {
            Ok(row) => {
                printer.print(&row);
                rows.push(row);
            }
            Err(error) => println!("{:16}failed: {error:#}", subject.name()),
        }
    }
    printer.finish();
    if let Some(path) = &options.save {
        table::write(path, &rows)?;
    }
    let failures = subjects.len() - rows.len();
    ensure!(failures == 0, "{failures} kernels failed");
    Ok(())
}
