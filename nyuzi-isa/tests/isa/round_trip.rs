//! Encoder, decoder, printer, assembler and disassembler undo one another.

use nyuzi_isa::{Image, Instruction, Opcode, Scalar, Segment, Vector};

use crate::{assembled, memory, programs};

/// Random words, many with the zero fields that real code has.
fn words(seed: u64, count: usize) -> impl Iterator<Item = u32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let fields = [0, 0x1f, 0x7c00, 0x7c1f, 0x01ff_ffe0, 0x01ff_ff00];
    (0..count).map(move |_| rng.u32(..) & !rng.choice(fields).unwrap())
}

#[test]
fn a_decoded_word_encodes_to_one_that_means_the_same() {
    for word in words(1, 500_000) {
        let instruction = Instruction::decode(word);
        match instruction.encode() {
            Ok(0) => {}
            Ok(again) => assert_eq!(Instruction::decode(again), instruction, "{word:08x}"),
            // Only `movehi` can be written in the format with a 19-bit constant.
            Err(error) => assert_eq!(word >> 29, 0b010, "{word:08x}: {error}"),
        }
    }
}

#[test]
fn odd_words_decode_as_the_hardware_runs_them() {
    for word in [0xcc00_0000, 0xd800_0000, 0xb200_0000, 0xfa00_0000] {
        assert_eq!(Instruction::decode(word), Instruction::Illegal(word));
    }
    let s1 = Scalar(1);
    let s2 = Scalar(2);
    let cases = [
        (0xc041_8022, Opcode::And, s2.into(), 0.into()),
        (0xc231_8022, Opcode::SubF, s2.into(), Scalar(3).into()),
        (0x4000_0022, Opcode::Or, s2.into(), 0x4000.into()),
        (0x7000_0c22, Opcode::CmpEqI, Vector(2).into(), 0.into()),
    ];
    for (word, opcode, a, b) in cases {
        let expected = Instruction::Arithmetic {
            opcode,
            dest: s1.into(),
            a,
            b,
            mask: None,
        };
        assert_eq!(Instruction::decode(word), expected, "{word:08x}");
    }
}

#[test]
fn any_memory_disassembles_to_text_that_gives_it_back() {
    let mut rng = fastrand::Rng::with_seed(2);
    for seed in 0..50 {
        let mut image = Image::default();
        let mut address = 0;
        for part in 0..3 {
            let words = words(seed * 3 + part, 300);
            let mut bytes: Vec<u8> = words.flat_map(u32::to_le_bytes).collect();
            bytes.truncate(rng.usize(1000..));
            bytes[200..rng.usize(200..300)].fill(0);
            let segment = Segment {
                address: address + rng.u32(..3) * rng.u32(..9),
                bytes,
                zeros: rng.u32(..20),
                is_code: rng.u8(..4) > 0,
            };
            address = segment.end() as u32;
            image.segments.push(segment);
        }
        for name in ["main", "main", "s1", "9 lives\n", "", ".if", "_start", "é"] {
            image.labels.push((rng.u32(..address), name.into()));
        }
        let text = image.disassemble();
        assert!(memory(&assembled(&text)) == memory(&image), "{text}");
    }
}

#[test]
fn the_rtl_programs_assemble_to_their_images() {
    for path in programs() {
        let hex = std::fs::read_to_string(path.with_extension("hex")).unwrap();
        let image = assembled(std::fs::read(&path).unwrap());
        assert_eq!(image.to_hex().unwrap(), hex, "{path:?}");

        let text = Image::from_hex(hex.as_bytes()).unwrap().disassemble();
        assert_eq!(assembled(&text).to_hex().unwrap(), hex, "{path:?}");
        assert!(text.contains("setcr s0, 20") && text.contains(" .L"));
    }
}
