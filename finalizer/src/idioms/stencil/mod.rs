//! Loads of neighbouring elements, such as a filter's taps, share their block accesses.
//!
//! The loads of a *row* differ by a constant, or would if no index were clamped. Rows with the same
//! *columns* form a stencil. Each row is loaded once, as a window of 32 elements, and a tap is a
//! shuffle of it. A shuffle is linear, so where taps are added up, whole windows are added first, to
//! a *mix* of rows. A separable filter has one mix, however many taps it has.

mod find;
mod pairs;
mod sums;
mod windows;

use rustc_hash::FxHashMap;

use crate::analysis::Linear;
use crate::ir::Value;
pub(crate) use find::Finder;
pub(crate) use windows::Windows;

/// In elements. A window of bytes then lies in eight words.
const MAX_REACH: u32 = 13;

/// The stencils of one block.
#[derive(Default)]
pub(crate) struct Stencils {
    /// In the order of their first loads.
    pub(crate) all: Vec<Stencil>,
    /// The loads of the stencils, and the sums of them.
    pub(crate) sums: FxHashMap<Value, Sum>,
}

pub(crate) struct Stencil {
    /// The positions in the block of its first load, where all of it is loaded, and of its last.
    pub(crate) positions: std::ops::Range<usize>,
    /// The size of an element.
    bytes: u8,
    /// The address of each row's first column, were nothing clamped.
    rows: Vec<Linear>,
    /// In order of distance.
    columns: Vec<Column>,
    /// Each has a weight for each row.
    mixes: Vec<Vec<u32>>,
}

#[derive(Clone, PartialEq, Eq)]
struct Column {
    /// From the first column, in elements.
    distance: u32,
    clamp: Option<Clamp>,
}

#[derive(Clone, PartialEq, Eq)]
struct Clamp {
    index: Value,
    /// What the index is where the clamp changes nothing.
    unclamped: Linear,
}

pub(crate) struct Sum {
    /// By the index of their stencil.
    pub(crate) taps: Vec<(usize, Vec<Tap>)>,
    pub(crate) rest: Linear,
}

/// A multiple of one column of a mix.
pub(crate) struct Tap {
    column: usize,
    mix: usize,
    factor: u32,
}
