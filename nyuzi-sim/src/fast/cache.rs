//! The cache of pre-decoded blocks, and of the regions that have been compiled from them.
//!
//! Nothing tracks which memory holds code. Instead a block or region keeps the words that it was
//! made from, and after [`BlockCache::begin_epoch`] it is compared with memory before it runs again.
#![allow(unsafe_code)]

use std::mem;
use std::ptr::NonNull;
use std::rc::Rc;

use axi::MemoryView;
use rustc_hash::FxHashMap;

use super::block::{Block, code_at};
use super::interpret::op::{Frame, Op};
use super::interpret::predecode::Predecoder;
use super::jit::{Stop, Workspace};
use super::memory::GuestPointer;
use super::profile::{Candidate, Policy};
use super::region::Region;
use crate::semantics::Thread;

/// The cache starts afresh when it has taken this much memory, whether or not it still holds that.
const MAX_BYTES: usize = 16 << 20;
/// About what a block takes beside its ops.
const BLOCK_BYTES: usize = 256;
const SHORTCUTS: usize = 4096;

/// An entry of the direct-mapped cache in front of the hash table of blocks.
/// It is good only during the epoch in its key.
#[derive(Clone, Copy)]
struct Shortcut {
    key: u64,
    entry: NonNull<Op>,
    region: Option<NonNull<Region>>,
    site: usize,
}

/// Epoch 0 is never the current one.
const NO_SHORTCUT: Shortcut = Shortcut {
    key: 0,
    entry: NonNull::dangling(),
    region: None,
    site: 0,
};

fn shortcut_index(pc: u32) -> usize {
    (pc / 4) as usize % SHORTCUTS
}

pub(super) struct BlockCache {
    predecoder: Predecoder,
    policy: Policy,
    blocks: FxHashMap<u32, Block>,
    shortcuts: Box<[Shortcut; SHORTCUTS]>,
    workspace: Box<Workspace>,
    epoch: u32,
    bytes: usize,
    /// How many instructions to interpret before it next looks for code to compile.
    until_hotness_check: i64,
    /// How many have run as compiled code.
    #[cfg(test)]
    pub(super) compiled_instructions: u64,
}

// SAFETY: all its pointers, and all clones of each `Rc`, lead to its own blocks and regions, and so
// change threads together.
unsafe impl Send for BlockCache {}

impl BlockCache {
    pub(super) fn new(predecoder: Predecoder, policy: Policy) -> Self {
        Self {
            predecoder,
            policy,
            blocks: FxHashMap::default(),
            shortcuts: Box::new([NO_SHORTCUT; SHORTCUTS]),
            workspace: Workspace::new(),
            epoch: 1,
            bytes: 0,
            until_hotness_check: policy.hotness_check_interval(),
            #[cfg(test)]
            compiled_instructions: 0,
        }
    }

    pub(super) fn begin_epoch(&mut self) {
        match self.epoch.checked_add(1) {
            Some(epoch) => self.epoch = epoch,
            None => self.clear(),
        }
    }

    pub(super) fn forget_translations(&mut self) {
        self.workspace.forget_spans();
    }

    fn clear(&mut self) {
        self.shortcuts.fill(NO_SHORTCUT);
        self.blocks = FxHashMap::default();
        self.epoch = 1;
        self.bytes = 0;
    }

    fn key(&self, pc: u32) -> u64 {
        u64::from(self.epoch) << 32 | u64::from(pc)
    }

