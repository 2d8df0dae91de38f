//! The instruction table, which drives the parser, printer, reader, writer and validator.

mod field;
mod slot;
mod type_set;

pub(crate) use field::{Field, Format, alignment_from_code, power_code};
pub(crate) use slot::{Slot, control_operands, mask_type, slots, vector_lengths, vector_operand};
pub(crate) use type_set::TypeSet;

use crate::model::{Instruction, Opcode, Rounding, Segment, Type, Width};
use slot::Typed::{self, Fixed};
use type_set::*;

/// What an opcode's mnemonic and operands look like.
#[derive(Clone, Copy)]
pub(crate) struct Form {
    pub(crate) format: Format,
    /// The fields that the mnemonic may name, in their order.
    pub(crate) mnemonic: &'static [Field],
    pub(crate) types: TypeSet,
    pub(crate) source_types: TypeSet,
    pub(crate) segments: &'static [Segment],
    /// The width when the mnemonic names none.
    pub(crate) width: Width,
    /// Whether float results are rounded.
    pub(crate) rounds: bool,
    /// Whether `ftz` applies to floats.
    pub(crate) flushes: bool,
    /// Whether packed integers can saturate.
    pub(crate) saturates: bool,
    /// The usual operands; [`slots`] knows the exceptions.
    operands: &'static [Slot],
}

impl Form {
    const fn from(mut self, source_types: TypeSet) -> Self {
        self.source_types = source_types;
        self
    }

    const fn segments(mut self, segments: &'static [Segment]) -> Self {
        self.segments = segments;
        self
    }

    const fn width(mut self, width: Width) -> Self {
        self.width = width;
        self
    }

    const fn flushing(mut self) -> Self {
        self.flushes = true;
        self
    }

    const fn rounding(mut self) -> Self {
        self.rounds = true;
        self.flushing()
    }

    const fn saturating(mut self) -> Self {
        self.saturates = true;
        self
    }
}

