//! The code around a kernel's body: the tests on entry, and the loop over wavefronts.

use std::collections::BTreeMap;

use nyuzi_isa::convention::{Shape, register};

use super::{queries, read, write};
use crate::ir::{
    Block, Builder, Effect, Function, Heat, Op, Query, Routine, Terminator, Type, Val,
};

pub(crate) struct Context<'b> {
    /// The lanes of the wavefront, as a word.
    pub(crate) lanes: Val<'b>,
    /// Where the wavefront goes when all its lanes have ended.
    pub(crate) end: Block,
    /// What each pointer argument points to, by its offset.
    pub(crate) argument_targets: BTreeMap<u32, Val<'b>>,
}

impl<'b> Context<'b> {
    /// Leaves the builder where a wavefront begins.
    pub(crate) fn begin(b: &'b Builder, body: &Function) -> Self {
        let mut alignments = BTreeMap::new();
        let mut uses_group_memory = false;
        for inst in body.reachable_insts() {
            match inst.op {
                Op::ArgumentTarget(offset, align) => {
                    let known = alignments.entry(offset).or_insert(align);
                    *known = align.max(*known);
                }
                Op::Wavefront(register::GROUP_SEGMENT) => uses_group_memory = true,
                Op::Call(Routine::Function(..)) if inst.op.effect() == Effect::Writes => {
                    uses_group_memory = true
                }
                _ => {}
            }
        }
        let translate = |(offset, align)| (offset, translate_argument(b, offset, align));
        let argument_targets = alignments.into_iter().map(translate).collect();

        let [next_wavefront, start, done] = [Heat::Hot; 3].map(|heat| b.block(heat));
        b.jump(next_wavefront);
        b.switch_to(done);
        b.effect(Op::MemoryBarrier, &[]);
        b.switch_to(next_wavefront);
        if uses_group_memory {
            // Another work-group may be given this memory as soon as the wavefront ends.
            b.effect(Op::MemoryBarrier, &[]);
        }
        let lanes = read(b, register::NEXT_WAVEFRONT);
        b.branch(lanes.ne(0), start, done);
        b.switch_to(start);
        Self {
            lanes: lanes.unary(Op::WavefrontMask, Type::Word),
            end: next_wavefront,
            argument_targets,
        }
    }
}

/// Falls back unless the argument at `offset` is an aligned address in a window.
fn translate_argument(b: &Builder, offset: u32, align: u8) -> Val<'_> {
    let argument = queries::answer(b, Query::KernargBase, Shape::Any) + offset;
    for half in [0, 4] {
        let word = (argument + half).unary(Op::ConstantLoad, Type::Word);
        write(register::HOST_ADDRESS + half, word);
    }
    let target = read(b, register::TRY_TRANSLATE);
    let low_bits = u32::from(align - 1);
    for fails in [target.eq(0), (target & low_bits).ne(0)] {
        let fallback = b.block(Heat::Cold);
        let onward = b.block(Heat::Hot);
        b.branch(fails, fallback, onward);
        b.switch_to(fallback);
        b.terminate(Terminator::Fallback);
        b.switch_to(onward);
    }
    target.multiple_of(align.into())
}
