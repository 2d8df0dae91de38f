//! How a routine is called.
//!
//! The caller's mask comes in `s1`, and the words of the arguments in `v1`, `v2` and so on. The words
//! of the results go back in the same registers. Most routines save no register: a caller keeps its
//! values out of those that the routine is known to overwrite.

use regalloc2::{PReg, PRegSet, RegClass};
use rustc_hash::FxHashMap;

use crate::ir::Routine;

pub(super) const MASK: PReg = PReg::new(1, RegClass::Int);

/// Where the argument or result with this index lies. Many instructions wait for `v0` without
/// reading it, so that is left out.
pub(super) fn word(index: usize) -> PReg {
    PReg::new(1 + index, RegClass::Vector)
}

/// What a caller must know of compiled code.
#[derive(Clone, Copy, Default)]
pub(crate) struct Convention {
    /// The registers that it or its callees write.
    pub(super) clobbers: PRegSet,
    /// Arithmetic without branches runs in all lanes, and needs no mask.
    pub(super) takes_mask: bool,
    pub(super) result_count: usize,
    /// Its frame, and the deepest chain of its callees' frames.
    pub(crate) stack_bytes: u32,
}

pub(crate) type Callees = FxHashMap<Routine, Convention>;
