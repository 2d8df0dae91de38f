//! Unrolls short loops whose number of rounds is constant, so that their counters become constants.

use super::copier::Copier;
use super::{shape_loops, simplify};
use crate::analysis::{Graph, Loops, ShapedLoop};
use crate::ir::{Block, Exit, Function, Heat, Op, Type, evaluate};

/// The most instructions that a loop may become, which is a quarter of a small instruction cache.
const MAX_UNROLLED: usize = 1000;
const MAX_ROUNDS: usize = 16;
/// How many levels of a nest are unrolled.
const MAX_LEVELS: usize = 3;

pub(crate) fn unroll_loops(mut function: Function) -> Function {
    for _ in 0..MAX_LEVELS {
        shape_loops(&mut function);
        let graph = Graph::of(&function);
        let loops = Loops::of(&graph);
        let plan = |shaped: ShapedLoop| {
            let rounds = count_rounds(&function, &graph, &shaped)?;
            (shaped.is_innermost && rounds * shaped.size(&function) <= MAX_UNROLLED)
                .then_some((shaped, rounds))
        };
        let plans: Vec<_> = ShapedLoop::all(&graph, &loops)
            .into_iter()
            .filter_map(plan)
            .collect();
        if plans.is_empty() {
            break;
        }
        let copier = Copier::new(
            function,
            graph.order(),
            plans.iter().map(|(shaped, _)| shaped.blocks.as_slice()),
        );
        for (shaped, rounds) in &plans {
            unroll(&copier, shaped, *rounds);
        }
        // The first pass settles the branches; only then can the second see through them.
        function = simplify(simplify(copier.builder.finish()));
    }
    function
}

fn unroll(copier: &Copier, shaped: &ShapedLoop, rounds: usize) {
    let copies: Vec<_> = (1..rounds)
        .map(|_| copier.copy(&shaped.blocks, Heat::Hot))
        .collect();
    let mut latch = shaped.latch;
    for copy in copies {
        copier.change_exit(latch, |exit| {
            exit.edges_mut()[0].target = copy[&shaped.header()]
        });
        latch = copy[&shaped.latch];
    }
    copier.change_exit(latch, |never_reached| *never_reached = Exit::Return);
}

/// How often the header runs at most.
fn count_rounds(function: &Function, graph: &Graph, shaped: &ShapedLoop) -> Option<usize> {
    let always_run = shaped
        .blocks
        .iter()
        .filter(|&&block| graph.dominates(block, shaped.latch));
    always_run
        .filter_map(|&block| rounds_until_exit(function, shaped, block))
        .min()
}

fn rounds_until_exit(function: &Function, shaped: &ShapedLoop, block: Block) -> Option<usize> {
    let Exit::Branch(condition, edges) = &function[block].exit else {
        return None;
    };
    let comparison @ Op::Compare(..) = function[*condition].op else {
        return None;
    };
    let (tested, bound) = function.with_constant(*condition, comparison)?;
    let (param, offset) = function.base_and_offset(tested);
    let counter = shaped
        .counters(function)
        .find(|counter| counter.param == param)?;
    let (start, step) = (
        function.as_constant(counter.start)?,
        function.as_constant(counter.step)?,
    );
    (1..=MAX_ROUNDS).find(|&round| {
        let value = (start + offset + step * (round as u64 - 1)) & Type::Word.ones();
        let taken = usize::from(evaluate(comparison, Type::Word, value, bound) == Some(0));
        !shaped.blocks.contains(&edges[taken].target)
    })
}
