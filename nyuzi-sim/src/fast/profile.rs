//! Which code is worth compiling.
//!
//! Each op counts how often its block has ended there. Now and then the engine follows those counts
//! from the block that is running, which gives a [`Candidate`] for a region. That is compiled once
//! interpreting it has taken about as long as compiling it will, so a short kernel never pays for
//! the JIT. A path that is first taken later is interpreted, until it has paid for compiling the
//! whole region again.

use std::collections::{BTreeMap, VecDeque};

use nyuzi_isa::Instruction;
use rustc_hash::{FxHashMap, FxHashSet};

use super::block::Block;
use super::jit::{Site, Target};
use crate::Translation;
use crate::semantics::custom::CustomCodes;

// Costs are in interpreted instructions.
const COST_OF_REGION: u64 = 1 << 16;
const COST_OF_SITE: u64 = 256;
const COST_OF_BLOCK_RUN: u64 = 8;
const HOTNESS_CHECK_INTERVAL: i64 = 1 << 14;
/// A candidate takes in no further block once it has this many instructions.
const MAX_INSTRUCTIONS: u64 = 8192;

/// Whether and when to compile.
#[derive(Clone, Copy)]
pub(super) struct Policy {
    pub(super) target: Option<Target>,
    pub(super) is_eager: bool,
}

impl Policy {
    pub(super) fn new(jit_mode: Translation) -> Self {
        let target = match jit_mode {
            Translation::Off => None,
            Translation::Avx2 => Target::available().next(),
            Translation::On | Translation::Eager => Target::available().last(),
        };
        let is_eager = jit_mode == Translation::Eager;
        Self { target, is_eager }
    }

    pub(super) fn hotness_check_interval(self) -> i64 {
        match self.target {
            None => i64::MAX,
            Some(_) if self.is_eager => 0,
            Some(_) => HOTNESS_CHECK_INTERVAL,
        }
    }
}

/// The blocks that have been reached from one block, which may become a region.
pub(super) struct Candidate {
    /// The address of each.
    starts: Vec<u32>,
    instructions: u64,
    /// What interpreting them has cost since they were last compiled.
    heat: u64,
    /// How often some of them have been compiled.
    pub(super) generation: u64,
}

impl Candidate {
    pub(super) fn new(
        root: u32,
        blocks: &mut FxHashMap<u32, Block>,
        mut validate: impl FnMut(u32, &mut Block) -> bool,
    ) -> Self {
        let mut candidate = Self {
            starts: Vec::new(),
            instructions: 0,
            heat: 0,
            generation: 0,
        };
        let mut waiting = VecDeque::from([root]);
        let mut seen = FxHashSet::from_iter([root]);
        while let Some(pc) = waiting.pop_front() {
            let Some(block) = blocks.get_mut(&pc) else {
                continue;
            };
            if candidate.instructions < MAX_INSTRUCTIONS && validate(pc, block) {
                candidate.add(pc, block, |next| {
                    waiting.extend(seen.insert(next).then_some(next))
                });
            }
        }
        candidate
    }

    fn add(&mut self, pc: u32, block: &Block, mut reach: impl FnMut(u32)) {
        self.starts.push(pc);
        if let Some((region, _)) = &block.region {
            self.generation = self.generation.max(region.generation);
        }
        let mut length = 0;
        for ((index, op), exits) in block.ops.iter().enumerate().zip(block.exits()) {
            if exits == 0 {
                continue;
            }
            length = index as u64 + 1;
            self.heat += u64::from(op.exits.get()) * (length + COST_OF_BLOCK_RUN);
            let Some(&word) = block.words.get(index) else {
                reach(op.pc);
                continue;
            };
            let instruction = Instruction::decode(word);
            if let Some(offset) = instruction.branch_offset() {
                reach(op.pc.wrapping_add_signed(offset));
            }
            if let Instruction::BranchRegister { .. } | Instruction::CallRegister { .. } =
                instruction
            {
                reach(op.hint.get());
            }
            if let Instruction::Call { .. } | Instruction::CallRegister { .. } = instruction {
                reach(op.pc.wrapping_add(4));
            }
        }
        self.instructions += length;
    }

    /// How much more it must cost before it is compiled. Each new compilation waits longer, in
    /// case the last one could not help.
    pub(super) fn shortfall(&self, policy: Policy) -> Option<i64> {
        let cost = if policy.is_eager {
            self.instructions * self.generation
        } else {
            (COST_OF_REGION + self.instructions * COST_OF_SITE) * (2 + self.generation) / 2
        };
        (self.heat < cost).then(|| (cost - self.heat) as i64)
    }

    /// The instructions that have run, in order, and their words. The blocks' heat starts afresh.
    pub(super) fn take_sites(
        &self,
        blocks: &mut FxHashMap<u32, Block>,
        custom: CustomCodes,
    ) -> (Vec<Site>, Vec<u32>) {
        let mut sites = BTreeMap::new();
        for start in &self.starts {
            let Some(block) = blocks.get_mut(start) else {
                continue;
            };
            block.profile = block.exits().collect();
            let mut runs: u64 = block.profile.iter().sum();
            for ((op, &exits), &word) in block.ops.iter().zip(&block.profile).zip(&block.words) {
                if runs == 0 {
                    break;
                }
                let fresh = Site {
                    pc: op.pc,
                    instruction: custom.decode_stock(word),
                    runs: 0,
                    jumps: 0,
                    hint: None,
                    is_entry: false,
                };
                let (site, _) = sites.entry(op.pc).or_insert((fresh, word));
                site.runs += runs;
                site.jumps += exits;
                site.hint = site.hint.or(Some(op.hint.get()).filter(|&hint| hint != 0));
                site.is_entry |= op.pc == *start;
                runs -= exits;
            }
            block.ops.iter().for_each(|op| op.exits.set(0));
        }
        sites.into_values().unzip()
    }
}
