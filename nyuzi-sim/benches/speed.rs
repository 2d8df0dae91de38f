//! The fast engine beside upstream's C emulator, and the cost of dispatches and wavefronts.
//!
//! `cargo bench -p nyuzi-sim --bench speed -- [PATH-OF-nyuzi_emulator]` prints tables of
//! docs/performance.md.

mod cpu_time;

use std::error::Error;
use std::num::NonZeroUsize;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::{env, fs, io};

use axi::{Accelerator, ExecutionCommand, Outcome, Permissions, Smmu, Tag};
use nyuzi_isa::Image;
use nyuzi_isa::convention::{KernelDescriptor, register};
use nyuzi_sim::{Config, Machine, Nyuzi};

use cpu_time::{cpu_seconds, timed};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Each program's name, iteration count and bytes of result.
const PROGRAMS: [(&str, u32, u32); 4] = [
    ("scalar_alu", 8_000_000, 12),
    ("vector_int", 2_000_000, 192),
    ("vector_float", 3_000_000, 192),
    ("matmul", 300, 16384),
];
const RESULT_ADDRESS: u32 = 0x10000;
const ROUNDS: usize = 3;

fn main() -> Result<()> {
    match env::args()
        .skip(1)
        .find(|argument| !argument.starts_with('-'))
    {
        Some(peer) => compare(Path::new(&peer))?,
        None => println!("Give the path of upstream's nyuzi_emulator to compare with it."),
    }
    println!("\n| Empty kernel | ns |\n|---|---|");
    for (what, grid, group, repeats) in [
        ("dispatch of one work-item", 1, 1, 100_000),
        ("wavefront in groups of 256", 1 << 27, 256, 1),
        ("wavefront in groups of 100", 1 << 26, 100, 1),
        ("wavefront in groups of 1", 1 << 23, 1, 1),
    ] {
        let wavefronts = f64::from(grid / group * u32::div_ceil(group, 16) * repeats);
        let seconds = best_of(|| empty_dispatches(grid, group, repeats))?;
        println!("| a {what} | {:.1} |", seconds / wavefronts * 1e9);
    }
    Ok(())
}

fn best_of(mut round: impl FnMut() -> Result<f64>) -> Result<f64> {
    (0..ROUNDS).try_fold(f64::INFINITY, |best, _| Ok(best.min(round()?)))
}

fn compare(peer: &Path) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let mut product = 1.0;
    println!("| Program | Instructions, millions | Ours, ms | Peer, ms | Peer / ours |");
    println!("|---|---|---|---|---|");
    for (name, iterations, bytes) in PROGRAMS {
        let path = format!(
            "{}/../nyuzi-isa/tests/programs/{name}.hex",
            env!("CARGO_MANIFEST_DIR")
        );
        let mut image = Image::parse(&fs::read(path)?)?;
        image.segments[0].bytes[4..8].copy_from_slice(&iterations.to_le_bytes());
        let mut ours = f64::INFINITY;
        let mut theirs = f64::INFINITY;
        let mut instructions = 0;
        for _ in 0..ROUNDS {
            let (our_time, result);
            (our_time, (instructions, result)) = timed(|| run_here(&image, bytes))?;
            let (their_time, expected) = timed(|| run_peer(peer, &image, bytes, folder.path()))?;
            if result != expected {
                return Err(format!("the results of {name} differ").into());
            }
            ours = ours.min(our_time);
            theirs = theirs.min(their_time);
        }
        println!(
            "| `{name}` | {:.0} | {:.1} | {:.0} | {:.1} |",
            instructions as f64 / 1e6,
            ours * 1e3,
            theirs * 1e3,
            theirs / ours
        );
        product *= theirs / ours;
    }
    println!(
        "| geometric mean | | | | {:.1} |",
        product.powf(1.0 / PROGRAMS.len() as f64)
    );
    Ok(())
}

fn run_here(image: &Image, bytes: u32) -> Result<(u64, Vec<u8>)> {
    let mut machine = Machine::new(&Config::default())?;
    machine.load(image)?;
    let summary = machine.run(&mut io::sink(), u64::MAX)?;
    Ok((
        summary.statistics.instructions,
        machine.read_memory(RESULT_ADDRESS, bytes)?,
    ))
}

/// The peer gets one core, as its results with several are wrong, and little memory to randomise.
fn run_peer(peer: &Path, image: &Image, bytes: u32, folder: &Path) -> Result<Vec<u8>> {
    let words = image.segments[0].bytes.as_chunks().0.iter();
    let hex: String = words
        .map(|&word| format!("{:08x}\n", u32::from_be_bytes(word)))
        .collect();
    let program = folder.join("program.hex");
    let dump = folder.join("result.bin");
    fs::write(&program, hex)?;
    let dump_option = format!("{},{RESULT_ADDRESS:#x},{bytes:#x}", dump.display());
    let mut command = Command::new(peer);
    command
        .args(["-c", "0x100000", "-d", &dump_option])
        .arg(program);
    if !command.stdin(Stdio::null()).output()?.status.success() {
        return Err("the peer failed".into());
    }
    Ok(fs::read(dump)?)
}

/// The seconds that an empty kernel takes on one host thread.
fn empty_dispatches(grid: u32, group: u32, repeats: u32) -> Result<f64> {
    let source = format!(
        ".long {}, 0, entry, entry, entry, 0, 0, 0, 0, 0, 0, 0
         entry: li s1, {}
         next:  load_32 s0, {}(s1)\n bnz s0, next
                membar\n load_32 s0, {}(s1)\n b s0",
        KernelDescriptor::MAGIC,
        register::BASE,
        register::NEXT_WAVEFRONT,
        register::EXIT
    );
    let code = nyuzi_isa::assemble("empty.s", source.as_bytes())?
        .segments
        .remove(0)
        .bytes;
    let smmu = Smmu::new();
    let kernel = smmu.allocate(code.len(), Permissions::READ_EXECUTE)?;
    kernel.write(0, &code);
    let mut config = Config::default();
    config.host_threads = NonZeroUsize::new(1);
    let mut nyuzi = Nyuzi::new(config, Arc::clone(&smmu))?;
    let command = ExecutionCommand::new(kernel.host_address(), 0, [grid, 1, 1], [group, 1, 1]);
    let start = cpu_seconds();
    for _ in 0..repeats {
        command.send(Tag(0), &mut nyuzi);
        while !nyuzi.interrupt() {
            nyuzi.advance();
        }
        nyuzi.read(axi::register::DONE);
        if nyuzi.take_report().outcome != Outcome::Completed {
            return Err("the empty kernel failed".into());
        }
    }
    Ok(cpu_seconds() - start)
}
