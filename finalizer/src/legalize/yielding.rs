//! Lets other wavefronts run while one spins.
//!
//! A loop that polls may be waiting for a wavefront that has no thread. Before it goes round again,
//! it asks whether others wait, and parks if they do. A loop that can only wait says so when it asks,
//! which lets a deadlock be told from slow work.

use std::collections::BTreeMap;

use nyuzi_isa::convention::register;

use crate::analysis::{Graph, Loops};
use crate::ir::{Block, Builder, Function, Heat, Op, Type};
use crate::optimize::canonicalize_loops;

#[derive(Default)]
struct Habits {
    polls: bool,
    changes_anything: bool,
}

pub(crate) fn yield_in_polling_loops(mut function: Function) -> Function {
    let is_marker = |op: Op| matches!(op, Op::Poll | Op::Change);
    if !function.insts.values().any(|inst| is_marker(inst.op)) {
        return function;
    }
    canonicalize_loops(&mut function);
    let graph = Graph::of(&function);
    let loops = Loops::of(&graph);
    // By header.
    let mut habits: BTreeMap<Block, Habits> = BTreeMap::new();
    for &block in graph.order() {
        let insts = || function[block].insts.iter().map(|&it| &function[it]);
        let polls = insts().any(|inst| inst.op == Op::Poll);
        let changes = insts().any(|inst| match inst.op {
            // Storing a constant again, as a lock does, leads nowhere new.
            Op::Change => inst
                .args
                .first()
                .is_none_or(|&it| function.as_constant(it).is_none()),
            op => matches!(op, Op::Store(_) | Op::Park(_) | Op::IoRead(register::CLOCK)),
        });
        for around in loops.around(block) {
            let habits = habits.entry(loops[around].header).or_default();
            habits.polls |= polls;
            habits.changes_anything |= changes;
        }
        function.blocks[block]
            .insts
            .retain(|&value| !is_marker(function.insts[value].op));
    }

    let b = Builder::editing(function);
    for (header, habits) in habits.into_iter().filter(|(_, habits)| habits.polls) {
        let &[preheader, latch] = graph.predecessors(header) else {
            unreachable!("the loops are canonical");
        };
        let keeps_nothing = b.with_function(|function| function[header].params.is_empty());
        let mut question = register::OTHERS_WAITING;
        if keeps_nothing && !habits.changes_anything {
            b.switch_to(preheader);
            b.word(0)
                .unary(Op::IoWrite(register::WAIT_BEGINS), Type::Void);
            question = register::STILL_WAITING;
        }
        b.switch_to(latch);
        let jump_back = b.with_function(|function| std::mem::take(&mut function[latch].terminator));
        b.set_line(line_of(&b, header));
        let others_wait = b.op(Op::IoRead(question), Type::Word, &[]).ne(0);
        b.if_then(others_wait, Heat::Cold, || {
            _ = b.op(Op::Park(register::YIELD), Type::Void, &[])
        });
        b.terminate(jump_back);
    }
    b.finish()
}

fn line_of(b: &Builder, block: Block) -> u32 {
    b.with_function(|function| {
        function[block]
            .insts
            .last()
            .map_or(0, |&it| function[it].line)
    })
}
