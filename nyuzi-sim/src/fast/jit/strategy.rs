//! Which instructions are compiled, and which are left to the interpreter.

use nyuzi_isa::convention::register::{ABSOLUTE_ID, BASE, NEXT_WAVEFRONT};
use nyuzi_isa::{CacheOperation, Fpu, Instruction, Opcode};

use super::Site;

/// The first and the last of the controller's registers that its preview covers.
pub(super) const FIRST_PREVIEWED: u32 = BASE + ABSOLUTE_ID;
pub(super) const NEXT: u32 = BASE + NEXT_WAVEFRONT;

/// Who runs an instruction.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Strategy {
    /// The compiled code itself.
    Inline,
    /// Inline if it is in the preview, and else as a call.
    Previewed,
    /// The interpreter, which the code calls.
    Call,
    /// The interpreter, in the same call as the site before.
    Joined,
    /// Compiled code stops before it.
    Stop,
}

impl Strategy {
    pub(super) fn of(site: &Site, fpu: Fpu) -> Self {
        match site.instruction {
            Instruction::Arithmetic { opcode, a, .. } if opcode.needs_fpu() => match fpu {
                Fpu::Ieee if a.is_vector() || opcode != Opcode::Reciprocal => Self::Inline,
                Fpu::None => Self::Stop,
                _ => Self::Call,
            },
            Instruction::Load { .. } | Instruction::Store { .. } => match site.hint {
                Some(_) if is_previewed(site) => Self::Previewed,
                Some(_) => Self::Call,
                None => Self::Inline,
            },
            Instruction::Nop
            | Instruction::Arithmetic { .. }
            | Instruction::MoveHigh { .. }
            | Instruction::Branch { .. }
            | Instruction::BranchIfZero { .. }
            | Instruction::BranchIfNotZero { .. }
            | Instruction::BranchRegister { .. }
            | Instruction::Call { .. }
            | Instruction::CallRegister { .. }
            | Instruction::Cache {
                operation: CacheOperation::Membar | CacheOperation::DFlush,
                ..
            } => Self::Inline,
            _ => Self::Stop,
        }
    }
}

fn is_previewed(site: &Site) -> bool {
    let is_covered =
        |address: u32| (FIRST_PREVIEWED..=NEXT).contains(&address) && address.is_multiple_of(4);
    matches!(site.instruction, Instruction::Load { .. }) && site.hint.is_some_and(is_covered)
}
