//! The pass `convert-ifs`: computes both arms of a branch if they are short and pure.
//!
//! ```text
//!     branch c, then, join(x)         y = add x, 7
//! then:                      ►        z = select c, y, x
//!     y = add x, 7                    jump join(z)
//!     jump join(y)
//! ```
//!
//! On Nyuzi a taken branch costs eight cycles, and a divergent one needs masks and tests as well. A
//! `select` is mostly free, as the instruction that computes its first value takes the mask.

use crate::analysis::Graph;
use crate::ir::{Block, Edge, Editor, Effect, Function, Heat, Op, Terminator, Values};

/// The most instructions in both arms together, counting a choice between two values as one.
const MAX_INSTRUCTIONS: usize = 10;

pub(crate) fn convert_ifs(function: &mut Function) -> bool {
    let graph = Graph::of(function);
    let mut editor = Editor::new(std::mem::take(function));
    let mut changed = false;
    for &block in graph.order().iter().rev() {
        changed |= convert(&mut editor, &graph, block).is_some();
    }
    *function = editor.function;
    changed
}

fn convert(editor: &mut Editor, graph: &Graph, block: Block) -> Option<()> {
    let function = &mut editor.function;
    let Terminator::Branch(condition, edges) = &function[block].terminator else {
        return None;
    };
    let condition = *condition;
    let (first, yes) = arm(function, graph, &edges[0]);
    let (second, no) = arm(function, graph, &edges[1]);
    let arms = || first.into_iter().chain(second);
    let choices = yes
        .args
        .iter()
        .zip(&no.args)
        .filter(|(a, b)| a != b)
        .count();
    let size = choices + arms().map(|arm| function[arm].insts.len()).sum::<usize>();
    if yes.target != no.target || size > MAX_INSTRUCTIONS {
        return None;
    }
    for arm in arms() {
        let insts = std::mem::take(&mut function[arm].insts);
        function[block].insts.extend(insts);
    }
    editor.block = block;
    editor.location = function[condition].location;
    let choose = |(&a, &b)| editor.op(Op::Select, editor.function.insts[a].ty, &[condition, a, b]);
    let args: Values = yes.args.iter().zip(&no.args).map(choose).collect();
    editor.function[block].terminator = Terminator::Jump(Edge {
        target: yes.target,
        args,
    });
    Some(())
}

/// The block that `edge` leads through, if that can run whether or not it is chosen, and the edge on.
fn arm(function: &Function, graph: &Graph, edge: &Edge) -> (Option<Block>, Edge) {
    let data = &function[edge.target];
    let is_free = data.heat == Heat::Hot
        && data.params.is_empty()
        && graph.predecessors(edge.target).len() == 1
        && data
            .insts
            .iter()
            .all(|&value| is_cheap_and_pure(function[value].op));
    match &data.terminator {
        Terminator::Jump(onward) if is_free => (Some(edge.target), onward.clone()),
        _ => (None, edge.clone()),
    }
}

fn is_cheap_and_pure(op: Op) -> bool {
    op.effect() == Effect::Pure && !matches!(op, Op::Call(_))
}
