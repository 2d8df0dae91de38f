//! Run HSA kernels on an emulated Nyuzi vector processor.

mod array;
mod commands;
mod files;
mod instruments;
mod interrupt;
mod options;
mod program;
mod progress;
mod report;
mod sampling;
mod timing;

use std::io::Write;
use std::process::ExitCode;

use clap::{ArgAction, Parser, Subcommand};
use commands::{
    advise, asm, bench, compile, disasm, exec, export, finalize, info, launch, membench, run,
    sweep, test,
};

/// Run HSA kernels on an emulated Nyuzi vector processor
#[derive(Parser)]
#[command(version, propagate_version = true)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Log to standard error; repeat for more. RUST_LOG chooses by module
    #[arg(short, long, global = true, action = ArgAction::Count, display_order = 100)]
    verbose: u8,
}

#[derive(Subcommand)]
enum Command {
    /// Run the paper's benchmarks and check each result
    Bench(bench::Bench),
    /// Measure the latency and throughput of a platform's memory
    Membench(membench::Membench),
    /// Run your kernel on your data
    Run(run::Run),
    /// Run an OpenCL or HSA program on the emulated devices
    Launch(launch::Launch),
    /// Run a folder of kernel tests
    Test(test::Test),
    /// Time kernels or a program over ranges of hardware, and mark the best trade-offs
    Sweep(sweep::Sweep),
    /// Compile OpenCL C or SPIR-V to BRIG or HSAIL
    Compile(compile::Compile),
    /// Assemble HSAIL to BRIG, or Nyuzi assembly to a hex or ELF image
    Asm(asm::Asm),
    /// Compile HSAIL or BRIG to a Nyuzi code object
    Finalize(finalize::Finalize),
    /// Print BRIG, a code object, or an ELF or hex image as text
    Disasm(disasm::Disasm),
    /// Write a kernel and its data as a bare-metal image for a stock Nyuzi
    Export(export::Export),
    /// Run a bare-metal Nyuzi program and print its console
    Exec(exec::Exec),
    /// Show the agents, their limits and the platform in force
    Info(info::Info),
    /// Tell from a log of requests whether another accelerator would serve them better
    Advise(advise::Advise),
}

impl Command {
    fn execute(self) -> anyhow::Result<()> {
        match self {
            Self::Bench(command) => command.execute(),
            Self::Membench(command) => command.execute(),
            Self::Run(command) => command.execute(),
            Self::Launch(command) => command.execute(),
            Self::Test(command) => command.execute(),
            Self::Sweep(command) => command.execute(),
            Self::Compile(command) => command.execute(),
            Self::Asm(command) => command.execute(),
            Self::Finalize(command) => command.execute(),
            Self::Disasm(command) => command.execute(),
            Self::Export(command) => command.execute(),
            Self::Exec(command) => command.execute(),
            Self::Info(command) => command.execute(),
            Self::Advise(command) => command.execute(),
        }
    }
}

fn main() -> ExitCode {
    let Arguments { command, verbose } = Arguments::parse();
    let level = ["warn", "info", "debug", "trace"][usize::from(verbose.min(3))];
    env_logger::init_from_env(env_logger::Env::new().default_filter_or(level));
    let Err(error) = command.execute() else {
        return ExitCode::SUCCESS;
    };
    // Messages with a source excerpt bring their own heading.
    let message = format!("{error:#}");
    let message = message.strip_prefix("error: ").unwrap_or(&message);
    _ = writeln!(std::io::stderr(), "error: {}", message.trim_end());
    ExitCode::FAILURE
}
