//! The pass `clean-up`: removes what is needless, without looking at what instructions compute.
//!
//! ```text
//!     v1 = add v0, 1
//!     branch true, block1(v0), block2      ►      store v0, 0
//! block1(v2):
//!     store v2, 0
//! ```
//!
//! Other passes leave constant branches, dead code, empty blocks and parameters with one value
//! behind, and count on this one. A needless parameter costs more than a move: it hides that its
//! value is constant, or uniform.

use super::{control_flow, dead_code, params};
use crate::ir::Function;

pub(crate) fn clean_up(function: &mut Function) {
    control_flow::fold_branches(function);
    params::remove_trivial_params(function);
    dead_code::remove_dead_code(function);
    control_flow::skip_empty_blocks(function);
    control_flow::fold_branches(function);
    control_flow::merge_blocks(function);
}
