//! Timed mode beside Verilator models of upstream's testbench, which must have been built already.
//!
//! ```text
//! cargo bench -p nyuzi-sim --bench rtl -- [SIMULATOR...]
//! cargo bench -p nyuzi-sim --bench rtl -- --measure SIMULATOR... > nyuzi-sim/tests/fixtures/random.tsv
//! cargo bench -p nyuzi-sim --bench rtl -- --compare SIMULATOR...
//! ```
//!
//! Each simulator is `testbench-1`, `-2` or `-4`, and tells which it is. Arguments that begin with
//! `+` are passed on to it.

#[path = "../tests/emulator/timed/application.rs"]
mod application;
mod cpu_time;
#[path = "../tests/emulator/timed/mix.rs"]
mod mix;
#[path = "../tests/emulator/timed/program.rs"]
mod program;
#[path = "../tests/emulator/timed/testbench.rs"]
mod testbench;

use std::error::Error;
use std::process::Command;
use std::{env, fs, io};

use nyuzi_isa::Image;

use cpu_time::timed;
use program::{PROBES, Program, RESULTS};
use testbench::digest;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Each with its number of seeds.
const FAMILIES: [(&str, u64); 3] = [("counter", 14), ("mix", 90), ("application", 120)];
/// Programs for one thread, and for all.
const LONE: [&str; 5] = [
    "scalar_alu",
    "vector_int",
    "vector_float",
    "branchy",
    "l2_miss_walk",
];
const PARALLEL: [&str; 3] = ["atomic_counter", "vecadd", "matmul"];

const RESEEDS: u32 = 10;

#[derive(Clone)]
struct Simulator {
    path: String,
    options: Vec<String>,
    cores: u32,
}

struct Run {
    cores: u32,
    cycles: u64,
    console: Vec<u8>,
    /// From [`PROBES`] on.
    memory: Vec<u8>,
}

fn main() -> Result<()> {
    let (flags, arguments): (Vec<_>, Vec<_>) =
        env::args().skip(1).partition(|it| it.starts_with("--"));
    let (options, paths): (Vec<_>, Vec<_>) =
        arguments.into_iter().partition(|it| it.starts_with('+'));
    let simulators = paths.iter().map(|path| Simulator::open(path, &options));
    let simulators = simulators.collect::<Result<Vec<_>>>()?;
    if flags.iter().any(|flag| flag == "--compare") {
        compare(&simulators)
    } else if !flags.iter().any(|flag| flag == "--measure") {
        speed(&simulators)
    } else if simulators.is_empty() {
        Err("--measure needs the path of a simulator".into())
    } else {
        measure(&simulators)
    }
}

fn halting_program() -> Result<Image> {
    Ok(nyuzi_isa::assemble("halt.s", b"move s0, -1\nsetcr s0, 20")?)
}

impl Simulator {
    fn open(path: &str, options: &[String]) -> Result<Self> {
        let mut simulator = Self {
            path: path.into(),
            options: options.into(),
            cores: 0,
        };
        simulator.cores = simulator.run(&halting_program()?, 0)?.cores;
        Ok(simulator)
    }

    /// A program's cycles with other values for what the RTL leaves undefined.
    fn reseeded_cycles(&self, image: &Image) -> Result<Vec<String>> {
        let with_seed = |seed| {
            let mut other = self.clone();
            other.options.push(format!("+verilator+seed+{seed}"));
            Ok(other.run(image, 0)?.cycles.to_string())
        };
        (1..=RESEEDS).map(with_seed).collect()
    }

    fn run(&self, image: &Image, dump_bytes: u32) -> Result<Run> {
        let folder = tempfile::tempdir()?;
        let program = folder.path().join("in.hex");
        let dump = folder.path().join("out.bin");
        fs::write(&program, image.to_hex()?)?;
        let output = Command::new(&self.path)
            .arg(format!("+bin={}", program.display()))
            .arg(format!("+memdumpfile={}", dump.display()))
            .arg(format!("+memdumpbase={PROBES:x}"))
            .arg(format!("+memdumplen={dump_bytes:x}"))
            .arg("+autoflushl2")
            .args(&self.options)
            .output()
            .map_err(|error| format!("cannot run {}: {error}", self.path))?;
        let text = String::from_utf8_lossy(&output.stdout);
        let between = |start: &str, end: &str| {
            let found = text.split_once(start).and_then(|it| it.1.split_once(end));
            let found = found.filter(|_| text.contains("***HALTED***"));
            found
                .map(|it| it.0)
                .ok_or(format!("{} says: {text}", self.path))
        };
        Ok(Run {
            cores: between("cores ", "|")?.parse()?,
            cycles: between("ran for ", " ")?.parse()?,
            console: between("\n", "- ")?.into(),
            memory: fs::read(dump)?,
        })
    }
}

