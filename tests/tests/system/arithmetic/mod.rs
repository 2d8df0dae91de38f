//! One instruction at a time, on many operands, against `rustc_apfloat` and the host.
//!
//! `ARITHMETIC_CASES` sets the number of operands for each form of an instruction.

mod conversions;
mod exceptions;
mod float;
mod native;
mod packed;
mod relaxed;

use fastrand::Rng;
use hsa_runtime::{Grid, Platform, Runtime};
use rustc_apfloat::Float;

use crate::common::dispatch;

/// Three sources, each in the low bits.
type Sources = [u128; 3];

fn case_count() -> usize {
    std::env::var("ARITHMETIC_CASES").map_or(2000, |count| count.parse().unwrap())
}

fn with_fpu(fpu: &str) -> Runtime {
    let platform = Platform::preset("default").unwrap();
    Runtime::with_platform(platform.with_overrides([format!("fpu={fpu}")]).unwrap()).unwrap()
}

/// Runs `code` for each case, in a work-group of `group` of them. It finds source 1 in `$s1`, `$d1`
/// and `$q1`, and so on, and leaves its result in register 0 of the kind `result`. That begins as source 3.
fn run_in_groups(
    runtime: &Runtime,
    (directives, code): (&str, &str),
    result: char,
    cases: &[Sources],
    group: u32,
) -> Vec<u128> {
    let load = |(register, offset)| {
        [('s', "u32"), ('d', "u64"), ('q', "b128")]
            .map(|(kind, ty)| {
                format!("ld_global_align(16)_{ty} ${kind}{register}, [$d8+{offset}];")
            })
            .concat()
    };
    let loads = [(1, 0), (2, 16), (3, 32), (0, 32)].map(load).concat();
    let ty = match result {
        's' => "u32",
        'd' => "u64",
        _ => "b128",
    };
    let text = format!(
        "module &m:1:0:$full:$large:$default;
         prog kernel &k(kernarg_u64 %sources, kernarg_u64 %results) {{ {directives}
             workitemabsid_u64 $d7, 0;
             ld_kernarg_u64 $d8, [%sources]; mad_u64 $d8, $d7, 48, $d8;
             ld_kernarg_u64 $d9, [%results]; mad_u64 $d9, $d7, 16, $d9;
             {loads} {code};
             st_global_align(16)_{ty} ${result}0, [$d9];
             ret;
         }};"
    );
    let executable = runtime.agent().compile("k.hsail", text);
    let executable = executable.unwrap_or_else(|error| panic!("{code}: {error}"));
    let sources = runtime.buffer_from(cases).unwrap();
    let results = runtime.buffer::<u128>(cases.len()).unwrap();
    let grid = Grid::new([cases.len() as u32]).with_group([group]);
    let kernel = executable.kernel("k").unwrap();
    dispatch(runtime, &kernel, grid, &[sources.at(0), results.at(0)]);
    results.to_vec()
}

fn run(runtime: &Runtime, code: &str, result: char, cases: &[Sources]) -> Vec<u128> {
    run_in_groups(runtime, ("", code), result, cases, 64)
}

fn register_kind(bits: usize) -> char {
    match bits {
        128 => 'q',
        64 => 'd',
        _ => 's',
    }
}

/// `mnemonic`, followed by register 0 and as many sources.
fn instruction(mnemonic: &str, bits: usize, sources: usize) -> String {
    let registers = (0..=sources).map(|number| format!("${}{number}", register_kind(bits)));
    format!("{mnemonic} {}", registers.collect::<Vec<_>>().join(", "))
}

/// Runs of ones and zeros reach the edge cases that even noise would miss.
fn pattern(rng: &mut Rng, bits: usize) -> u128 {
    let ones = u64::MAX >> (64 - bits);
    let mut run = || ones.unbounded_shr(rng.u32(0..=bits as u32));
    let runs = run() ^ run() ^ run();
    let value = match rng.u8(0..5) {
        0 => runs,
        1 => !runs,
        2 => rng.u64(..) << rng.u32(0..bits as u32),
        _ => rng.u64(..),
    };
    (value & ones).into()
}

