//! `nyuzi-hsa bench`

mod tables;

use analysis::in_parallel;
use anyhow::{Result, ensure};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use hsa_runtime::{Instruments, Mode, Platform, Runtime};
use serde_json::{Value, json};
use workloads::{HISTOGRAM_BUILDS, HistogramBuild, Workload};

use crate::instruments::{Gathered, InstrumentOptions};
use crate::options::{Extent, SystemOptions};
use crate::progress::{self, Finished};
use crate::report;

#[derive(Args)]
#[command(after_help = "\
Examples:
  nyuzi-hsa bench
  nyuzi-hsa bench mat-mul --mode timed --platform sidewinder-4
  nyuzi-hsa bench --paper
  nyuzi-hsa bench gauss-5x5 --size 1920,1080 --json")]
pub(crate) struct Bench {
    /// The workloads to run [default: the paper's five]
    #[arg(value_name = "WORKLOAD", value_parser = workload_parser())]
    workloads: Vec<Workload>,
    #[arg(long, value_name = "X[,Y,Z]", help = size_help())]
    size: Option<Extent>,
    /// The size of a work-group
    #[arg(long, value_name = "X[,Y]")]
    group: Option<Extent>,
    /// Run one work-item at a time in scalar code, to see what the vector unit gains
    #[arg(long)]
    no_vectorize: bool,
    /// Time the paper's four platforms, and show its Table 2 beside the results
    #[arg(long, conflicts_with_all = ["platform", "size"])]
    paper: bool,
    /// Time the histogram paper's 11 builds, and show its Tables 1 to 3 beside the results
    #[arg(long, conflicts_with_all = ["platform", "size", "paper", "workloads"])]
    histogram_paper: bool,
    /// Run the kernels that are written in OpenCL C
    #[arg(long)]
    opencl: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    system: SystemOptions,
    #[command(flatten)]
    instruments: InstrumentOptions,
}

fn every_workload() -> impl Iterator<Item = Workload> {
    workloads::every().chain([workloads::STREAMING_HISTOGRAM])
}

fn workload_parser() -> impl TypedValueParser<Value = Workload> {
    let names = PossibleValuesParser::new(every_workload().map(|it| it.name()));
    names.try_map(|name| workloads::named(&name).ok_or("no such workload"))
}

fn size_help() -> String {
    let sides = |workload: Workload| format!("{} {}", workload.name(), workload.sides().join(","));
    let sides: Vec<_> = every_workload().map(sides).collect();
    format!("Another size than the paper's: {}", sides.join("; "))
}

/// One workload on one platform.
struct Row<'a> {
    workload: Workload,
    platform: &'a Platform,
    outcome: Result<Finished, workloads::Error>,
    /// What a paper reports for it.
    published: Option<f64>,
    gathered: Gathered,
}

impl Bench {
    pub(crate) fn execute(self) -> Result<()> {
        let chosen = self.instruments.choose()?;
        chosen.check_outputs(&[])?;
        chosen.clear_findings()?;
        let platforms = self.platforms()?;
        let mode = self.mode(&chosen.instruments)?;
        let mut rows = self.measure_all(
            self.workloads().collect(),
            &platforms,
            mode,
            &chosen.instruments,
        );
        let plain = self
            .workloads()
            .filter(|_| self.paper)
            .map(Workload::with_plain_code);
        let plain_rows =
            self.measure_all(plain.collect(), &platforms, mode, &Instruments::default());
        if self.histogram_paper {
            for (row, build) in rows.iter_mut().zip(HISTOGRAM_BUILDS) {
                row.published = Some(build.paper_seconds);
            }
        }
        if self.json {
            let mut rows: Vec<_> = rows.iter().map(Row::to_json).collect();
            for (row, plain) in rows.iter_mut().zip(&plain_rows) {
                row["plain_code_seconds"] = plain.seconds().into();
            }
            match &platforms[..] {
                [platform] => report::print_json(platform, mode, json!({ "workloads": rows }))?,
                _ => {
                    report::print_json_of_platforms(&platforms, mode, json!({ "workloads": rows }))?
                }
            }
        } else if self.histogram_paper {
            report::print(&tables::beside_histogram_paper(&rows))?;
        } else if self.paper {
            report::print(&tables::beside_paper(&platforms, &rows, &plain_rows))?;
        } else {
            let name = &platforms[0].name;
            let table = tables::of_platform(&rows);
            report::print(&format!("Platform {name}, {mode} mode\n\n{table}"))?;
        }
        let failures: Vec<_> = rows
            .iter()
            .chain(&plain_rows)
            .filter_map(Row::failure)
            .collect();
        ensure!(failures.is_empty(), "{}", failures.join("\nerror: "));
        let mut gathered = Gathered::default();
        rows.into_iter()
            .for_each(|row| gathered.append(row.gathered));
        gathered.verdict()?;
        chosen.present(&gathered, !self.json)
    }

