//! Counting instructions and lanes.

use std::ops::Add;

use axi::Statistics;
use nyuzi_isa::{Access, Instruction, LANES};

use crate::semantics::{Core, Event, Width};

/// Four 16-bit counts in a word, so that one addition accounts for a whole block.
#[derive(Clone, Copy, Default)]
pub(super) struct Counts(u64);

impl Counts {
    pub(super) const INSTRUCTION: Self = Self(1);
    const UNMASKED: Self = Self(1 << 16);
    const MASKED: Self = Self(1 << 32);
    const GATHER: Self = Self(1 << 48);

    pub(super) fn of(instruction: Instruction) -> Self {
        let vector = match Width::of(instruction) {
            Width::Scalar => Self(0),
            Width::Unmasked => Self::UNMASKED,
            Width::Masked(_) => Self::MASKED,
        };
        match instruction {
            Instruction::Load {
                access: Access::Gather,
                ..
            }
            | Instruction::Store {
                access: Access::Gather,
                ..
            } => Self::INSTRUCTION + vector + Self::GATHER,
            _ => Self::INSTRUCTION + vector,
        }
    }

    #[inline(always)]
    fn field(self, unit: Self) -> u64 {
        self.0 / unit.0 % (1 << 16)
    }

    #[inline(always)]
    pub(super) fn instructions(self) -> u64 {
        self.field(Self::INSTRUCTION)
    }

    /// The vector instructions without a mask.
    pub(super) fn unmasked(self) -> u64 {
        self.field(Self::UNMASKED)
    }
}

impl Add for Counts {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(self.0.wrapping_add(other.0))
    }
}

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
        self.statistics.vector_instructions += counts.unmasked() + counts.field(Counts::MASKED);
        self.statistics.enabled_lanes += enabled_lanes;
        // The hardware issues a gather or scatter once for each lane.
        let issued = counts.instructions() + counts.field(Counts::GATHER) * (LANES as u64 - 1);
        core.count(Event::Issued, issued);
        core.count(Event::Retired, issued);
    }
}
