//! The bare processor in fast mode.

use axi::{Counters, MemoryView};

use super::devices::{Devices, TIMER_LINE};
use super::{MachineError, Summary};
use crate::fast::{Engine, MAX_BUDGET, Reservations, Tally, Turn};
use crate::semantics::{Core, Fault, Thread};
use crate::{Config, Translation};

/// The most instructions that a thread runs before the next has its turn.
const LONGEST_TURN: u64 = 1024;

pub(super) struct FastProcessor {
    engine: Engine,
    cores: Vec<Core>,
    threads: Vec<Thread>,
    threads_per_core: usize,
    /// The thread whose turn comes next, if it is enabled.
    next_turn: u32,
    /// It starts at 1 whenever threads wake, as programs count on those keeping up at first.
    turn_instructions: u64,
    reservations: Reservations,
    pub(super) devices: Devices,
    pub(super) tally: Tally,
}

impl FastProcessor {
    pub(super) fn new(config: &Config, translation: Translation, entry: u32) -> Self {
        // A bitmap of threads is one word, so no others can be started.
        let threads = (config.cores * config.threads).min(u32::BITS);
        Self {
            engine: Engine::new(config.fpu, translation),
            cores: (0..config.cores).map(|_| Core::new(config.fpu)).collect(),
            threads: (0..threads)
                .map(|id| Thread {
                    pc: entry,
                    ..Thread::new(id)
                })
                .collect(),
            threads_per_core: config.threads as usize,
            next_turn: 0,
            turn_instructions: 1,
            reservations: Reservations::default(),
            devices: Devices::new(threads),
            tally: Tally::default(),
        }
    }

    /// Forgets what it knows of memory.
    pub(super) fn release(&mut self) {
        self.engine.distrust_code();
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
        let skipped = self
            .devices
            .enabled_threads
            .rotate_right(self.next_turn)
            .trailing_zeros();
        let id = (self.next_turn + skipped) % u32::BITS;
        self.next_turn = id + 1;
        let enabled = self.devices.enabled_threads;
        let is_alone = enabled.is_power_of_two() && self.turn_instructions == LONGEST_TURN;
        let length = if is_alone {
            MAX_BUDGET.into()
        } else {
            self.turn_instructions
        };
        let end = self.tally.clock() + length;
        while self.tally.clock() < end && self.devices.enabled_threads == enabled {
            if self.devices.tick(self.tally.clock()) {
                for thread in &mut self.threads {
                    thread.control.latch_edges(TIMER_LINE);
                }
            }
            let budget = end.min(self.devices.next_event()) - self.tally.clock();
            self.run_thread(id as usize, view, budget as u32)
                .map_err(|fault| MachineError::fault(&self.threads[id as usize], fault))?;
        }
        self.turn_instructions = match self.devices.enabled_threads & !enabled {
            0 => LONGEST_TURN.min(self.turn_instructions + 1),
            _ => 1,
        };
        Ok(())
    }

    fn run_thread(&mut self, id: usize, view: &MemoryView<'_>, budget: u32) -> Result<(), Fault> {
        let mut turn = Turn {
            thread: &mut self.threads[id],
            core: &mut self.cores[id / self.threads_per_core],
            view,
            reservations: &mut self.reservations,
            board: &mut self.devices,
            tally: &mut self.tally,
        };
        let outcome = match turn.thread.interrupt(turn.core, turn.board) {
            Some(interrupt) => Err(interrupt.into()),
            None => self.engine.run(&mut turn, budget),
        };
        match outcome {
            Err(Fault::Trap(trap)) if turn.thread.take_trap(trap, turn.core) => Ok(()),
            outcome => outcome,
        }
    }
}
