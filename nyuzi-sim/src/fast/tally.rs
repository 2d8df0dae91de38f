//! Counting instructions and lanes.

use axi::Statistics;
use nyuzi_isa::LANES;

use crate::semantics::{Core, Counts, Event};

/// The work that some hardware threads have done.
#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) statistics: Statistics,
    faults: u64,
}

impl Tally {
    /// What stands in for cycles: instructions, whether they completed or not.
    pub(crate) fn clock(&self) -> u64 {
        self.statistics.instructions + self.faults
    }

    pub(crate) fn add_fault(&mut self) {
        self.faults += 1;
    }

    pub(super) fn add(&mut self, counts: Counts, enabled_lanes: u64, core: &mut Core) {
        self.statistics.instructions += counts.instructions();
        self.statistics.vector_instructions += counts.unmasked() + counts.masked();
        self.statistics.enabled_lanes += enabled_lanes;
        // The hardware issues a gather or scatter once for each lane.
        let issued = counts.instructions() + counts.gathers() * (LANES as u64 - 1);
        core.count(Event::Issued, issued);
        core.count(Event::Retired, issued);
    }
}
