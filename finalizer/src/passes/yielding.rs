//! Lets other wavefronts run while one spins.
//!
//! A loop that polls may be waiting for a wavefront that has no thread. Before it goes round again,
//! it asks whether others wait, and parks if they do.

use nyuzi_isa::convention::register;

use super::shape_loops;
use crate::analysis::{Graph, Loops};
use crate::ir::{Block, Builder, Function, Heat, Op, Type};

pub(crate) fn yield_in_polling_loops(mut function: Function) -> Function {
    if !function.insts.values().any(|inst| inst.op == Op::Poll) {
        return function;
    }
    shape_loops(&mut function);
    let graph = Graph::of(&function);
    let loops = Loops::of(&graph);
    let mut latches: Vec<Block> = Vec::new();
    for &block in graph.order() {
        let insts = &mut function.blocks[block].insts;
        let count = insts.len();
        insts.retain(|&value| function.insts[value].op != Op::Poll);
        if insts.len() < count {
            // The preheader is the header's first predecessor.
            latches.extend(
                loops
                    .around(block)
                    .map(|around| graph.predecessors(loops[around].header)[1]),
            );
        }
    }
    latches.sort_unstable();
    latches.dedup();

    let b = Builder::editing(function);
    for latch in latches {
        b.switch_to(latch);
        let jump_back = b.with_function(|function| std::mem::take(&mut function[latch].exit));
        let others_wait = b
            .op(Op::IoRead(register::OTHERS_WAITING), Type::Word, &[])
            .ne(0);
        b.if_then(others_wait, Heat::Cold, || {
            _ = b.op(Op::Park(register::YIELD), Type::Void, &[])
        });
        b.exit(jump_back);
    }
    b.finish()
}