/// An exponent field near one at which the finalizer's short code hands over to its general code.
fn limit_of_short_code<F: Float>(rng: &mut Rng) -> u128 {
    let distances: &[i32] = match F::BITS {
        64 => &[31, 127, 450, 510, 959],
        32 => &[23, 62, 95],
        _ => &[0],
    };
    let distance = rng.choice(distances).unwrap() + rng.i32(-2..=2);
    (F::MAX_EXP + if rng.bool() { distance } else { -distance }) as u128
}

fn random_float<F: Float>(rng: &mut Rng) -> u128 {
    let (highest, fraction_bits) = (2 * F::MAX_EXP as u128 + 1, F::PRECISION - 1);
    let exponent = match rng.u8(0..9) {
        8 => limit_of_short_code::<F>(rng),
        0 => rng.u128(0..3),
        1 => highest - rng.u128(0..3),
        2 | 3 => rng.u128(..=highest),
        4 => (highest / 2 + rng.u128(0..66)).min(highest),
        _ => highest / 2 - 3 + rng.u128(0..6),
    };
    u128::from(rng.bool()) << (F::BITS - 1)
        | exponent << fraction_bits
        | pattern(rng, fraction_bits)
}

/// Every pair of edge values, and then random numbers, of which some nearly cancel in `x + y` or in
/// `x * y + z`, overlap by any number of bits, or have a nearly exact quotient or root.
fn float_cases<F: Float>(rng: &mut Rng) -> Vec<Sources> {
    let one = F::from_u128(1).value;
    let half = one.scalbn(-1);
    let (least, normal) = (F::SMALLEST, F::smallest_normalized());
    let edges = [
        F::ZERO,
        least,
        normal,
        half,
        one,
        F::largest(),
        F::INFINITY,
        F::NAN,
        F::snan(None),
    ];
    let edges: Vec<_> = edges
        .iter()
        .flat_map(|&x| [x.to_bits(), (-x).to_bits()])
        .collect();
    let mut cases = Vec::new();
    for (&x, &y) in edges.iter().flat_map(|x| edges.iter().map(move |y| (x, y))) {
        cases.extend([0, 1, rng.usize(..edges.len())].map(|z| [x, y, edges[z]]));
    }
    cases.extend((0..case_count()).map(|_| {
        let [x, y, z] = [(); 3].map(|()| random_float::<F>(rng));
        let opposite = -(F::from_bits(x) * F::from_bits(y)).value;
        let sign = u128::from(rng.bool()) << (F::BITS - 1);
        let noise = pattern(rng, F::PRECISION) >> rng.usize(..F::PRECISION);
        let near_x = F::from_bits(x ^ noise ^ sign);
        let distance = rng.i32(-130..130);
        match rng.u8(0..12) {
            0 => [x, y, opposite.to_bits() ^ rng.u128(0..4)],
            1 => [x, y, opposite.scalbn(distance).to_bits() ^ sign],
            2 => [x, near_x.to_bits(), z],
            3 => [x, near_x.scalbn(distance / 2).to_bits(), z],
            4 => [opposite.to_bits() ^ rng.u128(0..2), y, z],
            5 => [(near_x * near_x).value.to_bits() ^ rng.u128(0..2), y, z],
            6 => [x, y, opposite.to_bits() ^ noise],
            7 => [[sign, y, z], [x, sign, z], [x, y, sign]][rng.usize(..3)],
            _ => [x, y, z],
        }
    }));
    cases
}

fn is_same<F: Float>(ours: u128, expected: F) -> bool {
    let ours = F::from_bits(ours);
    ours.bitwise_eq(expected) || (expected.is_nan() && ours.is_nan() && !ours.is_signaling())
}
