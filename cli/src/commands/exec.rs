//! `nyuzi-hsa exec`

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::Args;
use hsa_runtime::{Clock, Mode, Platform, Statistics, Time, Timing};
use nyuzi_sim::{Machine, Summary};
use serde_json::json;

use super::Input;
use super::assembly::AssemblyOptions;
use crate::options::{SystemOptions, number};
use crate::progress::{Finished, InstructionCounter};
use crate::{files, report, timing};

/// Instructions between two looks at the console.
const SLICE: u64 = 1 << 21;

/// With `--json`, the console is kept in memory.
const MAX_KEPT_CONSOLE_BYTES: usize = 64 << 20;

#[derive(Args)]
#[command(after_help = "\
The machine has 16 MiB of memory at address 0. A word stored at 0xffff0048 prints its low byte.
The program ends when it has suspended every thread.

Examples:
  nyuzi-hsa exec hello.s
  nyuzi-hsa exec matmul.hex --platform testbench-1 --dump result.bin,0x10000,16384")]
pub(crate) struct Exec {
    /// A hex or ELF image, or Nyuzi assembly
    image: PathBuf,
    /// Afterwards, write so many bytes of memory to a file
    #[arg(short, long = "dump", value_name = "FILE,ADDRESS,LENGTH")]
    dumps: Vec<Dump>,
    /// Fail if the program has not ended after about so many instructions
    #[arg(long, value_name = "COUNT")]
    max_instructions: Option<u64>,
    /// Print JSON, with the console as a string
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    assembly: AssemblyOptions,
    #[command(flatten)]
    system: SystemOptions,
}

#[derive(Clone)]
struct Dump {
    path: PathBuf,
    address: u32,
    bytes: u32,
}

impl FromStr for Dump {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        // The file's name may have commas of its own.
        let fields: Vec<_> = text.rsplitn(3, ',').collect();
        let fields = <[_; 3]>::try_from(fields).ok();
        let [bytes, address, path] = fields.context("write it as in `out.bin,0x10000,256`")?;
        Ok(Self {
            path: path.into(),
            address: number(address)?,
            bytes: number(bytes)?,
        })
    }
}

impl Exec {
    pub(crate) fn execute(self) -> Result<()> {
        let platform = self.system.platform.load()?;
        let mode = self.system.mode()?;
        let (mut machine, sources) = self.load(&platform, mode)?;
        self.read_dumps(&machine)?;
        let paths = self.dumps.iter().map(|dump| &dump.path);
        files::check_outputs(paths, &sources)?;

        let mut console = Vec::new();
        let finished = self.run(&mut machine, platform.nyuzi[0].clock(), &mut console)?;
        files::write_all(&self.read_dumps(&machine)?)?;
        log::info!("ran {} instructions", finished.statistics.instructions);
        if self.json {
            let console = json!({ "console": String::from_utf8_lossy(&console) });
            report::print_json(&platform, mode, report::merged(console, finished.to_json()))?;
        } else {
            // Standard output is the program's.
            let figures = timing::figures(&finished.statistics).into_iter();
            let rows: Vec<_> = figures.map(|(heading, cell)| vec![heading, cell]).collect();
            report::note(&report::table(&rows, 1));
        }
        Ok(())
    }

    /// A machine with the program in it, and the files that the program is made from.
    fn load(&self, platform: &Platform, mode: Mode) -> Result<(Machine, Vec<PathBuf>)> {
        let input = Input::read(&self.image)?;
        ensure!(
            input.code_object()?.is_none(),
            "{} is a code object with HSA kernels; use `nyuzi-hsa run`",
            input.name
        );
        let mut machine = platform.bare_machine(mode)?;
        let (image, sources) = self.assembly.image(&input, platform)?;
        machine.load(&image).context(input.name)?;
        Ok((machine, sources))
    }

    fn read_dumps(&self, machine: &Machine) -> Result<Vec<(&Path, Vec<u8>)>> {
        let mut contents = Vec::new();
        for dump in &self.dumps {
            let bytes = machine.read_memory(dump.address, dump.bytes);
            contents.push((&*dump.path, bytes.context("cannot dump")?));
        }
        Ok(contents)
    }

    /// Runs to the end. Without `--json`, the console is printed as it comes.
    fn run(&self, machine: &mut Machine, clock: Clock, console: &mut Vec<u8>) -> Result<Finished> {
        let start = Instant::now();
        let mut counter = InstructionCounter::new();
        let limit = self.max_instructions.unwrap_or(u64::MAX);
        let mut done = 0;
        loop {
            let outcome = machine.run(console, SLICE.min(limit - done));
            let is_heard = self.show(console, &mut counter)?;
            let summary = outcome?;
            if summary.halted || !is_heard && self.dumps.is_empty() {
                return Ok(Finished {
                    statistics: statistics(&summary, clock),
                    elapsed: start.elapsed(),
                });
            }
            done = summary.statistics.instructions;
            ensure!(
                done < limit,
                "the program has not ended after {done} instructions"
            );
            counter.show(done);
        }
    }

    /// Returns false if nobody reads the console any more.
    fn show(&self, console: &mut Vec<u8>, counter: &mut InstructionCounter) -> Result<bool> {
        if self.json || console.is_empty() {
            let fits = console.len() <= MAX_KEPT_CONSOLE_BYTES;
            ensure!(fits, "with --json, the console may have 64 MiB");
            return Ok(true);
        }
        counter.make_way();
        report::write(&std::mem::take(console))
    }
}

/// A timed program has no packet and no fences, so all its time is execution.
fn statistics(summary: &Summary, clock: Clock) -> Statistics {
    let mut statistics = summary.statistics;
    statistics.timing = summary.cycles.map(|cycles| {
        let mut timing = Timing::new(clock, Time::ZERO);
        timing.execution = clock.time(cycles);
        timing.counters = summary.counters;
        timing
    });
    statistics
}
