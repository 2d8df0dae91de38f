//! What the model says about a source.

use hsail::*;

use crate::{DECLARATIONS, HEADER, INSTRUCTIONS, SMALL_BASE, instructions, parse};

fn instruction(text: &str) -> Instruction {
    let module = parse(&format!("{HEADER} kernel &k() {{ {text}; }};"));
    instructions(&module).next().unwrap().clone()
}

#[test]
fn omitted_modifiers_have_their_implied_values() {
    let load = instruction("ld_u32 $s0, [0]");
    assert_eq!(
        (load.segment, load.alignment, load.width),
        (Segment::Flat, 1, Width::Lanes(1))
    );
    assert_eq!(instruction("barrier").width, Width::All);
    assert_eq!(instruction("alloca_u32 $s0, 4").segment, Segment::Private);
    for (text, rounding) in [
        ("add_f32 $s0, $s0, $s0", Rounding::Default),
        ("add_u32 $s0, $s0, $s0", Rounding::None),
        ("cvt_s32_f32 $s0, $s0", Rounding::IntegerZero),
        ("cvt_f64_f32 $d0, $s0", Rounding::None),
        ("cvt_f32_f64 $s0, $d0", Rounding::Default),
    ] {
        assert_eq!(instruction(text).rounding, rounding, "{text}");
    }
}

#[test]
fn constants_and_offsets_take_the_size_of_their_place() {
    let constant = |bits, ty| Operand::Constant(Constant { bits, ty });
    let offset = |offset| {
        Operand::Address(Address {
            offset,
            ..Address::default()
        })
    };
    for (text, last) in [
        ("mov_s32 $s0, -2", constant(0xffff_fffe, Type::S32)),
        ("mov_b32 $s0, -1.0f", constant(0xbf80_0000, Type::U32)),
        (
            "mov_b32 $s0, u8x4(1, 2, 3, 4)",
            constant(0x0102_0304, Type::U32),
        ),
        ("mov_b1 $c0, 256", constant(1, Type::U8)),
        ("shl_s64 $d0, $d0, 3", constant(3, Type::U32)),
        ("ld_group_u8 $s0, [-1]", offset(0xffff_ffff)),
        ("ld_global_u8 $s0, [-1]", offset(u64::MAX)),
    ] {
        assert_eq!(instruction(text).operands.last(), Some(&last), "{text}");
    }
}

#[test]
fn an_aggregate_is_laid_out_with_its_padding() {
    let module = parse(DECLARATIONS);
    let record = module
        .variables
        .iter()
        .find(|it| it.name == "&record")
        .unwrap();
    let words = [
        [1, 0, 0, 0],
        [0, 0, 0, 0x40],
        [3, 0, 4, 0],
        [0; 4],
        [6, 0, 5, 0],
    ];
    assert_eq!(record.initial_bytes().unwrap(), words.as_flattened());
    assert_eq!(record.byte_size(), 20);
}

#[test]
fn operands_refer_to_definitions_that_come_later() {
    let parsed = parse(DECLARATIONS);
    for module in [read_brig(&parsed.to_brig()).unwrap(), parsed] {
        let call = instructions(&module)
            .find(|it| it.opcode == Opcode::Call)
            .unwrap();
        let Operand::Executable(callee) = call.operands[1] else {
            panic!("{call:?}")
        };
        assert_eq!(
            (module[callee].name.as_str(), module[callee].is_definition),
            ("&twice", true)
        );
    }
}

#[test]
fn lines_from_brig_are_those_of_loc_or_else_of_the_printed_text() {
    let lines = |module: &Module| instructions(module).map(|it| it.line).collect::<Vec<_>>();
    assert_eq!(lines(&parse(SMALL_BASE))[..2], [6, 7]);
    for source in [INSTRUCTIONS, SMALL_BASE] {
        let read = read_brig(&parse(source).to_brig()).unwrap();
        assert_eq!(lines(&read), lines(&parse(&read.to_string())));
    }
    assert_eq!(
        lines(&read_brig(&parse(DECLARATIONS).to_brig()).unwrap())[2..4],
        [10, 11]
    );
}

#[test]
fn ordinary_variations_of_a_file_change_nothing() {
    let code = |source: &[u8]| {
        let module = load("variant.hsail", source).unwrap_or_else(|error| panic!("{error}"));
        instructions(&module).cloned().collect::<Vec<_>>()
    };
    let variants = [
        SMALL_BASE.replace('\n', "\r\n").into_bytes(),
        format!("\u{feff}{SMALL_BASE}").into_bytes(),
        SMALL_BASE.replace(", ", ",/* größe ✓ */").into_bytes(),
        [b"/* gr\xf6\xdfe */", SMALL_BASE.as_bytes(), b"// \xff"].concat(),
    ];
    for variant in variants {
        assert_eq!(code(&variant), code(SMALL_BASE.as_bytes()));
    }
}