/// Each random program that one of the simulators is for, with its family and its seed.
fn programs_for(
    simulators: &[Simulator],
) -> impl Iterator<Item = (&str, u64, Program, &Simulator)> {
    let seeds = |(family, seeds)| (0..seeds).map(move |seed| (family, seed));
    FAMILIES
        .into_iter()
        .flat_map(seeds)
        .filter_map(|(family, seed)| {
            let program = Program::generate(family, seed);
            let simulator = simulators.iter().find(|it| it.cores == program.cores)?;
            Some((family, seed, program, simulator))
        })
}

fn our_cycles(program: &Program) -> Result<u64> {
    let mut machine = testbench::boot(&program.image, &testbench::config(program.cores));
    Ok(machine.run(&mut io::sink(), u64::MAX)?.cycles.unwrap_or(0))
}

/// Prints the simulator's cycles for each random program, and by how many ours are more.
fn compare(simulators: &[Simulator]) -> Result<()> {
    println!("family\tseed\tcycles\texcess");
    for (family, seed, program, simulator) in programs_for(simulators) {
        let cycles = simulator.run(&program.image, 0)?.cycles;
        let excess = our_cycles(&program)?.cast_signed() - cycles.cast_signed();
        println!("{family}\t{seed}\t{cycles}\t{excess}");
    }
    Ok(())
}

/// Prints the fixture of the random programs. Where we are more than 5% off, it shows how far the
/// RTL is from itself.
fn measure(simulators: &[Simulator]) -> Result<()> {
    println!("family\tseed\tcores\tthreads\timage\tcycles\tresults\tcounters\treseeded");
    for (family, seed, program, simulator) in programs_for(simulators) {
        let run = simulator.run(&program.image, RESULTS - PROBES + program.result_bytes)?;
        let (probes, results) = run.memory.split_at((RESULTS - PROBES) as usize);
        let ours = our_cycles(&program)?;
        let reseeded = if ours.abs_diff(run.cycles) * 20 > run.cycles {
            simulator.reseeded_cycles(&program.image)?.join(" ")
        } else {
            "-".into()
        };
        println!(
            "{family}\t{seed}\t{}\t{}\t{}\t{}\t{}\t{}\t{reseeded}",
            program.cores,
            program.threads,
            digest(&[&program.image.segments[0].bytes]),
            run.cycles,
            digest(&[results, &run.console]),
            digest(&[probes]),
        );
    }
    Ok(())
}

/// The least processor time of some rounds, and the cycles of one.
fn best_of(rounds: u32, mut run: impl FnMut() -> Result<(f64, u64)>) -> Result<(f64, u64)> {
    (0..rounds).try_fold((f64::INFINITY, 0), |best, _| {
        run().map(|(seconds, cycles)| (seconds.min(best.0), cycles))
    })
}

/// Cycles a second, leaving out what the simulator takes to start.
fn rtl_rate(simulator: &Simulator, image: &Image) -> Result<f64> {
    let time = |image: &Image| best_of(2, || timed(|| Ok(simulator.run(image, 0)?.cycles)));
    let start = time(&halting_program()?)?;
    let whole = time(image)?;
    Ok((whole.1 - start.1) as f64 / (whole.0 - start.0))
}

fn our_rate(cores: u32, image: &Image) -> Result<f64> {
    let (seconds, cycles) = best_of(30, || {
        let mut machine = testbench::boot(image, &testbench::config(cores));
        timed(|| Ok(machine.run(&mut io::sink(), u64::MAX)?.cycles.unwrap_or(0)))
    })?;
    Ok(cycles as f64 / seconds)
}

/// Prints cycles a second, and compares them where there is a simulator.
fn speed(simulators: &[Simulator]) -> Result<()> {
    println!("program         cores  threads  ours, MHz  RTL, kHz  ratio");
    let mut ratios = Vec::new();
    for cores in [1, 2, 4] {
        let lone = LONE.iter().filter(|_| cores == 1).map(|&name| (name, 1));
        for (name, threads) in lone.chain(PARALLEL.map(|name| (name, 4 * cores))) {
            let image = testbench::program(name, threads);
            let ours = our_rate(cores, &image)?;
            print!("{name:15} {cores:5} {threads:8} {:10.1}", ours / 1e6);
            if let Some(simulator) = simulators.iter().find(|it| it.cores == cores) {
                let rtl = rtl_rate(simulator, &image)?;
                print!(" {:9.0} {:6.0}", rtl / 1e3, ours / rtl);
                ratios.push(ours / rtl);
            }
            println!();
        }
    }
    if !ratios.is_empty() {
        let logarithm = ratios.iter().copied().map(f64::ln).sum::<f64>() / ratios.len() as f64;
        println!("geometric mean {:43.0}", logarithm.exp());
    }
    Ok(())
}
