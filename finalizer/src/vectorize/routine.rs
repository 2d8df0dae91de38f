//! The code around a routine's body, and calls of routines.

use std::collections::BTreeMap;

use super::memory::first_lane;
use crate::ir::{Behavior, Builder, Function, Heat, Op, Routine, Type, Val, Var};
use crate::target::{Context, Target};

/// For each result of a routine, what each lane has set it to.
pub(super) type Outputs = BTreeMap<u8, Var>;

/// A routine runs once, under its caller's mask. Leaves the builder where its body begins.
pub(super) fn begin<'b>(b: &'b Builder, body: &Function, target: Target) -> (Context<'b>, Outputs) {
    let mut outputs = Outputs::new();
    for inst in body.reachable_insts() {
        if let Op::Output(index) = inst.op {
            outputs.insert(index, b.var(Type::Word));
        }
    }
    let entry = b.current_block();
    let end = b.block(Heat::Hot);
    b.switch_to(end);
    b.set_outputs(outputs.values().map(|&var| b.get(var)));
    b.switch_to(entry);
    (Context::of_routine(b, body, target, end), outputs)
}

/// The lanes in which to run a call. A pure one with uniform arguments may run in all, and is then
/// free to leave the loop over wavefronts.
pub(super) fn mask_of_call(routine: Routine, is_uniform: bool, active: Val<'_>) -> Val<'_> {
    if is_uniform && routine.behavior() == Behavior::Pure {
        active.builder().truth(true)
    } else {
        active
    }
}

/// A routine is vector code, so a uniform result must be fetched from a lane that ran it.
pub(super) fn uniform_result<'b>(routine: Routine, result: Val<'b>, active: Val<'b>) -> Val<'b> {
    result.read_lane(first_lane(mask_of_call(routine, true, active)))
}
