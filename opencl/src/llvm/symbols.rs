//! Makes the functions `static` that no other file will call.
//!
//! The optimiser then drops those that nothing uses before it spends time on them, which is most
//! of a large header.

use super::syntax::{rewrite_lines, symbol};
use crate::link::Exports;

/// The names of the functions and variables that the text offers to other files.
pub(crate) fn definitions(text: &str) -> Vec<String> {
    let is_offered = |line: &&str| {
        let linkage = match line.strip_prefix("define ") {
            Some(rest) => rest,
            None if line.starts_with('@') => line.split_once(" = ").map_or("", |(_, rest)| rest),
            None => return false,
        };
        let hidden = [
            "internal ",
            "private ",
            "external ",
            "available_externally ",
        ];
        !hidden.iter().any(|word| linkage.starts_with(word))
    };
    text.lines().filter(is_offered).filter_map(symbol).collect()
}

pub(super) fn internalize(text: &str, exports: &Exports) -> String {
    let mut heads = text.lines().filter(|line| line.starts_with("define "));
    let has_kernels = heads.any(|line| line.contains(" spir_kernel "));
    rewrite_lines(text, |line| {
        let rest = line
            .strip_prefix("define ")?
            .trim_start_matches("dso_local ");
        let is_private =
            rest.starts_with("spir_func ") && !exports.has(&symbol(rest)?, has_kernels);
        is_private.then(|| format!("define internal {rest}"))
    })
}
