//! What may stand in each operand position.

use std::ops::RangeInclusive;

use crate::model::{AtomicOperation, ControlKind, Instruction, Opcode, Type};

/// Where an operand's type comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Typed {
    AsResult,
    AsSource,
    AsCoordinate,
    /// `b1`, or for a packed instruction the unsigned type of the same shape.
    AsCondition,
    Fixed(Type),
}

/// An operand position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Slot {
    /// A register that is written.
    Destination(Typed),
    /// A register, constant or `WAVESIZE`.
    Value(Typed),
    Register(Typed),
    RegisterOrConstant(Typed),
    /// A `u32` constant or `WAVESIZE`.
    Immediate,
    /// A `u32` constant no greater than this.
    UpTo(u32),
    Address,
    Label,
    Labels,
    Fbarrier,
    FbarrierOrRegister,
    Arguments,
    Function,
    Functions,
    Signature,
}

impl Slot {
    /// The type of the registers and constants that may stand here.
    pub(crate) fn ty(self, instruction: &Instruction) -> Option<Type> {
        let typed = match self {
            Self::Destination(typed)
            | Self::Value(typed)
            | Self::Register(typed)
            | Self::RegisterOrConstant(typed) => typed,
            Self::Immediate | Self::UpTo(_) | Self::FbarrierOrRegister => Typed::Fixed(Type::U32),
            _ => return None,
        };
        Some(match typed {
            Typed::AsResult => instruction.ty,
            Typed::AsSource => instruction.source_type,
            Typed::AsCoordinate => instruction.image.coordinate_type,
            Typed::AsCondition => mask_type(instruction.ty).unwrap_or(Type::B1),
            Typed::Fixed(ty) => ty,
        })
    }

    /// What messages say is expected here.
    pub(crate) fn description(self) -> &'static str {
        match self {
            Self::Destination(_) | Self::Register(_) => "a register",
            Self::Value(_) | Self::RegisterOrConstant(_) => "a register or constant",
            Self::Immediate | Self::UpTo(_) => "a constant",
            Self::Address => "an address",
            Self::Label => "a label",
            Self::Labels => "a list of labels",
            Self::Fbarrier => "an fbarrier",
            Self::FbarrierOrRegister => "an fbarrier or register",
            Self::Arguments => "a list of arguments",
            Self::Function => "a function",
            Self::Functions => "a list of functions",
            Self::Signature => "a signature",
        }
    }
}

/// The unsigned type with the shape of a packed one.
pub(crate) fn mask_type(packed: Type) -> Option<Type> {
    let same_shape =
        |ty: &Type| ty.bits() == packed.bits() && ty.element_count() == packed.element_count();
    packed
        .is_packed()
        .then(|| super::type_set::PACKED_UNSIGNED.iter().find(same_shape))?
}

/// The operand positions of an instruction.
pub(crate) fn slots(instruction: &Instruction) -> &'static [Slot] {
    use super::{D, REG, SRC_REG, T};
    use AtomicOperation::*;
    let all = super::form(instruction.opcode).operands;
    match (instruction.opcode, instruction.operation) {
        (Opcode::Mov, _) if instruction.ty.is_opaque() => &[D, REG],
        (Opcode::Atomic | Opcode::Signal, Ld) => &all[..2],
        (Opcode::Atomic, Cas) => &[D, Slot::Address, T, T],
        (Opcode::Signal, Cas) => &[D, SRC_REG, T, T],
        (Opcode::Signal, WaitTimeoutEq | WaitTimeoutNe | WaitTimeoutLt | WaitTimeoutGte) => {
            &[D, SRC_REG, T, Slot::Value(Typed::Fixed(Type::U64))]
        }
        _ => all,
    }
}

/// The operand whose length the `_v2`, `_v3` or `_v4` of a mnemonic gives.
pub(crate) fn vector_operand(opcode: Opcode) -> Option<usize> {
    use Opcode::*;
    match opcode.archetype() {
        Ld | St | Expand | ActiveLaneMask | RdImage | LdImage | StImage => Some(0),
        Combine => Some(1),
        _ => None,
    }
}

/// How many elements an operand may have; one is not written as a vector.
pub(crate) fn vector_lengths(instruction: &Instruction, operand: usize) -> RangeInclusive<usize> {
    use Opcode::*;
    let ratio = |whole: Type, part: Type| (whole.bits() / part.bits().max(1)) as usize;
    let geometry = instruction.image.geometry;
    let extents = geometry.extents();
    let count = |present: &[bool]| present.iter().filter(|&&it| it).count();
    let length = match (instruction.opcode.archetype(), operand) {
        (Ld | St, 0) => return 1..=4,
        (Combine, 1) => ratio(instruction.ty, instruction.source_type),
        (Expand, 0) => ratio(instruction.source_type, instruction.ty),
        (ActiveLaneMask, 0) | (GcnMqsad4, 0 | 3) => 4,
        // A gradient has no component across layers.
        (RdImage, 4 | 5) if instruction.opcode == MipmapRdImageGrad => count(&extents[..3]),
        (RdImage | LdImage | StImage, 0) if !geometry.is_depth() => 4,
        (RdImage, 3) | (LdImage | StImage, 2) => count(&extents),
        _ => 1,
    };
    length..=length
}

/// The operands of a control directive.
pub(crate) struct ControlOperands {
    pub(crate) count: usize,
    pub(crate) ty: Type,
    pub(crate) values: RangeInclusive<u128>,
    pub(crate) takes_wave_size: bool,
}

pub(crate) fn control_operands(kind: ControlKind) -> ControlOperands {
    use ControlKind::*;
    let any = 0..=u128::MAX;
    let positive = 1..=u128::MAX;
    let (count, ty, values, takes_wave_size) = match kind {
        EnableBreakExceptions | EnableDetectExceptions | MaxDynamicGroupSize => {
            (1, Type::U32, any, false)
        }
        MaxFlatGridSize => (1, Type::U64, positive, true),
        MaxFlatWorkGroupSize => (1, Type::U32, positive, true),
        RequiredDim => (1, Type::U32, 1..=3, false),
        RequiredGridSize => (3, Type::U64, positive, true),
        RequiredWorkGroupSize => (3, Type::U32, positive, true),
        RequireNoPartialWorkGroups => (0, Type::U32, any, false),
    };
    ControlOperands {
        count,
        ty,
        values,
        takes_wave_size,
    }
}
