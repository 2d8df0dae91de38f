//! `nyuzi-hsa bench`

use anyhow::{Result, ensure};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use hsa_runtime::Runtime;
use serde_json::{Value, json};
use workloads::Workload;

use crate::options::{Extent, SystemOptions};
use crate::progress::{self, Finished};
use crate::report;

#[derive(Args)]
#[command(after_help = "\
Examples:
  nyuzi-hsa bench
  nyuzi-hsa bench mat-mul --platform sidewinder-4
  nyuzi-hsa bench gauss-5x5 --size 1920,1080 --json")]
pub(crate) struct Bench {
    /// The workloads to run [default: all]
    #[arg(value_name = "WORKLOAD", value_parser = workload_parser())]
    workloads: Vec<Workload>,
    #[arg(long, value_name = "X[,Y,Z]", help = size_help())]
    size: Option<Extent>,
    /// The size of a work-group
    #[arg(long, value_name = "X[,Y]")]
    group: Option<Extent>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    system: SystemOptions,
}

fn workload_parser() -> impl TypedValueParser<Value = Workload> {
    let names = PossibleValuesParser::new(workloads::ALL.iter().map(Workload::name));
    names.try_map(|name| workloads::named(&name).ok_or("no such workload"))
}

fn size_help() -> String {
    let sides = |workload: &Workload| format!("{} {}", workload.name(), workload.sides().join(","));
    let sides: Vec<_> = workloads::ALL.iter().map(sides).collect();
    format!("Another size than the paper's: {}", sides.join("; "))
}

struct Row {
    workload: Workload,
    outcome: Result<Finished, workloads::Error>,
}

impl Bench {
    pub(crate) fn execute(self) -> Result<()> {
        let runtime = self.system.start()?;
        let chosen = match &self.workloads[..] {
            [] => workloads::ALL,
            named => named,
        };
        let rows: Vec<_> = chosen.iter().map(|w| self.measure(*w, &runtime)).collect();
        let (platform, mode) = (runtime.platform(), runtime.mode());
        if self.json {
            let rows: Vec<_> = rows.iter().map(Row::to_json).collect();
            report::print_json(platform, mode, json!({ "workloads": rows }))?;
        } else {
            let name = &platform.name;
            report::print(&format!("Platform {name}, {mode} mode\n\n{}", table(&rows)))?;
        }
        let failures: Vec<_> = rows.iter().filter_map(Row::failure).collect();
        ensure!(failures.is_empty(), "{}", failures.join("\nerror: "));
        Ok(())
    }

    fn measure(&self, mut workload: Workload, runtime: &Runtime) -> Row {
        if let Some(Extent(size)) = &self.size {
            workload = workload.with_size(size);
        }
        if let Some(Extent(group)) = &self.group {
            workload = workload.with_group(group);
        }
        let outcome = workload.prepare(runtime).and_then(|job| {
            let finished = progress::watch(workload.name(), || job.enqueue())?;
            job.check().map(|()| finished)
        });
        Row { workload, outcome }
    }
}

fn table(rows: &[Row]) -> String {
    let headings = ["workload", "size", "result"]
        .into_iter()
        .chain(Finished::HEADINGS);
    let mut cells = vec![headings.map(String::from).collect()];
    cells.extend(rows.iter().map(Row::cells));
    report::table(&cells, 3)
}

impl Row {
    fn result(&self) -> &str {
        if self.outcome.is_ok() { "ok" } else { "failed" }
    }

    fn failure(&self) -> Option<String> {
        let error = self.outcome.as_ref().err()?;
        Some(format!("{}: {error}", self.workload.name()))
    }

    fn cells(&self) -> Vec<String> {
        let size = report::extent(self.workload.size());
        let mut cells = vec![self.workload.name().into(), size, self.result().into()];
        cells.extend(self.outcome.iter().flat_map(Finished::cells));
        cells
    }

    fn to_json(&self) -> Value {
        let (name, size) = (self.workload.name(), self.workload.size());
        let details = match &self.outcome {
            Ok(finished) => finished.to_json(),
            Err(error) => json!({ "error": error.to_string() }),
        };
        let common = json!({ "name": name, "size": size, "result": self.result() });
        report::merged(common, details)
    }
}
