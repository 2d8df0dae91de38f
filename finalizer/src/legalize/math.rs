//! The pass `lower-math`: floating-point arithmetic and division become what Nyuzi has.
//!
//! ```text
//! v2 = math.float.f32.add.near v0, v1      v2 = unit_add v0, v1
//! v5 = math.float.f64.mul.near v3, v4  ►   v6 = call.math.float.f64.mul.near <the four words>
//!                                          v5 = pair <result.0 v6>, <result.1 v6>
//! ```
//!
//! The floating-point unit does what it gets right. The rest is the library's integer code, up to
//! 500 instructions for one operation. In place, that code profits from constant and invariant
//! operands, and saves two jumps and some moves. But the instruction cache holds only 8,192
//! instructions, so a function has a budget for it. The innermost loops are served first, and all
//! that does not fit is a call of a routine.

use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;
use nyuzi_isa::Fpu;

use crate::ir::{
    Block, Builder, FloatOp, Function, Graph, Heat, Inst, Kind, Loops, Math, Op, Routine, Val,
    expand,
};
use crate::library::float::unit;
use crate::library::math::{compute, size};

/// Code up to this size is always in place, as a call would cost about a third as much again.
const ALWAYS_IN_PLACE: usize = 40;

/// A call of code up to this size costs about a fifth more, so it counts half against the budget.
const SHORT: usize = 110;

/// `budget` is the most instructions that the other code in place may add.
pub(crate) fn lower_math(function: &mut Function, fpu: Fpu, budget: usize) -> bool {
    if !function.has_op(|op| matches!(op, Op::Math(_))) {
        return false;
    }
    // Routines are vector code, which a scalar kernel is there to do without.
    let may_call = function.kind != Kind::ScalarKernel;
    let is_in_budget = blocks_in_budget(function, fpu, budget);
    expand(function, |offered| {
        let Op::Math(math) = offered.inst.op else {
            return None;
        };
        let b = offered.builder;
        let args = offered.args;
        let must_be_in_place = !may_call || is_cheap(math, |index| is_constant(args[index]));
        let Some(attempt) = unit::attempt(fpu, math, args) else {
            return Some(if must_be_in_place || is_in_budget[offered.block] {
                compute(math, args)
            } else {
                call(b, Routine::Math, math, args)
            });
        };
        let software = || {
            if must_be_in_place {
                compute(math, args)
            } else {
                call(b, Routine::RareMath, math, args)
            }
        };
        Some(b.choose(attempt.fails, Heat::Cold, software, || attempt.value))
    });
    true
}

fn is_constant(value: Val<'_>) -> bool {
    value.as_constant().is_some()
}

/// `is_constant` tells it of the argument with an index.
fn is_cheap(math: Math, is_constant: impl Fn(usize) -> bool) -> bool {
    let folds = (0..math.argument_types().len()).all(&is_constant);
    let multiplies = matches!(math, Math::Divide(_) | Math::Remainder(_)) && is_constant(1);
    folds || multiplies || size(math) <= ALWAYS_IN_PLACE
}

/// The blocks whose software goes in place. Those at one depth of loops go together or not at all:
/// if some of them were calls, the routines would be in the cache anyway.
fn blocks_in_budget(function: &Function, fpu: Fpu, budget: usize) -> SecondaryMap<Block, bool> {
    let graph = Graph::of(function);
    let loops = Loops::of(&graph);
    let mut by_depth: BTreeMap<usize, Vec<Block>> = BTreeMap::new();
    for &block in graph.order() {
        if function[block].heat != Heat::Cold {
            let depth = loops.around(block).count();
            by_depth.entry(depth).or_default().push(block);
        }
    }
    let mut is_in_budget = SecondaryMap::new();
    let mut total = 0;
    for blocks in by_depth.into_values().rev() {
        for &value in blocks.iter().flat_map(|&block| &function[block].insts) {
            let size = math_size(function, &function[value], fpu);
            total += if size <= SHORT { size / 2 } else { size };
        }
        for block in blocks {
            is_in_budget[block] = total <= budget;
        }
    }
    is_in_budget
}

/// The size of an instruction's software, if that counts against the budget; or else 0.
pub(crate) fn math_size(function: &Function, inst: &Inst, fpu: Fpu) -> usize {
    let is_constant = |index: usize| function.as_constant(inst.args[index]).is_some();
    match inst.op {
        Op::Math(math) if !unit::handles(fpu, math) && !is_cheap(math, is_constant) => size(math),
        _ => 0,
    }
}

fn call<'b>(b: &'b Builder, routine: fn(Math) -> Routine, math: Math, args: &[Val<'b>]) -> Val<'b> {
    // One routine serves both.
    if let Math::Float(format, FloatOp::Subtract(direction)) = math {
        let add = Math::Float(format, FloatOp::Add(direction));
        return call(b, routine, add, &[args[0], args[1] ^ format.sign_bit()]);
    }
    let words: Vec<_> = args.iter().flat_map(|arg| arg.words()).collect();
    let mut results = b.call(routine(math), &words);
    Val::from_words(math.result_type(), &mut results)
}

/// The body of [`Routine::Math`] and of [`Routine::RareMath`].
pub(crate) fn math_routine(math: Math) -> Function {
    let b = Builder::of_kind(Kind::Routine);
    let mut inputs = b.inputs();
    let types = math.argument_types().into_iter();
    let args: Vec<_> = types.map(|ty| Val::from_words(ty, &mut inputs)).collect();
    b.set_outputs(compute(math, &args).words());
    drop(inputs);
    b.finish()
}
