//! An instruction as the pipeline needs it, like the RTL's `decoded_instruction_t`.
//!
//! The registers that it waits for are those that `instruction_decode_stage` reports to the
//! scoreboard, which include some that it never reads.

use nyuzi_isa::{Access, CacheOperation, Instruction, Kind, Pipe, Register, Scalar, TrapCause};

use crate::semantics::Width;
use crate::semantics::custom::CustomCodes;

/// Bits 0 to 31 stand for the scalar registers, and the others for the vector registers.
pub(super) type RegisterSet = u64;

#[derive(Clone, Copy)]
pub(super) enum Action {
    Run(Instruction),
    /// A word for a unit of the platform's.
    Custom(u32),
    /// An interrupt, or a fetch that trapped.
    Trap(TrapCause),
    /// A fetch from this address, where there is no memory.
    Unmapped(u32),
}

#[derive(Clone, Copy)]
#[repr(align(32))]
pub(super) struct Decoded {
    pub(super) action: Action,
    /// It cannot issue while one of these is being written.
    pub(super) waits_for: RegisterSet,
    /// The number of the one bit of [`Self::writes`], or 64.
    written: u8,
    pub(super) pipe: Pipe,
    pub(super) width: Width,
    /// A gather or scatter, which issues once for each lane.
    pub(super) goes_by_lane: bool,
}

impl Default for Decoded {
    fn default() -> Self {
        Self::bare(Action::Run(Instruction::Nop))
    }
}

impl Decoded {
    /// Something that goes down the integer pipe and uses no register.
    pub(super) fn bare(action: Action) -> Self {
        Self {
            action,
            waits_for: 0,
            written: 64,
            pipe: Pipe::Integer,
            width: Width::Scalar,
            goes_by_lane: false,
        }
    }

    #[inline(always)]
    pub(super) fn writes(&self) -> RegisterSet {
        RegisterSet::unbounded_shl(1, self.written.into())
    }

    pub(super) fn changes_instruction_tlb(&self) -> bool {
        use CacheOperation::{ItlbInsert, TlbInval, TlbInvalAll};
        matches!(
            self.action,
            Action::Run(Instruction::Cache {
                operation: ItlbInsert | TlbInval | TlbInvalAll,
                ..
            })
        )
    }

    /// A custom instruction has the registers and the pipe of the `sub_f` that it replaces.
    pub(super) fn new(word: u32, custom: CustomCodes) -> Self {
        let instruction = Instruction::decode(word);
        let fields = Fields(word);
        let writes = writes(instruction, fields);
        Self {
            action: match custom.has(word) {
                true => Action::Custom(word),
                false => Action::Run(instruction),
            },
            waits_for: writes | reads(instruction, fields),
            written: writes.trailing_zeros() as u8,
            pipe: instruction.pipe(),
            width: Width::of(instruction),
            goes_by_lane: matches!(
                instruction,
                Instruction::Load { base, .. } | Instruction::Store { base, .. } if base.is_vector()
            ),
        }
    }
}

/// The register fields of a word, each as the scalar that it names. The scoreboard goes by these,
/// whether or not the instruction uses them.
#[derive(Clone, Copy)]
struct Fields(u32);

impl Fields {
    fn at(self, bit: u32) -> RegisterSet {
        1 << (self.0 >> bit & 31)
    }

    fn first(self) -> RegisterSet {
        self.at(0)
    }

    fn data(self) -> RegisterSet {
        self.at(5)
    }

    fn mask(self) -> RegisterSet {
        self.at(10)
    }

    fn second(self) -> RegisterSet {
        self.at(15)
    }
}

fn vector(scalar: RegisterSet) -> RegisterSet {
    scalar << 32
}

fn only(register: Register) -> RegisterSet {
    1 << (register.number() + 32 * u8::from(register.is_vector()))
}

fn when(condition: bool, registers: RegisterSet) -> RegisterSet {
    if condition { registers } else { 0 }
}

fn writes(instruction: Instruction, fields: Fields) -> RegisterSet {
    match instruction {
        Instruction::Arithmetic { dest, .. } | Instruction::Load { data: dest, .. } => only(dest),
        Instruction::Call { .. } | Instruction::CallRegister { .. } => only(Scalar::RA.into()),
        Instruction::Store { access, .. } => when(access == Access::Sync, fields.data()),
        Instruction::MoveHigh { .. }
        | Instruction::GetControl { .. }
        | Instruction::ReturnFromTrap => fields.data(),
        _ => 0,
    }
}

fn reads(instruction: Instruction, fields: Fields) -> RegisterSet {
    /// Bits 28:25 of the form of `store_16` that assemblers do not emit.
    const OTHER_HALF_STORE: u32 = 2;
    let first = fields.first();
    match instruction {
        Instruction::Arithmetic { opcode, .. } => {
            arithmetic_reads(fields, opcode.kind() == Kind::Unary)
        }
        Instruction::Load { access, mask, .. } => {
            let second = when(access == Access::Gather, vector(fields.second()));
            first | vector(first) | second | when(mask.is_some(), fields.mask())
        }
        Instruction::Store {
            data, base, mask, ..
        } => {
            let stray = when(fields.0 >> 25 & 15 == OTHER_HALF_STORE, vector(first));
            first | only(base) | only(data) | stray | when(mask.is_some(), fields.mask())
        }
        Instruction::GetControl { .. } => first | vector(first),
        Instruction::SetControl { .. } => first | fields.data(),
        Instruction::Cache { operation, .. } => match operation {
            CacheOperation::Membar | CacheOperation::TlbInvalAll => 0,
            CacheOperation::DtlbInsert | CacheOperation::ItlbInsert => first | fields.data(),
            _ => first,
        },
        Instruction::MoveHigh { .. }
        | Instruction::BranchIfZero { .. }
        | Instruction::BranchIfNotZero { .. }
        | Instruction::BranchRegister { .. }
        | Instruction::CallRegister { .. }
        | Instruction::ReturnFromTrap => first,
        _ => 0,
    }
}

fn arithmetic_reads(fields: Fields, is_unary: bool) -> RegisterSet {
    let first = fields.first();
    let mask = fields.mask();
    let second = fields.second();
    let unless_unary = |registers| when(!is_unary, registers);
    match fields.0 >> 26 {
        // With a constant: scalar, vector, high scalar and masked vector.
        0b000_000..0b001_000 | 0b010_000..0b011_000 => first,
        0b001_000..0b010_000 => first | vector(first),
        0b011_000..0b100_000 => first | vector(first) | mask,
        // Two scalars, then a vector and a scalar, then two vectors.
        0b110_000 => unless_unary(first) | second,
        0b110_001 => unless_unary(first) | vector(first) | second,
        0b110_010 => mask | vector(first) | second,
        0b110_100 => unless_unary(mask) | vector(first | second),
        _ => unless_unary(first) | mask | vector(first | second),
    }
}
