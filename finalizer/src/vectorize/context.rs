//! The code around a kernel's body: the tests on entry, and the loop over wavefronts.

use std::collections::BTreeMap;

use nyuzi_isa::convention::register;

use crate::ir::{Block, Builder, Function, Heat, Op, Terminator, Type, Val};

pub(super) struct Context<'b> {
    /// The lanes of the wavefront, as a word.
    pub(super) wavefront: Val<'b>,
    /// Where a wavefront goes when it is done.
    pub(super) next_wavefront: Block,
    argument_targets: BTreeMap<u32, Val<'b>>,
}

impl<'b> Context<'b> {
    /// Leaves the builder where a wavefront begins.
    pub(super) fn begin(b: &'b Builder, body: &Function, blocks: &[Block]) -> Self {
        let mut alignments = BTreeMap::new();
        let mut uses_group_memory = false;
        for &value in blocks.iter().flat_map(|&block| &body[block].insts) {
            if let Op::ArgumentTarget(offset, align) = body[value].op {
                let known = alignments.entry(offset).or_insert(align);
                *known = align.max(*known);
            }
            uses_group_memory |= body[value].op == Op::Wavefront(register::GROUP_SEGMENT);
        }
        let translate = |(offset, align)| (offset, translate_argument(b, offset, align));
        let argument_targets = alignments.into_iter().map(translate).collect();

        let [next_wavefront, start, done] = [Heat::Hot; 3].map(|heat| b.block(heat));
        b.jump(next_wavefront);
        b.switch_to(done);
        b.op(Op::MemoryBarrier, Type::Void, &[]);
        b.switch_to(next_wavefront);
        if uses_group_memory {
            // Another work-group may be given this memory as soon as the wavefront ends.
            b.op(Op::MemoryBarrier, Type::Void, &[]);
        }
        let wavefront = b.op(Op::IoRead(register::NEXT_WAVEFRONT), Type::Word, &[]);
        b.branch(wavefront.ne(0), start, done);
        b.switch_to(start);
        Self {
            wavefront,
            next_wavefront,
            argument_targets,
        }
    }

    pub(super) fn argument_target(&self, offset: u32) -> Val<'b> {
        self.argument_targets[&offset]
    }
}

/// Falls back unless the argument at `offset` is an aligned address in a window.
fn translate_argument(b: &Builder, offset: u32, align: u8) -> Val<'_> {
    let argument = b.op(Op::Dispatch(register::KERNARG), Type::Word, &[]) + offset;
    for half in [0, 4] {
        let word = (argument + half).unary(Op::ConstantLoad, Type::Word);
        word.unary(Op::IoWrite(register::HOST_ADDRESS + half), Type::Void);
    }
    let target = b.op(Op::IoRead(register::TRY_TRANSLATE), Type::Word, &[]);
    let low_bits = u32::from(align - 1);
    for fails in [target.eq(0), (target & low_bits).ne(0)] {
        let (fallback, onward) = (b.block(Heat::Cold), b.block(Heat::Hot));
        b.branch(fails, fallback, onward);
        b.switch_to(fallback);
        b.terminate(Terminator::Fallback);
        b.switch_to(onward);
    }
    target.unary(Op::MultipleOf(align), Type::Word)
}
