//! Atomic operations. The lanes take turns.
//!
//! Nyuzi's own atomics are 32 bits wide and end at its L2 cache. So they serve a word within the
//! agent, and the controller does the rest.

use nyuzi_isa::convention::{Atomic, AtomicOperation, AtomicTarget, register};

use super::{with_high_word, write};
use crate::ir::{Access, Op, Reach, Type, Val};
use crate::library::atomics::{Request, update_word};

/// Gives the old value. `ty` is void if that is not wanted.
pub(super) fn lower<'b>(
    operation: AtomicOperation,
    reach: Reach,
    ty: Type,
    args: &[Val<'b>],
) -> Val<'b> {
    let request = Request {
        operation,
        target: args[0],
        operand: args[1],
        expected: args[2],
    };
    let b = request.target.builder();
    match (reach, request.operand.ty(), operation) {
        (Reach::Signal, ..) => by_controller(AtomicTarget::Signal, request),
        (_, Type::Wide, _) => by_controller(AtomicTarget::Wide, request),
        (Reach::System, ..) => by_controller(AtomicTarget::Word, request),
        (.., AtomicOperation::Load) => request.target.unary(Op::Load(Access::WORD), Type::Word),
        (.., AtomicOperation::Exchange) if ty == Type::Void => b.op(
            Op::Store(Access::WORD),
            Type::Void,
            &[request.target, request.operand],
        ),
        _ => request.lane_by_lane(|request, lanes| {
            update_word(request.target, lanes, |old| request.apply(old))
        }),
    }
}

fn by_controller(target: AtomicTarget, request: Request<'_>) -> Val<'_> {
    // The controller cannot see a store that is still in this thread's buffer.
    request.target.builder().effect(Op::MemoryBarrier, &[]);
    request.lane_by_lane(|request, lanes| {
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
        if target == AtomicTarget::Word {
            low
        } else {
            with_high_word(low)
        }
    })
}
