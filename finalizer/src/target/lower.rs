//! The pass `lower-target`: high-level operations become accesses to the registers that
//! [`nyuzi_isa::convention`] describes.
//!
//! ```text
//! v1 = query.absolute_id.0      v0 = wavefront.ABSOLUTE_ID
//! barrier                   ►   v1 = add v0, lane_id
//!                               park.BARRIER
//! ```
//!
//! It runs once for each version of a kernel, as the ids are cheaper for a wavefront in a row.

use nyuzi_isa::convention::{Shape, register};

use super::controller::with_high_word;
use super::{Target, atomics, bare, probes, queries, read, write};
use crate::ir::{Builder, Function, Heat, Offered, Op, Type, Val, expand};

/// Parking costs as much as some ten iterations of a short loop, and most loops have ended by then.
const ITERATIONS_PER_YIELD: u32 = 64;

/// `shape` is what may be assumed of the wavefront, and `has_group` tells whether its context is to
/// run the whole work-group.
pub(crate) fn lower(
    function: &mut Function,
    target: Target,
    shape: Shape,
    has_group: bool,
) -> Result<(), String> {
    if let Target::Bare(_) = target {
        bare::check(function)?;
    }
    expand(function, |it| lower_inst(&it, target, shape, has_group));
    Ok(())
}

fn lower_inst<'b>(
    offered: &Offered<'_, 'b>,
    target: Target,
    shape: Shape,
    has_group: bool,
) -> Option<Val<'b>> {
    let b = offered.builder;
    let args = offered.args;
    match offered.inst.op {
        Op::Query(query) => return Some(queries::answer(b, query, shape)),
        Op::CoreId => return Some(read(b, register::CORE_ID)),
        Op::Clock => return Some(with_high_word(read(b, register::CLOCK))),
        Op::ReadFlags => return Some(read(b, register::EXCEPTIONS)),
        Op::Atomic(operation, reach) => {
            let ty = offered.inst.ty;
            return Some(atomics::lower(
                operation, reach, target, has_group, ty, args,
            ));
        }
        Op::Barrier => b.effect(Op::Park(register::BARRIER), &[]),
        // No one else shares the memory.
        Op::Release | Op::Acquire if target != Target::Controller => {}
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

fn yield_if_others_wait(b: &Builder, question: u32) {
    b.if_then(read(b, question).ne(0), Heat::Cold, || {
        b.effect(Op::Park(register::YIELD), &[]);
    });
}
