//! The steady-state cycles of short sequences.

use super::{run, testbench};
use crate::{HALT, assemble, rows, words};

const DATA: u32 = 0x10_0000;
const ROUNDS: u32 = 16;

/// What a sequence needs in its registers. `s1` begins at [`DATA`].
fn setup(name: &str) -> &'static str {
    match name {
        "untaken branch" => "move s1, 0",
        "I/O read" | "I/O write" => "li s1, 0xffff0300",
        "scatter, 16 lines" => "load_v v1, 64(s1)",
        "full-line stores to one L2 set, dirty victim" => "li s3, 0x4000; li s4, 0x3fffff",
        _ => "move v1, s1",
    }
}

/// The stride and the length of the ring of pointers that begins at [`DATA`].
fn ring(name: &str) -> (u32, u32) {
    match name {
        "dependent load, L1 miss, L2 hit" => (1024, 64),
        "dependent load, L2 miss, DRAM row miss" => (4096, 2048),
        _ => (0, 1),
    }
}

/// The repetitions in the shorter of two loops. Long runs of stores begin to meet dirty victims: the
/// figure for whole lines includes the first of those, and that for single words does not.
fn length(name: &str) -> usize {
    match name {
        "sequential one-word stores, L2 miss, clean victim" => 16,
        _ => 24,
    }
}

/// The cycles of a loop over so many repetitions, once its code is in the cache.
fn loop_cycles(name: &str, sequence: &str, repetitions: usize) -> f64 {
    let sequence = sequence.replace(" n;", " 1f;").replace(" n:", " 1:");
    let source = format!(
        "li s1, {DATA}; {}; call 2f; call 2f; store_32 s21, 0x1ffc(s22); {HALT} 3: b 3b
         2: move s20, {ROUNDS}; getcr s19, 6; 3: {} sub_i s20, s20, 1; bnz s20, 3b
         getcr s21, 6; sub_i s21, s21, s19; ret",
        setup(name),
        format!("{sequence};").repeat(repetitions),
    );
    let image = assemble(&source.replace(';', "\n"));
    let mut machine = testbench::boot(&image, &testbench::config(1));
    let mut write = |address, word: u32| machine.write_memory(address, &word.to_le_bytes());
    let (stride, length) = ring(name);
    for link in 0..length {
        write(DATA + link * stride, DATA + (link + 1) % length * stride).unwrap();
    }
    for lane in 0..16 {
        write(DATA + 64 + 4 * lane, DATA + 128 + 64 * lane).unwrap();
    }
    run(&mut machine);
    words(&machine.read_memory(0x1ffc, 4).unwrap())[0].into()
}

#[test]
fn sequences_take_the_cycles_of_the_rtl() {
    for row in rows(include_str!("../../fixtures/sequences.tsv")) {
        let [name, expected, sequence] = row[..] else {
            panic!("bad row {row:?}");
        };
        let length = length(name);
        let extra = loop_cycles(name, sequence, 2 * length) - loop_cycles(name, sequence, length);
        let cycles = extra / (length as f64 * f64::from(ROUNDS));
        let error = (cycles / expected.parse::<f64>().unwrap() - 1.0) * 100.0;
        println!("{name}: {cycles:.2} cycles for {expected}, {error:+.2}%");
        assert!(error.abs() <= 1.0, "{name}");
    }
}
