//! Ids, sizes and base addresses. The controller knows lane 0's ids, and the other lanes' follow.

use nyuzi_isa::LANES;
use nyuzi_isa::convention::{RECIPROCAL_SHIFT, SEGMENT_ALIGNMENT, Shape, register};

use crate::ir::{Builder, Op, Query, Type, Val};

/// HSA aligns a kernel's arguments to this.
const KERNARG_ALIGNMENT: u32 = 16;

pub(super) fn answer(b: &Builder, query: Query, shape: Shape) -> Val<'_> {
    let wide = |register| of_dispatch(b, register).pair(of_dispatch(b, register + 4));
    match query {
        Query::AbsoluteId(dimension) if shape == Shape::Any => {
            let absolute = of_wavefront(b, along(register::ABSOLUTE_ID, dimension));
            let local = of_wavefront(b, along(register::LOCAL_ID, dimension));
            absolute - local + any_local_id(b, dimension)
        }
        Query::LocalId(dimension) if shape == Shape::Any => any_local_id(b, dimension),
        Query::AbsoluteId(dimension) => id_in_row(b, register::ABSOLUTE_ID, dimension, shape),
        Query::LocalId(dimension) => id_in_row(b, register::LOCAL_ID, dimension, shape),
        Query::FlatId => flat_id(b),
        Query::GroupId(dimension) => of_wavefront(b, along(register::GROUP_ID, dimension)),
        Query::CurrentGroupSize(dimension) => {
            of_wavefront(b, along(register::CURRENT_GROUP_SIZE, dimension))
        }
        Query::GroupSize(dimension) => of_dispatch(b, along(register::GROUP_SIZE, dimension)),
        Query::GridSize(dimension) => of_dispatch(b, along(register::GRID_SIZE, dimension)),
        Query::GroupCount(dimension) => of_dispatch(b, along(register::GROUP_COUNT, dimension)),
        Query::Dimensions => of_dispatch(b, register::DIMENSIONS),
        Query::PacketId => wide(register::PACKET_ID),
        Query::CompletionSignal => wide(register::COMPLETION_SIGNAL),
        Query::ContextId => of_dispatch(b, register::CONTEXT_ID),
        Query::ContextCount => of_dispatch(b, register::CONTEXT_LIMIT),
        Query::CoreCount => of_dispatch(b, register::CORE_COUNT),
        Query::KernargBase => of_dispatch(b, register::KERNARG).multiple_of(KERNARG_ALIGNMENT),
        Query::KernargHost => wide(register::KERNARG_HOST),
        Query::ImageBase => of_dispatch(b, register::IMAGE).multiple_of(SEGMENT_ALIGNMENT),
        Query::GroupBase => of_wavefront(b, register::GROUP_SEGMENT).multiple_of(SEGMENT_ALIGNMENT),
        Query::GroupBytes => of_dispatch(b, register::GROUP_BYTES),
        Query::PrivateBase => of_dispatch(b, register::STACK_LIMIT).multiple_of(SEGMENT_ALIGNMENT),
        Query::PrivateBytes => of_dispatch(b, register::PRIVATE_BYTES),
    }
}

pub(crate) fn is_group_base(op: Op) -> bool {
    op == Op::Wavefront(register::GROUP_SEGMENT)
}

/// Private memory lies in the stack.
pub(crate) fn is_stack_base(op: Op) -> bool {
    op == Op::Dispatch(register::STACK_LIMIT)
}

pub(super) fn of_dispatch(b: &Builder, register: u32) -> Val<'_> {
    b.op(Op::Dispatch(register), Type::Word, &[])
}

pub(super) fn of_wavefront(b: &Builder, register: u32) -> Val<'_> {
    b.op(Op::Wavefront(register), Type::Word, &[])
}

pub(super) fn along(register_of_x: u32, dimension: u8) -> u32 {
    register_of_x + 4 * u32::from(dimension)
}

fn flat_id(b: &Builder) -> Val<'_> {
    of_wavefront(b, register::FLAT_ID) + b.lane_id()
}

/// Divides the flat id by the work-group's sides, by way of their reciprocals.
fn any_local_id(b: &Builder, dimension: u8) -> Val<'_> {
    let mut id = flat_id(b);
    for side in 0..=dimension.min(1) {
        let reciprocal = of_wavefront(b, along(register::ROW_RECIPROCAL, side));
        let quotient = (id * reciprocal) >> RECIPROCAL_SHIFT;
        if side == dimension {
            return id - quotient * of_wavefront(b, along(register::CURRENT_GROUP_SIZE, side));
        }
        id = quotient;
    }
    id
}

fn id_in_row(b: &Builder, register_of_x: u32, dimension: u8, shape: Shape) -> Val<'_> {
    let first = of_wavefront(b, along(register_of_x, dimension));
    match (dimension, shape) {
        (0, Shape::AlignedRow) => first.multiple_of(LANES as u32) + b.lane_id(),
        (0, _) => first + b.lane_id(),
        _ => first,
    }
}
