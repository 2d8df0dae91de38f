//! The bare processor in fast mode.
//!
//! Programs for the hardware count on threads that start together to keep up with each other. So
//! threads run in lockstep after any of them has been woken, and their turns then grow slowly: no
//! thread leads by much more than an eighth of what has run since.

use axi::{Counters, MemoryView};

use super::devices::{Devices, TIMER_LINE};
use super::{MachineError, Summary};
use crate::fast::{Engine, MAX_BUDGET, Reservations, Tally, Turn};
use crate::semantics::{Core, Fault, Thread};
use crate::{Config, Translation};

/// The most instructions that a thread runs before the next has its turn.
const LONGEST_TURN: u64 = 1024;

/// A block may overrun a turn by this much, so shorter turns go one instruction at a time.
const LONGEST_BLOCK: u64 = 64;

pub(super) struct FastProcessor {
    engine: Engine,
    cores: Vec<Core>,
    threads: Vec<Thread>,
    threads_per_core: usize,
    /// The thread whose turn comes next, if it is enabled.
    next_turn: u32,
    /// For each thread, its instructions since a thread was last woken.
    progress: Vec<u64>,
    /// The progress at which a thread's turn ends. It moves on once all have had their turn.
    horizon: u64,
    reservations: Reservations,
    pub(super) devices: Devices,
    pub(super) tally: Tally,
}

impl FastProcessor {
    pub(super) fn new(config: &Config, jit_mode: Translation, entry: u32) -> Self {
        // A bitmap of threads is one word, so no others can be started.
        let threads = (config.cores * config.threads).min(u32::BITS);
        Self {
            engine: Engine::new(config.fpu, config.units[..].into(), jit_mode),
            cores: (0..config.cores).map(|_| Core::new(config.fpu)).collect(),
            threads: (0..threads)
                .map(|id| Thread {
                    pc: entry,
                    ..Thread::new(id)
                })
                .collect(),
            threads_per_core: config.threads as usize,
            next_turn: 0,
            progress: vec![0; threads as usize],
            horizon: 1,
            reservations: Reservations::default(),
            devices: Devices::new(threads),
            tally: Tally::default(),
        }
    }

    /// Forgets what it knows of memory.
    pub(super) fn release(&mut self) {
        self.engine.revalidate_code();
        self.reservations.clear();
    }

    pub(super) fn summary(&self) -> Summary {
        Summary {
            halted: self.devices.enabled_threads == 0,
            statistics: self.tally.statistics,
            cycles: None,
            counters: Counters::default(),
        }
    }

    /// Gives the next enabled thread its turn.
    pub(super) fn take_turn(&mut self, view: &MemoryView<'_>) -> Result<(), MachineError> {
        let id = self.next_thread();
        let enabled = self.devices.enabled_threads;
        let in_lockstep = !enabled.is_power_of_two() && self.turn_length() < LONGEST_BLOCK;
        while self.progress[id] < self.horizon && self.devices.enabled_threads == enabled {
            let start = self.tally.clock();
            if self.devices.tick(start) {
                for thread in &mut self.threads {
                    thread.control.latch_edges(TIMER_LINE);
                }
            }
            let budget = (self.horizon - self.progress[id]).min(self.devices.next_event() - start);
            let budget = (!in_lockstep).then_some(budget as u32);
            self.run_thread(id, view, budget)
                .map_err(|fault| MachineError::fault(&self.threads[id], fault))?;
            self.progress[id] += self.tally.clock() - start;
        }
        if self.devices.enabled_threads & !enabled != 0 {
            self.progress.fill(0);
            self.horizon = 1;
        }
        Ok(())
    }

    fn next_thread(&mut self) -> usize {
        let enabled = self.devices.enabled_threads;
        let mut waiting = enabled & u32::MAX.unbounded_shl(self.next_turn);
        if waiting == 0 {
            self.horizon += self.turn_length();
            waiting = enabled;
        }
        let id = waiting.trailing_zeros();
        self.next_turn = id + 1;
        id as usize
    }

    fn turn_length(&self) -> u64 {
        let is_alone = self.devices.enabled_threads.is_power_of_two();
        let longest = if is_alone {
            MAX_BUDGET.into()
        } else {
            LONGEST_TURN
        };
        (self.horizon / 8).clamp(1, longest)
    }

    /// Runs about `budget` instructions, or without one exactly one.
    fn run_thread(
        &mut self,
        id: usize,
        view: &MemoryView<'_>,
        budget: Option<u32>,
    ) -> Result<(), Fault> {
        let mut turn = Turn {
            thread: &mut self.threads[id],
            core: &mut self.cores[id / self.threads_per_core],
            view,
            reservations: &mut self.reservations,
            board: &mut self.devices,
            tally: &mut self.tally,
        };
        let outcome = match (turn.thread.interrupt(turn.core, turn.board), budget) {
            (Some(interrupt), _) => Err(interrupt.into()),
            (None, Some(budget)) => self.engine.run(&mut turn, budget),
            (None, None) => self.engine.step(&mut turn),
        };
        match outcome {
            Err(Fault::Trap(trap)) if turn.thread.take_trap(trap, turn.core) => Ok(()),
            outcome => outcome,
        }
    }
}
