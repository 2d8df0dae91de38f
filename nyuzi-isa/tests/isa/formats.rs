//! Hex images, ELF images and code objects.

use nyuzi_isa::code_object::{Argument, CodeObject, Kernel, Metadata, Symbol, Variable};
use nyuzi_isa::convention::KernelDescriptor;
use nyuzi_isa::{FormatError, Image};

use crate::{assembled, memory, mutated};

fn image() -> Image {
    assembled("f: ret; _start: call f; .data; d: .byte 1, 2, 3; .comm z, 100, 64")
}

fn code_object() -> CodeObject {
    let descriptor = KernelDescriptor {
        magic: KernelDescriptor::MAGIC,
        offset: 16,
        entries: [64; 3],
        kernarg_bytes: 16,
        ..Default::default()
    };
    let code = memory(&assembled("1: move s0, 1; bnz s0, 1b; ret"));
    let mut argument = Argument::default();
    argument.name = "%out".into();
    argument.type_name = "u64".into();
    argument.bytes = 8;
    let mut kernel = Kernel::default();
    kernel.symbol = Symbol::new("&main", None);
    kernel.arguments = vec![argument];
    kernel.descriptor_offset = 16;
    kernel.code = 64..76;
    kernel.kernarg_bytes = 16;
    kernel.kernarg_alignment = 16;
    let mut variable = Variable::default();
    variable.symbol = Symbol::new("&table", None);
    variable.initializer = vec![1, 2];
    variable.bytes = 8;
    variable.alignment = 4;
    let mut metadata = Metadata::default();
    metadata.kernels = vec![kernel];
    metadata.variables = vec![variable];
    metadata.labels = vec![(72, "@done".into())];
    metadata.lines = vec![(64, 7)];
    metadata.code_offset = 64;
    let mut object = CodeObject::default();
    object.image = [&[0; 16], bytemuck::bytes_of(&descriptor), &code].concat();
    object.metadata = metadata;
    object.brig = vec![b"first".to_vec(), b"second".to_vec()];
    object
}

#[test]
fn an_image_survives_both_formats() {
    let image = image();
    assert_eq!(Image::parse(&image.to_elf()).unwrap(), image);
    let from_hex = Image::parse(image.to_hex().unwrap().as_bytes()).unwrap();
    assert_eq!(memory(&from_hex), memory(&image));
}

#[test]
fn hex_has_addresses_and_comments() {
    let text = "\u{feff}// größe\r\n0102_0304 /* a\nb */ FF//c\n@100000\n0a0b0c0d";
    let image = Image::from_hex(text.as_bytes()).unwrap();
    assert_eq!(image.segments[0].bytes, [1, 2, 3, 4, 0, 0, 0, 0xff]);
    assert_eq!(image.segments[1].address, 0x40_0000);
    let written = "01020304\n000000ff\n@100000\n0a0b0c0d\n";
    assert_eq!(image.to_hex().unwrap(), written);

    for wrong in ["0\n123456789", "0\nxyz", "0\n/* a", "0\n@", "@40000000\n0"] {
        let error = Image::from_hex(wrong.as_bytes()).unwrap_err();
        assert!(matches!(error, FormatError::Hex { line: 2, .. }), "{error}");
    }
}

#[test]
fn hex_refuses_an_entry_that_it_cannot_reach() {
    let image = assembled("ret; .org 8; _start: nop");
    assert_eq!(image.to_hex(), Err(FormatError::UnreachableEntry(8)));
}

#[test]
fn a_code_object_survives_elf_and_disassembly() {
    let object = code_object();
    assert_eq!(CodeObject::from_elf(&object.to_elf()).unwrap(), object);
    let text = object.disassemble();
    assert_eq!(memory(&assembled(&text)), object.image);
    for part in ["&main(u64 %out)", "bnz s0, main", "HSAIL line 7", "done:"] {
        assert!(text.contains(part), "{part} is missing from\n{text}");
    }
}

#[test]
fn other_files_are_named_for_what_they_are() {
    let read = |file: &[u8]| CodeObject::from_elf(file).unwrap_err();
    assert_eq!(read(b"module"), FormatError::NotElf);
    assert_eq!(read(&image().to_elf()), FormatError::NotCodeObject);

    let mut file = code_object().to_elf();
    let version = file.windows(11).position(|w| w == b"\"version\":1");
    file[version.unwrap() + 10] = b'9';
    assert!(read(&file).to_string().contains("format 9"));
    file[18..20].copy_from_slice(&[62, 0]);
    assert_eq!(read(&file), FormatError::WrongMachine(62));
}

#[test]
fn metadata_that_does_not_fit_the_image_is_refused() {
    let damages: [fn(&mut CodeObject); 9] = [
        |object| object.metadata.code_offset = 80,
        |object| object.metadata.kernels[0].descriptor_offset = 20,
        |object| object.metadata.kernels[0].code.end = 80,
        |object| object.metadata.kernels[0].arguments[0].offset = u32::MAX,
        |object| object.metadata.kernels[0].kernarg_alignment = 0,
        |object| object.metadata.variables[0].slot_offset = 56,
        |object| object.metadata.variables[0].bytes = 1,
        |object| object.image[24] = 76,
        |object| object.image[60] = 6,
    ];
    for (index, damage) in damages.into_iter().enumerate() {
        let mut object = code_object();
        damage(&mut object);
        let read = CodeObject::from_elf(&object.to_elf());
        assert!(matches!(read, Err(FormatError::Damaged(_))), "{index}");
    }
}

#[test]
fn damaged_files_are_refused_or_harmless() {
    let mut rng = fastrand::Rng::with_seed(4);
    let object = code_object();
    let image = image();
    let object_file = object.to_elf();
    let hex = image.to_hex().unwrap();
    for _ in 0..5000 {
        if let Ok(read) = CodeObject::from_elf(&mutated(&object_file, &mut rng)) {
            assert_eq!(read.image, object.image);
            assert_eq!(memory(&assembled(read.disassemble())), object.image);
        }
        for file in [image.to_elf(), hex.clone().into_bytes()] {
            if let Ok(read) = Image::parse(&mutated(&file, &mut rng)) {
                assert!(read.segments.iter().all(|s| s.end() <= 1 << 32));
                assert!(read.disassemble().contains(".org"));
            }
        }
    }
}

#[test]
#[ignore = "needs readelf, from Debian's binutils"]
fn readelf_accepts_our_files() {
    for (bytes, symbol) in [
        (code_object().to_elf(), "&main"),
        (image().to_elf(), "_start"),
    ] {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        let mut readelf = std::process::Command::new("readelf");
        let output = readelf.arg("--all").arg(file.path()).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stderr), "");
        assert!(String::from_utf8_lossy(&output.stdout).contains(symbol));
    }
}
