//! `nyuzi-hsa run`

pub(super) mod binding;
pub(super) mod call;
mod image;
mod outputs;
pub(super) mod syntax;

use std::io::Write;

use anyhow::{Result, bail};
use binding::Value;
use call::{Call, CallOptions};
use clap::Args;
use hsa_runtime::{Executable, Kernel, Runtime};
use outputs::Saved;
use serde_json::json;

use super::finalize::{Sources, protect_listed_sources};
use crate::array::Array;
use crate::instruments::{Chosen, DebugOption, Gathered, InstrumentOptions};
use crate::options::SystemOptions;
use crate::progress::{self, Finished};
use crate::{files, report, timing};

#[derive(Args)]
#[command(after_help = include_str!("help.txt"))]
#[command(mut_arg("files", |files| files.required(false).required_unless_present("builtin")))]
#[command(mut_arg("grid", |grid| grid.required_unless_present("builtin")))]
pub(crate) struct Run {
    #[command(flatten)]
    sources: Sources,
    #[command(flatten)]
    call: CallOptions,
    /// Run a fixed-function core's built-in kernel instead of a file's
    #[arg(long, value_name = "NAME", conflicts_with_all = ["files", "kernel"])]
    builtin: Option<String>,
    /// Afterwards, write a buffer to a file; see below
    #[arg(short, long = "out", value_name = "NAME=FILE")]
    outputs: Vec<Saved>,
    /// Afterwards, print a buffer's numbers
    #[arg(long, value_name = "NAME")]
    print: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    system: SystemOptions,
    #[command(flatten)]
    instruments: InstrumentOptions,
    #[command(flatten)]
    debug: DebugOption,
}

impl Run {
    pub(crate) fn execute(mut self) -> Result<()> {
        let mut chosen = self.instruments.choose()?;
        self.debug.apply(&mut chosen);
        let runtime = self.system.start_watched(&chosen.instruments)?;
        let (agent, executable) = match &self.builtin {
            Some(name) => {
                let (agent, _) = runtime.builtin_kernel(name)?;
                if chosen.instruments.checks != hsa_runtime::Checks::NONE {
                    log::warn!("{name} is built into hardware, so its accesses are not checked");
                }
                (agent, agent.builtin_kernels()?)
            }
            None => {
                let code = self
                    .sources
                    .compile(runtime.platform(), chosen.instruments.needs_source())?;
                if chosen.instruments.profiles {
                    protect_listed_sources(&code)?;
                }
                (runtime.agent(), runtime.agent().load(&code)?)
            }
        };
        self.call.kernel = self.builtin.take().or(self.call.kernel);
        let mut call = self.call.bind(&runtime, &executable)?;
        self.check_outputs(&call, &chosen)?;

        let queue = agent.queue()?;
        let arguments: Vec<_> = call.values.iter().map(Value::argument).collect();
        let submit = || queue.enqueue(&call.kernel, self.call.grid(), &arguments);
        let finished = progress::watch(&runtime, call.kernel.name(), submit);
        // What was printed before a fault helps most. It must not spoil JSON or a buffer's bytes.
        let printed = executable.take_printed_bytes();
        if self.json || self.saves_to_standard_output() {
            _ = std::io::stderr().write_all(&printed);
        } else {
            report::write(&printed)?;
        }
        if finished.is_ok() {
            call.values.iter_mut().for_each(Value::read_back);
        }
        let gathered = Gathered::of(&runtime);
        if let Some(findings) = gathered.findings_to_json().filter(|_| self.json) {
            let fields = json!({ "kernel": call.kernel.name(), "findings": findings });
            report::print_json(runtime.platform(), runtime.mode(), fields)?;
        }
        let finished = finished?;
        gathered.verdict()?;
        outputs::write(&self.outputs, &call)?;
        self.print_results(&runtime, &call, &finished)?;
        chosen.present(&gathered, self.prints_summary())
    }