    fn platforms(&self) -> Result<Vec<Platform>> {
        let options = &self.system.platform;
        if self.histogram_paper {
            let load = |build: &HistogramBuild| {
                options.overridden(Platform::preset(build.board)?.with_overrides(build.settings())?)
            };
            return HISTOGRAM_BUILDS.iter().map(load).collect();
        }
        if !self.paper {
            return Ok(vec![options.load()?]);
        }
        let load = |name| options.overridden(Platform::preset(name)?);
        workloads::PAPER_PLATFORMS.into_iter().map(load).collect()
    }

    fn mode(&self, instruments: &Instruments) -> Result<Mode> {
        if !self.paper && !self.histogram_paper {
            return self.system.mode_for(instruments);
        }
        let mode = self.system.mode.unwrap_or(Mode::Timed);
        ensure!(
            mode == Mode::Timed,
            "a paper's table compares times, which {mode} mode does not have"
        );
        Ok(mode)
    }

    fn workloads(&self) -> impl Iterator<Item = Workload> {
        let chosen = match &self.workloads[..] {
            _ if self.histogram_paper => vec![workloads::STREAMING_HISTOGRAM],
            [] => workloads::ALL.to_vec(),
            named => named.to_vec(),
        };
        chosen.into_iter().map(|workload| {
            let mut workload = workload.with_vectorization(!self.no_vectorize);
            workload = workload.with_opencl(self.opencl);
            if let Some(Extent(size)) = &self.size {
                workload = workload.with_size(size);
            }
            (self.group.iter()).fold(workload, |workload, group| workload.with_group(&group.0))
        })
    }

    /// A timed system uses one host thread, so several are simulated side by side.
    fn measure_all<'a>(
        &self,
        workloads: Vec<Workload>,
        platforms: &'a [Platform],
        mode: Mode,
        instruments: &Instruments,
    ) -> Vec<Row<'a>> {
        let on = |platform| workloads.iter().map(move |&workload| (workload, platform));
        let runs: Vec<_> = platforms.iter().flat_map(on).collect();
        let threads = match mode {
            Mode::Fast => 1,
            _ => self.system.host_threads(),
        };
        in_parallel(&runs, threads, |&(workload, platform)| {
            // A system of its own, so that the caches are cold and no other run matters.
            let builder = self.system.builder(platform.clone(), mode);
            let (outcome, gathered) = match builder.instruments(instruments.clone()).start() {
                Ok(runtime) => (measure(workload, &runtime), Gathered::of(&runtime)),
                Err(error) => (Err(error.into()), Gathered::default()),
            };
            Row {
                workload,
                platform,
                outcome,
                published: workload.paper_seconds(platform),
                gathered,
            }
        })
    }
}

fn measure(workload: Workload, runtime: &Runtime) -> Result<Finished, workloads::Error> {
    let job = workload.prepare(runtime)?;
    let title = format!("{} on {}", workload.name(), runtime.platform().name);
    let finished = progress::watch(runtime, &title, || job.enqueue())?;
    job.check().map(|()| finished)
}

impl Row<'_> {
    fn result(&self) -> &str {
        if self.outcome.is_ok() { "ok" } else { "failed" }
    }

    fn failure(&self) -> Option<String> {
        let error = self.outcome.as_ref().err()?;
        let name = self.workload.name();
        let platform = &self.platform.name;
        Some(format!("{name}: {error} (on {platform})"))
    }

    /// The simulated time.
    fn seconds(&self) -> Option<f64> {
        let timing = self.outcome.as_ref().ok()?.statistics.timing?;
        Some(timing.total().seconds())
    }

    /// The paper's time, if there is one of ours to compare it with.
    fn paper_seconds(&self) -> Option<f64> {
        self.seconds().and(self.published)
    }

    fn to_json(&self) -> Value {
        let details = match &self.outcome {
            Ok(finished) => finished.to_json(),
            Err(error) => json!({ "error": error.to_string() }),
        };
        let mut common = json!({
            "name": self.workload.name(),
            "platform": self.platform.name,
            "size": self.workload.size(),
            "result": self.result(),
        });
        if let Some(seconds) = self.paper_seconds() {
            common["paper_seconds"] = seconds.into();
            common["is_fitted"] = self.workload.is_fitted(self.platform).into();
        }
        report::merged(common, details)
    }
}
