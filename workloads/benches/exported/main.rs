//! Exported kernels beside the same kernels under the controller, and on upstream's simulators, which
//! must have been built already.
//!
//! `cargo bench -p workloads --bench exported -- --help`

#[path = "../case/mod.rs"]
mod case;
mod judges;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use hsa_runtime::{Mode, Platform, Runtime};
use workloads::ordinary;

use case::Case;
use judges::{Judge, Run};

/// Exports each kernel, and compares results and cycles. Paths start from the `workloads` folder.
#[derive(Parser)]
struct Options {
    /// Run only the kernels whose names contain one of these
    names: Vec<String>,
    /// The platform, which must be the one that the RTL was built as
    #[arg(long, default_value = "testbench-1")]
    platform: String,
    /// About so many work-items [default: each kernel's usual number]
    #[arg(long)]
    work_items: Option<u32>,
    /// A Verilator model of upstream's testbench
    #[arg(long, value_name = "PROGRAM")]
    rtl: Option<PathBuf>,
    /// Upstream's C emulator
    #[arg(long, value_name = "PROGRAM")]
    emulator: Option<PathBuf>,
    /// Keep the images here
    #[arg(long, value_name = "FOLDER")]
    save: Option<PathBuf>,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Default)]
struct Totals {
    /// Exported over controlled cycles, of the kernels that take 100,000 or more.
    ratios: Vec<f64>,
    /// Of the model's cycles, from the RTL's.
    errors: Vec<f64>,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let platform = Platform::load(&options.platform)?;
    let mut cases = Case::ordinary(&options.names, options.work_items)?;
    cases.extend(Case::of_paper(&options.names, options.work_items)?);
    println!(
        "kernel           controller   exported  ratio      model        RTL    error  results"
    );
    let mut totals = Totals::default();
    let mut failures = 0;
    for case in &cases {
        match measure(case, &platform, &options, &mut totals) {
            Ok(row) => println!("{:16} {row}", case.name),
            Err(error) => {
                println!("{:16} failed: {error:#}", case.name);
                failures += 1;
            }
        }
    }
    for (what, values) in [("ratio", totals.ratios), ("error in %", totals.errors)] {
        if let Some(worst) = values.iter().copied().reduce(f64::max) {
            let mean = values.iter().sum::<f64>() / values.len() as f64;
            println!(
                "{what} of {} kernels: mean {mean:.3}, worst {worst:.3}",
                values.len()
            );
        }
    }
    ensure!(failures == 0, "{failures} kernels failed");
    Ok(())
}

fn measure(
    case: &Case,
    platform: &Platform,
    options: &Options,
    totals: &mut Totals,
) -> Result<String> {
    let runtime = Runtime::builder().platform(platform.clone());
    let runtime = runtime.mode(Mode::Timed).start()?;
    let loaded = case.load(&runtime)?;
    let export = runtime.export(&loaded.code, &loaded.launch()?)?;
    if let Some(folder) = &options.save {
        let name = format!("{}.{}.hex", case.name, platform.name);
        std::fs::write(folder.join(name), export.image.to_hex()?)?;
    }
    let statistics = runtime.agent().queue()?.launch(loaded.launch()?)?.wait()?;
    let timing = statistics.timing.context("nothing was timed")?;
    let controlled = timing.clock.cycles(timing.execution);
    let expected = Vec::from_iter(loaded.buffers.iter().map(|it| it.to_vec()));

    let mut are_same = true;
    let mut judge = |judge: Judge, name: &'static str| -> Result<Run> {
        let run = judge.run(&export, platform).context(name)?;
        if run.buffers != expected {
            check_with_reference(case, &run, options).context(name)?;
            are_same = false;
        }
        Ok(run)
    };
    let model = judge(Judge::Model(Mode::Timed), "timed mode")?;
    if let Some(path) = &options.emulator {
        judge(Judge::Emulator(path.clone()), "the C emulator")?;
    }
    let rtl = options
        .rtl
        .clone()
        .map(|path| judge(Judge::Rtl(path), "the RTL"));

    let exported = model.kernel_cycles;
    let ratio = f64::from(exported) / controlled as f64;
    totals
        .ratios
        .extend((controlled >= 100_000).then_some(ratio));
    let modelled = model.cycles.unwrap_or(0);
    let mut beside_rtl = String::new();
    if let Some(cycles) = rtl.transpose()?.and_then(|run| run.cycles) {
        let error = 100.0 * (modelled as f64 / cycles as f64 - 1.0);
        totals.errors.push(error.abs());
        beside_rtl = format!("{cycles:10} {error:+7.2}%");
    }
    let results = if are_same {
        "the same"
    } else {
        "right, in another order"
    };
    Ok(format!(
        "{controlled:10} {exported:10} {ratio:6.3} {modelled:10} {beside_rtl:19}  {results}"
    ))
}

/// For kernels whose atomics may come in any order.
fn check_with_reference(case: &Case, run: &Run, options: &Options) -> Result<()> {
    let has_atomics = |it: &ordinary::Benchmark| it.source().contains("atom");
    let benchmark = ordinary::named(case.name).filter(has_atomics);
    let benchmark = benchmark.context("the results differ")?;
    let launch = benchmark.launch(options.work_items.unwrap_or(benchmark.usual_work_items()))?;
    let is_buffer =
        |&index: &usize| matches!(launch.arguments[index], ordinary::Argument::Buffer { .. });
    for (index, found) in (0..launch.arguments.len())
        .filter(is_buffer)
        .zip(&run.buffers)
    {
        launch.check(index, found)?;
    }
    Ok(())
}
