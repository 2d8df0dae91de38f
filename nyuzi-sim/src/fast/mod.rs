//! The fast engine: results as quickly as the host can compute them, with no caches and no time.
//!
//! Code runs as pre-decoded blocks, which serve only the ordinary cases. Any other instruction,
//! such as one that uses a control register or faults, ends its block and runs as a single *step*
//! through [`Execution`], the one complete statement of an instruction's meaning. Blocks that run often are
//! joined into regions, which the [`jit`] compiles to host code.

mod block;
mod cache;
mod inline_io;
mod interpret;
mod jit;
mod memory;
mod profile;
mod region;
mod reservations;
mod simd;
mod tally;
#[cfg(test)]
mod tests;

use axi::MemoryView;
use nyuzi_isa::control::FLAG_MMU;
use nyuzi_isa::{Fpu, Instruction};

use crate::Translation;
use crate::semantics::custom::{CustomCodes, Units, unit_for};
use crate::semantics::{Board, Core, Counts, Event, Execution, Fault, Thread, Width};
use cache::BlockCache;
pub(crate) use inline_io::{Answer, InlineIo};
use interpret::op::Frame;
use interpret::predecode::Predecoder;
use memory::FlatMemory;
use profile::Policy;
pub(crate) use reservations::Reservations;
use simd::SimdLevel;

pub(crate) use tally::Tally;

/// The most instructions that one call of [`Engine::run`] can be asked for.
pub(crate) const MAX_BUDGET: u32 = 1 << 14;

/// Blocks do not count these, so a core that does goes one instruction at a time.
const UNCOUNTED_EVENTS: [Event; 4] = [
    Event::Store,
    Event::UnconditionalBranch,
    Event::BranchTaken,
    Event::BranchNotTaken,
];

/// A hardware thread and its surroundings, for one turn on the host.
pub(crate) struct Turn<'a, B> {
    pub(crate) thread: &'a mut Thread,
    pub(crate) core: &'a mut Core,
    pub(crate) view: &'a MemoryView<'a>,
    pub(crate) reservations: &'a mut Reservations,
    pub(crate) board: &'a mut B,
    pub(crate) tally: &'a mut Tally,
}

/// Runs hardware threads on one host thread.
pub(crate) struct Engine {
    blocks: BlockCache,
    units: Units,
    runs_alone: bool,
}

impl Engine {
    pub(crate) fn new(fpu: Fpu, units: Units, jit_mode: Translation) -> Self {
        // The encoder builds its tables once. If a worker were doing that when the program forks,
        // the child would wait for them for ever.
        drop(iced_x86::Encoder::new(64));
        let predecoder = Predecoder {
            fpu,
            custom: CustomCodes::of(&units),
            simd: SimdLevel::best(),
        };
        Self {
            blocks: BlockCache::new(predecoder, Policy::new(jit_mode)),
            units,
            runs_alone: false,
        }
    }

    /// Has each decoded block compared with memory before it next runs.
    pub(crate) fn revalidate_code(&mut self) {
        self.blocks.begin_epoch();
    }

    /// Has compiled code look at the page table anew, as it does with each new view.
    pub(crate) fn forget_translations(&mut self) {
        self.blocks.forget_translations();
    }

    /// Tells whether no other host thread runs any of the processor's threads meanwhile.
    /// `store_sync` and `membar` act only among those, so they then need no lock or fence.
    pub(crate) fn set_runs_alone(&mut self, runs_alone: bool) {
        self.runs_alone = runs_alone;
    }

    /// Runs about `budget` instructions, but stops after any that may have changed the
    /// surroundings: one that uses a control register or the [`Board`], for instance.
    pub(crate) fn run<B: Board + InlineIo>(
        &mut self,
        turn: &mut Turn<'_, B>,
        budget: u32,
    ) -> Result<(), Fault> {
        let needs_steps = turn.thread.control.has_flag(FLAG_MMU)
            || turn.thread.subcycle != 0
            || UNCOUNTED_EVENTS
                .iter()
                .any(|&event| turn.core.is_counting(event));
        if needs_steps || self.run_blocks(turn, budget.min(MAX_BUDGET)) {
            self.step(turn)?;
        }
        Ok(())
    }

    /// Returns whether it stopped at an instruction that needs a step.
    fn run_blocks<B: InlineIo>(&mut self, turn: &mut Turn<'_, B>, budget: u32) -> bool {
        let id = turn.thread.control.id();
        let mut frame = Frame::new(turn.view, turn.board, turn.reservations.summarise(id));
        frame.runs_alone = self.runs_alone;
        let needs_step = self.blocks.run(turn.thread, &mut frame, budget);
        turn.reservations.update(id, &frame.reserved);
        let (counts, enabled_lanes) = frame.finish();
        turn.tally.add(counts, enabled_lanes, turn.core);
        needs_step
    }

    /// Runs one instruction, whatever it is.
    pub(crate) fn step<B: Board + InlineIo>(
        &mut self,
        turn: &mut Turn<'_, B>,
    ) -> Result<(), Fault> {
        turn.core.cycles = turn.tally.clock() as u32;
        let wavefront_lanes = turn.board.lanes();
        let mut memory = FlatMemory::new(turn.view, turn.reservations, turn.thread.control.id());
        let mut execution = Execution {
            thread: turn.thread,
            core: turn.core,
            memory: &mut memory,
            board: turn.board,
        };
        let outcome = execution.fetch().and_then(|word| {
            let instruction = Instruction::decode(word);
            let lanes =
                Width::of(instruction).lanes(&execution.thread.registers, || wavefront_lanes);
            match unit_for(&self.units, word) {
                Some(index) => self.units[index].execute(execution.thread, instruction),
                None => execution.execute(instruction)?,
            }
            Ok((Counts::of(instruction), lanes))
        });
        if memory.code_was_invalidated() {
            self.blocks.begin_epoch();
        }
        let (counts, lanes) = outcome.inspect_err(|_| turn.tally.add_fault())?;
        turn.tally.add(counts, lanes.into(), turn.core);
        Ok(())
    }
}
