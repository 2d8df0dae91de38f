//! Gives the wavefronts in the interior of a grid code of their own.
//!
//! An index that is clamped to a border is no longer strided, and needs a gather. But in all wavefronts
//! except those at the border, the clamp changes nothing. One test at the start tells them apart.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::plan::{Plan, Spread};
use crate::ir::{Aliases, Builder, Effect, Function, Heat, Op, Type, Val, Value};
use crate::passes::{Copier, shape_loops, simplify};

/// Beyond this many clamps, the test would cost more than it is likely to save.
const MAX_CLAMPS: usize = 32;
/// The longest chain of instructions that the test repeats.
const MAX_DEPTH: u8 = 12;

pub(crate) fn separate_interior(mut function: Function) -> Function {
    shape_loops(&mut function);
    let Ok(plan) = Plan::of(&function) else {
        return function;
    };
    let (clamps, mut order) = (find_clamps(&function, &plan), plan.layout.blocks().to_vec());
    if clamps.is_empty() || clamps.len() > MAX_CLAMPS {
        return function;
    }
    let interior = function.add_block(Heat::Hot);
    function[interior] = std::mem::take(&mut function[Function::ENTRY]);
    order[0] = interior;

    let copier = Copier::new(function, &order, [order.as_slice()].into_iter());
    let border = copier.copy(&order, Heat::Aside)[&interior];
    let b = &copier.builder;
    b.switch_to(Function::ENTRY);
    let (mut repeated, mut aliases) = (FxHashMap::default(), Aliases::default());
    let mut is_clamped = b.truth(false);
    for &(condition, usually) in &clamps {
        is_clamped = is_clamped | (repeat(b, condition, &mut repeated) ^ b.truth(usually));
        aliases.insert(condition, b.truth(usually).value());
    }
    b.branch(
        (is_clamped & b.op(Op::Active, Type::Bool, &[])).any(),
        border,
        interior,
    );
    let mut function = copier.builder.finish();
    aliases.apply(&mut function, &order);
    simplify(function)
}

/// The conditions of choices between a strided value and a uniform one that can be computed at the
/// start, and what each is when the strided value is chosen.
fn find_clamps(function: &Function, plan: &Plan<'_>) -> Vec<(Value, bool)> {
    let mut depths: SecondaryMap<Value, Option<u8>> = SecondaryMap::new();
    let mut is_like_strided: SecondaryMap<Value, bool> = SecondaryMap::new();
    let mut clamps = Vec::new();
    for &value in plan
        .layout
        .blocks()
        .iter()
        .flat_map(|&block| &function[block].insts)
    {
        let inst = &function[value];
        let depth_of = |arg: Value| {
            if function[arg].op.is_literal() {
                Some(0)
            } else {
                depths[arg]
            }
        };
        let depth = inst
            .args
            .iter()
            .try_fold(1, |depth: u8, &arg| Some(depth.max(depth_of(arg)? + 1)));
        depths[value] =
            depth.filter(|&depth| depth <= MAX_DEPTH && inst.op.effect() == Effect::Pure);
        is_like_strided[value] = matches!(plan.spread(value), Spread::Strided(1..));

        if let (Op::Select, &[condition, yes, no]) = (inst.op, inst.args.as_slice())
            && depths[condition].is_some()
            && function[condition]
                .args
                .iter()
                .any(|&arg| is_like_strided[arg])
            && let Some(usually) = [(no, yes), (yes, no)].iter().position(|&(kept, bound)| {
                is_like_strided[kept] && plan.spread(bound) == Spread::UNIFORM
            })
        {
            clamps.push((condition, usually == 1));
            is_like_strided[value] = true;
        }
    }
    clamps.sort_unstable();
    clamps.dedup_by_key(|&mut (condition, _)| condition);
    clamps
}

/// Computes a pure value again, in the current block.
fn repeat<'b>(b: &'b Builder, value: Value, repeated: &mut FxHashMap<Value, Val<'b>>) -> Val<'b> {
    let inst = b.with_function(|function| function[value].clone());
    if inst.op.is_literal() {
        return b.val(value);
    } else if let Some(&known) = repeated.get(&value) {
        return known;
    }
    let args: Vec<_> = inst
        .args
        .iter()
        .map(|&arg| repeat(b, arg, repeated))
        .collect();
    b.set_line(inst.line);
    *repeated
        .entry(value)
        .or_insert(b.op(inst.op, inst.ty, &args))
}
