//! The pass `lower-target` for the controller: high-level operations become accesses to its
//! registers, which [`nyuzi_isa::convention`] describes.
//!
//! ```text
//! v1 = query.absolute_id.0      v0 = wavefront.ABSOLUTE_ID
//! barrier                   ►   v1 = add v0, lane_id
//!                               park.BARRIER
//! ```
//!
//! It runs once for each version of a kernel, as the ids are cheaper for a wavefront in a row.

mod atomics;
mod context;
pub(super) mod groups;
mod probes;
mod queries;
pub(crate) mod sequences;

use nyuzi_isa::convention::{Shape, register};

use crate::ir::{Builder, Function, Heat, Offered, Op, Type, Val, expand};
pub(crate) use context::Context;
pub(crate) use queries::{is_group_base, is_stack_base};

/// Parking costs as much as some ten iterations of a short loop, and most loops have ended by then.
const ITERATIONS_PER_YIELD: u32 = 64;

/// `shape` is what may be assumed of the wavefront, and `has_group` tells whether its context is to
/// run the whole work-group.
pub(crate) fn lower(function: &mut Function, shape: Shape, has_group: bool) {
    expand(function, |offered| lower_inst(&offered, shape, has_group));
}

fn lower_inst<'b>(offered: &Offered<'_, 'b>, shape: Shape, has_group: bool) -> Option<Val<'b>> {
    let b = offered.builder;
    let args = offered.args;
    match offered.inst.op {
        Op::Query(query) => return Some(queries::answer(b, query, shape)),
        Op::CoreId => return Some(read(b, register::CORE_ID)),
        Op::Clock => return Some(with_high_word(read(b, register::CLOCK))),
        Op::ReadFlags => return Some(read(b, register::EXCEPTIONS)),
        Op::Atomic(operation, reach) => {
            let ty = offered.inst.ty;
            return Some(atomics::lower(operation, reach, has_group, ty, args));
        }
        Op::Barrier => b.effect(Op::Park(register::BARRIER), &[]),
        Op::Release => _ = read(b, register::RELEASE),
        Op::Acquire => _ = read(b, register::ACQUIRE),
        Op::Yield => b.if_then(
            (args[0] & (ITERATIONS_PER_YIELD - 1)).eq(0),
            Heat::Cold,
            || {
                yield_if_others_wait(b, register::OTHERS_WAITING);
            },
        ),
        Op::BeginWait => write(register::WAIT_BEGINS, b.word(0)),
        Op::KeepWaiting => yield_if_others_wait(b, register::STILL_WAITING),
        Op::RaiseFlags => write(register::RAISE_EXCEPTIONS, args[0]),
        Op::ClearFlags => write(register::CLEAR_EXCEPTIONS, args[0]),
        Op::Probe => probes::send(args[0], args[1], &args[2..]),
        Op::ProbeRow(row) => probes::give_word(row, args[0], args[1]),
        Op::ProbeAnswered => return Some(read(b, nyuzi_isa::internal::PROBE_ANSWERED)),
        Op::ProbeAnswer(row) => return Some(probes::read_answer(row, args[0])),
        _ => return None,
    }
    Some(b.undefined(Type::Void))
}

fn read(b: &Builder, register: u32) -> Val<'_> {
    b.op(Op::IoRead(register), Type::Word, &[])
}

/// A wide value goes to two registers.
fn write(register: u32, value: Val<'_>) {
    for (offset, word) in (register..).step_by(4).zip(value.words()) {
        value.builder().effect(Op::IoWrite(offset), &[word]);
    }
}

/// Completes a 64-bit value of which the controller has just given the low word.
fn with_high_word(low: Val<'_>) -> Val<'_> {
    low.pair(read(low.builder(), register::HIGH_WORD))
}

fn yield_if_others_wait(b: &Builder, question: u32) {
    b.if_then(read(b, question).ne(0), Heat::Cold, || {
        b.effect(Op::Park(register::YIELD), &[]);
    });
}

/// The device address of a uniform host address. If there is none, the first of `lanes` faults.
pub(crate) fn look_up<'b>(low: Val<'b>, high: Val<'b>, lanes: Val<'b>) -> Val<'b> {
    write(register::HOST_ADDRESS, low);
    write(register::HOST_ADDRESS + 4, high);
    lanes.unary(Op::IoRead(register::TRANSLATE), Type::Word)
}

/// The start and the length of the window that the last [`look_up`] found.
pub(crate) fn window(b: &Builder) -> (Val<'_>, Val<'_>) {
    let start = read(b, register::WINDOW_START);
    let bytes = read(b, register::WINDOW_BYTES);
    (start, bytes)
}
