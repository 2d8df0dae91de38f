//! A block: up to 64 consecutive instructions, pre-decoded, with counts of where it has ended.

use std::rc::Rc;

use axi::MemoryView;

use super::interpret::op::Ops;
use super::jit::CHECKPOINT_BYTES;
use super::memory::GuestPointer;
use super::region::Region;

pub(super) struct Block {
    pub(super) ops: Ops,
    pub(super) words: Vec<u32>,
    /// For each op, how often the block had ended there when it was last compiled. Empty before that.
    pub(super) profile: Vec<u64>,
    /// The latest region that was compiled from it, and the index of its first site there.
    pub(super) region: Option<(Rc<Region>, usize)>,
    /// The epoch in which memory was last seen to hold `words`.
    validated_in: u32,
}

impl Block {
    pub(super) fn new(ops: Ops, words: Vec<u32>, epoch: u32) -> Self {
        Self {
            ops,
            words,
            profile: Vec::new(),
            region: None,
            validated_in: epoch,
        }
    }

    /// Whether memory still holds its words. That is checked once in an epoch.
    pub(super) fn validate(&mut self, pc: u32, epoch: u32, view: &MemoryView<'_>) -> bool {
        let words = self.words.iter().copied();
        if self.validated_in != epoch && code_at(pc, view).take(words.len()).eq(words) {
            self.validated_in = epoch;
        }
        self.validated_in == epoch
    }

    /// For each op, how often the block has ended there, as of now.
    pub(super) fn exits(&self) -> impl Iterator<Item = u64> {
        // Compiled code keeps no such counts, so it is taken to have gone on as it began.
        let growth = self
            .region
            .as_ref()
            .map_or(1.0, |(region, _)| region.growth());
        self.ops.iter().enumerate().map(move |(index, op)| {
            let earlier = self.profile.get(index).copied().unwrap_or(0);
            (earlier as f64 * growth) as u64 + u64::from(op.exits.get())
        })
    }
}

/// The words from `pc` to the next checkpoint, as far as they can be fetched.
pub(super) fn code_at(pc: u32, view: &MemoryView<'_>) -> impl Iterator<Item = u32> {
    let count = (CHECKPOINT_BYTES - pc % CHECKPOINT_BYTES) / 4;
    (0..count).map_while(move |index| Some(GuestPointer::to_fetch(view, pc + index * 4)?.load()))
}
