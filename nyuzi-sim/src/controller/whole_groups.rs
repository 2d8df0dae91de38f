//! Kernels with barriers, run so that one context has a whole work-group.

use axi::MemoryView;
use bytemuck::Zeroable;
use nyuzi_isa::LANES;
use nyuzi_isa::convention::{KernelDescriptor, SEGMENT_ALIGNMENT, Shape, WAVEFRONT_REGISTER};

use super::grid::{Grid, Wavefront};
use crate::semantics::Thread;

/// Every hardware thread may start a context, so one that needs more stack than this parks instead.
const MAX_STACK_BYTES: u64 = 4 << 20;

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

    let largest = grid.group([0; 3]);
    let last = grid.group(grid.group_count.map(|count| count - 1));
    let widths = [largest, last].map(|group| group.extents[0].size);
    if second.flags & KernelDescriptor::ONE_ROW != 0 && largest.items != widths[0] {
        return None;
    }
    let shape = match widths
        .iter()
        .all(|width| width.is_multiple_of(LANES as u32))
    {
        true => Shape::AlignedRow,
        false => Shape::Any,
    };
    let lanes = u64::from(largest.items.next_multiple_of(LANES as u32));
    let bytes = u64::from(second.stack_bytes.max(1)) + lanes * u64::from(second.private_bytes);
    (bytes <= MAX_STACK_BYTES).then(|| Version {
        entry: second.entries[shape as usize],
        stack_bytes: (bytes as u32).next_multiple_of(SEGMENT_ALIGNMENT),
    })
}

/// The flattened id of the work-item that `thread` runs in `lane`, while it has `work`.
pub(super) fn item_in_lane(work: &Wavefront, thread: &Thread, lane: u32) -> u32 {
    let first = match work.lanes > LANES as u32 {
        true => thread.registers.scalars[usize::from(WAVEFRONT_REGISTER.0)],
        false => 0,
    };
    work.flat_id + first.saturating_add(lane).min(work.lanes - 1)
}
