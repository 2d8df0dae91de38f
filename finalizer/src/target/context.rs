//! The code around a kernel's body: the tests on entry, and the loop over wavefronts.

use std::collections::BTreeMap;

use nyuzi_isa::convention::{Shape, register};

use super::bare::{self, Numbered};
use super::{Target, controller, queries};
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
    /// On bare metal, the wavefront's number.
    numbered: Option<Numbered<'b>>,
}

impl<'b> Context<'b> {
    /// Leaves the builder where a wavefront begins. `has_group` tells whether that stands for its
    /// whole work-group.
    pub(crate) fn begin(b: &'b Builder, body: &Function, target: Target, has_group: bool) -> Self {
        let mut alignments = BTreeMap::new();
        let mut uses_group_memory = false;
        for inst in body.reachable_insts() {
            match inst.op {
                Op::ArgumentTarget(offset, align) => {
                    let known = alignments.entry(offset).or_insert(align);
                    *known = align.max(*known);
                }
                Op::Wavefront(register::GROUP_SEGMENT) => uses_group_memory = true,
                op if calls_function(op) => uses_group_memory = true,
                _ => {}
            }
        }
        let find = |(offset, align)| (offset, argument_target(b, target, offset, align));
        let argument_targets = alignments.into_iter().map(find).collect();

        let [entered, done] = [b.current_block(), b.block(Heat::Hot)];
        b.switch_to(done);
        b.effect(Op::MemoryBarrier, &[]);
        b.switch_to(entered);
        let (lanes, end, numbered) = match target {
            Target::Controller => {
                let (lanes, end) = controller::ask_for_wavefronts(b, uses_group_memory, done);
                (lanes, end, None)
            }
            Target::Bare(geometry) => {
                let (numbered, end) = bare::claim_wavefronts(b, geometry, has_group, done);
                if body.has_op(calls_function) {
                    numbered.tell_routines();
                }
                (numbered.lanes(), end, Some(numbered))
            }
        };
        Self {
            lanes: lanes.unary(Op::WavefrontMask, Type::Word),
            end,
            argument_targets,
            numbered,
        }
    }

    /// For a routine, which runs under its caller's mask and then goes to `end`.
    pub(crate) fn of_routine(b: &'b Builder, body: &Function, target: Target, end: Block) -> Self {
        let lanes = b.op(Op::CallerMask, Type::Word, &[]);
        let numbered = match target {
            Target::Bare(geometry) if body.has_op(|op| matches!(op, Op::Wavefront(_))) => {
                Some(Numbered::of_caller(b, geometry))
            }
            _ => None,
        };
        Self {
            lanes,
            end,
            argument_targets: BTreeMap::new(),
            numbered,
        }
    }

    /// What `Op::Wavefront(register)` gives.
    pub(crate) fn of_wavefront(&self, register: u32) -> Val<'b> {
        match self.numbered {
            Some(numbered) => numbered.register(register),
            None => self.lanes.unary(Op::Wavefront(register), Type::Word),
        }
    }
}

/// Whether `op` calls an HSAIL function that may ask about the wavefront.
fn calls_function(op: Op) -> bool {
    matches!(op, Op::Call(Routine::Function(..))) && op.effect() == Effect::Writes
}

/// Falls back unless the argument at `offset` is an aligned address that the target can reach.
fn argument_target(b: &Builder, target: Target, offset: u32, align: u8) -> Val<'_> {
    let argument = queries::answer(b, Query::KernargBase, Shape::Any) + offset;
    let address = match target {
        Target::Controller => controller::try_to_translate(argument),
        Target::Bare(_) => argument.unary(Op::ConstantLoad, Type::Word),
    };
    let low_bits = u32::from(align - 1);
    for fails in [address.eq(0), (address & low_bits).ne(0)] {
        let fallback = b.block(Heat::Cold);
        let onward = b.block(Heat::Hot);
        b.branch(fails, fallback, onward);
        b.switch_to(fallback);
        b.terminate(Terminator::Fallback);
        b.switch_to(onward);
    }
    address.multiple_of(align.into())
}
