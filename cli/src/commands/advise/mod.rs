//! `nyuzi-hsa advise`

mod programs;

use std::path::PathBuf;

use analysis::advice::{self, Simulation};
use anyhow::Result;
use clap::Args;
use hsa_runtime::platform::Fpga;
use hsa_runtime::{Mode, RequestLog};
use programs::Programs;
use serde_json::json;

use crate::options::{BOARDS, PlatformOptions, load_board};
use crate::sampling::SamplingOptions;
use crate::{files, report};

#[derive(Args)]
#[command(after_help = "\
Examples:
  nyuzi-hsa advise requests.jsonl --platform sidewinder-4
  nyuzi-hsa advise requests.jsonl --platform ultrazed-2 --threshold 1.5 --output next.toml")]
pub(crate) struct Advise {
    /// A log of requests, as JSON Lines
    log: PathBuf,
    /// A TOML file that says how to run your own applications
    #[arg(long, value_name = "FILE")]
    programs: Option<PathBuf>,
    /// Propose only a change that saves more than so many times what the FPGA saves now
    #[arg(long, value_name = "RATIO", default_value_t = advice::Options::default().threshold)]
    threshold: f64,
    /// How many of the applications with the highest load to measure
    #[arg(long, value_name = "COUNT", default_value_t = advice::Options::default().applications)]
    applications: usize,
    /// The time that the log covers [default: from its arrival times, or else 1]
    #[arg(long)]
    hours: Option<f64>,
    /// What candidates must fit [default: ultrazed if the platform's name says so, or else sidewinder]
    #[arg(long, value_name = BOARDS, value_parser = crate::options::board)]
    board: Option<PathBuf>,
    /// Accept a proposal: write the platform with its accelerator to this file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    platform: PlatformOptions,
    #[command(flatten)]
    sampling: SamplingOptions,
}

impl Advise {
    pub(crate) fn execute(self) -> Result<()> {
        let mut platform = self.platform.load()?;
        let requests = RequestLog::read(&self.log)?;
        let board = load_board(self.board.as_deref())?;
        let board = board.unwrap_or_else(|| Fpga::for_platform(&platform.name));
        let inputs = Vec::from_iter(self.programs.iter().chain([&self.log]).cloned());
        files::check_outputs(&self.output, &inputs)?;
        let mut options = advice::Options::default();
        options.threshold = self.threshold;
        options.hours = self.hours;
        options.applications = self.applications;
        let workloads = Simulation::for_board(platform.clone(), board)?;
        let mut laboratory = Programs::read(
            self.programs.as_deref(),
            workloads,
            self.sampling.variables(),
        )?;
        let advice = advice::advise(&requests, &mut laboratory, &options)?;
        if self.json {
            let left_out = Vec::from_iter(advice.left_out().into_iter().map(|it| &it.application));
            let verdict = json!({ "ratio": advice.ratio(), "proposal": advice.proposal(), "left_out": left_out });
            report::print_json(
                &platform,
                Mode::Timed,
                report::merged(json!(advice), verdict),
            )?;
        } else {
            report::print(&advice.to_string())?;
        }
        if let (Some(path), Some(proposal)) = (&self.output, advice.proposal()) {
            // Accelerators like the first, if it has a count, stay as they are.
            platform.nyuzi[0].count -= 1;
            platform.nyuzi.retain(|nyuzi| nyuzi.count > 0);
            platform.nyuzi.insert(0, proposal.nyuzi);
            platform.description = format!("Reconfigured for {}", proposal.application);
            platform.name = format!("{}-for-{}", platform.name, proposal.application);
            files::write_all(&[(path, platform.to_toml().into_bytes())])?;
            eprintln!("Wrote {}", path.display());
        } else if let Some(path) = &self.output {
            eprintln!("{} is not written, as there is no proposal", path.display());
        }
        Ok(())
    }
}
