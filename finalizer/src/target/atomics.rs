//! Atomic operations. The lanes take turns, unless they all have the same address.
//!
//! Nyuzi's own atomics are 32 bits wide and end at its L2 cache. So they serve a word within the
//! agent, and the controller does the rest. On bare metal there is nothing beyond the agent, and a
//! lock guards what is wider. A context that runs a whole work-group has that group's
//! memory to itself, and needs neither.

use nyuzi_isa::convention::{AtomicOperation, AtomicTarget};

use super::{Target, bare, controller};
use crate::ir::{Access, Op, Reach, Type, Val};
use crate::library::atomics::{Request, update_word};

/// Gives the old value. `ty` is void if that is not wanted. `has_group` tells whether the context runs
/// the whole work-group.
pub(super) fn lower<'b>(
    operation: AtomicOperation,
    reach: Reach,
    target: Target,
    has_group: bool,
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
    let has_controller = target == Target::Controller;
    match (reach, request.operand.ty(), operation) {
        (Reach::Signal, ..) => controller::atomic(AtomicTarget::Signal, request, ty),
        (Reach::Group, ..) if has_group => request.combined(undisturbed),
        (_, Type::Wide, _) if has_controller => controller::atomic(AtomicTarget::Wide, request, ty),
        (_, Type::Wide, _) => request.combined(|request, lanes| {
            bare::with_lock_of(request.target, lanes, || undisturbed(request, lanes))
        }),
        (Reach::System, ..) if has_controller => {
            controller::atomic(AtomicTarget::Word, request, ty)
        }
        (.., AtomicOperation::Load) => request
            .target
            .unary(Op::Load(Access::VOLATILE_WORD), Type::Word),
        (.., AtomicOperation::Exchange) if ty == Type::Void => b.op(
            Op::Store(Access::VOLATILE_WORD),
            Type::Void,
            &[request.target, request.operand],
        ),
        _ => request.combined(|request, lanes| {
            update_word(request.target, lanes, |old| request.apply(old))
        }),
    }
}

fn undisturbed<'b>(request: Request<'b>, lanes: Val<'b>) -> Val<'b> {
    let b = lanes.builder();
    let addresses = || (0..).map(|word: u32| request.target + 4 * word);
    let mut words =
        addresses().map(|address| b.op(Op::ScalarLoad(4), Type::Word, &[address, lanes]));
    let old = Val::from_words(request.operand.ty(), &mut words);
    // The high word is ready last. Stores that follow at once merge in the store buffer.
    let stores = Vec::from_iter(request.apply(old).words().into_iter().zip(addresses()));
    for (word, address) in stores.into_iter().rev() {
        b.effect(Op::ScalarStore(4), &[address, word, lanes]);
    }
    old
}
