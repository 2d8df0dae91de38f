//! The floating-point units, against a sample of the RTL's results and against the host.

use nyuzi_isa::Fpu;

use crate::{HALT, assemble, boot, config, emitted, finish, rows, words};

const OPERATIONS: [&str; 12] = [
    "add_f s2, s0, s1",
    "sub_f s2, s0, s1",
    "mul_f s2, s0, s1",
    "itof s2, s1",
    "ftoi s2, s1",
    "reciprocal s2, s1",
    "cmpgt_f s2, s0, s1",
    "cmpge_f s2, s0, s1",
    "cmplt_f s2, s0, s1",
    "cmple_f s2, s0, s1",
    "cmpeq_f s2, s0, s1",
    "cmpne_f s2, s0, s1",
];

/// Each row has two operands, six results and a bit for each comparison.
fn measured() -> Vec<Vec<u32>> {
    let number = |field: &&str| u32::from_str_radix(field, 16).unwrap();
    rows(include_str!("../fixtures/floats.tsv"))
        .map(|row| row[1..].iter().map(number).collect())
        .collect()
}

/// The results of all [`OPERATIONS`] for each row's operands.
fn emulate(rows: &[Vec<u32>], fpu: Fpu) -> Vec<Vec<u32>> {
    let body =
        OPERATIONS.map(|operation| format!("{operation}\n store_32 s2, (s4)\n add_i s4, s4, 4\n"));
    let source = format!(
        "li s3, 0x10000\n li s4, 0x100000\n li s5, {}
         pair: load_32 s0, (s3)\n load_32 s1, 4(s3)\n add_i s3, s3, 8
         {} sub_i s5, s5, 1\n bnz s5, pair\n {HALT}",
        rows.len(),
        body.concat()
    );
    let mut machine = boot(&assemble(&source), &config(fpu));
    let operands: Vec<u32> = rows.iter().flat_map(|row| [row[0], row[1]]).collect();
    machine
        .write_memory(0x10000, bytemuck::cast_slice(&operands))
        .unwrap();
    finish(&mut machine).unwrap();
    let bytes = (rows.len() * OPERATIONS.len() * 4) as u32;
    let results = words(&machine.read_memory(0x100000, bytes).unwrap());
    results
        .chunks(OPERATIONS.len())
        .map(<[u32]>::to_vec)
        .collect()
}

#[test]
fn the_rtl_unit_matches_the_rtl() {
    let rows = measured();
    for (row, results) in rows.iter().zip(emulate(&rows, Fpu::Rtl)) {
        let comparisons = (0..6).map(|bit| (row[8] >> bit & 1) * 0xffff);
        let expected: Vec<u32> = row[2..8].iter().copied().chain(comparisons).collect();
        assert_eq!(results, expected, "{row:08x?}");
    }
}

#[test]
fn the_ieee_unit_matches_the_host() {
    let rows = measured();
    for (row, results) in rows.iter().zip(emulate(&rows, Fpu::Ieee)) {
        let a = f32::from_bits(row[0]);
        let b = f32::from_bits(row[1]);
        let bits = |value: f32| {
            if value.is_nan() {
                0x7fff_ffff
            } else {
                value.to_bits()
            }
        };
        assert_eq!(
            results[..4],
            [a + b, a - b, a * b, row[1] as i32 as f32].map(bits)
        );
        assert_eq!(
            results[4] as i32,
            if b.abs() < 2f32.powi(31) {
                b as i32
            } else {
                i32::MIN
            }
        );
        if (1..=252).contains(&(row[1] >> 23 & 0xff)) {
            assert_eq!(results[5], row[7], "the reciprocal of {b}");
        }
        let truths = [a > b, a >= b, a < b, a <= b, a == b, a != b];
        assert_eq!(results[6..], truths.map(|truth| u32::from(truth) * 0xffff));
    }
}

#[test]
fn without_a_unit_only_float_opcodes_trap() {
    let body = format!(
        "{}\n move s0, 7\n mull_i s0, s0, s0\n emit s0",
        OPERATIONS.join("\n")
    );
    let expected: Vec<u32> = OPERATIONS.iter().map(|_| 0xee01).chain([49]).collect();
    assert_eq!(emitted(&body, Fpu::None).unwrap(), expected);
}
