//! What is found in a block: its stencils, and the sums of their taps.

use rustc_hash::FxHashMap;

use crate::analysis::Linear;
use crate::ir::Value;

/// In elements. A strip of bytes then lies in eight words.
pub(super) const MAX_REACH: u32 = 13;

/// The stencils of one block.
#[derive(Default)]
pub(super) struct Stencils {
    /// In the order of their first loads.
    pub(super) all: Vec<Stencil>,
    /// The loads of the stencils, and the sums of them.
    pub(super) sums: FxHashMap<Value, Sum>,
}

pub(super) struct Stencil {
    /// The positions in the block of its first load, where all of it is loaded, and of its last.
    pub(super) positions: std::ops::Range<usize>,
    /// The size of an element.
    pub(super) bytes: u8,
    /// The address of each row's first column, were nothing clamped.
    pub(super) rows: Vec<Linear>,
    /// In order of distance.
    pub(super) columns: Vec<Column>,
    /// Each has a weight for each row.
    pub(super) mixes: Vec<Vec<u32>>,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Column {
    /// From the first column, in elements.
    pub(super) distance: u32,
    pub(super) clamp: Option<Clamp>,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Clamp {
    pub(super) index: Value,
    /// What the index is where the clamp changes nothing.
    pub(super) unclamped: Linear,
}

pub(super) struct Sum {
    /// By the index of their stencil.
    pub(super) taps: Vec<(usize, Vec<Tap>)>,
    pub(super) rest: Linear,
}

/// A multiple of one column of a mix.
pub(super) struct Tap {
    pub(super) column: usize,
    pub(super) mix: usize,
    pub(super) factor: u32,
}
