//! The units that a platform adds. No RTL has them.
//!
//! A custom instruction issues as a float one does, and so takes one turn of the writeback port. It
//! then waits in its unit's queue until the unit can start it, and its register stays busy until the
//! unit's latency has passed. Its thread goes on meanwhile.

use crate::semantics::custom::{Unit, unit_for};
use crate::timed::decoded::RegisterSet;

pub(super) struct Units {
    /// Each with the first cycle in which it can start another instruction.
    units: Vec<(Unit, u64)>,
    /// Each with its cycle and its thread.
    results: Vec<(u64, usize, RegisterSet)>,
}

impl Units {
    pub(super) fn new(units: &[Unit]) -> Self {
        Self {
            units: units.iter().map(|&unit| (unit, 0)).collect(),
            results: Vec::new(),
        }
    }

    /// Queues a word that was issued in a cycle, and gives its unit.
    pub(super) fn start(
        &mut self,
        word: u32,
        issued: u64,
        local: usize,
        writes: RegisterSet,
    ) -> Unit {
        let is_for_word = |(unit, _): &&mut (Unit, u64)| unit_for(&[*unit], word).is_some();
        let found = self.units.iter_mut().find(is_for_word);
        let (unit, free_from) = found.expect("only words with a unit are decoded as custom");
        let start = issued.max(*free_from);
        *free_from = start + u64::from(unit.interval);
        self.results
            .push((start + u64::from(unit.latency), local, writes));
        *unit
    }

    #[inline(always)]
    pub(super) fn are_busy(&self) -> bool {
        !self.results.is_empty()
    }

    /// A thread and a register whose result is due.
    pub(super) fn take_due(&mut self, now: u64) -> Option<(usize, RegisterSet)> {
        let index = self.results.iter().position(|&(due, ..)| due <= now)?;
        let (_, local, register) = self.results.swap_remove(index);
        Some((local, register))
    }
}
