//! The pass `lower-math`: floating-point arithmetic and division become what Nyuzi has.
//!
//! ```text
//! v2 = math.float.f32.add.near v0, v1      v2 = unit_add v0, v1
//! v5 = math.float.f64.mul.near v3, v4  ►   v6 = call.math.float.f64.mul.near <the four words>
//!                                          v5 = pair <result.0 v6>, <result.1 v6>
//! ```
//!
//! The floating-point unit does what it gets right. The rest is the library's integer code: short
//! code for ordinary operands, and behind a cold branch the general code, of up to 500 instructions.
//! In place, such code profits from constant and invariant operands, and saves two jumps and some
//! moves. But the instruction cache holds only 8,192 instructions, so a function has a budget for
//! it. The innermost loops are served first, and all that does not fit is a call of a routine.

use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;
use nyuzi_isa::Fpu;

use crate::ir::{
    Block, Builder, Effect, FloatOp, Function, Graph, Heat, Inst, Integer, Kind, Location, Loops,
    Math, Op, Query, Routine, Type, Val, Value, expand,
};
use crate::library::float::custom::FloatUnits;
use crate::library::float::{Attempt, relaxed, short, unit};
use crate::library::math::{compute, size};

/// Code up to this size is always in place, as a call would cost about a third as much again.
const ALWAYS_IN_PLACE: usize = 40;

/// A call of code up to this size costs about a fifth more, so it counts half against the budget.
const SHORT: usize = 60;

/// `budget` is the most instructions that the other code in place may add.
pub(crate) fn lower_math(function: &mut Function, units: FloatUnits, budget: usize) -> bool {
    let fpu = units.fpu;
    if !function.has_op(|op| matches!(op, Op::Math(_))) {
        return false;
    }
    // Routines are vector code, which a scalar kernel is there to do without.
    let may_call = function.kind != Kind::ScalarKernel;
    let is_in_budget = blocks_in_budget(function, units, budget);
    let is_invariant = dispatch_invariants(function);
    expand(function, |offered| {
        let Op::Math(math) = offered.inst.op else {
            return None;
        };
        let b = offered.builder;
        // The software folds away for constants.
        if !offered.args.iter().copied().all(is_constant)
            && let Some(result) = units.instruction(math, offered.args)
        {
            return Some(result);
        }
        if let Math::Relaxed(op) = math
            && let Some(attempt) = relaxed::attempt(fpu, op, offered.args)
        {
            return Some(mended(attempt, math.exact(), offered.args, may_call));
        }
        let (math, args) = narrowed(math.exact(), offered.args);
        b.set_location(Location {
            is_software_float: is_software_float(fpu, math),
            ..b.location()
        });
        if let Some(attempt) = unit::attempt(fpu, math, &args) {
            return Some(mended(attempt, math, &args, may_call));
        }
        // A call can leave the loop over wavefronts, and code with a branch cannot.
        let leaves_loop = short::size(math).is_some()
            && offered.inst.args.iter().all(|&arg| is_invariant[arg])
            && !args.iter().copied().all(is_constant);
        let fits = is_in_budget[offered.block] || is_cheap(math, |it| is_constant(args[it]));
        Some(if may_call && (leaves_loop || !fits) {
            call(b, Routine::Math, math, &args)
        } else {
            software(math, &args, may_call)
        })
    });
    true
}

/// A fused multiply-add is some 30 instructions even where the unit does each of them.
fn is_software_float(fpu: Fpu, math: Math) -> bool {
    match math {
        Math::Divide(_) | Math::Remainder(_) => false,
        Math::Float(_, FloatOp::MultiplyAdd(_)) => true,
        _ => !unit::handles(fpu, math),
    }
}

/// Converts a word in place of a wide integer that is known to be one, such as an id.
fn narrowed<'b>(math: Math, args: &[Val<'b>]) -> (Math, Vec<Val<'b>>) {
    if let Math::Float(format, FloatOp::FromInteger(source, direction)) = math
        && source.ty() == Type::Wide
        && args[0].high().as_constant() == Some(0)
    {
        let word = Integer {
            is_signed: false,
            bits: 32,
        };
        let math = Math::Float(format, FloatOp::FromInteger(word, direction));
        return (math, vec![args[0].low()]);
    }
    (math, args.to_vec())
}

