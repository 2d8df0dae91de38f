//! Corner cases, with the values that were measured on the RTL.

use nyuzi_isa::Fpu;

use crate::emitted;

/// Statements separated by semicolons, and what they leave in `s0`. `s9` points to a free line.
const VALUES: &[(&str, u32)] = &[
    ("cmpeq_i s0, s1, s1", 0xffff),
    ("cmplt_i s0, v31, 3", 7),
    ("li s1, 0x10002; move_mask v0, s1, 9; getlane s0, v0, 1", 9),
    // `cmpeq_i s0, v31, v0`, masked by `s1`.
    ("move s1, 0; .long 0xd500041f", 1),
    ("getlane s0, v31, 21", 5),
    ("getlane s0, v31, -1", 15),
    ("move v1, 35; shuffle v0, v31, v1; getlane s0, v0, 0", 3),
    ("move s1, 1; shl s0, s1, 33", 2),
    ("clz s0, s1", 32),
    ("ctz s0, s1", 32),
    ("move s1, 5; cmpgt_u s0, s1, -1", 0),
    ("move s1, 2; mulh_u s0, s1, -1", 1),
    // The unassigned opcodes 0x04 and 0x23, on `s1` and `s2`.
    ("move s0, 1; move s1, 3; move s2, 5; .long 0xc0410001", 0),
    (
        "li s1, 0x40400000; li s2, 0x3f800000; .long 0xc2310001",
        0x4000_0000,
    ),
    // `or` in the format of `movehi`.
    ("move s3, 5; .long 0x40000003", 0x6005),
    ("move v1, 3; load_gath_mask v0, s1, (v1)", 0),
    (
        "li s2, 0x2000000; move v1, s2; load_gath_mask v0, s1, (v1)",
        0,
    ),
    ("move s0, 7; store_sync s0, (s9)", 0),
    ("load_sync s1, (s9); store_sync s0, 8(s9)", 1),
    (
        "load_sync s1, (s9); store_sync s0, (s9); store_sync s0, (s9)",
        0,
    ),
    (
        "load_sync s1, (s9); store_32 s1, 60(s9); store_sync s0, (s9)",
        0,
    ),
    (
        "load_sync s1, (s9); store_32 s1, 4096(s9); store_sync s0, (s9)",
        1,
    ),
    (
        "load_sync s1, (s9); store_v_mask v0, s1, (s9); store_sync s0, (s9)",
        0,
    ),
    ("move v1, s9; store_scat v31, (v1); load_32 s0, (s9)", 15),
    (
        "store_v v31, (s9); shl v1, v31, 2; add_i v1, v1, s9; load_gath v1, (v1); getlane s0, v1, 13",
        13,
    ),
    (
        "li s1, 0x11223344; store_32 s1, (s9); load_u8 s0, (s9)",
        0x44,
    ),
    (
        "lea ra, 1f; call ra; move s0, 1; b 2f; 1: move s0, 2; 2:",
        2,
    ),
    ("getcr s0, 4", 4),
    ("getcr s0, 30", u32::MAX),
    ("li s1, 0xffff0400; load_32 s0, (s1)", u32::MAX),
    ("li s1, 0xffff0040; load_32 s0, (s1)", u32::MAX),
    ("move s0, s17", 0),
    ("move s0, 1; load_32 s0, (s9)", 0),
];

/// Statements, the cause of their trap, and the number that a `syscall` leaves.
const TRAPS: &[(&str, u32, u32)] = &[
    // The register formats 3 and 6, memory operation 9 and branch 5.
    (".long 0xcc000000", 0x01, 0),
    (".long 0xd8000000", 0x01, 0),
    (".long 0xb2000000", 0x01, 0),
    (".long 0xfa000000", 0x01, 0),
    ("break", 0x0b, 0),
    ("syscall 77", 0x04, 77),
    ("syscall -1", 0x04, 0x7fff),
    ("load_32 s0, 2(s9)", 0x25, 0),
    ("store_v v0, 4(s9)", 0x35, 0),
    ("load_v_mask v0, s1, 4(s9)", 0x25, 0),
];

fn run(statements: &str) -> Vec<u32> {
    let body = format!("li s9, 0x20000\n {}", statements.replace(';', "\n"));
    emitted(&body, Fpu::Rtl).unwrap()
}

#[test]
fn values_are_those_of_the_rtl() {
    for &(statements, expected) in VALUES {
        assert_eq!(
            run(&format!("{statements}; emit s0")),
            [expected],
            "{statements}"
        );
    }
}

#[test]
fn traps_are_those_of_the_rtl() {
    for &(statements, cause, number) in TRAPS {
        let handler = "1: getcr s0, 3; emit s0; getcr s0, 19; emit s0";
        let seen = run(&format!(
            "lea s0, 1f; setcr s0, 1; {statements}; emit s9; {handler}"
        ));
        assert_eq!(seen, [cause, number], "{statements}");
    }
}

#[test]
fn a_block_load_without_lanes_still_needs_memory() {
    let error = emitted("li s0, 0x2000000\n load_v_mask v0, s1, (s0)", Fpu::Rtl).unwrap_err();
    assert!(
        error
            .to_string()
            .ends_with("load from unmapped memory (0x02000000)"),
        "{error}"
    );
}
