//! The pass `aligned-loops`: tests before a loop, rather than in it, whether its block accesses are
//! aligned to lines.
//!
//! ```text
//! loop(at):                           branch <start and pitch are multiples of 64>, ..
//!     load.4.4 at              ►  aligned(at): load.4.64 at ..
//!     jump loop(at + pitch)       other(at):   load.4.4 at ..
//! ```
//!
//! Nyuzi's block access needs an address that begins a cache line, so each one of unknown alignment is
//! a test, a branch and the access. In the aligned copy of the loop it is one instruction.

use nyuzi_isa::LINE_BYTES;

use crate::analysis::{CanonicalLoop, Counter, Graph, Loops};
use crate::analysis::{Divergence, DivergenceAnalysis};
use crate::ir::Copier;
use crate::ir::{Function, Heat, Op, Terminator, Value};

const MAX_LOOP_SIZE: usize = 200;

/// The function's loops must be canonical.
pub(crate) fn separate_aligned_loops(function: &mut Function) -> bool {
    let graph = Graph::of(function);
    let mut loops = CanonicalLoop::all(&graph, &Loops::of(&graph));
    loops.retain(|the_loop| the_loop.is_innermost && the_loop.size(function) <= MAX_LOOP_SIZE);
    let Some(Ok(analysis)) = (!loops.is_empty()).then(|| DivergenceAnalysis::of(function)) else {
        return false;
    };
    let with_walks = |the_loop: CanonicalLoop| (walks(function, &analysis, &the_loop), the_loop);
    let mut found: Vec<_> = loops.into_iter().map(with_walks).collect();
    found.retain(|(walks, _)| !walks.is_empty());
    if found.is_empty() {
        return false;
    }
    let copier = Copier::new(
        std::mem::take(function),
        graph.order(),
        found.iter().map(|(_, the_loop)| the_loop.blocks.as_slice()),
    );
    for (walks, the_loop) in &found {
        separate(&copier, the_loop, walks);
    }
    *function = copier.builder.finish();
    true
}

/// The accesses of consecutive words whose address is a counter plus whole lines.
fn walks(
    function: &Function,
    analysis: &DivergenceAnalysis<'_>,
    the_loop: &CanonicalLoop,
) -> Vec<(Value, Value)> {
    let insts = || {
        the_loop
            .blocks
            .iter()
            .flat_map(|&block| &function[block].insts)
            .copied()
    };
    let is_fixed = |counter: &Counter| {
        let mut params = the_loop
            .blocks
            .iter()
            .flat_map(|&block| &function[block].params);
        !insts().any(|inst| inst == counter.step) && !params.any(|&param| param == counter.step)
    };
    let walk = |access: Value| {
        word_stride(function, analysis, access).filter(|&stride| stride == 4)?;
        let (base, offset) = function.base_and_offset(function[access].args[0]);
        let counter = the_loop
            .counters(function)
            .find(|counter| counter.param == base)
            .filter(is_fixed)?;
        let keeps_stride = analysis.divergence(counter.step) == Divergence::UNIFORM;
        (keeps_stride && offset.is_multiple_of(LINE_BYTES.into())).then_some((access, base))
    };
    insts().filter_map(walk).collect()
}

fn separate(copier: &Copier, the_loop: &CanonicalLoop, walks: &[(Value, Value)]) {
    let b = &copier.builder;
    let unaligned = copier.copy(&the_loop.blocks, Heat::Aside)[&the_loop.header()];
    let mut counters: Vec<_> = b.with_function(|function| the_loop.counters(function).collect());
    counters.retain(|counter| walks.iter().any(|&(_, base)| base == counter.param));
    b.switch_to(the_loop.preheader);
    let low_bits = counters.iter().fold(b.word(0), |bits, counter| {
        bits | b.val(counter.start).read_lane(b.word(0)) | b.val(counter.step)
    });
    let is_aligned = (low_bits & (LINE_BYTES - 1)).eq(0).value();
    copier.change_terminator(the_loop.preheader, |terminator| {
        let mut edges = [(); 2].map(|()| terminator.edges()[0].clone());
        edges[1].target = unaligned;
        *terminator = Terminator::Branch(is_aligned, edges);
    });
    b.with_function(|function| {
        for &(access, _) in walks {
            if let Op::Load(size) | Op::Store(size) = &mut function.insts[access].op {
                size.align = LINE_BYTES as u8;
            }
        }
    });
}

/// Whether knowing the alignment of the arguments could spare the function a test. Its loops must be
/// canonical.
pub(crate) fn has_word_blocks(function: &Function) -> bool {
    DivergenceAnalysis::of(function).is_ok_and(|analysis| {
        let mut insts = analysis
            .layout
            .blocks()
            .iter()
            .flat_map(|&block| &function[block].insts);
        insts.any(|&value| matches!(word_stride(function, &analysis, value), Some(4..=64)))
    })
}

/// How far apart the lanes' addresses are, for an access of words.
fn word_stride(
    function: &Function,
    analysis: &DivergenceAnalysis<'_>,
    access: Value,
) -> Option<u32> {
    let (Op::Load(size) | Op::Store(size)) = function[access].op else {
        return None;
    };
    let stride = analysis.divergence(function[access].args[0]).stride();
    stride.filter(|_| size.bytes == 4)
}
