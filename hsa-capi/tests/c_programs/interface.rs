//! The example, the headers and what the library exports.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;

use object::Endianness;
use object::read::elf::{ElfFile64, Sym};

use crate::WORKSHOP;
use crate::workshop::{CRATE, output_of};

/// Builds the example with these flags, and runs it.
fn check_example(program: &str, flags: &str) {
    let build = format!("cc -std=c99 -Wall -Wextra -Werror \"$0\" -o {program} {flags}");
    let mut shell = WORKSHOP.command("sh");
    shell.env("PKG_CONFIG_PATH", "lib/pkgconfig");
    output_of(shell.args(["-c", &build, &format!("{CRATE}/examples/vector_add.c")]));
    let (printed, errors) = output_of(&mut WORKSHOP.command(WORKSHOP.path(program)));
    assert_eq!((&*printed, &*errors), ("0 11 22 ... 10989\n", ""));
}

#[test]
fn the_example_runs() {
    check_example("example", "-Iinclude -Llib -lhsa-runtime64");
}

#[test]
#[ignore = "needs Debian's pkgconf"]
fn the_example_builds_with_pkg_config() {
    check_example("configured", "$(pkg-config --cflags --libs hsa-runtime64)");
}

/// It is linked against ROCm's library too, as an existing program would be.
#[test]
#[ignore = "needs Debian's libhsa-runtime-dev"]
fn the_example_runs_when_built_with_the_standard_headers() {
    check_example("standard", "-lhsa-runtime64");
}

const HEADERS: [&str; 3] = ["hsa.h", "hsa_ext_finalize.h", "hsa_ext_image.h"];

fn headers() -> String {
    let read = |name| fs::read_to_string(format!("{CRATE}/include/hsa/{name}")).unwrap();
    HEADERS.map(read).concat()
}

/// Each function's name and whole declaration.
fn declarations(headers: &str) -> Vec<(&str, &str)> {
    let starts = headers
        .match_indices('\n')
        .map(|(at, _)| &headers[at + 1..]);
    let declarations = starts.filter_map(|rest| {
        let (result, name) = rest.lines().next()?.split_once('(')?.0.split_once(' ')?;
        let is_function = !result.is_empty() && name.starts_with("hsa_");
        is_function.then(|| (name, &rest[..=rest.find(';').unwrap()]))
    });
    declarations.collect()
}

#[test]
fn the_library_exports_what_the_headers_declare_as_rocr_1() {
    let bytes = fs::read(WORKSHOP.path("lib/libhsa-runtime64.so.1")).unwrap();
    let file = ElfFile64::<Endianness>::parse(&*bytes).unwrap();
    let endian = file.endian();
    let symbols = file.elf_dynamic_symbol_table();
    let versions = file
        .elf_section_table()
        .versions(endian, &*bytes)
        .unwrap()
        .unwrap();
    let mut exported = BTreeSet::new();
    for (index, symbol) in symbols
        .enumerate()
        .filter(|(_, it)| !it.is_undefined(endian))
    {
        let name = str::from_utf8(symbols.symbol_name(endian, symbol).unwrap()).unwrap();
        let version = versions.version_index(endian, index);
        assert!(!version.is_hidden(), "{name}");
        let version = versions
            .version(version.index())
            .unwrap()
            .map(|it| it.name());
        assert_eq!(version, Some(&b"ROCR_1"[..]), "{name}");
        exported.insert(name);
    }
    let headers = headers();
    let declared: BTreeSet<_> = declarations(&headers)
        .iter()
        .map(|(name, _)| *name)
        .collect();
    assert_eq!(exported, declared);
    assert_eq!(exported.len(), 178);
}

/// One program declares our functions again, and prints our constants, sizes and offsets.
#[test]
#[ignore = "needs Debian's libhsa-runtime-dev"]
fn the_headers_agree_with_the_standard_ones() {
    let headers = headers();
    let mut source = HEADERS.map(|it| format!("#include <hsa/{it}>\n")).concat();
    source.extend(declarations(&headers).iter().map(|(_, text)| *text));
    source += "\n#include <stdio.h>\nint main(void) {\n";
    let mut structure = None;
    for line in headers.lines() {
        let words: Vec<_> = line
            .split([' ', ';', '[', '*'])
            .filter(|it| !it.is_empty())
            .collect();
        let expression = match (&words[..], &structure) {
            ([name, "=", ..], _) => name.to_string(),
            (["typedef", "struct", tag, "{"], _) if !tag.contains("pfn") => {
                structure = Some(format!("struct {tag}"));
                continue;
            }
            (["}", name], _) => {
                structure = None;
                format!("sizeof({name})")
            }
            ([_, field, ..], Some(structure)) => format!("offsetof({structure}, {field})"),
            _ => continue,
        };
        writeln!(
            source,
            "printf(\"{expression} %ld\\n\", (long){expression});"
        )
        .unwrap();
    }
    fs::write(WORKSHOP.path("layout.c"), source + "}\n").unwrap();
    let [ours, standard] = ["-Iinclude", "-I/usr/include"].map(|headers| {
        output_of(
            WORKSHOP
                .command("cc")
                .args([headers, "layout.c", "-o", "layout"]),
        );
        output_of(&mut WORKSHOP.command(WORKSHOP.path("layout"))).0
    });
    assert!(ours.lines().count() > 400);
    for (ours, standard) in ours.lines().zip(standard.lines()) {
        assert_eq!(ours, standard);
    }
}
