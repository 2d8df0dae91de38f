//! Carries the text of the source along, so that reports can show its lines wherever they are made.

use std::fmt::Write;

use super::syntax::{field, unescaped};

/// Begins the comment in LLVM's text, and then the string in SPIR-V, `NUMBER FILE"TEXT`. It has a
/// piece of a file's text. The numbers give the order.
const PIECE: &str = "nyuzi: text ";
/// One of SPIR-V's strings has at most 256 KiB.
const PIECE_BYTES: usize = 60_000;
/// Reports can do without a file that is larger.
const MAX_FILE_BYTES: u64 = 4 << 20;

fn escaped(text: &str) -> String {
    let escape = |it: char| match it {
        '\\' | '"' | '\n' | '\r' => format!("\\{:02X}", it as u32),
        '\0' => " ".into(),
        _ => it.into(),
    };
    text.chars().map(escape).collect()
}

/// Whether the lines that reports name may not be those of the text.
fn renumbers_lines(text: &str) -> bool {
    let directives = text
        .lines()
        .filter_map(|it| it.trim_start().strip_prefix('#'));
    let mut directives = directives.map(str::trim_start);
    directives.any(|it| it.starts_with("line") || it.starts_with(|it: char| it.is_ascii_digit()))
}

/// Appends the files that the debug records name as comments. The main one may not be on disk, and
/// `folder` is left out of the names.
pub(crate) fn with_texts(mut llvm: String, main: (&str, &[u8]), folder: &str) -> String {
    let records = llvm
        .lines()
        .filter(|it| it.starts_with('!') && it.contains("= !DIFile("));
    let names = records.filter_map(|it| unescaped(field(it, "filename")?.trim_matches('"')));
    // Clang's own header has only declarations.
    let mut paths = Vec::from_iter(names.filter(|it| !it.ends_with("/opencl-c-base.h")));
    paths.sort_unstable();
    paths.dedup();
    let mut number = 0;
    for path in paths {
        let name = path
            .strip_prefix(folder)
            .unwrap_or(&path)
            .trim_start_matches("./");
        let is_small = |it: std::fs::Metadata| it.is_file() && it.len() <= MAX_FILE_BYTES;
        let bytes = if name == main.0.trim_start_matches("./") {
            main.1.to_vec()
        } else if std::fs::metadata(&path).is_ok_and(is_small) {
            std::fs::read(&path).unwrap_or_default()
        } else {
            continue;
        };
        let text = String::from_utf8_lossy(&bytes);
        let mut rest = text.trim_start_matches('\u{feff}');
        if renumbers_lines(rest) {
            rest = "\n";
        }
        while !rest.is_empty() {
            let piece;
            (piece, rest) = rest.split_at(rest.floor_char_boundary(PIECE_BYTES));
            _ = writeln!(
                llvm,
                "; {PIECE}{number} {}\"{}",
                escaped(name),
                escaped(piece)
            );
            number += 1;
        }
    }
    llvm
}

/// The strings that carry the comments of [`with_texts`] into SPIR-V.
pub(super) fn pieces(llvm: &str) -> impl Iterator<Item = String> {
    let comments = llvm.lines().filter_map(|it| it.strip_prefix("; "));
    comments
        .filter(|it| it.starts_with(PIECE))
        .map(str::to_owned)
}

/// The name and the text of each file among a module's strings.
pub(crate) fn texts_in<'s>(strings: impl Iterator<Item = &'s String>) -> Vec<(String, String)> {
    let piece = |string: &String| {
        let (number, rest) = string.strip_prefix(PIECE)?.split_once(' ')?;
        let (name, text) = rest.split_once('"')?;
        Some((
            number.parse::<u32>().ok()?,
            unescaped(name)?,
            unescaped(text)?,
        ))
    };
    let mut pieces = Vec::from_iter(strings.filter_map(piece));
    pieces.sort_unstable();
    let files = pieces.chunk_by(|a, b| a.1 == b.1);
    let whole = |pieces: &[(u32, String, String)]| {
        (
            pieces[0].1.clone(),
            pieces.iter().map(|it| it.2.as_str()).collect(),
        )
    };
    files.map(whole).collect()
}

#[test]
fn a_long_text_comes_back_whole() {
    let text = "// \"é\" \\\r\n".repeat(20_000);
    let llvm = "!3 = !DIFile(filename: \"./a b.cl\", directory: \".\")\n";
    let llvm = with_texts(llvm.into(), ("a b.cl", text.as_bytes()), "work/");
    let strings = Vec::from_iter(pieces(&llvm));
    assert!(strings.len() > 1 && strings.iter().all(|it| it.len() < 1 << 18));
    assert_eq!(texts_in(strings.iter().rev()), [("a b.cl".into(), text)]);
}
