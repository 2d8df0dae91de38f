//! From a wavefront's number to all that the controller would say of it.
//!
//! The grid's sizes are constants, so most of this folds to a few shifts, or to nothing.

use nyuzi_isa::LANES;
use nyuzi_isa::convention::bare::{self, Geometry};
use nyuzi_isa::convention::{RECIPROCAL_SHIFT, Shape, register};

use crate::ir::{Builder, Heat, Op, Order, Type, Val};
use crate::target::queries::of_dispatch;
use crate::target::{read, write};

#[derive(Clone, Copy)]
pub(in crate::target) struct Numbered<'b> {
    number: Val<'b>,
    geometry: Geometry,
    /// The size of its work-group where that lies at the grid's end.
    last_group: [u32; 3],
    /// If that has been worked out already.
    place: Option<Place<'b>>,
}

/// What is harder to work out for a partial work-group than for a whole one.
#[derive(Clone, Copy)]
struct Place<'b> {
    local_id: [Val<'b>; 3],
    side: [Val<'b>; 3],
    reciprocal: [Val<'b>; 3],
    lanes: Val<'b>,
}

impl<'b> Numbered<'b> {
    pub(super) fn new(number: Val<'b>, geometry: Geometry) -> Self {
        Self {
            number,
            geometry,
            last_group: geometry.last_group(),
            place: None,
        }
    }

    /// Builds `check` and all that depends on its work-group's size twice: for whole work-groups, which are
    /// most and for which the size is a constant, and for partial ones.
    pub(super) fn by_size_of_group(self, check: impl Fn(Self)) -> Self {
        if !self.may_be_partial() {
            check(self);
            return self;
        }
        let b = self.number.builder();
        let word = || b.var(Type::Word);
        let [local_id, side, reciprocal] = [(); 3].map(|()| [word(), word(), word()]);
        let lanes = word();
        let locate = |wavefront: Self| {
            check(wavefront);
            for axis in 0..3 {
                b.set(local_id[axis], wavefront.local_id(axis));
                b.set(side[axis], wavefront.side(axis));
                b.set(reciprocal[axis], wavefront.reciprocal(axis));
            }
            b.set(lanes, wavefront.lanes());
        };
        let whole = Self {
            last_group: self.geometry.first_group(),
            ..self
        };
        b.if_else(
            self.is_partial(),
            Heat::Aside,
            || locate(self),
            || locate(whole),
        );
        let place = Place {
            local_id: local_id.map(|it| b.get(it)),
            side: side.map(|it| b.get(it)),
            reciprocal: reciprocal.map(|it| b.get(it)),
            lanes: b.get(lanes),
        };
        Self {
            place: Some(place),
            ..self
        }
    }

    pub(super) fn may_be_partial(self) -> bool {
        self.geometry.first_group() != self.last_group
    }

    fn is_partial(self) -> Val<'b> {
        let is_cut = |&axis: &usize| self.geometry.first_group()[axis] != self.last_group[axis];
        let at_edges = (0..3).filter(is_cut).map(|axis| self.is_last(axis));
        at_edges.reduce(|a, b| a | b).expect("an axis is cut")
    }

    fn is_last(self, axis: usize) -> Val<'b> {
        self.group_id(axis)
            .eq(self.geometry.group_count()[axis] - 1)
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
        match self.place {
            Some(place) => place.lanes,
            None => (self.number.like(1) << self.lane_count()) - 1,
        }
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
        let [first, last] = [self.geometry.first_group(), self.last_group];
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
        if let Some(place) = self.place {
            return place.local_id[axis];
        }
        let [first, last] = [self.geometry.first_group(), self.last_group];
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
        match self.place {
            Some(place) => place.side[axis],
            None => self.of_side(axis, |side| side),
        }
    }

    fn reciprocal(self, axis: usize) -> Val<'b> {
        match self.place {
            Some(place) => place.reciprocal[axis],
            None => self.of_side(axis, |side| (1_u32 << RECIPROCAL_SHIFT).div_ceil(side)),
        }
    }

    /// A function of its work-group's size along an axis, which is less at the grid's edge.
    fn of_side(self, axis: usize, function: fn(u32) -> u32) -> Val<'b> {
        let [inside, at_edge] = [self.geometry.first_group(), self.last_group]
            .map(|size| self.number.like(function(size[axis])));
        if inside.as_constant() == at_edge.as_constant() {
            return inside;
        }
        self.is_last(axis).select(at_edge, inside)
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