/// A BRIG format, and the fields of a mnemonic.
type Syntax = (Format, &'static [Field]);

mod syntax {
    use super::Field::*;
    use super::{Format, Syntax};

    pub(super) const BARE: Syntax = (Format::Basic, &[]);
    pub(super) const BASIC: Syntax = (Format::Basic, &[Type]);
    pub(super) const ALU: Syntax = (Format::Mod, &[Ftz, Rounding, Packing, Type]);
    pub(super) const TWO_TYPES: Syntax = (Format::SourceType, &[Type, SourceType]);
    pub(super) const COMPARE: Syntax = (Format::Cmp, &[Compare, Ftz, Packing, Type, SourceType]);
    pub(super) const CONVERT: Syntax = (Format::Cvt, &[Ftz, Rounding, Type, SourceType]);
    pub(super) const ADDRESS: Syntax = (Format::Addr, &[Segment, Type]);
    pub(super) const COUNTER: Syntax = (Format::Addr, &[Type]);
    pub(super) const NULL: Syntax = (Format::Seg, &[Segment, Type]);
    pub(super) const SEGMENT: Syntax = (Format::SegCvt, &[Segment, NoNull, Type, SourceType]);
    pub(super) const LOAD: Syntax = (
        Format::Mem,
        &[Segment, Alignment, Const, Class, Width, Type],
    );
    pub(super) const STORE: Syntax = (Format::Mem, &[Segment, Alignment, Class, Type]);
    pub(super) const ALLOCATE: Syntax = (Format::Mem, &[Alignment, Type]);
    pub(super) const ATOMIC: Syntax = (
        Format::Atomic,
        &[Operation, Segment, Order, Scope, Class, Type],
    );
    pub(super) const SIGNALLING: Syntax = (Format::Signal, &[Operation, Order, Type, SourceType]);
    pub(super) const FENCE: Syntax = (Format::MemFence, &[Order, Scope]);
    pub(super) const QUEUE: Syntax = (Format::Queue, &[Segment, Order, Type]);
    pub(super) const JUMP: Syntax = (Format::Br, &[]);
    pub(super) const BRANCH: Syntax = (Format::Br, &[Width, Type]);
    pub(super) const BARRIER: Syntax = (Format::Br, &[Width]);
    pub(super) const LANE: Syntax = (Format::Lane, &[Width, Type]);
    pub(super) const LANE_TEST: Syntax = (Format::Lane, &[Width, Type, SourceType]);
    pub(super) const PIXEL: Syntax = (
        Format::Image,
        &[Geometry, Class, Type, SourceType, CoordinateType],
    );
    pub(super) const IMAGE_QUERY: Syntax = (
        Format::QueryImage,
        &[Geometry, ImageQuery, Type, SourceType],
    );
    pub(super) const SAMPLER_QUERY: Syntax = (Format::QuerySampler, &[SamplerQuery, Type]);
}

const D: Slot = Slot::Destination(Typed::AsResult);
const REG: Slot = Slot::Register(Typed::AsResult);
const T: Slot = Slot::Value(Typed::AsResult);
const SRC: Slot = Slot::Value(Typed::AsSource);
const SRC_REG: Slot = Slot::Register(Typed::AsSource);
const WORD: Slot = Slot::Value(Fixed(Type::U32));
const COORD: Slot = Slot::Value(Typed::AsCoordinate);
const SAMPLER: Slot = Slot::Register(Fixed(Type::Samp));
const IMM: Slot = Slot::UpTo(u32::MAX);
const DIMENSION: Slot = Slot::UpTo(2);
const ADDR: Slot = Slot::Address;
const ARGS: Slot = Slot::Arguments;

const fn row((format, mnemonic): Syntax, types: TypeSet, operands: &'static [Slot]) -> Form {
    Form {
        format,
        mnemonic,
        types,
        source_types: UNTYPED,
        segments: &[Segment::None],
        width: Width::None,
        rounds: false,
        flushes: false,
        saturates: false,
        operands,
    }
}

#[rustfmt::skip]
const fn describe(opcode: Opcode) -> Form {
    use Opcode::*;
    use Segment::{Arg, Flat, Global, Group, Kernarg, Private, Readonly, Region, Spill};
    use Slot::{Destination, Value};
    use Type::{B1, B32, B64, B128, F32, F64, RoImg, RwImg, S32, S64, U8x4, U16x2, U32, U64, WoImg};
    use syntax::*;
    const ONE: Width = Width::Lanes(1);
    const SHARED: &[Segment] = &[Flat, Global, Group];
    const HOST: &[Segment] = &[Flat, Global];
    match opcode {
        Add | Sub | Mul             => row(ALU, NUMBER.or(PACKED), &[D, T, T]).rounding().saturating(),
        Div                         => row(ALU, INTEGER.or(FLOATS), &[D, T, T]).rounding(),
        Max | Min                   => row(ALU, NUMBER.or(PACKED), &[D, T, T]).flushing(),
        MulHi                       => row(ALU, INTEGERS, &[D, T, T]),
        Abs | Neg                   => row(ALU, SIGNED.or(PACKED_SIGNED).or(FLOATS), &[D, T]),
        CopySign                    => row(ALU, FLOATS, &[D, T, T]),
        Fract | Sqrt                => row(ALU, FLOATS, &[D, T]).rounding(),
        Ceil | Floor | Rint | Trunc => row(ALU, FLOATS, &[D, T]).flushing(),
        Mad                         => row(ALU, NUMBER, &[D, T, T, T]).rounding(),
        Fma                         => row(ALU, FLOAT, &[D, T, T, T]).rounding(),
        Rem | Carry | Borrow        => row(BASIC, INTEGER, &[D, T, T]),
        Mul24 | Mul24Hi             => row(BASIC, of(&[U32, S32]), &[D, T, T]),
        Mad24 | Mad24Hi             => row(BASIC, of(&[U32, S32]), &[D, T, T, T]),
        Ncos | Nsin | Nexp2 | Nlog2 => row(BASIC, of(&[F32]), &[D, T]),
        Nrcp | Nrsqrt | Nsqrt       => row(BASIC, FLOAT, &[D, T]),
        Nfma                        => row(BASIC, FLOAT, &[D, T, T, T]),
        Class                       => row(TWO_TYPES, of(&[B1]), &[D, SRC, Slot::RegisterOrConstant(Fixed(U32))]).from(FLOAT),
        Cmp                         => row(COMPARE, NUMBER.or(of(&[B1])).or(PACKED_UNSIGNED), &[D, SRC, SRC]).from(NUMBER.or(LOGICAL).or(PACKED)).flushing(),
        Cvt                         => row(CONVERT, ANY_NUMBER.or(of(&[B1])), &[D, SRC]).from(ANY_NUMBER.or(of(&[B1]))).flushing(),

        Shl | Shr                   => row(BASIC, INTEGERS, &[D, T, WORD]),
        And | Or | Xor              => row(BASIC, LOGICAL, &[D, T, T]),
        Not                         => row(BASIC, LOGICAL, &[D, T]),
        PopCount                    => row(TWO_TYPES, of(&[U32]), &[D, SRC]).from(BITS),
        FirstBit | LastBit          => row(TWO_TYPES, of(&[U32]), &[D, SRC]).from(INTEGER),
        BitExtract                  => row(BASIC, INTEGER, &[D, T, WORD, WORD]),
        BitInsert                   => row(BASIC, INTEGER, &[D, T, T, WORD, WORD]),
        BitMask                     => row(BASIC, BITS, &[D, WORD, WORD]),
        BitRev                      => row(BASIC, BITS, &[D, T]),
        BitSelect                   => row(BASIC, BITS, &[D, T, T, T]),

        Mov                         => row(BASIC, REGISTER_BITS.or(NUMBER).or(OPAQUE), &[D, T]),
        Cmov                        => row(BASIC, LOGICAL.or(PACKED), &[D, Value(Typed::AsCondition), T, T]),
        Combine                     => row(TWO_TYPES, of(&[B64, B128]), &[D, SRC]).from(BITS),
        Expand                      => row(TWO_TYPES, BITS, &[D, SRC]).from(of(&[B64, B128])),
        Shuffle                     => row(BASIC, PACKED_SHORT, &[D, T, T, IMM]),
        UnpackHi | UnpackLo         => row(BASIC, PACKED_SHORT, &[D, T, T]),
        Pack                        => row(TWO_TYPES, PACKED, &[D, T, SRC, WORD]).from(NUMBER),
        Unpack                      => row(TWO_TYPES, NUMBER, &[D, SRC, WORD]).from(PACKED),

        BitAlign | ByteAlign        => row(BASIC, of(&[B32]), &[D, T, T, T]),
        Lerp                        => row(BASIC, of(&[U8x4]), &[D, T, T, T]),
        PackCvt                     => row(TWO_TYPES, of(&[U8x4]), &[D, SRC, SRC, SRC, SRC]).from(of(&[F32])),
        UnpackCvt                   => row(TWO_TYPES, of(&[F32]), &[D, SRC, Slot::UpTo(3)]).from(of(&[U8x4])),
        Sad                         => row(TWO_TYPES, of(&[U32]), &[D, SRC, SRC, T]).from(of(&[U32, U8x4, U16x2])),
        SadHi                       => row(TWO_TYPES, of(&[U16x2]), &[D, SRC, SRC, T]).from(of(&[U8x4])),

        Lda                         => row(ADDRESS, UNSIGNED, &[D, ADDR]).segments(&[Flat, Global, Readonly, Kernarg, Group, Private]),
        NullPtr                     => row(NULL, UNSIGNED, &[D]).segments(&[Flat, Kernarg, Group, Private]),
        SegmentP                    => row(SEGMENT, of(&[B1]), &[D, SRC]).from(UNSIGNED).segments(&[Global, Group, Private]),
        Ftos | Stof                 => row(SEGMENT, UNSIGNED, &[D, SRC]).from(UNSIGNED).segments(&[Group, Private]),
        Ld                          => row(LOAD, STORABLE, &[D, ADDR]).segments(&[Flat, Global, Readonly, Kernarg, Group, Private, Spill, Arg]).width(ONE),
        St                          => row(STORE, STORABLE, &[T, ADDR]).segments(&[Flat, Global, Group, Private, Spill, Arg]),
        Alloca                      => row(ALLOCATE, of(&[U32]), &[D, T]).segments(&[Private]),
        Atomic                      => row(ATOMIC, INTEGER.or(BITS), &[D, ADDR, T]).segments(SHARED),
        AtomicNoRet                 => row(ATOMIC, INTEGER.or(BITS), &[ADDR, T]).segments(SHARED),
        Signal                      => row(SIGNALLING, INTEGER.or(BITS), &[D, SRC_REG, T]).from(SIGNAL),
        SignalNoRet                 => row(SIGNALLING, INTEGER.or(BITS), &[SRC_REG, T]).from(SIGNAL),
        MemFence                    => row(FENCE, UNTYPED, &[]),
        AddQueueWriteIndex          => row(QUEUE, of(&[U64]), &[D, ADDR, T]).segments(HOST),
        CasQueueWriteIndex          => row(QUEUE, of(&[U64]), &[D, ADDR, T, T]).segments(HOST),
        LdQueueReadIndex
        | LdQueueWriteIndex         => row(QUEUE, of(&[U64]), &[D, ADDR]).segments(HOST),
        StQueueReadIndex
        | StQueueWriteIndex         => row(QUEUE, of(&[U64]), &[ADDR, T]).segments(HOST),

        RdImage                     => row(PIXEL, CHANNEL, &[D, SRC_REG, SAMPLER, COORD]).from(of(&[RoImg])),
        LdImage                     => row(PIXEL, CHANNEL, &[D, SRC_REG, COORD]).from(of(&[RoImg, RwImg])),
        StImage                     => row(PIXEL, CHANNEL, &[T, SRC_REG, COORD]).from(of(&[WoImg, RwImg])),
        QueryImage                  => row(IMAGE_QUERY, of(&[U32]), &[D, SRC_REG]).from(IMAGE),
        QuerySampler                => row(SAMPLER_QUERY, of(&[U32]), &[D, SAMPLER]),

        Nop | Ret | ImageFence      => row(BARE, UNTYPED, &[]),
        Br                          => row(JUMP, UNTYPED, &[Slot::Label]).width(Width::All),
        Cbr                         => row(BRANCH, of(&[B1]), &[T, Slot::Label]).width(ONE),
        Sbr                         => row(BRANCH, UNSIGNED, &[T, Slot::Labels]).width(ONE),
        Call                        => row(JUMP, UNTYPED, &[ARGS, Slot::Function, ARGS]).width(Width::All),
        Scall                       => row(BRANCH, UNSIGNED, &[ARGS, T, ARGS, Slot::Functions]).width(ONE),
        Icall                       => row(BRANCH, UNSIGNED, &[ARGS, REG, ARGS, Slot::Signature]).width(ONE),

        Barrier                     => row(BARRIER, UNTYPED, &[]).width(Width::All),
        WaveBarrier                 => row(JUMP, UNTYPED, &[]).width(Width::WaveSize),
        InitFbar | ReleaseFbar      => row(BARE, UNTYPED, &[Slot::FbarrierOrRegister]),
        JoinFbar | LeaveFbar
        | WaitFbar | ArriveFbar     => row(BARRIER, UNTYPED, &[Slot::FbarrierOrRegister]).width(Width::WaveSize),
        Ldf                         => row(BASIC, of(&[U32]), &[D, Slot::Fbarrier]),
        ActiveLaneCount             => row(LANE_TEST, of(&[U32]), &[D, SRC]).from(of(&[B1])).width(ONE),
        ActiveLaneMask              => row(LANE_TEST, of(&[B64]), &[D, SRC]).from(of(&[B1])).width(ONE),
        ActiveLaneId                => row(LANE, of(&[U32]), &[D]).width(ONE),
        ActiveLanePermute           => row(LANE, REGISTER_BITS, &[D, T, WORD, T, Value(Fixed(B1))]).width(ONE),

        CurrentWorkGroupSize | GridGroups | WorkGroupId | WorkGroupSize
        | WorkItemId                => row(BASIC, of(&[U32]), &[D, DIMENSION]),
        GridSize | WorkItemAbsId    => row(BASIC, UNSIGNED, &[D, DIMENSION]),
        CurrentWorkItemFlatId | WorkItemFlatId | Dim | CuId | MaxCuId | WaveId | MaxWaveId | LaneId
        | GroupBasePtr
        | GetDetectExcept           => row(BASIC, of(&[U32]), &[D]),
        WorkItemFlatAbsId
        | KernargBasePtr            => row(BASIC, UNSIGNED, &[D]),
        Clock | PacketId            => row(BASIC, of(&[U64]), &[D]),
        PacketCompletionSig         => row(BASIC, SIGNAL, &[D]),
        ClearDetectExcept
        | SetDetectExcept           => row(BASIC, of(&[U32]), &[IMM]),
        DebugTrap                   => row(BASIC, of(&[U32]), &[T]),

        GcnMadu                     => row(BARE, of(&[B32]), &[Destination(Fixed(U64)), WORD, WORD, Value(Fixed(U64))]),
        GcnMads                     => row(BARE, of(&[B32]), &[Destination(Fixed(S64)), Value(Fixed(S32)), Value(Fixed(S32)), Value(Fixed(S64))]),
        GcnMax | GcnMin             => row(BASIC, FLOAT.or(of(&[U32, S32])), &[D, T, T]),
        GcnMax3 | GcnMin3 | GcnMed3 => row(BASIC, of(&[U32, S32, F32]), &[D, T, T, T]),
        GcnBfm                      => row(BASIC, of(&[B32]), &[D, T, T]),
        GcnDivRelaxed               => row(ALU, of(&[F32]), &[D, T, T]).flushing(),
        GcnDivRelaxedNarrow         => row(BASIC, of(&[F32]), &[D, T, T]),
        GcnFldexp                   => row(ALU, FLOAT, &[D, T, Value(Fixed(S32))]).flushing(),
        GcnFrexpExp                 => row(ALU, FLOAT, &[Destination(Fixed(S32)), T]).flushing(),
        GcnFrexpMant                => row(ALU, FLOAT, &[D, T]).flushing(),
        GcnTrigPreop                => row(ALU, of(&[F64]), &[D, T, WORD]).flushing(),
        GcnMsad | GcnSadw | GcnSadd => row(BASIC, of(&[B32]), &[D, T, T, T]),
        GcnQsad                     => row(BASIC, of(&[B64]), &[D, T, WORD, T]),
        GcnMqsad                    => row(BASIC, of(&[B64]), &[D, T, WORD, REG]),
        GcnMqsad4                   => row(BARE, of(&[B32]), &[D, Value(Fixed(B64)), T, T]),
        GcnB4Exchange
        | GcnB32Exchange            => row(BASIC, of(&[B32]), &[D, REG, Slot::Immediate]),
        GcnSleep | GcnPriority      => row(BASIC, of(&[U32]), &[T]),
        GcnRegionAlloc              => row(BARE, of(&[B32]), &[Slot::Immediate]),
        GcnLd                       => row(LOAD, ANY_NUMBER.or(of(&[B128])), &[D, ADDR]).segments(&[Region]).width(ONE),
        GcnSt                       => row(STORE, ANY_NUMBER.or(of(&[B128])), &[T, ADDR]).segments(&[Region]),
        GcnAppend | GcnConsume      => row(COUNTER, of(&[U32]), &[D, ADDR]).segments(&[Region]),
        GcnAtomic                   => row(ATOMIC, of(&[F32, F64]), &[D, ADDR, T]).segments(&[Group]),
        GcnAtomicNoRet              => row(ATOMIC, of(&[F32, F64]), &[ADDR, T]).segments(&[Group]),

        MipmapRdImageLod            => row(PIXEL, CHANNEL, &[D, SRC_REG, SAMPLER, COORD, Value(Fixed(F32))]).from(of(&[RoImg])),
        MipmapRdImageGrad           => row(PIXEL, CHANNEL, &[D, SRC_REG, SAMPLER, COORD, Value(Fixed(F32)), Value(Fixed(F32))]).from(of(&[RoImg])),
        MipmapLdImage               => row(PIXEL, CHANNEL, &[D, SRC_REG, COORD, Slot::Register(Fixed(U32))]).from(of(&[RoImg, RwImg])),
        MipmapStImage               => row(PIXEL, CHANNEL, &[T, SRC_REG, COORD, Slot::Register(Fixed(U32))]).from(of(&[WoImg, RwImg])),
        MipmapQueryImage            => row(IMAGE_QUERY, of(&[U32]), &[D, SRC_REG]).from(IMAGE),
        DgGroupStaticSize
        | DgGroupTotalSize          => row(BASIC, of(&[U32]), &[D]),
    }
}

static FORMS: [Form; Opcode::ALL.len()] = {
    let mut forms = [describe(Opcode::Nop); Opcode::ALL.len()];
    let mut index = 0;
    while index < forms.len() {
        forms[index] = describe(Opcode::ALL[index]);
        index += 1;
    }
    forms
};

pub(crate) fn form(opcode: Opcode) -> &'static Form {
    // The codes of the vendor's opcodes follow a gap.
    match (opcode as usize).checked_sub(Opcode::GcnMadu as usize) {
        Some(index) => &FORMS[Opcode::WaveId as usize + 1 + index],
        None => &FORMS[opcode as usize],
    }
}

/// The rounding of an instruction that names none; `None` if it cannot name any.
pub(crate) fn implied_rounding(instruction: &Instruction) -> Rounding {
    let to = instruction.ty;
    let from = instruction.source_type;
    let rounds_float = match instruction.opcode {
        Opcode::Cvt if from.is_float() && to.is_integer() => return Rounding::IntegerZero,
        Opcode::Cvt => from.is_integer() || from.bits() > to.bits(),
        opcode => form(opcode).rounds,
    };
    if rounds_float && to.is_float() {
        Rounding::Default
    } else {
        Rounding::None
    }
}
