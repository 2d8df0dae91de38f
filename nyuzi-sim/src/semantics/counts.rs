//! Counts of instructions by kind.

use std::ops::Add;

use nyuzi_isa::{Access, Instruction};

use super::Width;

/// Four 16-bit counts in a word, so that one addition accounts for a whole block.
#[derive(Clone, Copy, Default)]
pub(crate) struct Counts(u64);

impl Counts {
    const UNMASKED: Self = Self(1);
    const MASKED: Self = Self(1 << 16);
    const GATHER: Self = Self(1 << 32);
    pub(crate) const INSTRUCTION: Self = Self(1 << 48);

    pub(crate) fn of(instruction: Instruction) -> Self {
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

    pub(crate) fn bits(self) -> u64 {
        self.0
    }

    pub(crate) fn from_bits(bits: u64) -> Self {
        Self(bits)
    }

    /// What to add to the bits so that the top one is set from `budget` instructions on.
    pub(crate) fn bias(budget: u32) -> u64 {
        (1 << 63) - u64::from(budget) * Self::INSTRUCTION.0
    }

    #[inline(always)]
    fn field(self, unit: Self) -> u64 {
        self.0 / unit.0 % (1 << 16)
    }

    #[inline(always)]
    pub(crate) fn instructions(self) -> u64 {
        self.field(Self::INSTRUCTION)
    }

    /// The vector instructions without a mask.
    pub(crate) fn unmasked(self) -> u64 {
        self.field(Self::UNMASKED)
    }

    pub(crate) fn masked(self) -> u64 {
        self.field(Self::MASKED)
    }

    /// The gathers and scatters.
    pub(crate) fn gathers(self) -> u64 {
        self.field(Self::GATHER)
    }
}

impl Add for Counts {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(self.0.wrapping_add(other.0))
    }
}
