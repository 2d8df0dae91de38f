//! How many lanes an instruction puts to use.

use nyuzi_isa::{Instruction, Scalar};

use super::Registers;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Width {
    Scalar,
    Unmasked,
    Masked(Scalar),
}

impl Width {
    pub(crate) fn of(instruction: Instruction) -> Self {
        match instruction {
            Instruction::Arithmetic {
                a: register, mask, ..
            }
            | Instruction::Load {
                data: register,
                mask,
                ..
            }
            | Instruction::Store {
                data: register,
                mask,
                ..
            } if register.is_vector() => mask.map_or(Self::Unmasked, Self::Masked),
            _ => Self::Scalar,
        }
    }

    /// An unmasked vector instruction counts the lanes of its wavefront.
    #[inline(always)]
    pub(crate) fn lanes(self, registers: &Registers, wavefront: impl FnOnce() -> u32) -> u32 {
        match self {
            Self::Scalar => 0,
            Self::Unmasked => wavefront(),
            Self::Masked(mask) => registers.mask(Some(mask)).count_ones(),
        }
    }
}