    /// Runs code until `budget` is spent, or else returns true at an instruction that needs a step.
    pub(super) fn run(&mut self, thread: &mut Thread, frame: &mut Frame<'_>, budget: u32) -> bool {
        let mut pc = thread.pc;
        // Compiled code has left the instruction at `pc` to the interpreter.
        let mut was_refused = false;
        let needs_step = loop {
            let index = shortcut_index(pc);
            if self.shortcuts[index].key != self.key(pc) && self.find(pc, frame.view).is_none() {
                break true;
            }
            let Shortcut {
                entry,
                region,
                site,
                ..
            } = self.shortcuts[index];
            let must_interpret = mem::take(&mut was_refused);
            if let Some(region) = region
                && !must_interpret
            {
                // SAFETY: the shortcut is of this epoch, so its block still holds the region.
                let region = unsafe { region.as_ref() };
                #[cfg(test)]
                let before = frame.counts.instructions();
                let registers = &mut thread.registers;
                (pc, was_refused) =
                    match region.run(site, registers, frame, &mut self.workspace, budget) {
                        Stop::At(pc) => (pc, false),
                        Stop::Refused(pc) => (pc, true),
                    };
                #[cfg(test)]
                (self.compiled_instructions += frame.counts.instructions() - before);
                if !was_refused && frame.counts.instructions() >= budget.into() {
                    break false;
                }
                continue;
            }
            // SAFETY: the shortcut is of this epoch. Within an epoch a validated block is dropped
            // only together with all shortcuts.
            let exit = unsafe { (entry.as_ref().handler)(&mut thread.registers, frame, entry) };
            self.until_hotness_check -= exit.counts.instructions() as i64;
            if self.until_hotness_check < 0 {
                self.compile_if_hot(pc, frame.view);
            }
            let counts = frame.counts + exit.counts;
            frame.counts = counts;
            pc = exit.pc();
            if exit.needs_step() || counts.instructions() >= budget.into() {
                break exit.needs_step();
            }
        };
        thread.pc = pc;
        needs_step
    }

    /// Makes a shortcut to a validated block at `pc`, unless nothing can be fetched there.
    #[cold]
    fn find(&mut self, pc: u32, view: &MemoryView<'_>) -> Option<()> {
        // Every context ends by jumping to such an address.
        GuestPointer::to_fetch(view, pc)?;
        let epoch = self.epoch;
        let known = self.blocks.get_mut(&pc);
        let block = match known.and_then(|block| block.validate(pc, epoch, view).then_some(block)) {
            Some(block) => block,
            None => self.decode(pc, view)?,
        };
        block
            .region
            .take_if(|(region, _)| !region.validate(epoch, view));
        let region = block.region.as_ref();
        self.shortcuts[shortcut_index(pc)] = Shortcut {
            entry: block.ops.entry(),
            region: region.map(|(region, _)| NonNull::from_ref(&**region)),
            site: region.map_or(0, |&(_, site)| site),
            key: self.key(pc),
        };
        Some(())
    }

    fn decode(&mut self, pc: u32, view: &MemoryView<'_>) -> Option<&mut Block> {
        let (ops, words) = self.predecoder.block(pc, code_at(pc, view));
        if words.is_empty() {
            return None;
        }
        if self.bytes >= MAX_BYTES {
            self.clear();
        }
        self.bytes += BLOCK_BYTES + words.len() * size_of::<Op>();
        let block = Block::new(ops, words, self.epoch);
        Some(self.blocks.entry(pc).insert_entry(block).into_mut())
    }

    /// Compiles the code that has run from the block at `pc` on, if it is hot enough.
    #[cold]
    fn compile_if_hot(&mut self, pc: u32, view: &MemoryView<'_>) {
        self.until_hotness_check = self.policy.hotness_check_interval();
        let Some(target) = self.policy.target else {
            return;
        };
        let epoch = self.epoch;
        let candidate = Candidate::new(pc, &mut self.blocks, |pc, block| {
            block.validate(pc, epoch, view)
        });
        if let Some(shortfall) = candidate.shortfall(self.policy) {
            self.until_hotness_check = self.until_hotness_check.max(shortfall / 2);
            return;
        }
        if self.bytes >= MAX_BYTES {
            return self.clear();
        }
        let (sites, words) = candidate.take_sites(&mut self.blocks, self.predecoder.custom);
        let generation = candidate.generation + 1;
        match Region::new(&sites, words, self.predecoder, target, generation, epoch) {
            Ok(region) => {
                self.bytes += region.bytes();
                let region = Rc::new(region);
                for (site, pc) in region.entries() {
                    if let Some(block) = self.blocks.get_mut(&pc) {
                        block.region = Some((Rc::clone(&region), site));
                        self.shortcuts[shortcut_index(pc)] = NO_SHORTCUT;
                    }
                }
            }
            Err(error) => {
                log::warn!("interpreting from now on, as compilation failed: {error}");
                self.policy.target = None;
            }
        }
    }
}
