//! Random programs that resemble compiled C: a series of calls into `routines.s`.
//!
//! As under upstream's C library, the stacks lie 16 KiB apart, so their tops share cache sets.

use std::fmt::Write;

use fastrand::Rng;

use super::program::{Program, RESULTS, SHARED_BYTES};

/// Each with the instructions that it runs, and the bytes that it uses, for a unit of size.
const ROUTINES: [(&str, u32, u32); 19] = [
    ("fill", 15, 4),
    ("insertion_sort", 100, 4),
    ("quicksort", 100, 4),
    ("fibonacci", 20, 0),
    ("strings", 20, 1),
    ("crc", 50, 1),
    ("histogram", 11, 1),
    ("sieve", 50, 4),
    ("tree", 70, MAX_NODE_BYTES),
    ("list", 26, MAX_NODE_BYTES),
    ("transpose", 18, 0),
    ("multiply", 75, 0),
    ("interpret", 16, 1),
    ("print", 1000, 0),
    ("polynomial", 10, 4),
    ("copy_blocks", 7, 64),
    ("clear_words", 5, 8),
    ("unoptimised", 16, 4),
    ("locked_add", 1000, 0),
];
const MAX_NODE_BYTES: u32 = 72;
/// The most that a routine uses whatever its size, apart from the rows of a matrix.
const TABLE_BYTES: u32 = 2048 + 64;

pub(crate) fn generate(seed: u64) -> Program {
    let mut random = Rng::with_seed(seed);
    let cores = [1, 1, 2, 4][seed as usize % 4];
    let is_short = seed.is_multiple_of(5);
    let threads = match random.u32(..5) {
        0 | 1 => 1,
        2 => random.u32(2..=4 * cores),
        _ if is_short => 2,
        _ => 4 * cores,
    };
    let pitch = random.choice([32, 100, 256, 1024, 4096]).unwrap();
    let reach = (8 * pitch + TABLE_BYTES).max(2048 << random.u32(..5));
    let heap = (3 * reach).next_multiple_of(random.choice([64, 4096]).unwrap());
    let mut text = format!(
        ".set shared, {RESULTS}; .set threads, {threads}; .set pitch, {pitch}
         .set console, {}; .set node_bytes, {}
         .macro function name; .space {} * (\\@ % 5); \\name:; .endm
         getcr s0, 0; bnz s0, 1f; li s1, {}; setcr s1, 21
         1: shl s1, s0, 14; li sp, 0x800000; sub_i sp, sp, s1
         li s24, {heap}; mull_i s24, s24, s0; li s1, shared + {SHARED_BYTES}; add_i s24, s24, s1
         add_i s25, s0, {}; move s26, {}
         round:\n",
        // The order in which several threads print would depend on timing.
        if threads == 1 {
            0xffff_0048_u32
        } else {
            0xffff_0308
        },
        random.choice([12, 16, 32, MAX_NODE_BYTES]).unwrap(),
        random.choice([0, 0, 20, 1000]).unwrap(),
        (1 << threads) - 1,
        random.u32(..4096),
        if is_short { 1 } else { random.u32(1..4) },
    );
    let (calls, work) = if is_short {
        (2, 200)
    } else {
        (random.u32(2..12), 12_000 / threads.isqrt())
    };
    for _ in 0..calls {
        let (routine, instructions, bytes) = random.choice(ROUTINES).unwrap();
        let size = (random.u32(work / 4..work) / calls / instructions).max(2);
        let size = size.min((reach - 128) / bytes.max(1));
        let first = 64 + random.u32(..reach / 4) * 4;
        let second = first + reach;
        writeln!(
            text,
            "li s0, {first}; add_i s0, s0, s24; li s1, {second}; add_i s1, s1, s24
             li s2, {size}; move s3, s25; call {routine}; mull_i s25, s25, 33; add_i s25, s25, s0"
        )
        .unwrap();
        if threads > 1 && random.u32(..6) == 0 {
            text += "call barrier\n";
        }
    }
    // The thread that finishes last stops the machine.
    text += "add_i s26, s26, -1; bnz s26, round
        store_32 s25, (s24); li s4, shared; call count; cmpeq_i s0, s0, threads
        getcr s2, 0; move s1, 1; shl s1, s1, s2; or s1, s1, s0; setcr s1, 20; b .\n";
    text += include_str!("routines.s");
    Program::assemble(&text, cores, threads, heap)
}
