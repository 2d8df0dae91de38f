//! The pass `relieve-pressure`: uses values up early in blocks that hold more of them than there are
//! registers.
//!
//! ```text
//! a = load; b = load; c = load        a = load; b = load; s = add a, b
//! s = add a, b; t = add s, c     ►    c = load; t = add s, c
//! ```
//!
//! Compilers for large register files put all the loads of an unrolled sum before its arithmetic.
//! Nyuzi has 32 vector registers, and each spill is a store of ten cycles. An instruction that is a
//! value's last use needs no further register, so it can move up to its arguments for free.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use crate::analysis::Graph;
use crate::ir::{Effect, Function, Value};

/// Of the 32 registers of a kind, some serve values from other blocks, and accesses.
const MAX_ALIVE: usize = 20;

type Uses = SecondaryMap<Value, u32>;

pub(crate) fn relieve_pressure(function: &mut Function) -> bool {
    let order = Graph::order_of(function);
    let uses = function.uses(&order);
    let mut changed = false;
    for block in order {
        let insts = &function[block].insts;
        let pressure = |insts: &[Value]| most_alive(function, insts, &uses).max(MAX_ALIVE);
        if insts.len() > MAX_ALIVE && pressure(insts) > MAX_ALIVE {
            // A value with a few uses is used up too, if they all move.
            let orders = [0, 1, 4]
                .map(|most_uses| hoisted(function, insts, |value| uses[value] <= most_uses));
            let best = orders.into_iter().min_by_key(|order| pressure(order));
            function[block].insts = best.expect("there are orders");
            changed = true;
        }
    }
    changed
}

/// Moves each pure instruction that has a chosen argument in the block up to its last argument.
fn hoisted(function: &Function, insts: &[Value], is_chosen: impl Fn(Value) -> bool) -> Vec<Value> {
    let mut positions: FxHashMap<Value, usize> = FxHashMap::default();
    for (index, &value) in insts.iter().enumerate() {
        let inst = &function[value];
        let own = || {
            inst.args
                .iter()
                .filter_map(|&arg| Some((arg, *positions.get(&arg)?)))
        };
        let moves = inst.op.effect() == Effect::Pure && own().any(|(arg, _)| is_chosen(arg));
        let earliest = own().map(|(_, position)| position).max().filter(|_| moves);
        positions.insert(value, earliest.unwrap_or(index));
    }
    let mut order = insts.to_vec();
    order.sort_by_cached_key(|value| positions[value]);
    order
}

/// The most of the block's own values that are waiting for a use at once.
fn most_alive(function: &Function, insts: &[Value], uses: &Uses) -> usize {
    let mut waiting: FxHashMap<Value, u32> = FxHashMap::default();
    let mut most = 0;
    for &value in insts {
        for arg in &function[value].args {
            match waiting.get_mut(arg) {
                Some(left @ 2..) => *left -= 1,
                _ => _ = waiting.remove(arg),
            }
        }
        waiting.extend((uses[value] > 0).then_some((value, uses[value])));
        most = most.max(waiting.len());
    }
    most
}
