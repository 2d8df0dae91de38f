//! Unrolls short loops whose number of iterations is constant, so that their counters become constants.

use super::{canonicalize_loops, simplify};
use crate::analysis::{CanonicalLoop, Graph, Loops};
use crate::ir::Copier;
use crate::ir::{Block, Function, Heat, Op, Terminator, Type, evaluate};

/// The most instructions that a loop may become, which is a quarter of a small instruction cache.
const MAX_UNROLLED: usize = 1000;
const MAX_ITERATIONS: usize = 16;
/// How many levels of a nest are unrolled.
const MAX_LEVELS: usize = 3;

pub(crate) fn unroll_loops(mut function: Function) -> Function {
    for _ in 0..MAX_LEVELS {
        canonicalize_loops(&mut function);
        let graph = Graph::of(&function);
        let loops = Loops::of(&graph);
        let plan = |the_loop: CanonicalLoop| {
            let iterations = trip_count(&function, &graph, &the_loop)?;
            (the_loop.is_innermost && iterations * the_loop.size(&function) <= MAX_UNROLLED)
                .then_some((the_loop, iterations))
        };
        let plans: Vec<_> = CanonicalLoop::all(&graph, &loops)
            .into_iter()
            .filter_map(plan)
            .collect();
        if plans.is_empty() {
            break;
        }
        let copier = Copier::new(
            function,
            graph.order(),
            plans.iter().map(|(the_loop, _)| the_loop.blocks.as_slice()),
        );
        for (the_loop, iterations) in &plans {
            unroll(&copier, the_loop, *iterations);
        }
        // The first pass settles the branches; only then can the second see through them.
        function = simplify(simplify(copier.builder.finish()));
    }
    function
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
    let (start, step) = (
        function.as_constant(counter.start)?,
        function.as_constant(counter.step)?,
    );
    (1..=MAX_ITERATIONS).find(|&iteration| {
        let value = (start + offset + step * (iteration as u64 - 1)) & Type::Word.ones();
        let taken = usize::from(evaluate(comparison, Type::Word, value, bound) == Some(0));
        !the_loop.blocks.contains(&edges[taken].target)
    })
}
