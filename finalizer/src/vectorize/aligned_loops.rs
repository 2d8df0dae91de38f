//! Tests before a loop, rather than in it, whether its block accesses are aligned to lines.
//!
//! The loop is copied. One copy does each access with one instruction, and the other does without
//! the test.

use nyuzi_isa::LINE_BYTES;

use super::plan::{Plan, Spread};
use crate::analysis::{Counter, Graph, Loops, ShapedLoop};
use crate::ir::{Exit, Function, Heat, Op, Value};
use crate::passes::{Copier, shape_loops, tidy};

const MAX_LOOP_SIZE: usize = 200;

pub(crate) fn separate_aligned_loops(mut function: Function) -> Function {
    shape_loops(&mut function);
    let graph = Graph::of(&function);
    let mut loops = ShapedLoop::all(&graph, &Loops::of(&graph));
    loops.retain(|shaped| shaped.is_innermost && shaped.size(&function) <= MAX_LOOP_SIZE);
    let Some(Ok(plan)) = (!loops.is_empty()).then(|| Plan::of(&function)) else {
        return function;
    };
    let with_walks = |shaped: ShapedLoop| (walks(&function, &plan, &shaped), shaped);
    let mut found: Vec<_> = loops.into_iter().map(with_walks).collect();
    found.retain(|(walks, _)| !walks.is_empty());
    if found.is_empty() {
        return function;
    }
    let copier = Copier::new(
        function,
        graph.order(),
        found.iter().map(|(_, shaped)| shaped.blocks.as_slice()),
    );
    for (walks, shaped) in &found {
        separate(&copier, shaped, walks);
    }
    let mut function = copier.builder.finish();
    tidy(&mut function);
    function
}

/// The accesses of consecutive words whose address is a counter plus whole lines.
fn walks(function: &Function, plan: &Plan<'_>, shaped: &ShapedLoop) -> Vec<(Value, Value)> {
    let insts = || {
        shaped
            .blocks
            .iter()
            .flat_map(|&block| &function[block].insts)
            .copied()
    };
    let is_fixed = |counter: &Counter| {
        let mut params = shaped
            .blocks
            .iter()
            .flat_map(|&block| &function[block].params);
        !insts().any(|inst| inst == counter.step) && !params.any(|&param| param == counter.step)
    };
    let walk = |access: Value| {
        let address = word_block_address(function, plan, access)?;
        let (base, offset) = function.base_and_offset(address);
        let counter = shaped
            .counters(function)
            .find(|counter| counter.param == base)
            .filter(is_fixed)?;
        let keeps_stride = plan.spread(counter.step) == Spread::UNIFORM;
        (keeps_stride && offset.is_multiple_of(LINE_BYTES.into())).then_some((access, base))
    };
    insts().filter_map(walk).collect()
}

fn separate(copier: &Copier, shaped: &ShapedLoop, walks: &[(Value, Value)]) {
    let b = &copier.builder;
    let unaligned = copier.copy(&shaped.blocks, Heat::Aside)[&shaped.header()];
    let mut counters: Vec<_> = b.with_function(|function| shaped.counters(function).collect());
    counters.retain(|counter| walks.iter().any(|&(_, base)| base == counter.param));
    b.switch_to(shaped.preheader);
    let low_bits = counters.iter().fold(b.word(0), |bits, counter| {
        bits | b.val(counter.start).read_lane(b.word(0)) | b.val(counter.step)
    });
    let is_aligned = (low_bits & (LINE_BYTES - 1)).eq(0).value();
    copier.change_exit(shaped.preheader, |exit| {
        let mut edges = [(); 2].map(|()| exit.edges()[0].clone());
        edges[1].target = unaligned;
        *exit = Exit::Branch(is_aligned, edges);
    });
    b.with_function(|function| {
        for &(access, _) in walks {
            if let Op::Load(size) | Op::Store(size) = &mut function.insts[access].op {
                size.align = LINE_BYTES as u8;
            }
        }
    });
}

/// Whether knowing the alignment of the arguments could spare the function a test.
pub(crate) fn has_word_blocks(function: &Function) -> bool {
    let mut function = function.clone();
    shape_loops(&mut function);
    Plan::of(&function).is_ok_and(|plan| {
        let mut insts = plan
            .layout
            .blocks()
            .iter()
            .flat_map(|&block| &function[block].insts);
        insts.any(|&value| word_block_address(&function, &plan, value).is_some())
    })
}

/// The address of an access of consecutive words.
fn word_block_address(function: &Function, plan: &Plan<'_>, access: Value) -> Option<Value> {
    let (Op::Load(size) | Op::Store(size)) = function[access].op else {
        return None;
    };
    let address = function[access].args[0];
    (size.bytes == 4 && plan.spread(address) == Spread::Strided(4)).then_some(address)
}
