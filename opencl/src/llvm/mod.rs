//! Rewrites LLVM's text between the runs of `clang` and `llvm-spirv`.
//!
//! Each rewrite knows a few forms of line and leaves all others alone. None depends on whether
//! pointers are typed or opaque.

mod initializers;
mod legalize;
mod metadata;
mod symbols;
mod syntax;
mod texts;
mod vector_elements;

pub(crate) use legalize::BARRIER_FLAGS;
pub(crate) use metadata::{FOR_CHECKS, KERNEL_ATTRIBUTES, RELAXED_MATH, UNIQUE_FUNCTION, facts};
pub(crate) use symbols::definitions;
pub(crate) use texts::{texts_in, with_texts};

use crate::link::Exports;

/// Prepares what clang's front end has written, and no pass has touched yet.
pub(crate) fn before_optimiser(text: &str, exports: &Exports, optimises: bool) -> String {
    let text = vector_elements::access_singly(text, optimises);
    let text = initializers::make_constant(&text);
    symbols::internalize(&text, exports)
}

/// Turns what `llvm-spirv` would refuse or lose into what it takes.
pub(crate) fn before_llvm_spirv(text: &str, is_for_checks: bool) -> String {
    metadata::keep_columns_of_calls(&legalize::legalize(text, is_for_checks))
}
