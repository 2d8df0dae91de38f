//! The registers that an instruction reads and writes, and where control goes after it.

use nyuzi_isa::{Access, CacheOperation, Instruction, Kind, Operand, Register as Guest, Scalar};

/// The register that an instruction writes.
pub(super) fn destination(instruction: Instruction) -> Option<Guest> {
    match instruction {
        Instruction::Arithmetic { dest, .. } | Instruction::Load { data: dest, .. } => Some(dest),
        Instruction::Store {
            access: Access::Sync,
            data,
            ..
        } => Some(data),
        Instruction::MoveHigh { dest, .. } => Some(dest.into()),
        Instruction::Call { .. } | Instruction::CallRegister { .. } => Some(Scalar::RA.into()),
        _ => None,
    }
}

pub(super) fn scalar_destination(instruction: Instruction) -> Option<Scalar> {
    match destination(instruction)? {
        Guest::Scalar(dest) => Some(dest),
        Guest::Vector(_) => None,
    }
}

pub(super) fn mask(instruction: Instruction) -> Option<Scalar> {
    match instruction {
        Instruction::Arithmetic { mask, .. }
        | Instruction::Load { mask, .. }
        | Instruction::Store { mask, .. } => mask,
        _ => None,
    }
}

/// The registers that an instruction reads, other than its mask.
pub(super) fn sources(instruction: Instruction) -> impl Iterator<Item = Guest> {
    let sources = match instruction {
        Instruction::Arithmetic { opcode, a, b, .. } => {
            let b = match b {
                Operand::Scalar(b) => Some(b.into()),
                Operand::Vector(b) => Some(b.into()),
                Operand::Immediate(_) => None,
            };
            [(opcode.kind() != Kind::Unary).then_some(a), b]
        }
        Instruction::Load { base, .. } => [Some(base), None],
        Instruction::Store { data, base, .. } => [Some(base), Some(data)],
        Instruction::BranchIfZero { test, .. }
        | Instruction::BranchIfNotZero { test, .. }
        | Instruction::BranchRegister { target: test }
        | Instruction::CallRegister { target: test } => [Some(test.into()), None],
        _ => [None; 2],
    };
    sources.into_iter().flatten()
}

/// Whether it jumps to the address in a register.
pub(super) fn is_indirect(instruction: Instruction) -> bool {
    matches!(
        instruction,
        Instruction::BranchRegister { .. } | Instruction::CallRegister { .. }
    )
}

pub(super) fn always_jumps(instruction: Instruction) -> bool {
    let is_direct = matches!(
        instruction,
        Instruction::Branch { .. } | Instruction::Call { .. }
    );
    is_direct || is_indirect(instruction)
}

pub(super) fn may_jump(instruction: Instruction) -> bool {
    instruction.branch_offset().is_some() || is_indirect(instruction)
}

pub(super) fn is_membar(instruction: Instruction) -> bool {
    matches!(instruction, Instruction::Cache { operation, .. } if operation == CacheOperation::Membar)
}

/// A load or a store.
#[derive(Clone, Copy)]
pub(super) struct Transfer {
    pub(super) is_store: bool,
    pub(super) access: Access,
    pub(super) data: Guest,
    pub(super) base: Guest,
    pub(super) offset: i32,
    pub(super) mask: Option<Scalar>,
}

impl Transfer {
    pub(super) fn of(instruction: Instruction) -> Option<Self> {
        let (Instruction::Load {
            access,
            data,
            base,
            offset,
            mask,
        }
        | Instruction::Store {
            access,
            data,
            base,
            offset,
            mask,
        }) = instruction
        else {
            return None;
        };
        Some(Self {
            is_store: matches!(instruction, Instruction::Store { .. }),
            access,
            data,
            base,
            offset,
            mask,
        })
    }
}
