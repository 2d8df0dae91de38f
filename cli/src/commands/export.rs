//! `nyuzi-hsa export`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use hsa_runtime::{Export as Exported, Mode, Platform};
use serde_json::json;

use super::finalize::Sources;
use super::run::binding::Value;
use super::run::call::CallOptions;
use crate::options::SystemOptions;
use crate::{files, report};

#[derive(Args)]
#[command(after_help = "\
The kernel, its grid and its arguments are given as to `run`. The image runs from reset on a stock
Nyuzi with the platform's cores and threads, and 16 MiB of memory.

Examples:
  nyuzi-hsa export saxpy.cl --platform testbench-1 --grid 1024 --arg 2 --arg random:f32 \\
      --arg random:f32 --arg 1024 -o saxpy.hex
  nyuzi-hsa exec saxpy.hex --platform testbench-1 --mode timed")]
#[command(mut_arg("grid", |grid| grid.required(true)))]
pub(crate) struct Export {
    #[command(flatten)]
    sources: Sources,
    #[command(flatten)]
    call: CallOptions,
    /// The image to write
    #[arg(short, long, value_name = "IMAGE")]
    output: PathBuf,
    /// The image's format [default: hex if its name ends in .hex or .mem, and else ELF]
    #[arg(long)]
    format: Option<Format>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    system: SystemOptions,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Hex,
    Elf,
}

impl Export {
    pub(crate) fn execute(self) -> Result<()> {
        let platform = self.system.platform.load()?;
        // Nothing runs, so the mode that was asked for cannot matter.
        let runtime = self.system.start_with(platform, Mode::Fast)?;
        let code = self.sources.compile(runtime.platform(), false)?;
        let executable = runtime.agent().load(&code)?;
        let call = self.call.bind(&runtime, &executable)?;
        files::check_outputs([&self.output], &self.sources.files)?;
        self.sources.protect_includes()?;
        let is_piped = files::is_standard_output(&self.output);
        ensure!(
            !(is_piped && self.json),
            "the image and JSON cannot both go to standard output"
        );

        let arguments: Vec<_> = call.values.iter().map(Value::argument).collect();
        let launch = call.kernel.prepare(self.call.grid(), &arguments)?;
        let exported = runtime.export(&code, &launch)?;
        let bytes = match self.format() {
            Format::Hex => exported.image.to_hex()?.into_bytes(),
            Format::Elf => exported.image.to_elf(),
        };
        files::write_all(&[(&self.output, bytes)])?;

        if self.json {
            let fields =
                report::merged(json!({ "kernel": call.kernel.name() }), to_json(&exported));
            report::print_json(runtime.platform(), self.system.mode()?, fields)
        } else if is_piped {
            report::note(&summary(&exported, runtime.platform()));
            Ok(())
        } else {
            report::print(&summary(&exported, runtime.platform()))
        }
    }

    fn format(&self) -> Format {
        let by_name = match files::extension(&self.output).as_str() {
            "hex" | "mem" => Format::Hex,
            _ => Format::Elf,
        };
        self.format.unwrap_or(by_name)
    }
}

fn to_json(exported: &Exported) -> serde_json::Value {
    let buffers = exported.buffers.iter();
    let buffers =
        buffers.map(|it| json!({ "name": it.name, "address": it.address, "bytes": it.bytes }));
    json!({ "buffers": Vec::from_iter(buffers), "cycles_address": exported.cycles_address })
}

fn summary(exported: &Exported, platform: &Platform) -> String {
    let row = |name: &str, address: u32, bytes: u32| {
        vec![name.to_owned(), format!("{address:#x}"), bytes.to_string()]
    };
    let mut rows = vec![["result", "address", "bytes"].map(String::from).to_vec()];
    let buffers = exported.buffers.iter();
    rows.extend(buffers.map(|it| row(&it.name, it.address, it.bytes)));
    rows.push(row("cycles", exported.cycles_address, 4));
    let (cores, threads) = (platform.nyuzi[0].cores, platform.nyuzi[0].threads);
    let needs = format!(
        "It needs {} threads, with {threads} in each core.",
        cores * threads
    );
    format!("{}{needs}\n", report::table(&rows, 1))
}
