//! Saves what clang's metadata says and `llvm-spirv` would lose.

use std::fmt::Write;

use rustc_hash::FxHashMap;

use super::syntax::{field, rewrite_lines, split_list, symbol};

/// The number and the contents of a line such as `!7 = !{...}`.
fn node(line: &str) -> Option<(u32, &str)> {
    let (number, contents) = line.strip_prefix('!')?.split_once(" = ")?;
    Some((number.parse().ok()?, contents))
}

fn nodes(text: &str) -> FxHashMap<u32, &str> {
    text.lines().filter_map(node).collect()
}

/// For each kernel, the types of its arguments with their `typedef`s resolved. They are spelled as
/// `llvm-spirv` spells the other lists: `kernel_arg_base_type.KERNEL.TYPE,TYPE,`.
pub(crate) fn base_types(text: &str) -> Vec<String> {
    let nodes = nodes(text);
    let of_kernel = |line: &str| {
        let (_, rest) = line
            .strip_prefix("define ")?
            .split_once(" !kernel_arg_base_type !")?;
        let list = nodes.get(&rest.split(' ').next()?.parse().ok()?)?;
        let mut string = format!("kernel_arg_base_type.{}.", symbol(line)?);
        for item in split_list(list.strip_prefix("!{")?.strip_suffix('}')?) {
            string += item.strip_prefix("!\"")?.strip_suffix('"')?;
            string.push(',');
        }
        Some(string)
    };
    text.lines().filter_map(of_kernel).collect()
}

/// Puts each inlined call into a lexical block that begins at its line and column. SPIR-V's record
/// of such a call has no column, but that of a block has.
pub(super) fn keep_columns_of_calls(text: &str) -> String {
    let nodes = nodes(text);
    let mut last_number = nodes.keys().copied().max().unwrap_or(0);
    let mut blocks = String::new();
    let rewritten = rewrite_lines(text, |text| {
        // The inliner makes the locations of calls distinct.
        let (_, call) = node(text).filter(|(_, it)| it.starts_with("distinct !DILocation("))?;
        let line = field(call, "line")?;
        let column = field(call, "column")?;
        let scope = field(call, "scope")?;
        let file = field(nodes.get(&scope.strip_prefix('!')?.parse().ok()?)?, "file")?;
        last_number += 1;
        let _ = writeln!(
            blocks,
            "!{last_number} = distinct !DILexicalBlock(scope: {scope}, file: {file}, line: {line}, column: {column})"
        );
        Some(text.replace(
            &format!("scope: {scope}"),
            &format!("scope: !{last_number}"),
        ))
    });
    rewritten + &blocks
}
