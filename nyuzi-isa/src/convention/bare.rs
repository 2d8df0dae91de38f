//! What code for a stock Nyuzi agrees on with the firmware of an exported image. This is plumbing
//! between this workspace's crates, and may change in any release.
//!
//! There is no controller. Each context has a *block* of memory instead, whose address the firmware
//! puts in `s0`. The block has the controller's [registers](super::register) that describe the dispatch
//! and the context, those to jump through, `GROUP_SEGMENT`, and the words below.
//!
//! The wavefronts of a dispatch are numbered through all work-groups. Each group has as many numbers
//! as the largest needs, so those at the grid's edge leave some unused.

use std::array;

use super::Shape;
use crate::LANES;

/// The number of the wavefront that the context runs next.
pub const NEXT: u32 = 0x090;
/// The number after the last that it has claimed. If [`NEXT`] is below this when the context exits,
/// it wants to be started again at [`ENTRY`].
pub const END: u32 = 0x094;
/// The address at which it was started.
pub const ENTRY: u32 = 0x098;
/// The addresses of the kernel's entries, indexed by [`Shape`].
pub const ENTRIES: u32 = 0x09c;
/// How many numbers it claims at a time. With 0 it exits instead.
pub const CLAIM: u32 = 0x0a8;
/// The address of the word with the first number that no context has claimed.
pub const UNCLAIMED: u32 = 0x0ac;

/// The address of the locks for 64-bit atomics. They lie as the values do, modulo [`LOCK_BYTES`].
pub const LOCKS: u32 = 0x400;
/// A power of two.
pub const LOCK_BYTES: u32 = 0x400;

/// A flag of a [descriptor](super::KernelDescriptor): the kernel may park at a barrier.
pub const HAS_BARRIERS: u32 = 1 << 16;

/// Below this, a multiplication by a 32-bit reciprocal divides a wavefront's number exactly.
pub const MAX_WAVEFRONTS: u64 = 1 << 31;

/// The grid that a kernel is compiled for. No size is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    /// The work-items in each dimension.
    pub grid: [u32; 3],
    /// Those of a whole work-group.
    pub group: [u32; 3],
    /// Those of a full wavefront.
    pub lanes: u32,
}

impl Geometry {
    /// The number of work-groups in each dimension.
    pub fn group_count(&self) -> [u32; 3] {
        array::from_fn(|axis| self.grid[axis].div_ceil(self.group[axis]))
    }

    /// The size of the first work-group, which no other exceeds.
    pub fn first_group(&self) -> [u32; 3] {
        array::from_fn(|axis| self.group[axis].min(self.grid[axis]))
    }

    /// The size of the last one.
    pub fn last_group(&self) -> [u32; 3] {
        array::from_fn(|axis| (self.grid[axis] - 1) % self.group[axis] + 1)
    }

    /// How many work-groups there are.
    pub fn groups(&self) -> u64 {
        let counts = self.group_count().into_iter();
        counts.fold(1, |all, count| all.saturating_mul(count.into()))
    }

    /// How many numbers each work-group has.
    pub fn wavefronts_per_group(&self) -> u32 {
        let items: u32 = self.first_group().iter().product();
        items.div_ceil(self.lanes)
    }

    /// How many numbers there are.
    pub fn wavefronts(&self) -> u64 {
        self.groups()
            .saturating_mul(self.wavefronts_per_group().into())
    }

    /// The shape that all wavefronts have, if that is plain from the sizes.
    pub fn common_shape(&self) -> Option<Shape> {
        let [width, height, depth] = self.first_group();
        let is_aligned = |width: u32| width.is_multiple_of(LANES as u32);
        if self.lanes == 1 {
            Some(Shape::Row)
        } else if height * depth == 1 {
            (is_aligned(width) || self.group_count()[0] == 1).then_some(Shape::AlignedRow)
        } else {
            (is_aligned(width) && is_aligned(self.last_group()[0])).then_some(Shape::AlignedRow)
        }
    }
}
