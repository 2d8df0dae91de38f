//! Instructions as plain data, with their encoding and their text.

mod custom;
mod decode;
mod encode;
mod format;
mod operand;
mod print;
mod table;

pub use custom::CustomOpcode;
pub use encode::EncodeError;
pub(crate) use operand::register_named;
pub use operand::{Operand, Register, Scalar, Vector};
pub use table::{Access, CacheOperation, Kind, Opcode, PerOpcode, Pipe, specialise};

/// One Nyuzi instruction. Offsets count bytes; a branch's counts from the branch itself.
///
/// ```
/// use nyuzi_isa::{Instruction, Opcode, Scalar, Vector};
///
/// let add = Instruction::binary(Opcode::AddI, Vector(1), Vector(2), -7).masked(Scalar(3));
/// assert_eq!(add.to_string(), "add_i_mask v1, s3, v2, -7");
/// assert_eq!(Instruction::decode(add.encode()?), add);
/// # Ok::<(), nyuzi_isa::EncodeError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Instruction {
    /// Does nothing.
    Nop,
    /// `dest = opcode(a, b)`. A scalar or constant `b` goes to every lane.
    Arithmetic {
        /// The operation.
        opcode: Opcode,
        /// As wide as `a`, unless [`Kind::writes_scalar`].
        dest: Register,
        /// A [`Kind::Unary`] opcode does not read it, though the scoreboard waits for it.
        a: Register,
        /// A constant has 14 signed bits, or 9 beside a mask.
        b: Operand,
        /// The lanes of a vector `dest` to write.
        mask: Option<Scalar>,
    },
    /// `dest = value << 13`.
    MoveHigh {
        /// The register to write.
        dest: Scalar,
        /// 19 bits.
        value: u32,
    },
    /// Reads memory at `base + offset`.
    Load {
        /// What it moves.
        access: Access,
        /// A vector if [`Access::is_vector`].
        data: Register,
        /// A vector for [`Access::Gather`].
        base: Register,
        /// 15 signed bits, or 10 beside a mask.
        offset: i32,
        /// The lanes of a vector to move.
        mask: Option<Scalar>,
    },
    /// Writes memory at `base + offset`.
    Store {
        /// What it moves.
        access: Access,
        /// A vector if [`Access::is_vector`]. [`Access::Sync`] overwrites it with 1 if it stored,
        /// else with 0.
        data: Register,
        /// A vector for [`Access::Gather`].
        base: Register,
        /// 15 signed bits, or 10 beside a mask.
        offset: i32,
        /// The lanes of a vector to move.
        mask: Option<Scalar>,
    },
    /// `getcr`
    GetControl {
        /// The register to write.
        dest: Scalar,
        /// One of the numbers in [`control`](crate::control).
        register: u8,
    },
    /// `setcr`
    SetControl {
        /// The register to read.
        source: Scalar,
        /// One of the numbers in [`control`](crate::control).
        register: u8,
    },
    /// `b label`
    Branch {
        /// Within 64 MiB.
        offset: i32,
    },
    /// `bz`
    BranchIfZero {
        /// The register to test.
        test: Scalar,
        /// Within 2 MiB.
        offset: i32,
    },
    /// `bnz`
    BranchIfNotZero {
        /// The register to test.
        test: Scalar,
        /// Within 2 MiB.
        offset: i32,
    },
    /// `b sN`, and so `ret`.
    BranchRegister {
        /// The address to go to.
        target: Scalar,
    },
    /// `call label`, which leaves the next instruction's address in [`Scalar::RA`].
    Call {
        /// Within 64 MiB.
        offset: i32,
    },
    /// `call sN`
    CallRegister {
        /// The address to go to. It is read before [`Scalar::RA`] is written.
        target: Scalar,
    },
    /// `eret`
    ReturnFromTrap,
    /// An operation on the caches or TLBs at `address + offset`.
    Cache {
        /// The operation.
        operation: CacheOperation,
        /// The base address, if the operation has one.
        address: Scalar,
        /// 10 signed bits.
        offset: i32,
        /// The entry that a TLB insertion adds.
        entry: Scalar,
    },
    /// Traps with [`TrapCause::Syscall`](crate::TrapCause::Syscall).
    Syscall {
        /// 14 signed bits. The handler reads its low 15.
        number: i32,
    },
    /// Traps with [`TrapCause::Breakpoint`](crate::TrapCause::Breakpoint).
    Break,
    /// A word that traps with [`TrapCause::IllegalInstruction`](crate::TrapCause::IllegalInstruction).
    Illegal(u32),
}