fn software<'b>(math: Math, args: &[Val<'b>], may_call: bool) -> Val<'b> {
    match short::attempt(math, args) {
        Some(attempt) => mended(attempt, math, args, may_call),
        None => compute(math, args),
    }
}

/// The attempt's result, and where it fails that of the general code.
fn mended<'b>(attempt: Attempt<'b>, math: Math, args: &[Val<'b>], may_call: bool) -> Val<'b> {
    let b = attempt.value.builder();
    let general = || {
        if may_call && size(math) > ALWAYS_IN_PLACE && !args.iter().copied().all(is_constant) {
            call(b, Routine::RareMath, math, args)
        } else {
            compute(math, args)
        }
    };
    b.choose(attempt.fails, Heat::Cold, general, || attempt.value)
}

/// The values that are the same throughout a dispatch, such as the product of two arguments.
fn dispatch_invariants(function: &Function) -> SecondaryMap<Value, bool> {
    let mut is_invariant = SecondaryMap::new();
    for (value, inst) in function.insts.iter() {
        is_invariant[value] = inst.op.is_literal();
    }
    for block in Graph::order_of(function) {
        for &value in &function[block].insts {
            let inst = &function[value];
            is_invariant[value] = match inst.op {
                Op::Query(query) => matches!(
                    query,
                    Query::KernargBase
                        | Query::GridSize(_)
                        | Query::GroupSize(_)
                        | Query::GroupCount(_)
                ),
                op => {
                    op.effect() == Effect::Pure
                        && !inst.args.is_empty()
                        && inst.args.iter().all(|&arg| is_invariant[arg])
                }
            };
        }
    }
    is_invariant
}

/// The instructions that ordinary operands take in software.
fn usual_size(math: Math) -> usize {
    short::size(math).unwrap_or_else(|| size(math))
}

fn is_constant(value: Val<'_>) -> bool {
    value.as_constant().is_some()
}

/// `is_constant` tells it of the argument with an index.
fn is_cheap(math: Math, is_constant: impl Fn(usize) -> bool) -> bool {
    let folds = (0..math.argument_types().len()).all(&is_constant);
    let multiplies = matches!(math, Math::Divide(_) | Math::Remainder(_)) && is_constant(1);
    folds || multiplies || usual_size(math) <= ALWAYS_IN_PLACE
}

/// The blocks whose software goes in place. Those at one depth of loops go together or not at all:
/// if some of them were calls, the routines would be in the cache anyway.
fn blocks_in_budget(
    function: &Function,
    units: FloatUnits,
    budget: usize,
) -> SecondaryMap<Block, bool> {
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
            let size = math_size(function, &function[value], units);
            total += if size <= SHORT { size / 2 } else { size };
        }
        for block in blocks {
            is_in_budget[block] = total <= budget;
        }
    }
    is_in_budget
}

/// The size of an instruction's software, if that counts against the budget; or else 0.
pub(crate) fn math_size(function: &Function, inst: &Inst, units: FloatUnits) -> usize {
    let fpu = units.fpu;
    let is_constant = |index: usize| function.as_constant(inst.args[index]).is_some();
    let math = match inst.op {
        Op::Math(math) if units.has_instruction(math) => return 0,
        Op::Math(Math::Relaxed(_)) if fpu != Fpu::None => return 0,
        Op::Math(math) => math.exact(),
        _ => return 0,
    };
    if unit::handles(fpu, math) || is_cheap(math, is_constant) {
        return 0;
    }
    usual_size(math)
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

/// The body of [`Routine::Math`], or if `is_rare` of [`Routine::RareMath`].
pub(crate) fn math_routine(math: Math, is_rare: bool) -> Function {
    let b = Builder::of_kind(Kind::Routine);
    b.set_location(Location {
        is_software_float: is_software_float(Fpu::None, math),
        ..Location::default()
    });
    let mut inputs = b.inputs();
    let types = math.argument_types().into_iter();
    let args: Vec<_> = types.map(|ty| Val::from_words(ty, &mut inputs)).collect();
    let result = if is_rare {
        compute(math, &args)
    } else {
        // With a call in it, the usual path would need a frame.
        software(math, &args, false)
    };
    b.set_outputs(result.words());
    drop(inputs);
    b.finish()
}
