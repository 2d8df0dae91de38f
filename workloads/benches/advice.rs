//! For each ordinary kernel, the gain that a profile's verdict states beside that of a separate run.
//!
//! `cargo bench -p workloads --bench advice -- --help`

#[expect(dead_code, reason = "this needs only a part of a case")]
mod case;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use hsa_runtime::{Instruments, Mode, Platform, Runtime};

use case::Case;

/// Checks the advice of profiles.
#[derive(Parser)]
struct Options {
    /// Run only the kernels whose names contain one of these
    names: Vec<String>,
    /// The platform to give advice for
    #[arg(long, default_value = "default")]
    platform: String,
    /// Change a field of it
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let platform = Platform::load(&options.platform)?.with_overrides(&options.set)?;
    let mut worst: f64 = 0.0;
    println!("kernel           stated  found   error  change");
    for case in Case::ordinary(&options.names, None)? {
        let (before, profile) = run(&case, platform.clone(), true)?;
        let Some((change, stated)) = verdict(&profile) else {
            println!("{:16} no change is advised", case.name);
            continue;
        };
        let (after, _) = run(
            &case,
            platform.clone().with_overrides(change.split(' '))?,
            false,
        )?;
        let found = before / after;
        let error = 100.0 * (stated / found - 1.0);
        worst = worst.max(error.abs());
        println!(
            "{:16} {stated:6.2} {found:6.2} {error:+6.1}%  {change}",
            case.name
        );
    }
    println!("the worst error is {worst:.1}%");
    ensure!(worst <= 5.0, "that is more than 5%");
    Ok(())
}

/// Simulated seconds, and the profile's text if there is to be one.
fn run(case: &Case, platform: Platform, profiles: bool) -> Result<(f64, String)> {
    let mut instruments = Instruments::default();
    instruments.profiles = profiles;
    let runtime = Runtime::builder().platform(platform).mode(Mode::Timed);
    let runtime = runtime.instruments(instruments).start()?;
    let loaded = case.load(&runtime)?;
    let statistics = runtime.agent().queue()?.launch(loaded.launch()?)?.wait()?;
    let time = statistics.timing.context("nothing was timed")?.total();
    let profile = runtime.profile().map(|it| it.to_text());
    Ok((time.seconds(), profile.unwrap_or_default()))
}

/// The change that a profile names, and its gain, as a user reads them.
fn verdict(profile: &str) -> Option<(&str, f64)> {
    let (_, rest) = profile.split_once("The best change is ")?;
    let (change, rest) = rest.split_once(": ")?;
    Some((change, rest.split_once(' ')?.0.parse().ok()?))
}
