//! The assembler's syntax and its messages.

use nyuzi_isa::assemble;

use crate::{assembled, memory, mutated, programs};

#[track_caller]
fn same(source: &str, plain: &str) {
    assert_eq!(memory(&assembled(source)), memory(&assembled(plain)));
}

#[test]
fn instructions_have_llvms_encodings() {
    let cases: [(&str, u32); 12] = [
        ("nop", 0),
        ("add_i s1, s2, s3", 0xc051_8022),
        ("add_i_mask v1, s4, v2, v3", 0xd451_9022),
        ("move_mask v1, s4, 5", 0x6f02_9021),
        ("cmplt_i s1, v2, s3", 0xc541_8022),
        ("getlane s1, v2, 3", 0x3a00_0c22),
        ("load_v_mask v1, s4, 64(s2)", 0xb020_1022),
        ("store_8 s1, -1(sp)", 0x83ff_fc3e),
        ("call s5", 0xfc00_00a5),
        ("ret", 0xf000_001f),
        ("dtlbinsert s1, s2", 0xe000_0041),
        ("syscall 3", 0x0200_0c00),
    ];
    for (source, word) in cases {
        assert_eq!(memory(&assembled(source)), word.to_le_bytes(), "{source}");
    }
}

#[test]
fn pseudo_instructions_expand() {
    same("li s1, 0xffffffff", "move s1, -1");
    same("li s1, 0x4000", "movehi s1, 2");
    same("li s1, 0x4001", "movehi s1, 2; or s1, s1, 1");
    same("li s1, n; n = 3", "movehi s1, 0; or s1, s1, 3");
    same("lea s1, x; x:", "movehi s1, hi(8); or s1, s1, lo(8)");
    same("lea s1, -8(sp)", "add_i s1, s30, -8");
}

#[test]
fn expressions_have_gnu_precedence() {
    same(
        ".byte 1 + 2 * 3, 1 << 2 + 1, 6 & 3 + 1, -(2 - 5), ~0, 7 % 4, 8 - 2 - 1, 1 < 2, !5",
        ".byte 7, 5, 3, 3, 255, 3, 5, 255, 0",
    );
    same(".byte 010, 0b11, 0x1e-1, '\\n'", ".byte 8, 3, 29, 10");
    same("load_32 s0, (1 + 1) * 4(s1)", "load_32 s0, 8(s1)");
}

#[test]
fn symbols_and_labels_resolve() {
    same("1: b 1f; 1: b 1b; b 1b", "b .+4; b .; b .-4");
    same("n = 1; .byte n; .set n, n + 1; .byte n", ".byte 1, 2");
    same("a = b + 1; b = c - .; .long a; c:", ".long 5");
    same("a: .byte 1, 2; b: .zero b - a", ".byte 1, 2, 0, 0");
}

#[test]
fn data_is_placed() {
    same(".asciz \"a#;\\x41\\101\"", ".byte 97, 35, 59, 65, 65, 0");
    same(".float 1.5, -25e-1", ".long 0x3fc00000, 0xc0200000");
    same(".float nan, -inf", ".long 0x7fffffff, 0xff800000");
    same(".double -0", ".quad 1 << 63");
    same(".short -2; .quad 1", ".byte 254, 255; .long 1, 0");
    same(".byte 1; .align 4, 9; .p2align 3", ".long 0x09090901, 0");
    same(".fill 2, 2, 0x0102; .org 5, 7", ".byte 2, 1, 2, 1, 7");
}

#[test]
fn sections_are_laid_out_as_code_constants_data_and_zeros() {
    same(
        ".comm z, 8, 8; .data; d: .long z; .section .rodata.x, \"a\", @progbits; r: .long d
         .text; .long r",
        ".long 4, 8, 16, 0, 0, 0",
    );
}

#[test]
fn address_zero_leads_to_the_entry() {
    let image = assembled("helper: ret; _start: call helper");
    assert_eq!(image.entry, 8);
    same("helper: ret; _start: call helper", "b 8; ret; call 4");
    same("b _start; .long 7; _start: nop", "b 8; .long 7; nop");
}