impl Instruction {
    /// `membar`
    pub const MEMBAR: Self = Self::cache(CacheOperation::Membar, Scalar(0));

    /// `ret`
    pub const RETURN: Self = Self::BranchRegister { target: Scalar::RA };

    /// Unmasked arithmetic on two operands.
    pub fn binary(
        opcode: Opcode,
        dest: impl Into<Register>,
        a: impl Into<Register>,
        b: impl Into<Operand>,
    ) -> Self {
        Self::Arithmetic {
            opcode,
            dest: dest.into(),
            a: a.into(),
            b: b.into(),
            mask: None,
        }
    }

    /// Unmasked arithmetic on one operand.
    pub fn unary(opcode: Opcode, dest: impl Into<Register>, b: impl Into<Operand>) -> Self {
        let dest = dest.into();
        Self::binary(opcode, dest, Register::new(dest.is_vector(), 0), b)
    }

    /// What LLVM's assembler puts in the `a` field of a [`Kind::Unary`] instruction.
    pub(crate) fn unread_source(
        opcode: Opcode,
        dest: Register,
        b: Operand,
        mask: Option<Scalar>,
    ) -> Register {
        match (opcode, b, mask) {
            (Opcode::Move, Operand::Immediate(_), Some(_)) => dest,
            _ => Register::new(dest.is_vector(), 0),
        }
    }

    /// An unmasked load.
    pub fn load(
        access: Access,
        data: impl Into<Register>,
        base: impl Into<Register>,
        offset: i32,
    ) -> Self {
        Self::Load {
            access,
            data: data.into(),
            base: base.into(),
            offset,
            mask: None,
        }
    }

    /// An unmasked store.
    pub fn store(
        access: Access,
        data: impl Into<Register>,
        base: impl Into<Register>,
        offset: i32,
    ) -> Self {
        Self::Store {
            access,
            data: data.into(),
            base: base.into(),
            offset,
            mask: None,
        }
    }

    /// An operation on the line or page at `address`.
    pub const fn cache(operation: CacheOperation, address: Scalar) -> Self {
        Self::Cache {
            operation,
            address,
            offset: 0,
            entry: Scalar(0),
        }
    }

    /// This arithmetic, load or store under a mask. Other instructions stay as they are.
    #[must_use]
    pub fn masked(mut self, lanes: impl Into<Option<Scalar>>) -> Self {
        if let Self::Arithmetic { mask, .. } | Self::Load { mask, .. } | Self::Store { mask, .. } =
            &mut self
        {
            *mask = lanes.into();
        }
        self
    }

    /// The one or two instructions that `li dest, value` stands for.
    pub fn load_immediate(dest: Scalar, value: u32) -> impl Iterator<Item = Self> {
        let [high, low] = Self::load_address(dest, value);
        if Self::fits_immediate(value as i32, false) {
            [Some(Self::unary(Opcode::Move, dest, value as i32)), None]
        } else {
            [Some(high), (value & format::LOW_MASK != 0).then_some(low)]
        }
        .into_iter()
        .flatten()
    }

    /// The two instructions that `lea dest, address` stands for.
    pub fn load_address(dest: Scalar, address: u32) -> [Self; 2] {
        let value = address >> format::LOW_BITS;
        let low = (address & format::LOW_MASK) as i32;
        [
            Self::MoveHigh { dest, value },
            Self::binary(Opcode::Or, dest, dest, low),
        ]
    }

    /// Whether arithmetic can take `value` as its constant.
    pub const fn fits_immediate(value: i32, masked: bool) -> bool {
        format::immediate(masked).holds(value)
    }

    /// Whether a load or store can take `offset`.
    pub const fn fits_offset(offset: i32, masked: bool) -> bool {
        format::offset(masked).holds(offset)
    }

    /// The offset of a branch or call to a label.
    pub const fn branch_offset(self) -> Option<i32> {
        match self {
            Self::Branch { offset }
            | Self::BranchIfZero { offset, .. }
            | Self::BranchIfNotZero { offset, .. }
            | Self::Call { offset } => Some(offset),
            _ => None,
        }
    }

    /// The pipeline that it goes through.
    pub const fn pipe(self) -> Pipe {
        match self {
            Self::Arithmetic { opcode, .. } => opcode.pipe(),
            Self::Load { .. }
            | Self::Store { .. }
            | Self::GetControl { .. }
            | Self::SetControl { .. }
            | Self::Cache { .. } => Pipe::Memory,
            _ => Pipe::Integer,
        }
    }
}
