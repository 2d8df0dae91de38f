//! Kernels with barriers, run so that one context has a whole work-group.

use axi::MemoryView;
use bytemuck::Zeroable;
use nyuzi_isa::LANES;
use nyuzi_isa::convention::{KernelDescriptor, WAVEFRONT_REGISTER};

use super::grid::{Grid, Wavefront};
use crate::semantics::Thread;

pub(super) struct Version {
    /// Its offset in the image.
    pub(super) entry: u32,
    pub(super) stack_bytes: u32,
}

/// The code that runs the whole work-groups of `grid`, if the kernel has any.
pub(super) fn version(
    kernel: &KernelDescriptor,
    image: u32,
    grid: &Grid,
    view: &MemoryView<'_>,
) -> Option<Version> {
    if kernel.flags & KernelDescriptor::HAS_SECOND == 0 {
        return None;
    }
    let mut second = KernelDescriptor::zeroed();
    let address = image.wrapping_add(kernel.offset);
    let address = address.wrapping_add(size_of::<KernelDescriptor>() as u32);
    view.read(address, bytemuck::bytes_of_mut(&mut second))
        .ok()?;

    let first = grid.group([0; 3]).extents.map(|extent| extent.size);
    let last = grid.group(grid.group_count.map(|count| count - 1));
    let (entry, stack_bytes) = second.for_whole_groups(first, last.extents[0].size)?;
    Some(Version { entry, stack_bytes })
}

/// The flattened id of the work-item that `thread` runs in `lane`, while it has `work`.
pub(super) fn item_in_lane(work: &Wavefront, thread: &Thread, lane: u32) -> u32 {
    let first = match work.lanes > LANES as u32 {
        true => thread.registers.scalars[usize::from(WAVEFRONT_REGISTER.0)],
        false => 0,
    };
    work.flat_id + first.saturating_add(lane).min(work.lanes - 1)
}
