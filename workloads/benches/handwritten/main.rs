//! Finalized code beside hand-written Nyuzi assembly, in timed mode. Every result is checked.
//!
//! `cargo bench -p workloads --bench handwritten -- [PLATFORM...] [WORKLOAD...]`
//!
//! A ratio is the finalizer's figure over the baseline's.

mod baselines;

use hsa_runtime::{Activity, Mode, Platform, Runtime};
use workloads::{Job, Workload};

use baselines::{Result, Style};

fn main() -> Result<()> {
    let mut chosen = Vec::new();
    let mut platforms = Vec::new();
    for argument in std::env::args().skip(1).filter(|it| !it.starts_with("--")) {
        match workloads::named(&argument) {
            Some(workload) => chosen.push(workload),
            None => platforms.push(Platform::load(argument)?),
        }
    }
    if chosen.is_empty() {
        chosen.extend(workloads::ALL);
    }
    if platforms.is_empty() {
        platforms.push(Platform::default());
    }
    platforms
        .iter()
        .try_for_each(|platform| compare(platform, &chosen))
}

/// The cycles of a whole dispatch and its issued instructions, on a system of its own.
fn measure(platform: &Platform, prepare: impl Fn(&Runtime) -> Result<Job>) -> Result<[u64; 2]> {
    let builder = Runtime::builder().platform(platform.clone());
    let runtime = builder.mode(Mode::Timed).start()?;
    let job = prepare(&runtime)?;
    let timing = job.enqueue()?.wait()?.timing.ok_or("nothing was timed")?;
    job.check()?;
    Ok([timing.cycles(), timing.counters.threads[Activity::Issuing]])
}

fn compare(platform: &Platform, chosen: &[Workload]) -> Result<()> {
    println!(
        "{:14}{:>20}{:>34}{:>34}",
        platform.name, "finalized", "by hand, same wavefronts", "by hand, free"
    );
    let count = "    cycles    issued";
    let ratios = "  ratio  ratio";
    println!("{:14}{count}{count}{ratios}{count}{ratios}", "");
    let mut products = [[1.0; 2]; 2];
    for workload in chosen {
        let finalized = measure(platform, |runtime| Ok(workload.prepare(runtime)?))?;
        print!(
            "{:14}{:10}{:10}",
            workload.name(),
            finalized[0],
            finalized[1]
        );
        for (style, products) in [Style::Wavefront, Style::Free]
            .into_iter()
            .zip(&mut products)
        {
            let baseline = measure(platform, |runtime| {
                baselines::prepare(workload, style, runtime)
            })?;
            print!("{:10}{:10}", baseline[0], baseline[1]);
            for (figure, product) in products.iter_mut().enumerate() {
                let ratio = finalized[figure] as f64 / baseline[figure] as f64;
                print!("{ratio:7.2}");
                *product *= ratio;
            }
        }
        println!();
    }
    print!("{:34}", "geometric mean");
    for products in products {
        let [cycles, issued] = products.map(|it: f64| it.powf(1.0 / chosen.len() as f64));
        print!("{cycles:27.2}{issued:7.2}");
    }
    println!();
    Ok(())
}
