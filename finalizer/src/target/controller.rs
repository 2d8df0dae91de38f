//! What only the controller does: it deals out wavefronts, translates addresses, and serves the
//! atomics that Nyuzi cannot.

use nyuzi_isa::convention::{Atomic, AtomicOperation, AtomicTarget, register};

use super::{read, write};
use crate::ir::{Block, Builder, Heat, Op, Type, Val};
use crate::library::atomics::Request;

/// Gives the lanes of the next wavefront, and the block that asks for a further one.
pub(super) fn ask_for_wavefronts(
    b: &Builder,
    uses_group_memory: bool,
    done: Block,
) -> (Val<'_>, Block) {
    let [next_wavefront, start] = [Heat::Hot; 2].map(|heat| b.block(heat));
    b.jump(next_wavefront);
    b.switch_to(next_wavefront);
    if uses_group_memory {
        // Another work-group may be given this memory as soon as the wavefront ends.
        b.effect(Op::MemoryBarrier, &[]);
    }
    let lanes = read(b, register::NEXT_WAVEFRONT);
    b.branch(lanes.ne(0), start, done);
    b.switch_to(start);
    (lanes, next_wavefront)
}

/// The device address of the host address that lies at `argument`, or 0.
pub(super) fn try_to_translate(argument: Val<'_>) -> Val<'_> {
    for half in [0, 4] {
        let word = (argument + half).unary(Op::ConstantLoad, Type::Word);
        write(register::HOST_ADDRESS + half, word);
    }
    read(argument.builder(), register::TRY_TRANSLATE)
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

/// Completes a 64-bit value of which the controller has just given the low word.
pub(super) fn with_high_word(low: Val<'_>) -> Val<'_> {
    low.pair(read(low.builder(), register::HIGH_WORD))
}

pub(super) fn atomic<'b>(target: AtomicTarget, request: Request<'b>, ty: Type) -> Val<'b> {
    // The controller cannot see a store that is still in this thread's buffer.
    request.target.builder().effect(Op::MemoryBarrier, &[]);
    let serve = |request: Request<'b>, lanes: Val<'b>| {
        let operation = request.operation;
        write(register::ATOMIC_TARGET, request.target);
        if operation != AtomicOperation::Load {
            write(register::ATOMIC_OPERAND, request.operand);
        }
        if operation == AtomicOperation::CompareExchange {
            write(register::ATOMIC_EXPECTED, request.expected);
        }
        let start = Op::IoRead(Atomic { target, operation }.register());
        let low = lanes.unary(start, Type::Word);
        match ty {
            Type::Wide => with_high_word(low),
            _ => low.resize(request.operand.ty(), false),
        }
    };
    match target {
        // Whoever waits for a signal may look for each of its values.
        AtomicTarget::Signal => request.lane_by_lane(serve),
        _ => request.combined(serve),
    }
}