    fn prints_summary(&self) -> bool {
        !self.json && self.print.is_empty() && !self.saves_to_standard_output()
    }

    fn print_results(&self, runtime: &Runtime, call: &Call, finished: &Finished) -> Result<()> {
        if self.json {
            let fields = report::merged(self.to_json(call)?, finished.to_json());
            report::print_json(runtime.platform(), runtime.mode(), fields)
        } else if self.prints_summary() {
            report::print(&self.summary(call, finished))
        } else {
            let texts = self.print.iter().map(|name| call.array(name).map(rows));
            report::print(&texts.collect::<Result<Vec<_>>>()?.join("\n"))
        }
    }

    fn saves_to_standard_output(&self) -> bool {
        let mut paths = self.outputs.iter().map(|saved| &*saved.file.path);
        paths.any(files::is_standard_output)
    }

    fn check_outputs(&self, call: &Call, chosen: &Chosen) -> Result<()> {
        for name in &self.print {
            call.array(name)?;
        }
        outputs::check(&self.outputs, &self.call, call)?;
        chosen.check_outputs(&[])?;
        self.sources.protect_includes()?;
        chosen.clear_findings()
    }

    fn group(&self, call: &Call) -> Vec<u32> {
        call.kernel.group_size_for(self.call.grid())[..self.call.extent().len()].to_vec()
    }

    fn summary(&self, call: &Call, finished: &Finished) -> String {
        let mut rows = vec![
            vec!["kernel".into(), call.kernel.name().into()],
            vec!["grid".into(), report::extent(self.call.extent())],
            vec!["work-group".into(), report::extent(&self.group(call))],
        ];
        let buffers = call.buffers();
        rows.extend(buffers.map(|(name, array)| vec![name.into(), array.to_string()]));
        let figures = Finished::HEADINGS.into_iter().zip(finished.cells());
        rows.extend(figures.map(|(heading, cell)| vec![heading.into(), cell]));
        let figures = timing::figures(&finished.statistics).into_iter();
        rows.extend(figures.map(|(heading, cell)| vec![heading, cell]));
        report::table(&rows, 2)
    }

    fn to_json(&self, call: &Call) -> Result<serde_json::Value> {
        let mut values = serde_json::Map::new();
        for name in &self.print {
            // JSON has no infinity and no NaN, so those stay strings.
            let number = |text: String| serde_json::from_str(&text).unwrap_or(json!(text));
            values.insert(
                name.clone(),
                call.array(name)?.values().map(number).collect(),
            );
        }
        let buffers = call.buffers().map(|(name, array)| {
            json!({ "name": name, "type": array.element.to_string(), "shape": array.shape })
        });
        Ok(json!({
            "kernel": call.kernel.name(),
            "grid": self.call.extent(),
            "group": self.group(call),
            "buffers": buffers.collect::<Vec<_>>(),
            "values": values,
        }))
    }
}

/// The kernel with this name, or the only one. `option` is how the user gives a name.
pub(super) fn choose_kernel(
    executable: &Executable,
    name: Option<&str>,
    option: &str,
) -> Result<Kernel> {
    match (name, executable.kernels()) {
        (Some(name), _) => Ok(executable.kernel(name)?),
        (None, [only]) => Ok(only.clone()),
        (None, []) => bail!("the program has no kernel"),
        (None, several) => {
            let lines: Vec<_> = several.iter().map(Kernel::to_string).collect();
            bail!("choose one with {option}:\n  {}", lines.join("\n  "))
        }
    }
}

/// An array's numbers, with a line for each row.
fn rows(array: &Array) -> String {
    let columns = array.shape.last().copied().unwrap_or(1);
    let separator = |count: usize| {
        if count.is_multiple_of(columns) {
            "\n"
        } else {
            " "
        }
    };
    let values = array.values().zip(1..);
    values
        .map(|(value, count)| value + separator(count))
        .collect()
}