const MACROS: &str = r"
    .macro count n, step=1
    .if \n > 0
    again\@: add_i s\n, s\n, \step
    count (\n - 9)
    .elseif \n == 0
    nop
    .else
    ret
    .endif
    .endm
    count 2
    count 0
    count step=5, n=3
    .irp r, 1, 2
    .rept \r
    move s\r\()0, 0
    .endr
    .endr";

#[test]
fn macros_repetitions_and_conditions_expand() {
    let plain = "add_i s2, s2, 1; ret; nop; add_i s3, s3, 5; ret
                 move s10, 0; move s20, 0; move s20, 0";
    same(MACROS, plain);
    same(
        r".macro m a b c; .byte \a, \b, \c; .endm; m 1 + 2 (3 * 2), 5",
        ".byte 3, 6, 5",
    );
}

#[test]
fn ordinary_variations_of_a_file_work() {
    same(
        "\u{feff}nop # größe\r\n\tRET // →\r\n/* a\r\nb */",
        "nop;ret",
    );
    same(
        "nop # a carriage return alone ends a line\rret\r",
        "nop;ret",
    );
    let hex = |text: &str| nyuzi_isa::Image::from_hex(text.as_bytes()).unwrap();
    assert_eq!(hex("1 // here too\r2\r"), hex("1 2"));
    assert_eq!(assembled(b"ret # Latin-1: \xe9"), assembled("ret"));
}

#[test]
fn a_mistake_is_shown_in_its_place() {
    let error = assemble("a.s", b"nop\r\n  b nowhere\r\nfoo s1\r\n").unwrap_err();
    let expected = "\
error: `nowhere` is not defined
 --> a.s:2:5
  |
2 |   b nowhere
  |     ^^^^^^^

error: unknown instruction `foo`
 --> a.s:3:1
  |
3 | foo s1
  | ^^^";
    assert_eq!(error.to_string(), expected);
}

#[test]
fn mistakes_name_their_cause() {
    let deep = format!(".long {}1", "(".repeat(100_000));
    let cases = [
        ("add_i s1, s2", "takes 3 operands, not 2"),
        ("add_i s1, s2, 8192", "not between -8192 and 8191"),
        ("add_i s1, s2, v3", "cannot read a vector"),
        ("add_f s1, s2, 1", "cannot take a constant"),
        ("move s32, 1", "expected a register"),
        ("load_32 s1, s2", "expected an address"),
        ("load_v s1, (s2)", "moves a vector"),
        ("getcr s1, 32", "0 to 31"),
        ("li s1, 1 << 32", "does not fit in 32 bits"),
        ("bz s0, 0x200000", "branch distance"),
        ("b 1b", "comes before"),
        ("a: a: nop", "already defined"),
        ("a = b; b = a; nop", "has no value"),
        (".byte 1; nop", "multiple of 4"),
        (".long 1 / 0", "has no value"),
        (".zero later; later = 1", "before it is used"),
        (".org 8; .org 4", "cannot go back"),
        (".bss; nop", "only zeros"),
        (".ascii \"a", "closing quote"),
        (".if 1; nop", "no `.endif`"),
        ("#include \"a.h\"", "preprocessor"),
        ("", "no instructions"),
        (".zero 1 << 40", "64 MiB"),
        (".rept 1 << 40; .endr", "2^23"),
        (".macro m; m; m; .endm; m", "64 deep"),
        (r".macro m a; m \a\a; .endm; m x", "2^23"),
        (&deep, "64 deep"),
    ];
    for (source, cause) in cases {
        let error = assemble("a.s", source.as_bytes()).unwrap_err();
        let message = &error.diagnostics()[0].message;
        assert!(message.contains(cause), "{source:.40}: {message}");
    }
}

#[test]
fn damaged_source_assembles_or_is_refused_with_a_place() {
    let mut rng = fastrand::Rng::with_seed(3);
    let program = std::fs::read(&programs()[0]).unwrap();
    let directives = ".data; s: .asciz \"é\\n\"; .align 4; .float 1e-3; .long s + 'a', . - s";
    for source in [&program[..], MACROS.as_bytes(), directives.as_bytes()] {
        for _ in 0..1500 {
            let source = mutated(source, &mut rng);
            if let Err(error) = assemble("a.s", &source) {
                let lines = source.split(|byte| b"\r\n".contains(byte)).count();
                assert!((1..=lines).contains(&error.diagnostics()[0].line));
            }
        }
    }
}
