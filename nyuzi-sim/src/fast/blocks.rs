//! The cache of pre-decoded blocks.
//!
//! Nothing tracks which memory holds code. Instead a block keeps the words that it was made from,
//! and after [`BlockCache::distrust`] it is compared with memory before it runs again.
#![allow(unsafe_code)]

use std::ptr::NonNull;

use axi::{MemoryView, PAGE_BYTES};
use nyuzi_isa::Fpu;
use rustc_hash::FxHashMap;

use super::memory::Place;
use super::op::{Frame, Op, Ops};
use super::predecode::Predecoder;
use super::simd::SimdLevel;
use crate::semantics::Thread;

const MAX_BLOCK_INSTRUCTIONS: u32 = 64;
/// The cache starts afresh at this many instructions, which keeps it within some 20 MB.
const MAX_INSTRUCTIONS: usize = 1 << 18;
const SHORTCUTS: usize = 4096;

struct Block {
    ops: Ops,
    words: Vec<u32>,
    /// The epoch in which memory was last seen to hold `words`.
    trusted_in: u32,
}

/// A direct way to a block. It is good only during the epoch in its key.
#[derive(Clone, Copy)]
struct Shortcut {
    key: u64,
    entry: NonNull<Op>,
}

// SAFETY: it points into a block of the same cache, and so changes threads together with that.
unsafe impl Send for Shortcut {}

/// Epoch 0 is never the current one.
const NO_SHORTCUT: Shortcut = Shortcut {
    key: 0,
    entry: NonNull::dangling(),
};

pub(super) struct BlockCache {
    predecoder: Predecoder,
    blocks: FxHashMap<u32, Block>,
    shortcuts: Box<[Shortcut; SHORTCUTS]>,
    epoch: u32,
    decoded_instructions: usize,
}

impl BlockCache {
    pub(super) fn new(fpu: Fpu, simd: SimdLevel) -> Self {
        Self {
            predecoder: Predecoder { fpu, simd },
            blocks: FxHashMap::default(),
            shortcuts: Box::new([NO_SHORTCUT; SHORTCUTS]),
            epoch: 1,
            decoded_instructions: 0,
        }
    }

    pub(super) fn distrust(&mut self) {
        match self.epoch.checked_add(1) {
            Some(epoch) => self.epoch = epoch,
            None => self.clear(),
        }
    }

    fn clear(&mut self) {
        *self = Self::new(self.predecoder.fpu, self.predecoder.simd);
    }

    fn key(&self, pc: u32) -> u64 {
        u64::from(self.epoch) << 32 | u64::from(pc)
    }

    /// Runs blocks until `budget` is spent, or else returns true at an instruction that needs a step.
    pub(super) fn run(&mut self, thread: &mut Thread, frame: &mut Frame<'_>, budget: u32) -> bool {
        let mut pc = thread.pc;
        let needs_step = loop {
            let index = (pc / 4) as usize % SHORTCUTS;
            if self.shortcuts[index].key != self.key(pc) {
                let Some(entry) = self.find(pc, frame.view) else {
                    break true;
                };
                self.shortcuts[index] = Shortcut {
                    key: self.key(pc),
                    entry,
                };
            }
            let entry = self.shortcuts[index].entry;
            // SAFETY: the shortcut is of this epoch. Within an epoch a trusted block is dropped
            // only together with all shortcuts.
            let exit = unsafe { (entry.as_ref().handler)(&mut thread.registers, frame, entry) };
            let counts = frame.counts + exit.counts;
            (pc, frame.counts) = (exit.pc(), counts);
            if exit.needs_step() || counts.instructions() >= budget.into() {
                break exit.needs_step();
            }
        };
        thread.pc = pc;
        needs_step
    }

    /// The entry of a trusted block at `pc`, unless nothing can be fetched there.
    #[cold]
    fn find(&mut self, pc: u32, view: &MemoryView<'_>) -> Option<NonNull<Op>> {
        let left_in_page = (PAGE_BYTES - pc % PAGE_BYTES) / 4;
        let code = (0..left_in_page.min(MAX_BLOCK_INSTRUCTIONS))
            .map_while(|index| Some(Place::to_fetch(view, pc + index * 4)?.load()));
        if let Some(block) = self.blocks.get_mut(&pc) {
            let words = block.words.iter().copied();
            if block.trusted_in == self.epoch || code.clone().take(words.len()).eq(words) {
                block.trusted_in = self.epoch;
                return Some(block.ops.entry());
            }
        }
        let (ops, words) = self.predecoder.block(pc, code);
        if words.is_empty() {
            return None;
        }
        if self.decoded_instructions >= MAX_INSTRUCTIONS {
            self.clear();
        }
        self.decoded_instructions += words.len();
        let entry = ops.entry();
        self.blocks.insert(
            pc,
            Block {
                ops,
                words,
                trusted_in: self.epoch,
            },
        );
        Some(entry)
    }
}
