//! Programs of several files, and link addresses.

use std::fs;

use nyuzi_isa::{AssembleError, AssembleOptions, Assembled, assemble_with};

use crate::{assembled, memory};

/// Writes the files to a folder and assembles the first, with `library` as an include folder.
fn build(files: &[(&str, &str)]) -> Result<Assembled, AssembleError> {
    let folder = tempfile::tempdir().unwrap();
    for (name, contents) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }
    let mut options = AssembleOptions::default();
    options.include_folders = vec![folder.path().join("library")];
    let (name, source) = files[0];
    assemble_with(&folder.path().join(name), source.as_bytes(), &options)
}

#[test]
fn an_included_file_acts_as_if_it_stood_there() {
    let built = build(&[
        (
            "main.s",
            ".byte 1\n.include \"a.inc\"\ntwice 4\n.incbin \"bytes\", 1, 2",
        ),
        ("library/a.inc", "\u{feff}.byte 2\r\n.include \"b.inc\"\r\n"),
        (
            "library/b.inc",
            ".macro twice n\n.byte \\n, \\n\n.endm\n.byte 3",
        ),
        (
            "b.inc",
            ".error \"the file beside the one that names it comes first\"",
        ),
        ("bytes", "abcd"),
    ]);
    let built = built.unwrap();
    assert_eq!(memory(&built.image), b"\x01\x02\x03\x04\x04bc");
    assert_eq!(built.included.len(), 3);
}

#[test]
fn a_condition_guards_a_file_that_is_included_twice() {
    let built = build(&[
        (
            "main.s",
            ".rept 2\n.include \"a\"\n.endr\n.if 0\n.include \"missing\"\n.endif",
        ),
        ("a", ".ifndef A\nA = 7\n.byte A\n.endif"),
    ]);
    assert_eq!(memory(&built.unwrap().image), [7]);
}

#[test]
fn a_mistake_is_shown_in_its_own_file() {
    let error = build(&[
        ("main.s", ".include \"a.inc\"\nnop\n  b there"),
        ("a.inc", "nop\n b nowhere"),
    ]);
    let error = error.unwrap_err();
    let places: Vec<_> = (error.diagnostics().iter())
        .map(|it| (it.file.file_name().unwrap(), it.line, it.column))
        .collect();
    assert_eq!(
        places,
        [("main.s".as_ref(), 3, 5), ("a.inc".as_ref(), 2, 4)]
    );
    assert!(error.to_string().contains("a.inc:2:4"), "{error}");
}

#[test]
fn a_file_that_cannot_be_included_is_refused_with_the_cause() {
    for (source, cause) in [
        (".include \"missing\"", "no file `missing`"),
        (".include \"library\"", "no file `library`"),
        (".include \"main.s\"\n.include \"main.s\"", "include itself"),
        (".include \"zeros\"", "binary file"),
        (".include \"open\"\n.endif", "no `.endif`"),
        (".include open", "expected a string"),
        (".incbin \"zeros\", 1, 2", "only 2 bytes"),
        (".incbin \"zeros\", -1", "only 2 bytes"),
    ] {
        let files = [
            ("main.s", source),
            ("library/zeros", "\0\0"),
            ("open", ".if 1"),
        ];
        let error = build(&files).unwrap_err().to_string();
        assert!(error.contains(cause), "{source}: {error}");
    }
    let error = nyuzi_isa::assemble("a.s", b".include \"Cargo.toml\"").unwrap_err();
    assert!(error.to_string().contains("reads no files"), "{error}");
}

#[test]
fn a_link_address_moves_the_code_and_gives_data_a_page() {
    let source =
        "nop; _start: lea s0, zeros; .rodata; .long 1; .data; .long _start; .bss; zeros: .zero 4";
    let mut options = AssembleOptions::default();
    options.link_address = Some(0x1040);
    let image = assemble_with("a.s".as_ref(), source.as_bytes(), &options)
        .unwrap()
        .image;
    let addresses: Vec<_> = image.segments.iter().map(|it| it.address).collect();
    assert_eq!(addresses, [0x1040, 0x104c, 0x2000, 0x2004]);
    assert_eq!(image.entry, 0x1044);
    assert_eq!(image.segments[2].bytes, 0x1044_u32.to_le_bytes());
    let by_hand = assembled("nop; movehi s0, 1; or s0, s0, 4");
    assert_eq!(image.segments[0].bytes, memory(&by_hand));
}
