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

/// Begins the string `kernel_attributes.KERNEL.ATTRIBUTE ATTRIBUTE`.
pub(crate) const KERNEL_ATTRIBUTES: &str = "kernel_attributes.";

/// Begins the string `unique_function.NAME`, for a function that no other file may define too.
pub(crate) const UNIQUE_FUNCTION: &str = "unique_function.";

/// The string of a module that was compiled with `-cl-unsafe-math-optimizations`, which
/// `-cl-fast-relaxed-math` implies. It has a space, unlike the names in debug records.
pub(crate) const RELAXED_MATH: &str = "nyuzi: relaxed math";

/// The string of a module that follows its source closely, and is to show the checks all it can.
pub(crate) const FOR_CHECKS: &str = "nyuzi: for checks";

/// The strings that go into the SPIR-V, to say what its instructions cannot.
pub(crate) fn facts(text: &str, is_for_checks: bool) -> Vec<String> {
    let nodes = nodes(text);
    let mut facts = Vec::new();
    for (comment, head) in text.lines().zip(text.lines().skip(1)) {
        if head.starts_with("define ") {
            facts.extend(base_types(head, &nodes));
            facts.extend(attributes(head, &nodes));
            facts.extend(uniqueness(comment, head));
        }
    }
    let mut attributes = text.lines().filter(|it| it.starts_with("attributes #"));
    // Clang 19 does not always say "unsafe-fp-math", but every version says this.
    if attributes.any(|it| it.contains(r#""approx-func-fp-math"="true""#)) {
        facts.push(RELAXED_MATH.to_owned());
    }
    if is_for_checks {
        facts.push(FOR_CHECKS.to_owned());
        facts.extend(super::texts::pieces(text));
    }
    facts
}

/// The items of the list that a function's first line attaches under a name.
fn attached<'t>(head: &str, name: &str, nodes: &FxHashMap<u32, &'t str>) -> Option<Vec<&'t str>> {
    let (_, rest) = head.split_once(&format!(" !{name} !"))?;
    let list = nodes.get(&rest.split(' ').next()?.parse().ok()?)?;
    Some(split_list(list.strip_prefix("!{")?.strip_suffix('}')?))
}

/// The types of a kernel's arguments with their `typedef`s resolved. They are spelled as
/// `llvm-spirv` spells the other lists: `kernel_arg_base_type.KERNEL.TYPE,TYPE,`.
fn base_types(head: &str, nodes: &FxHashMap<u32, &str>) -> Option<String> {
    let mut string = format!("kernel_arg_base_type.{}.", symbol(head)?);
    for item in attached(head, "kernel_arg_base_type", nodes)? {
        string += item.strip_prefix("!\"")?.strip_suffix('"')?;
        string.push(',');
    }
    Some(string)
}

/// A kernel's attributes as OpenCL C spells them, if it has any.
fn attributes(head: &str, nodes: &FxHashMap<u32, &str>) -> Option<String> {
    let mut attributes = Vec::new();
    for name in ["reqd_work_group_size", "work_group_size_hint"] {
        if let Some(sides) = attached(head, name, nodes) {
            attributes.push(format!("{name}({})", sides.join(",").replace("i32 ", "")));
        }
    }
    if let Some([example, sign]) = attached(head, "vec_type_hint", nodes).as_deref() {
        let (ty, _) = example.rsplit_once(' ')?;
        let ty = ty.trim_matches(['<', '>']);
        let (length, element) = ty.split_once(" x ").unwrap_or(("", ty));
        let is_unsigned = element.starts_with('i') && *sign == "i32 0";
        let prefix = if is_unsigned { "u" } else { "" };
        let element = match element {
            "i8" => "char",
            "i16" => "short",
            "i32" => "int",
            "i64" => "long",
            float => float,
        };
        attributes.push(format!("vec_type_hint({prefix}{element}{length})"));
    }
    let kernel = symbol(head).filter(|_| !attributes.is_empty())?;
    Some(format!(
        "{KERNEL_ATTRIBUTES}{kernel}.{}",
        attributes.join(" ")
    ))
}

/// Many files may have an `inline` function from one header. Without optimisation clang marks all
/// functions `noinline`, so it is not known which those are.
fn uniqueness(comment: &str, head: &str) -> Option<String> {
    let is_offered = head.contains(" spir_func ") && !head.starts_with("define internal ");
    let name = symbol(head).filter(|_| is_offered && !comment.contains("inline"))?;
    Some(format!("{UNIQUE_FUNCTION}{name}"))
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
