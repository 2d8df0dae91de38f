//! `nyuzi-hsa membench`

use std::path::PathBuf;

use analysis::membench::{self, Experiment, Pattern, Table, Traffic};
use anyhow::{Context, Result};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use hsa_runtime::Mode;
use serde_json::{Value, json};

use crate::options::{PlatformOptions, number};
use crate::{files, report};

#[derive(Args)]
#[command(after_help = "\
The options under Traffic apply to every throughput experiment, unless it varies them itself.

Examples:
  nyuzi-hsa membench --platform hbm --plots plots
  nyuzi-hsa membench latency stride --platform sidewinder-4
  nyuzi-hsa membench throughput --platform hbm --pattern lfsr --outstanding 64")]
pub(crate) struct Membench {
    /// The experiments to run [default: all]
    #[arg(value_name = "EXPERIMENT", value_parser = one_of(Experiment::ALL, Experiment::name))]
    experiments: Vec<Experiment>,
    /// Also draw each table as EXPERIMENT.svg in this folder, which is made if need be
    #[arg(long, value_name = "FOLDER")]
    plots: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    platform: PlatformOptions,
    #[command(flatten)]
    traffic: TrafficOptions,
}

#[derive(Args)]
#[command(next_help_heading = "Traffic")]
struct TrafficOptions {
    /// The order of the addresses [default: sequential]
    #[arg(long, value_parser = one_of(Pattern::ALL, Pattern::name))]
    pattern: Option<Pattern>,
    /// What an engine moves in a cycle [default: the bus's width]
    #[arg(long, value_name = "BYTES", value_parser = number)]
    unit: Option<u32>,
    /// The most units in a transaction [default: 16]
    #[arg(long, value_name = "UNITS", value_parser = number)]
    burst: Option<u32>,
    /// The transactions that an engine may have under way [default: 16]
    #[arg(long, value_name = "COUNT", value_parser = number)]
    outstanding: Option<u32>,
    /// The step of a sequential pattern [default: 1]
    #[arg(long, value_name = "UNITS", value_parser = number)]
    stride: Option<u32>,
    /// The channels that the engines are dealt out to [default: all]
    #[arg(long, value_name = "COUNT", value_parser = number)]
    channels: Option<u32>,
    /// The engines that work [default: one for each channel]
    #[arg(long, value_name = "COUNT", value_parser = number)]
    engines: Option<u32>,
    /// Write instead of reading
    #[arg(long)]
    write: bool,
}

fn one_of<T: Copy + Send + Sync>(
    all: &'static [T],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(all.iter().map(|&each| name(each))).try_map(move |given| {
        let found = all.iter().copied().find(|&each| name(each) == given);
        found.ok_or("no such choice")
    })
}

impl TrafficOptions {
    fn apply(&self, traffic: &mut Traffic) {
        traffic.pattern = self.pattern.unwrap_or(traffic.pattern);
        traffic.writes = self.write;
        for (field, given) in [
            (&mut traffic.unit_bytes, self.unit),
            (&mut traffic.burst, self.burst),
            (&mut traffic.outstanding, self.outstanding),
            (&mut traffic.stride, self.stride),
            (&mut traffic.channels, self.channels),
            (&mut traffic.engines, self.engines.or(self.channels)),
        ] {
            *field = given.unwrap_or(*field);
        }
    }
}

impl Membench {
    pub(crate) fn execute(self) -> Result<()> {
        let platform = self.platform.load()?;
        let mut bench = membench::Membench::new(&platform);
        self.traffic.apply(&mut bench.traffic);
        bench.check()?;
        let mut experiments = Experiment::ALL.to_vec();
        experiments.retain(|it| self.experiments.is_empty() || self.experiments.contains(it));
        let paths = self.plot_paths(&experiments)?;

        self.say(&introduction(&platform.name, &bench))?;
        let mut tables = Vec::new();
        for experiment in experiments {
            let table = bench.run(experiment).context(experiment.name())?;
            self.say(&text(&table))?;
            tables.push(table);
        }
        let svg = |table: &Table| table.chart(&platform.name).to_svg().into_bytes();
        let plots = paths.iter().map(|path| &**path).zip(tables.iter().map(svg));
        files::write_all(&plots.collect::<Vec<_>>())?;
        if self.json {
            let tables: Vec<_> = tables.iter().map(to_json).collect();
            let traffic = traffic_json(&bench.traffic);
            let fields = json!({ "clock_mhz": bench.clock_mhz(), "traffic": traffic, "experiments": tables });
            report::print_json(&platform, Mode::Timed, fields)?;
        }
        Ok(())
    }

    fn say(&self, text: &str) -> Result<()> {
        report::print(if self.json { "" } else { text })
    }

    fn plot_paths(&self, experiments: &[Experiment]) -> Result<Vec<PathBuf>> {
        let Some(folder) = &self.plots else {
            return Ok(Vec::new());
        };
        std::fs::create_dir_all(folder)
            .with_context(|| format!("cannot make the folder {}", folder.display()))?;
        let path = |experiment: &Experiment| folder.join(format!("{}.svg", experiment.name()));
        let paths: Vec<_> = experiments.iter().map(path).collect();
        files::check_outputs(&paths, &[])?;
        Ok(paths)
    }
}

fn introduction(platform: &str, bench: &membench::Membench) -> String {
    let traffic = &bench.traffic;
    format!(
        "Platform {platform}, at {} MHz\n\
         Throughput: {} {}, unit {} bytes, burst {}, outstanding {}, stride {}, channels {}, engines {}\n",
        bench.clock_mhz(),
        traffic.pattern.name(),
        if traffic.writes { "writes" } else { "reads" },
        traffic.unit_bytes,
        traffic.burst,
        traffic.outstanding,
        traffic.stride,
        traffic.channels,
        traffic.engines,
    )
}

fn text(table: &Table) -> String {
    let decimals = if table.unit == "cycles" { 1 } else { 2 };
    let cell = |value: &Option<f64>| value.map_or("-".into(), |it| format!("{it:.decimals$}"));
    let headings = [table.heading].into_iter().chain(table.columns.clone());
    let mut lines = vec![headings.map(String::from).collect()];
    for row in &table.rows {
        let cells = [row.label.clone()].into_iter();
        lines.push(cells.chain(row.values.iter().map(cell)).collect());
    }
    let title = table.experiment.title();
    format!("\n{title}, {}\n{}", table.unit, report::table(&lines, 1))
}

fn traffic_json(traffic: &Traffic) -> Value {
    json!({
        "pattern": traffic.pattern.name(),
        "writes": traffic.writes,
        "unit_bytes": traffic.unit_bytes,
        "burst": traffic.burst,
        "outstanding": traffic.outstanding,
        "stride": traffic.stride,
        "channels": traffic.channels,
        "engines": traffic.engines,
    })
}

fn to_json(table: &Table) -> Value {
    let row = |row: &membench::Row| json!({ "label": row.label, "values": row.values });
    json!({
        "name": table.experiment.name(),
        "unit": table.unit,
        "heading": table.heading,
        "columns": table.columns,
        "rows": table.rows.iter().map(row).collect::<Vec<_>>(),
    })
}
