//! The cache of pre-decoded blocks, and of the regions that have been translated from them.
//!
//! Nothing tracks which memory holds code. Instead a block or region keeps the words that it was
//! made from, and after [`BlockCache::distrust`] it is compared with memory before it runs again.
#![allow(unsafe_code)]

use std::mem;
use std::ptr::NonNull;
use std::rc::Rc;

use axi::MemoryView;
use nyuzi_isa::Fpu;
use rustc_hash::FxHashMap;

use super::interpret::op::{Frame, Op, Ops};
use super::interpret::predecode::Predecoder;
use super::interpret::simd::SimdLevel;
use super::jit::{CHECKPOINT_BYTES, Stop, Workspace};
use super::memory::Place;
use super::profile::{Policy, Profile, Survey};
use super::region::Region;
use crate::semantics::Thread;

/// The cache starts afresh when it has taken this much memory, whether or not it still holds that.
const MAX_BYTES: usize = 16 << 20;
/// About what a block takes beside its ops.
const BLOCK_BYTES: usize = 256;
const SHORTCUTS: usize = 4096;

pub(super) struct Block {
    pub(super) ops: Ops,
    pub(super) words: Vec<u32>,
    pub(super) profile: Profile,
    /// Its latest translation, and its first site in that.
    pub(super) region: Option<(Rc<Region>, usize)>,
    /// The epoch in which memory was last seen to hold `words`.
    trusted_in: u32,
}

impl Block {
    fn is_trusted(&mut self, pc: u32, epoch: u32, view: &MemoryView<'_>) -> bool {
        let words = self.words.iter().copied();
        if self.trusted_in != epoch && code_at(pc, view).take(words.len()).eq(words) {
            self.trusted_in = epoch;
        }
        self.trusted_in == epoch
    }
}

/// The words from `pc` to the next checkpoint, as far as they can be fetched.
fn code_at(pc: u32, view: &MemoryView<'_>) -> impl Iterator<Item = u32> {
    let count = (CHECKPOINT_BYTES - pc % CHECKPOINT_BYTES) / 4;
    (0..count).map_while(move |index| Some(Place::to_fetch(view, pc + index * 4)?.load()))
}

/// A direct way to a block and its region. It is good only during the epoch in its key.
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
    /// How many instructions to interpret before it next looks for code to translate.
    until_survey: i64,
    /// How many have run as translated code.
    #[cfg(test)]
    pub(super) translated_instructions: u64,
}

// SAFETY: all its pointers, and all clones of each `Rc`, lead to its own blocks and regions, and so
// change threads together.
unsafe impl Send for BlockCache {}

impl BlockCache {
    pub(super) fn new(fpu: Fpu, simd: SimdLevel, policy: Policy) -> Self {
        Self {
            predecoder: Predecoder { fpu, simd },
            policy,
            blocks: FxHashMap::default(),
            shortcuts: Box::new([NO_SHORTCUT; SHORTCUTS]),
            workspace: Workspace::new(),
            epoch: 1,
            bytes: 0,
            until_survey: policy.survey_interval(),
            #[cfg(test)]
            translated_instructions: 0,
        }
    }

    pub(super) fn distrust(&mut self) {
        match self.epoch.checked_add(1) {
            Some(epoch) => self.epoch = epoch,
            None => self.clear(),
        }
    }

    fn clear(&mut self) {
        self.shortcuts.fill(NO_SHORTCUT);
        (self.blocks, self.epoch, self.bytes) = (FxHashMap::default(), 1, 0);
    }

    fn key(&self, pc: u32) -> u64 {
        u64::from(self.epoch) << 32 | u64::from(pc)
    }

    /// Runs code until `budget` is spent, or else returns true at an instruction that needs a step.
    pub(super) fn run(&mut self, thread: &mut Thread, frame: &mut Frame<'_>, budget: u32) -> bool {
        let (mut pc, mut was_refused) = (thread.pc, false);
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
            if let (Some(region), false) = (region, mem::take(&mut was_refused)) {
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
                (self.translated_instructions += frame.counts.instructions() - before);
                if !was_refused && frame.counts.instructions() >= budget.into() {
                    break false;
                }
                continue;
            }
            // SAFETY: the shortcut is of this epoch. Within an epoch a trusted block is dropped
            // only together with all shortcuts.
            let exit = unsafe { (entry.as_ref().handler)(&mut thread.registers, frame, entry) };
            self.until_survey -= exit.counts.instructions() as i64;
            if self.until_survey < 0 {
                self.survey(pc, frame.view);
            }
            let counts = frame.counts + exit.counts;
            (pc, frame.counts) = (exit.pc(), counts);
            if exit.needs_step() || counts.instructions() >= budget.into() {
                break exit.needs_step();
            }
        };
        thread.pc = pc;
        needs_step
    }

    /// Makes a shortcut to a trusted block at `pc`, unless nothing can be fetched there.
    #[cold]
    fn find(&mut self, pc: u32, view: &MemoryView<'_>) -> Option<()> {
        // Every context ends by jumping to such an address.
        Place::to_fetch(view, pc)?;
        let epoch = self.epoch;
        let known = self.blocks.get_mut(&pc);
        let block = match known.and_then(|block| block.is_trusted(pc, epoch, view).then_some(block))
        {
            Some(block) => block,
            None => self.decode(pc, view)?,
        };
        block
            .region
            .take_if(|(region, _)| !region.is_trusted(epoch, view));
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
        let block = Block {
            ops,
            words,
            profile: Profile::default(),
            region: None,
            trusted_in: self.epoch,
        };
        Some(self.blocks.entry(pc).insert_entry(block).into_mut())
    }

    /// Translates the code that has run from the block at `pc` on, if it is hot enough.
    #[cold]
    fn survey(&mut self, pc: u32, view: &MemoryView<'_>) {
        self.until_survey = self.policy.survey_interval();
        let (Some(target), epoch) = (self.policy.target, self.epoch) else {
            return;
        };
        let survey = Survey::new(pc, &mut self.blocks, |pc, block| {
            block.is_trusted(pc, epoch, view)
        });
        if let Some(shortfall) = survey.shortfall(self.policy) {
            self.until_survey = self.until_survey.max(shortfall / 2);
            return;
        }
        if self.bytes >= MAX_BYTES {
            return self.clear();
        }
        let (sites, words) = survey.take_sites(&mut self.blocks);
        let generation = survey.generation + 1;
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
                log::warn!("interpreting from now on, as translation failed: {error}");
                self.policy.target = None;
            }
        }
    }
}
