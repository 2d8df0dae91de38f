//! Device memory for stacks and group segments.

use std::sync::Arc;

use axi::{Allocation, MapError, PAGE_BYTES, Permissions, Smmu};
use nyuzi_isa::convention::SEGMENT_ALIGNMENT;

/// A pool that has grown beyond this is not kept for the next dispatch.
const KEPT_BYTES: usize = 4 << 20;

/// About how much of the device's address space a segment takes, with its stagger and guard.
pub(super) fn footprint(bytes: u32) -> u64 {
    u64::from(bytes) + (72 << 10)
}

/// Where in its first page the `index`th segment begins. Neighbours lie far apart, so that the
/// threads of a core do not compete for the same cache sets.
fn stagger(index: usize) -> u32 {
    const POSITIONS: u32 = PAGE_BYTES / SEGMENT_ALIGNMENT;
    let position = (index as u32).reverse_bits() >> (u32::BITS - POSITIONS.ilog2());
    position * SEGMENT_ALIGNMENT
}

/// Numbered segments that outlive a dispatch. The SMMU leaves unmapped pages between them.
pub(super) struct SegmentPool {
    smmu: Arc<Smmu>,
    segments: Vec<Allocation>,
}

impl SegmentPool {
    pub(super) fn new(smmu: Arc<Smmu>) -> Self {
        Self {
            smmu,
            segments: Vec::new(),
        }
    }

    /// The address of segment `index`, made at least `bytes` long. All lower ones must exist.
    pub(super) fn provide(&mut self, index: usize, bytes: u32) -> Result<u32, MapError> {
        let needed = stagger(index) as usize + bytes as usize;
        if self
            .segments
            .get(index)
            .is_none_or(|segment| segment.bytes() < needed)
        {
            let bytes = needed.next_multiple_of(PAGE_BYTES as usize);
            let segment = self.smmu.allocate(bytes, Permissions::READ_WRITE)?;
            match self.segments.get_mut(index) {
                Some(outgrown) => *outgrown = segment,
                None => self.segments.push(segment),
            }
        }
        Ok(self.segments[index].device_address() + stagger(index))
    }

    /// Frees what is too much to keep for the next dispatch.
    pub(super) fn trim(&mut self) {
        let mut total = 0;
        self.segments.retain(|segment| {
            total += segment.bytes();
            total <= KEPT_BYTES
        });
    }
}
