//! The emulator, through its public interface.

mod controller;
mod floats;
mod programs;
mod quirks;
mod system;
mod timed;

use nyuzi_isa::{Fpu, Image};
use nyuzi_sim::{Config, Machine, MachineError};

/// Suspends all threads.
const HALT: &str = "move s27, -1\n setcr s27, 20\n";

fn assemble(source: &str) -> Image {
    nyuzi_isa::assemble("test.s", source.as_bytes()).unwrap_or_else(|error| panic!("{error}"))
}

fn config(fpu: Fpu) -> Config {
    let mut config = Config::default();
    config.fpu = fpu;
    config
}

fn boot(image: &Image, config: &Config) -> Machine {
    let mut machine = Machine::new(config).unwrap();
    machine.load(image).unwrap();
    machine
}

/// Runs a program to its end, and gives its console output.
fn finish(machine: &mut Machine) -> Result<Vec<u8>, MachineError> {
    let mut console = Vec::new();
    assert!(
        machine.run(&mut console, 50_000_000)?.halted,
        "the program does not end"
    );
    Ok(console)
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes
        .as_chunks()
        .0
        .iter()
        .copied()
        .map(u32::from_le_bytes)
        .collect()
}

/// The rows of a table with tab-separated values, without the heading.
fn rows(table: &str) -> impl Iterator<Item = Vec<&str>> {
    table.lines().skip(1).map(|line| line.split('\t').collect())
}

/// Runs `body` and gives the values that it has passed to `emit`.
///
/// Unless it sets another handler, a trap emits `0xee00` plus its cause and skips the instruction.
fn emitted(body: &str, fpu: Fpu) -> Result<Vec<u32>, MachineError> {
    let source = format!(
        ".macro emit value
             store_32 \\value, (s26)
             add_i s26, s26, 4
             store_32 s26, (s25)
         .endm
             li s25, 0x8000
             add_i s26, s25, 4
             store_32 s26, (s25)
             lea s27, skip
             setcr s27, 1
             lea s27, lane_numbers
             load_v v31, (s27)
         {body}
         {HALT}
         skip:
             getcr s27, 3
             li s24, 0xee00
             or s27, s27, s24
             emit s27
             getcr s27, 2
             add_i s27, s27, 4
             setcr s27, 2
             eret
             .p2align 6
         lane_numbers: .long 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15"
    );
    let mut machine = boot(&assemble(&source), &config(fpu));
    finish(&mut machine)?;
    let end = words(&machine.read_memory(0x8000, 4)?)[0];
    Ok(words(&machine.read_memory(0x8004, end - 0x8004)?))
}
