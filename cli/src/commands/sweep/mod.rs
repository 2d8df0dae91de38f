//! `nyuzi-hsa sweep`

mod choices;
mod program;
mod subjects;
mod text;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use analysis::sweep::{self, Axis, Outcome, Report, Results, Shard, Space};
use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use hsa_runtime::platform::Fpga;
use subjects::SubjectOptions;
use text::Progress;

use crate::options::{self, BOARDS, PlatformOptions};
use crate::{files, report};

#[derive(Args)]
#[command(after_help = include_str!("help.txt"))]
#[command(mut_arg("files", |files| {
    let help = "Workloads of `bench` [default: the paper's five], or with --grid a kernel's files";
    files.required(false).value_name("WORKLOAD|FILE").help(help)
}))]
// Changing an argument moves it to the end, where the program must stay.
#[command(mut_arg("program", |program| program))]
#[command(mut_arg("arguments", |it| it.help("The kernel's next argument, as in `run`")))]
pub(crate) struct Sweep {
    /// A field of the platform or another choice, and its values; see below. Several give every combination
    #[arg(long, value_name = "KEY=VALUES", required_unless_present = "merge")]
    vary: Vec<Axis>,
    /// The folder for the results [default: one that is named after the sweep]
    #[arg(short, long, value_name = "FOLDER")]
    out: Option<PathBuf>,
    #[command(flatten)]
    subjects: SubjectOptions,
    /// Do only the I-th of N parts of the sweep
    #[arg(long, value_name = "I/N", conflicts_with_all = ["json", "board"])]
    shard: Option<Shard>,
    /// Run nothing, and join these folders or stored results, by default in the first
    #[arg(long, value_name = "FOLDER|FILE", num_args = 1.., conflicts_with_all = [
        "vary", "shard", "files", "grid", "arguments", "size", "group", "platform", "set",
        "program", "fences", "caches", "sample", "time_kernel",
    ])]
    merge: Vec<PathBuf>,
    /// The FPGA board that sizes are percentages of [default: the platform's, or sidewinder]
    #[arg(long, value_name = BOARDS, value_parser = crate::options::board)]
    board: Option<PathBuf>,
    /// Fail a run after so much host time
    #[arg(long, value_name = "SECONDS", value_parser = duration)]
    timeout: Option<Duration>,
    /// The most runs at a time [default: one for each processor]
    #[arg(long, value_name = "COUNT")]
    host_threads: Option<NonZeroUsize>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    platform: PlatformOptions,
}

fn duration(text: &str) -> Result<Duration> {
    let duration = Duration::try_from_secs_f64(text.parse()?).ok();
    let duration = duration.filter(|duration| !duration.is_zero());
    duration.context("it must be a positive number")
}

impl Sweep {
    pub(crate) fn execute(mut self) -> Result<()> {
        let board = options::load_board(self.board.as_deref())?;
        if let Some(first) = self.merge.first() {
            let folder = self
                .out
                .as_ref()
                .or(Some(first).filter(|path| !path.is_file()));
            let folder = folder.context("name a folder for the results with --out")?;
            return self.present(&Results::merge(&self.merge, folder)?, folder, board);
        }
        self.subjects.sort_out_words();
        let (results, failures, folder) = self.measure()?;
        let Some(shard) = self.shard else {
            return self.present(&results, &folder, board);
        };
        ensure!(failures == 0, "{failures} of shard {shard}'s runs failed");
        report::print(&format!(
            "Shard {shard} is done. `nyuzi-hsa sweep --merge` joins the shards.\n"
        ))
    }

    /// All results so far, the number of runs that have just failed, and the folder.
    fn measure(&self) -> Result<(Results, usize, PathBuf)> {
        let shard = self.shard.unwrap_or(Shard::WHOLE);
        // A new folder holds no input, and is made only once the sweep can start.
        if let Some(folder) = self.out.as_ref().filter(|it| it.is_dir()) {
            let page = folder.join(sweep::PAGE_FILE);
            let mut outputs = sweep::files_in(folder, shard).into_iter().chain([page]);
            outputs.try_for_each(|path| files::reserve(&path))?;
        }
        let (base, settings) = self.platform.parts()?;
        let space = Space::with_choices(base, settings.to_vec(), self.vary.clone())?;
        let subjects = self.subjects.load(&space)?;
        let described = subjects.describe()?;
        if subjects.is_program()
            && self
                .vary
                .iter()
                .any(|axis| axis.to_string().starts_with("group="))
        {
            report::note(
                "A launch keeps its own work-group if it names one, or if the varied one does not suit its grid\n",
            );
        }
        let folder = self
            .out
            .clone()
            .unwrap_or_else(|| space.folder_for(&described));
        let sweep = sweep::Sweep::open(space, described, &folder, shard)?;
        let progress = Progress::new(sweep.runs(), sweep.runs_left());
        let results = sweep.run_at_points(
            options::host_threads(self.host_threads),
            |run, subject, point| subjects.measure((run, subject, point), &folder, self.timeout),
            |name, outcome| progress.show(name, outcome),
        )?;
        Ok((results, progress.failures(), folder))
    }

    fn present(&self, results: &Results, folder: &Path, board: Option<Fpga>) -> Result<()> {
        let report = results.report_for(board);
        let made = std::fs::create_dir_all(folder);
        made.with_context(|| format!("cannot make {}", folder.display()))?;
        let page = (sweep::PAGE_FILE, report.to_html());
        for (name, text) in report.files().into_iter().chain([page]) {
            files::write_all(&[(&folder.join(name), text.into_bytes())])?;
        }
        if self.json {
            report::print(&report.to_json())?;
        } else {
            report::print(&text::table(&report))?;
        }
        if self.out.is_none() && self.merge.is_empty() {
            let page = folder.join(sweep::PAGE_FILE);
            report::note(&format!("The page is {}\n", page.display()));
        }
        check_complete(&report)
    }
}

fn check_complete(report: &Report) -> Result<()> {
    let rows = report.rows();
    let count = |is: fn(&Outcome) -> bool| rows.iter().filter(|row| is(row.outcome)).count();
    let failed = count(|outcome| matches!(outcome, Outcome::Failed { .. }));
    match (count(|it| *it == Outcome::Missing), failed, rows.len()) {
        (0, 0, _) => Ok(()),
        (0, _, runs) => bail!("{failed} of {runs} runs failed"),
        (missing, _, runs) => {
            bail!("{missing} of {runs} runs are missing; repeat the sweep or its shards for them")
        }
    }
}
