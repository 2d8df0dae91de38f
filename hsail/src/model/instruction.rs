//! Instructions and their operands.

use super::{
    AtomicOperation, Compare, ExecutableId, ImageModifiers, LabelId, MemoryOrder, MemoryScope,
    Opcode, Packing, Rounding, Segment, Type, VariableId, Width,
};

/// An instruction. A modifier that the opcode lacks has its `Default` value; one that the text
/// leaves out has the value that the language implies.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Instruction {
    /// The operation.
    pub opcode: Opcode,
    /// The first type of the mnemonic: usually that of the result.
    pub ty: Type,
    /// The second type of the mnemonic: that of the sources, the signal or the image.
    pub source_type: Type,
    /// The segment accessed or converted; `Flat` if the mnemonic names none.
    pub segment: Segment,
    /// `Default` if a float result is rounded and no mode is named.
    pub rounding: Rounding,
    /// Whether subnormal sources and results are flushed to zero.
    pub ftz: bool,
    /// Which elements of packed sources take part.
    pub packing: Packing,
    /// The relation of a `cmp`.
    pub compare: Compare,
    /// The operation of an atomic or signal instruction.
    pub operation: AtomicOperation,
    /// The memory order of an atomic, signal, queue or fence instruction.
    pub order: MemoryOrder,
    /// The memory scope of an atomic or fence instruction.
    pub scope: MemoryScope,
    /// The alignment in bytes that `ld` and `st` may assume, or that `alloca` gives; otherwise 0.
    pub alignment: u32,
    /// How many work-items behave alike.
    pub width: Width,
    /// The equivalence class: accesses of different non-zero classes do not alias.
    pub equivalence_class: u8,
    /// Whether an `ld` reads memory that never changes.
    pub is_const: bool,
    /// Whether the address to convert is known not to be null.
    pub no_null: bool,
    /// The modifiers of the image extension.
    pub image: ImageModifiers,
    /// The operands, in the order of the text except for calls:
    ///
    /// | Opcode | Operands |
    /// | --- | --- |
    /// | `call` | outputs, `Executable`, inputs |
    /// | `scall` | outputs, index, inputs, `Executables` |
    /// | `icall` | outputs, register, inputs, `Executable` (a signature) |
    pub operands: Vec<Operand>,
    /// The line in the text. From BRIG: that of the last `loc`, or else that in the printed module.
    pub line: u32,
}

keywords! {
    /// The size of a register: 1 bit (`c`), 32 (`s`), 64 (`d`) or 128 (`q`).
    RegisterKind {
        C = 0 => "c",
        S = 1 => "s",
        D = 2 => "d",
        Q = 3 => "q",
    }
}

impl RegisterKind {
    /// The size in bits.
    pub fn bits(self) -> u32 {
        [1, 32, 64, 128][self as usize]
    }

    /// The kind of register that holds a value of type `ty`.
    pub fn holding(ty: Type) -> Self {
        match ty.bits() {
            1 => Self::C,
            64 => Self::D,
            128 => Self::Q,
            _ => Self::S,
        }
    }
}

/// A register, such as `$s3`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Register {
    /// Its size.
    pub kind: RegisterKind,
    /// Its number among those of that size.
    pub number: u16,
}

/// An immediate value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Constant {
    /// The value, zero-extended from the size of the type, even if that is signed.
    pub bits: u128,
    /// A type of the size that the instruction expects. A `b1` is a `u8` of 0 or 1.
    pub ty: Type,
}

impl Constant {
    /// The constant with these little-endian bytes, of which there are at most 16.
    pub(crate) fn from_bytes(ty: Type, bytes: &[u8]) -> Self {
        let bits = bytes
            .iter()
            .rfold(0, |bits, &byte| bits << 8 | u128::from(byte));
        Self { bits, ty }
    }

    pub(crate) fn to_bytes(self) -> Vec<u8> {
        self.bits.to_le_bytes()[..self.ty.bytes() as usize].to_vec()
    }

    /// The low bits of `bits`, as many as `ty` has.
    pub(crate) fn truncated(ty: Type, bits: u128) -> Self {
        Self {
            bits: bits & u128::MAX.unbounded_shr(128 - ty.bits()),
            ty,
        }
    }
}

/// `[variable][register + offset]`: the sum of the parts that are present.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Address {
    /// A variable in the segment of the instruction.
    pub variable: Option<VariableId>,
    /// A register of the segment's address size.
    pub register: Option<Register>,
    /// Zero-extended from the address size, at which the sum wraps.
    pub offset: u64,
}

/// An operand of an instruction.
#[derive(Clone, Debug, PartialEq)]
pub enum Operand {
    /// A register of the size that the instruction's type needs.
    Register(Register),
    /// An immediate value.
    Constant(Constant),
    /// `WAVESIZE`
    WaveSize,
    /// A place in memory.
    Address(Address),
    /// `(a, b)`: two to four registers, constants or `WAVESIZE`s.
    Vector(Vec<Operand>),
    /// The target of `br` or `cbr`.
    Label(LabelId),
    /// The targets of `sbr`.
    Labels(Vec<LabelId>),
    /// The function of `call`, or the signature of `icall`.
    Executable(ExecutableId),
    /// The functions of `scall`.
    Executables(Vec<ExecutableId>),
    /// An fbarrier; in a pragma, any variable.
    Variable(VariableId),
    /// The output or input arguments of a call.
    Variables(Vec<VariableId>),
}

impl Operand {
    /// The elements of a vector, or else the operand alone.
    pub fn elements(&self) -> &[Operand] {
        match self {
            Self::Vector(elements) => elements,
            _ => std::slice::from_ref(self),
        }
    }

    pub(crate) fn variables(&self) -> &[VariableId] {
        match self {
            Self::Address(address) => address.variable.as_slice(),
            Self::Variable(id) => std::slice::from_ref(id),
            Self::Variables(ids) => ids,
            _ => &[],
        }
    }

    pub(crate) fn executables(&self) -> &[ExecutableId] {
        match self {
            Self::Executable(id) => std::slice::from_ref(id),
            Self::Executables(ids) => ids,
            _ => &[],
        }
    }

    pub(crate) fn labels(&self) -> &[LabelId] {
        match self {
            Self::Label(id) => std::slice::from_ref(id),
            Self::Labels(ids) => ids,
            _ => &[],
        }
    }
}
