//! The pass `unroll`: removes a short loop whose trip count is constant.
//!
//! ```text
//! loop(i):                            store 0, 0
//!     store <4 * i>, i       ►        store 4, 1
//!     branch <i + 1 < 3>, ..          store 8, 2
//! ```
//!
//! That saves a taken branch in each iteration. More is gained because the counter becomes a constant:
//! a filter's taps then lie at known distances, which `stencil` needs.

use crate::analysis::{CanonicalLoop, Graph, Loops};
use crate::ir::Copier;
use crate::ir::{Block, Function, Heat, Op, Terminator, Type, evaluate};

/// The most instructions that a loop may become, which is a quarter of a small instruction cache.
const MAX_UNROLLED: usize = 1000;
const MAX_ITERATIONS: usize = 16;

/// Unrolls innermost loops only. The function's loops must be canonical.
pub(crate) fn unroll_loops(function: &mut Function) -> bool {
    let graph = Graph::of(function);
    let mut chosen = Vec::new();
    for the_loop in CanonicalLoop::all(&graph, &Loops::of(&graph)) {
        if the_loop.is_innermost
            && let Some(iterations) = trip_count(function, &graph, &the_loop)
            && iterations * the_loop.size(function) <= MAX_UNROLLED
        {
            chosen.push((the_loop, iterations));
        }
    }
    if chosen.is_empty() {
        return false;
    }
    let regions = chosen
        .iter()
        .map(|(the_loop, _)| the_loop.blocks.as_slice());
    let copier = Copier::new(std::mem::take(function), graph.order(), regions);
    for (the_loop, iterations) in &chosen {
        unroll(&copier, the_loop, *iterations);
    }
    *function = copier.builder.finish();
    true
}

fn unroll(copier: &Copier, the_loop: &CanonicalLoop, iterations: usize) {
    let copies: Vec<_> = (1..iterations)
        .map(|_| copier.copy(&the_loop.blocks, Heat::Hot))
        .collect();
    let mut latch = the_loop.latch;
    for copy in copies {
        copier.change_terminator(latch, |terminator| {
            terminator.edges_mut()[0].target = copy[&the_loop.header()]
        });
        latch = copy[&the_loop.latch];
    }
    copier.change_terminator(latch, |never_reached| *never_reached = Terminator::Return);
}

/// How often the header runs at most.
fn trip_count(function: &Function, graph: &Graph, the_loop: &CanonicalLoop) -> Option<usize> {
    let always_run = the_loop
        .blocks
        .iter()
        .filter(|&&block| graph.dominates(block, the_loop.latch));
    always_run
        .filter_map(|&block| iterations_until_exit(function, the_loop, block))
        .min()
}

fn iterations_until_exit(
    function: &Function,
    the_loop: &CanonicalLoop,
    block: Block,
) -> Option<usize> {
    let Terminator::Branch(condition, edges) = &function[block].terminator else {
        return None;
    };
    let comparison @ Op::Compare(..) = function[*condition].op else {
        return None;
    };
    let (tested, bound) = function.with_constant(*condition, comparison)?;
    let (param, offset) = function.base_and_offset(tested);
    let counter = the_loop
        .counters(function)
        .find(|counter| counter.param == param)?;
    let start = function.as_constant(counter.start)?;
    let step = function.as_constant(counter.step)?;
    (1..=MAX_ITERATIONS).find(|&iteration| {
        let value = (start + offset + step * (iteration as u64 - 1)) & Type::Word.ones();
        let [if_true, if_false] = edges;
        let taken = match evaluate(comparison, Type::Word, value, bound) {
            Some(0) => if_false,
            _ => if_true,
        };
        !the_loop.blocks.contains(&taken.target)
    })
}
