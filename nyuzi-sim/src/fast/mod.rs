//! The fast engine: results as quickly as the host can compute them, with no caches and no time.
//!
//! Code runs as pre-decoded blocks, which serve only the ordinary cases. Whatever else comes up,
//! from a control register to a fault, leaves its block untouched and goes through
//! [`Execution`], the one complete statement of an instruction's meaning. Blocks that run often are
//! joined into regions, and translated to host code.

mod blocks;
mod interpret;
mod jit;
mod memory;
mod profile;
mod region;
mod reservations;
mod tally;
#[cfg(test)]
mod tests;

use axi::MemoryView;
use nyuzi_isa::control::FLAG_MMU;
use nyuzi_isa::{Fpu, LANES};

use crate::Translation;
use crate::controller::Preview;
use crate::semantics::{Board, Core, Counts, Event, Execution, Fault, Thread, Width};
use blocks::BlockCache;
use interpret::op::Frame;
use interpret::simd::SimdLevel;
use memory::FlatMemory;
use profile::Policy;
pub(crate) use reservations::Reservations;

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

/// The controller's registers, which kernels use too often to leave a block for each access.
///
/// An access that gives `None` has had no effect, and is repeated on the [`Board`].
pub(crate) trait InlineIo {
    fn read_inline(&mut self, _address: u32) -> Option<Answer> {
        None
    }

    fn write_inline(&mut self, _address: u32, _value: u32) -> Option<()> {
        None
    }

    /// Describes the thread's wavefront and those that it would get next, if it has one.
    fn preview(&mut self, _preview: &mut Preview) -> Option<()> {
        None
    }

    /// Has the effect of asking for the last preview's wavefronts, up to one that is `groups` on.
    fn skip_to(&mut self, _groups: u32, _wavefront: u32) {}

    /// How many lanes the thread's wavefront has.
    fn lanes(&self) -> u32 {
        LANES as u32
    }
}

/// What an inline read gives.
pub(crate) struct Answer {
    pub(crate) value: u32,
    /// [`InlineIo::lanes`] after the read.
    pub(crate) lanes: u32,
}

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
}

impl Engine {
    pub(crate) fn new(fpu: Fpu, translation: Translation) -> Self {
        // The encoder builds its tables once. If a worker were doing that when the program forks,
        // the child would wait for them for ever.
        drop(iced_x86::Encoder::new(64));
        Self {
            blocks: BlockCache::new(fpu, SimdLevel::best(), Policy::new(translation)),
        }
    }

    /// Has each decoded block compared with memory before it next runs.
    pub(crate) fn distrust_code(&mut self) {
        self.blocks.distrust();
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
        let stuck = self.blocks.run(turn.thread, &mut frame, budget);
        turn.reservations.update(id, &frame.reserved);
        let (counts, enabled_lanes) = frame.finish();
        turn.tally.add(counts, enabled_lanes, turn.core);
        stuck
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
        let outcome = execution.fetch().and_then(|instruction| {
            let lanes =
                Width::of(instruction).lanes(&execution.thread.registers, || wavefront_lanes);
            execution.execute(instruction)?;
            Ok((Counts::of(instruction), lanes))
        });
        if memory.code_was_invalidated() {
            self.blocks.distrust();
        }
        let (counts, lanes) = outcome.inspect_err(|_| turn.tally.add_fault())?;
        turn.tally.add(counts, lanes.into(), turn.core);
        Ok(())
    }
}
