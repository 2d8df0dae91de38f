//! Rewrites what is valid OpenCL C, or what the optimiser makes of it, and `llvm-spirv` refuses.

use super::syntax::{instruction, rewrite_lines, split_metadata};

/// The functions whose first argument is a `cl_mem_fence_flags`.
const FENCES: [&str; 5] = [
    "@_Z7barrierj(",
    "@_Z9mem_fencej(",
    "@_Z14read_mem_fencej(",
    "@_Z15write_mem_fencej(",
    "@_Z18work_group_barrierj(",
];

/// `CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE`
const ALL_MEMORY: u32 = 3;

/// For the checks, a function that is called with a barrier's flags if those are not constant.
pub(crate) const BARRIER_FLAGS: &str = "nyuzi.barrier_flags";

pub(super) fn legalize(text: &str, is_for_checks: bool) -> String {
    // The width of the selector, while the cases of its switch are being read.
    let mut selector_bits = None;
    let mut switches = 0;
    let mut samplers = 0;
    let mut legal = rewrite_lines(text, |line| {
        if let Some((bits, start)) = widen_switch(line, switches) {
            selector_bits = Some(bits);
            switches += 1;
            Some(start)
        } else if let Some(case) = selector_bits.and_then(|bits| widen_case(line, bits)) {
            Some(case)
        } else {
            selector_bits = None;
            let legal = thaw(line).or_else(|| fix_fence_flags(line, is_for_checks));
            let legal = legal.or_else(|| cast_stored_sampler(line, &mut samplers));
            give_arrays_a_length(legal.as_deref().unwrap_or(line)).or(legal)
        }
    });
    if legal.contains(&format!("call spir_func void @{BARRIER_FLAGS}(")) {
        legal += &format!("declare spir_func void @{BARRIER_FLAGS}(i32)\n");
    }
    legal
}

/// Turns a `freeze` into a copy, which is all that it is here. There is one for as little as `a / b`
/// beside `a % b`.
fn thaw(line: &str) -> Option<String> {
    let (result, rest) = instruction(line, "freeze")?;
    let (operand, metadata) = split_metadata(rest);
    Some(format!(
        "  {result} = select i1 true, {operand}, {operand}{metadata}"
    ))
}

/// With typed pointers, `llvm-spirv` gives a parameter another type of sampler than a variable, and
/// then stops at a store of the one to the other. `count` is that of the stores so far.
fn cast_stored_sampler(line: &str, count: &mut usize) -> Option<String> {
    const SAMPLER: &str = "%opencl.sampler_t addrspace(2)*";
    let operands = line.strip_prefix("  store ")?.strip_prefix(SAMPLER)?;
    let (value, rest) = operands.strip_prefix(' ')?.split_once(", ")?;
    *count += 1;
    let cast = format!("%sampler.stored.{count}");
    Some(format!(
        "  {cast} = bitcast {SAMPLER} {value} to {SAMPLER}\n  store {SAMPLER} {cast}, {rest}"
    ))
}

/// Flags that are not constant become those for all memory, which covers whatever they would say.
fn fix_fence_flags(line: &str, is_for_checks: bool) -> Option<String> {
    let start = FENCES
        .iter()
        .find_map(|name| Some(line.find(name)? + name.len()))?;
    let (call, rest) = line.split_at(start);
    let (rest, metadata) = split_metadata(rest);
    let (flags, attributes) = rest.rsplit_once(')')?;
    let is_constant = flags.rsplit(' ').next()?.parse::<i64>().is_ok();
    let is_call = line.starts_with("  ");
    if !is_call || is_constant {
        return None;
    }
    let fixed = format!("{call}i32 {ALL_MEMORY}){attributes}{metadata}");
    Some(if is_for_checks && call.ends_with("barrierj(") {
        format!("  call spir_func void @{BARRIER_FLAGS}({flags}){metadata}\n{fixed}")
    } else {
        fixed
    })
}

/// `extern constant int table[];` has the length 0, which SPIR-V does not allow. Nothing depends on
/// the length, except the layout of a struct, which is left alone.
fn give_arrays_a_length(line: &str) -> Option<String> {
    let is_code = line.starts_with(['@', ' ']) && !line.contains(" c\"");
    (is_code && line.contains("[0 x ")).then(|| line.replace("[0 x ", "[1 x "))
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
    let lines = format!("  {wide} = zext i{bits} {selector} to i64\n  switch i64 {wide}, {rest}");
    Some((bits, lines))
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
