//! From a wavefront's number to all that the controller would say of it.
//!
//! The grid's sizes are constants, so most of this folds to a few shifts, or to nothing.

use nyuzi_isa::LANES;
use nyuzi_isa::convention::bare::{self, Geometry};
use nyuzi_isa::convention::{RECIPROCAL_SHIFT, Shape, register};

use crate::ir::{Builder, Op, Order, Val};
use crate::target::queries::of_dispatch;
use crate::target::{read, write};

#[derive(Clone, Copy)]
pub(in crate::target) struct Numbered<'b> {
    number: Val<'b>,
    geometry: Geometry,
}

impl<'b> Numbered<'b> {
    pub(super) fn new(number: Val<'b>, geometry: Geometry) -> Self {
        Self { number, geometry }
    }

    pub(in crate::target) fn tell_routines(self) {
        write(bare::NEXT, self.number);
    }

    pub(in crate::target) fn of_caller(b: &'b Builder, geometry: Geometry) -> Self {
        Self::new(read(b, bare::NEXT), geometry)
    }

    /// What the controller's register for the wavefront would hold.
    pub(in crate::target) fn register(self, offset: u32) -> Val<'b> {
        let axis = |of_x: u32| (offset - of_x) as usize / 4;
        match offset {
            register::ABSOLUTE_ID..register::LOCAL_ID => {
                self.absolute_id(axis(register::ABSOLUTE_ID))
            }
            register::LOCAL_ID..register::GROUP_ID => self.local_id(axis(register::LOCAL_ID)),
            register::GROUP_ID..register::CURRENT_GROUP_SIZE => {
                self.group_id(axis(register::GROUP_ID))
            }
            register::CURRENT_GROUP_SIZE..register::FLAT_ID => {
                self.side(axis(register::CURRENT_GROUP_SIZE))
            }
            register::FLAT_ID => self.flat_id(),
            register::ROW_RECIPROCAL..register::GROUP_SEGMENT => {
                self.reciprocal(axis(register::ROW_RECIPROCAL))
            }
            // A context keeps its group memory.
            _ => of_dispatch(self.number.builder(), offset),
        }
    }

    /// Whether its work-group is large enough to have it.
    pub(super) fn exists(self) -> Val<'b> {
        self.flat_id().lt(self.items())
    }

    /// The mask of its lanes.
    pub(in crate::target) fn lanes(self) -> Val<'b> {
        (self.number.like(1) << self.lane_count()) - 1
    }

    /// The one of `choices` that is for its shape.
    pub(super) fn by_shape(self, choices: impl Fn(Shape) -> Val<'b>) -> Val<'b> {
        let x = self.local_id(0);
        let is_aligned = ((x | self.absolute_id(0)) & (LANES as u32 - 1)).eq(0);
        let in_row = is_aligned.select(choices(Shape::AlignedRow), choices(Shape::Row));
        let leaves_row = self.side(0).lt(x + self.lane_count());
        leaves_row.select(choices(Shape::Any), in_row)
    }

    fn lane_count(self) -> Val<'b> {
        let lanes = self.geometry.lanes;
        let [first, last] = [self.geometry.first_group(), self.geometry.last_group()];
        let least_factor = |axis: usize| 1 << (first[axis] | last[axis]).trailing_zeros();
        match (0..3).map(least_factor).product::<u32>() >= lanes {
            true => self.number.like(lanes),
            false => (self.items() - self.flat_id()).min(lanes, Order::Unsigned),
        }
    }

    /// The flattened id of its work-group, and its place in that.
    fn group_and_place(self) -> (Val<'b>, Val<'b>) {
        divide(self.number, self.geometry.wavefronts_per_group())
    }

    fn flat_id(self) -> Val<'b> {
        self.group_and_place().1 * self.geometry.lanes
    }

    fn group_id(self, axis: usize) -> Val<'b> {
        coordinate(self.group_and_place().0, self.geometry.group_count(), axis)
    }

    fn local_id(self, axis: usize) -> Val<'b> {
        let [first, last] = [self.geometry.first_group(), self.geometry.last_group()];
        if first[..2] == last[..2] || first[1..] == [1, 1] {
            return coordinate(self.flat_id(), first, axis);
        }
        let mut id = self.flat_id();
        for side in 0..=axis.min(1) {
            let quotient = (id * self.reciprocal(side)) >> RECIPROCAL_SHIFT;
            if side == axis {
                return id - quotient * self.side(side);
            }
            id = quotient;
        }
        id
    }

    fn absolute_id(self, axis: usize) -> Val<'b> {
        self.group_id(axis) * self.geometry.group[axis] + self.local_id(axis)
    }

    fn items(self) -> Val<'b> {
        self.side(0) * self.side(1) * self.side(2)
    }

    fn side(self, axis: usize) -> Val<'b> {
        self.of_side(axis, |side| side)
    }

    fn reciprocal(self, axis: usize) -> Val<'b> {
        self.of_side(axis, |side| (1_u32 << RECIPROCAL_SHIFT).div_ceil(side))
    }

    /// A function of its work-group's size along an axis, which is less at the grid's edge.
    fn of_side(self, axis: usize, function: fn(u32) -> u32) -> Val<'b> {
        let [inside, at_edge] = [self.geometry.first_group(), self.geometry.last_group()]
            .map(|size| self.number.like(function(size[axis])));
        if inside.as_constant() == at_edge.as_constant() {
            return inside;
        }
        let last = self.geometry.group_count()[axis] - 1;
        self.group_id(axis).eq(last).select(at_edge, inside)
    }
}

/// One coordinate of the element with a flattened index.
fn coordinate(index: Val<'_>, size: [u32; 3], axis: usize) -> Val<'_> {
    if size[axis] == 1 {
        return index.like(0);
    }
    let beyond = size[..axis]
        .iter()
        .fold(index, |rest, &it| divide(rest, it).0);
    match size[axis + 1..].iter().all(|&it| it == 1) {
        true => beyond,
        false => divide(beyond, size[axis]).1,
    }
}

/// The quotient and the remainder of a number below 2^31.
fn divide(number: Val<'_>, divisor: u32) -> (Val<'_>, Val<'_>) {
    let shift = divisor.ilog2();
    if divisor.is_power_of_two() {
        return (number >> shift, number & (divisor - 1));
    }
    let reciprocal = (1_u64 << (32 + shift)).div_ceil(divisor.into());
    let quotient = number.binary(Op::MulHighUnsigned, reciprocal as u32) >> shift;
    (quotient, number - quotient * divisor)
}
