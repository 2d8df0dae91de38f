//! Rewrites what LLVM's optimiser makes and `llvm-spirv` refuses, in LLVM's text.

use std::fmt::Write;

pub(crate) fn for_translator(text: &str) -> String {
    let mut rewritten = String::new();
    // The width of the selector, while its cases are being read.
    let mut switch = None;
    for (number, line) in text.lines().enumerate() {
        let changed = if let Some((bits, start)) = widen_switch(line, number) {
            switch = Some(bits);
            Some(start)
        } else if let Some(case) = switch.and_then(|bits| widen_case(line, bits)) {
            Some(case)
        } else {
            switch = None;
            thaw(line)
        };
        let _ = writeln!(rewritten, "{}", changed.as_deref().unwrap_or(line));
    }
    rewritten
}

/// Turns a `freeze` into a copy, which is all that it is here. There is one for as little as `a / b`
/// beside `a % b`.
fn thaw(line: &str) -> Option<String> {
    let (result, rest) = line.strip_prefix("  %")?.split_once(" = freeze ")?;
    let (operand, metadata) = rest.split_at(rest.find(", !").unwrap_or(rest.len()));
    Some(format!(
        "  %{result} = select i1 true, {operand}, {operand}{metadata}"
    ))
}

/// `switch (x & 3)` becomes a switch on two bits. This gives them, and a switch on 64.
fn widen_switch(line: &str, number: usize) -> Option<(u32, String)> {
    let (bits, rest) = line.strip_prefix("  switch i")?.split_once(' ')?;
    let bits = bits
        .parse()
        .ok()
        .filter(|bits| matches!(bits, 1..=31 | 33..=63))?;
    let (selector, rest) = rest.split_once(", ")?;
    let wide = format!("%switch.wide.{number}");
    Some((
        bits,
        format!("  {wide} = zext i{bits} {selector} to i64\n  switch i64 {wide}, {rest}"),
    ))
}

fn widen_case(line: &str, bits: u32) -> Option<String> {
    let (value, rest) = line
        .strip_prefix(&format!("    i{bits} "))?
        .split_once(", ")?;
    let value = value.parse::<i64>().unwrap_or(i64::from(value == "true"));
    Some(format!(
        "    i64 {}, {rest}",
        value as u64 & ((1 << bits) - 1)
    ))
}
