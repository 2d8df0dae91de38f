//! The geometry of a dispatch: its work-groups, and their wavefronts. Stepping needs no division.

use std::array;

use nyuzi_isa::LANES;
use nyuzi_isa::convention::{RECIPROCAL_SHIFT, Shape};

const WAVEFRONT_ITEMS: u32 = LANES as u32;

/// No dispatch gets this far, so a larger grid can be cut here, which keeps sums from overflowing.
const MAX_GROUPS: u64 = 1 << 62;

/// A work-group's size in one dimension.
#[derive(Clone, Copy, Default)]
pub(super) struct Extent {
    pub(super) size: u32,
    pub(super) reciprocal: u32,
}

impl Extent {
    fn new(size: u32) -> Self {
        Self {
            size,
            reciprocal: (1u32 << RECIPROCAL_SHIFT).div_ceil(size),
        }
    }

    /// The quotient and remainder of an id within a work-group.
    #[inline]
    fn divide(self, id: u32) -> (u32, u32) {
        let quotient = (id * self.reciprocal) >> RECIPROCAL_SHIFT;
        (quotient, id - quotient * self.size)
    }
}

pub(super) struct Grid {
    pub(super) group_count: [u32; 3],
    pub(super) total_groups: u64,
    whole: [Extent; 3],
    /// The extents of the last group in each dimension.
    edge: [Extent; 3],
    pub(super) lanes: u32,
}

impl Grid {
    /// No size may be 0.
    pub(super) fn new(grid_size: [u32; 3], group_size: [u32; 3]) -> Self {
        let group_count: [u32; 3] =
            array::from_fn(|axis| grid_size[axis].div_ceil(group_size[axis]));
        let total = group_count
            .iter()
            .fold(1, |total: u64, &count| total.saturating_mul(count.into()));
        let edge = |axis: usize| grid_size[axis] - (group_count[axis] - 1) * group_size[axis];
        Self {
            group_count,
            total_groups: total.min(MAX_GROUPS),
            whole: group_size.map(Extent::new),
            edge: array::from_fn(|axis| Extent::new(edge(axis))),
            lanes: WAVEFRONT_ITEMS,
        }
    }

    /// The wavefronts of the largest work-group.
    pub(super) fn wavefronts_per_group(&self) -> u32 {
        self.group([0; 3]).wavefronts()
    }

    /// The axis along which groups follow each other, and how many of the same size follow `id`
    /// along it.
    #[inline]
    pub(super) fn line_after(&self, id: [u32; 3]) -> (usize, u32) {
        let axis = (0..2).find(|&axis| self.group_count[axis] > 1).unwrap_or(2);
        let has_edge = self.edge[axis].size != self.whole[axis].size;
        let after = self.group_count[axis] - 1 - id[axis];
        (axis, after.saturating_sub(has_edge.into()))
    }

    /// Moves a group id on by `steps` groups in flattened order.
    #[inline]
    pub(super) fn advance(&self, id: &mut [u32; 3], steps: u64) {
        let mut carry = steps;
        for (id, count) in id.iter_mut().zip(self.group_count) {
            let sum = u64::from(*id) + carry;
            let count = u64::from(count);
            (carry, *id) = match sum.checked_sub(count) {
                None => (0, sum as u32),
                Some(0) => (1, 0),
                Some(_) => (sum / count, (sum % count) as u32),
            };
            if carry == 0 {
                break;
            }
        }
    }

    #[inline]
    pub(super) fn group(&self, id: [u32; 3]) -> GroupGeometry {
        let extent = |axis: usize| {
            let is_last = id[axis] + 1 == self.group_count[axis];
            if is_last {
                self.edge[axis]
            } else {
                self.whole[axis]
            }
        };
        let origin = |axis: usize| id[axis] * self.whole[axis].size;
        let extents = [extent(0), extent(1), extent(2)];
        GroupGeometry {
            id,
            origin: [origin(0), origin(1), origin(2)],
            extents,
            items: extents[0].size * extents[1].size * extents[2].size,
            lanes: self.lanes,
        }
    }
}

/// Where a work-group lies.
#[derive(Clone, Copy, Default)]
pub(super) struct GroupGeometry {
    pub(super) id: [u32; 3],
    /// The absolute id of its first work-item.
    pub(super) origin: [u32; 3],
    pub(super) extents: [Extent; 3],
    pub(super) items: u32,
    /// The work-items in a full wavefront, a power of two.
    pub(super) lanes: u32,
}

impl GroupGeometry {
    #[inline]
    pub(super) fn wavefronts(&self) -> u32 {
        (self.items + self.lanes - 1) >> self.lanes.trailing_zeros()
    }

    #[inline]
    fn local_id(&self, flat_id: u32) -> [u32; 3] {
        let (row, x) = self.extents[0].divide(flat_id);
        let (z, y) = self.extents[1].divide(row);
        [x, y, z]
    }

    pub(super) fn absolute_id(&self, flat_id: u32) -> [u32; 3] {
        let local = self.local_id(flat_id);
        array::from_fn(|axis| self.origin[axis] + local[axis])
    }

    /// The wavefront that begins at `flat_id`.
    #[inline]
    pub(super) fn wavefront(&self, flat_id: u32) -> Wavefront {
        let local_id = self.local_id(flat_id);
        let lanes = (self.items - flat_id).min(self.lanes);
        let shape = if local_id[0] + lanes > self.extents[0].size {
            Shape::Any
        } else if (local_id[0] | self.origin[0]).is_multiple_of(WAVEFRONT_ITEMS) {
            Shape::AlignedRow
        } else {
            Shape::Row
        };
        Wavefront {
            flat_id,
            local_id,
            lanes,
            shape,
        }
    }
}

/// Where a wavefront lies in its work-group. The ids are those of lane 0.
#[derive(Clone, Copy)]
pub(super) struct Wavefront {
    pub(super) flat_id: u32,
    pub(super) local_id: [u32; 3],
    /// Its work-items. There are more than 16 if it stands for a whole work-group.
    pub(super) lanes: u32,
    pub(super) shape: Shape,
}

impl Wavefront {
    /// The lanes of the registers that it uses.
    #[inline]
    pub(super) fn vector_lanes(&self) -> u32 {
        self.lanes.min(WAVEFRONT_ITEMS)
    }

    /// How many wavefronts it stands for.
    #[inline]
    pub(super) fn count(&self) -> u64 {
        self.lanes.div_ceil(WAVEFRONT_ITEMS).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn group_ids_follow_flattened_order_far_beyond_32_bits() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let size = [u32::MAX >> random.u32(..32), random.u32(1..1000), u32::MAX];
            let grid = Grid::new(size, [random.u32(1..100), 3, 1]);
            let [columns, rows, _] = grid.group_count.map(u64::from);
            let mut id = [0; 3];
            let mut flat = 0;
            for _ in 0..20 {
                let steps = random.u64(..grid.total_groups - flat) >> random.u32(..64);
                grid.advance(&mut id, steps);
                flat += steps;
                assert_eq!(
                    id.map(u64::from),
                    [flat % columns, flat / columns % rows, flat / columns / rows]
                );
                let group = grid.group(id);
                let last = group.absolute_id(group.items - 1);
                assert!((0..3).all(|axis| last[axis] < size[axis]));
            }
        }
    }
}
