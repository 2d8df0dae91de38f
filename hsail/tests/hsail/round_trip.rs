//! Text and BRIG say the same.

use std::collections::BTreeSet;

use hsail::Opcode;

use crate::*;

#[test]
fn sources_survive_printing_and_brig() {
    for source in SOURCES {
        let module = parse(source);
        assert_round_trips(&module);
        assert_eq!(parse(&module.to_string()).to_brig(), module.to_brig());
    }
}

#[test]
fn every_opcode_prints_as_it_was_written() {
    let module = parse(INSTRUCTIONS);
    let opcodes: BTreeSet<_> = instructions(&module).map(|it| it.opcode).collect();
    assert_eq!(Vec::from_iter(opcodes), Opcode::ALL);
    assert_eq!(module.to_string(), INSTRUCTIONS);
}

#[test]
fn floats_keep_their_bits_in_print() {
    let mut random = fastrand::Rng::with_seed(2);
    let lines: String = (0..2000)
        .map(|_| {
            format!(
                "mov_f32 $s0, 0F{:08x}; mov_f64 $d0, 0D{:016x};",
                random.u32(..),
                random.u64(..)
            )
        })
        .collect();
    let module = parse(&format!("{HEADER} kernel &k() {{ {lines} }};"));
    assert_eq!(parse(&module.to_string()).to_brig(), module.to_brig());
}

#[test]
#[ignore = "needs HSAILasm from Debian's hsail-tools"]
fn the_reference_assembler_agrees() {
    for source in SOURCES {
        reference::compare("test.hsail", source.as_bytes())
            .unwrap_or_else(|error| panic!("{error}"));
    }
}
