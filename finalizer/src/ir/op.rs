//! The operations of the IR, and what passes may do with each.

use std::ops::RangeInclusive;

use nyuzi_isa::LINE_BYTES;
use nyuzi_isa::convention::{self, AtomicOperation, BadHandle, FaultSite};

use super::{ImageAccess, Math, Order, Relation, Type};

/// How far a function has been lowered. Each operation is legal at some levels only.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Level {
    /// One work-item, in terms that suit any floating-point unit and any target.
    Lifted,
    /// One work-item, in terms of what the target has.
    Lowered,
    /// The same with no 64-bit value, and with device addresses only.
    Words,
    /// A whole wavefront. Every branch is uniform, and masks are explicit.
    Vector,
}

/// A work-item's access of 1, 2 or 4 bytes, at an address known to be a multiple of `align`.
/// If that is a whole line, it is said of lane 0's address alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Access {
    pub(crate) bytes: u8,
    pub(crate) align: u8,
    /// Whether others may write there at the same time, so that each access must be made as it stands.
    pub(crate) is_volatile: bool,
}

impl Access {
    pub(crate) const WORD: Self = Self::aligned(4);
    pub(crate) const VOLATILE_WORD: Self = Self {
        is_volatile: true,
        ..Self::WORD
    };
    pub(crate) const LINE_OF_WORDS: Self = Self {
        align: LINE_BYTES as u8,
        ..Self::WORD
    };

    pub(crate) const fn aligned(bytes: u8) -> Self {
        Self {
            bytes,
            align: bytes,
            is_volatile: false,
        }
    }
}

/// Where each lane's data lies in a block access. It only serves to tell which work-item caused a
/// fault. The fields are those of a [`FaultSite`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct LaneLayout {
    pub(crate) stride: u8,
    pub(crate) reach: u8,
    pub(crate) anchor: u16,
}

impl LaneLayout {
    /// A word for each lane, all in the one line that is accessed.
    pub(crate) const WHOLE_LINE: Self = Self {
        stride: 4,
        reach: 0,
        anchor: FaultSite::FIRST_LINE,
    };

    pub(crate) fn at_stride(stride: u32) -> Self {
        Self {
            stride: stride as u8,
            reach: 0,
            anchor: FaultSite::WHOLE_ADDRESS,
        }
    }
}

/// An id, a size or a base address that a work-item can ask for. A number is a dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Query {
    AbsoluteId(u8),
    LocalId(u8),
    /// The local id, flattened by [`Query::CurrentGroupSize`].
    FlatId,
    GroupId(u8),
    /// Is smaller than [`Query::GroupSize`] at the grid's edge.
    CurrentGroupSize(u8),
    GroupSize(u8),
    GridSize(u8),
    GroupCount(u8),
    Dimensions,
    PacketId,
    CompletionSignal,
    ContextId,
    ContextCount,
    CoreCount,
    /// The device address of the kernel's arguments.
    KernargBase,
    /// Their host address.
    KernargHost,
    /// The device address of the loaded code object.
    ImageBase,
    GroupBase,
    GroupBytes,
    /// The device address of the wavefront's private memory.
    PrivateBase,
    /// For each work-item.
    PrivateBytes,
}

impl Query {
    pub(crate) fn ty(self) -> Type {
        match self {
            Self::PacketId | Self::CompletionSignal | Self::KernargHost => Type::Wide,
            _ => Type::Word,
        }
    }

    pub(crate) fn differs_among_lanes(self) -> bool {
        matches!(self, Self::AbsoluteId(_) | Self::LocalId(_) | Self::FlatId)
    }
}

/// What an atomic operation works on, and for whom it is atomic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Reach {
    /// The device address of group memory.
    Group,
    /// A device address, for the work-items of this agent.
    Agent,
    /// A device address, for the host and other agents too.
    System,
    /// The handle of a signal.
    Signal,
}

/// Why a kernel fails its dispatch: the number of its `syscall`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Abort {
    DebugTrap = convention::Abort::DebugTrap as isize,
    StackOverflow = convention::Abort::StackOverflow as isize,
    BadCall = convention::Abort::BadCall as isize,
    Exception = convention::Abort::Exception as isize,
    BadImage = BadHandle::Image as isize,
    BadSampler = BadHandle::Sampler as isize,
}

/// Code that is compiled once for a code object, and called under a mask.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Routine {
    /// The library's software for this operation.
    Math(Math),
    /// Its general code, for the rare operands that the unit or the short code gets wrong. It saves the
    /// registers that it uses, so that the usual path around its call pays nothing.
    RareMath(Math),
    /// An HSAIL function, by its index among the routines of the code object.
    Function(u32, Behavior),
    /// The library's code for this access, to an image of any format.
    Image(ImageAccess),
    /// Tells the observer of a probe, and gives its answer.
    Probe(ProbeShape),
}

/// What goes with a probe. A mask has a bit for each row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ProbeShape {
    pub(crate) value_words: u8,
    pub(crate) given_rows: u64,
    pub(crate) answered_rows: u64,
}

/// What a caller may assume of a routine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Behavior {
    /// It always returns, and its results depend on its arguments alone.
    Pure,
    /// It may have effects, but lanes with equal arguments get equal results.
    Uniform,
    Varying,
}

impl Routine {
    pub(crate) fn behavior(self) -> Behavior {
        match self {
            Self::Math(_) | Self::RareMath(_) => Behavior::Pure,
            Self::Function(_, behavior) => behavior,
            Self::Image(_) => Behavior::Uniform,
            Self::Probe(_) => Behavior::Varying,
        }
    }
}

/// An operation. A comment that begins with a list names its arguments. Addresses are device
/// addresses unless they are called host addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    Const(u64),
    /// Any value will do.
    Undefined,
    /// A parameter of a block.
    Param,

    Add,
    Sub,
    Mul,
    MulHighUnsigned,
    MulHighSigned,
    And,
    Or,
    Xor,
    /// Shifts take a word as the count, modulo the width.
    Shl,
    Shr,
    Sar,
    /// Always gives a word, as does [`Op::TrailingZeros`]; the width for zero.
    LeadingZeros,
    TrailingZeros,
    /// From this many bits.
    SignExtend(u8),
    Compare(Relation, Order),
    /// Its uniform argument, which is known to be a multiple of this power of two.
    MultipleOf(u16),
    /// `condition, if true, if false`
    Select,

    // High-level operations. `lower-math` removes the first, and `lower-target` the others.
    Math(Math),
    Query(Query),
    CoreId,
    Clock,
    /// Waits for the rest of the work-group.
    Barrier,
    /// Makes the agent's stores visible to the system.
    Release,
    /// Makes the system's stores visible to the agent.
    Acquire,
    /// `address or handle, operand, expected value`: gives the old value, unless its type is void.
    Atomic(AtomicOperation, Reach),
    /// Marks a read that the work-item may repeat until another changes what it reads.
    Poll,
    /// `count of iterations`: at some counts, lets other wavefronts run if any have no thread.
    Yield,
    /// Comes before a loop that does nothing but wait.
    BeginWait,
    /// In such a loop, lets other wavefronts run if any have no thread.
    KeepWaiting,
    /// The work-group's floating-point exception flags.
    ReadFlags,
    /// `flags`
    RaiseFlags,
    /// `flags`
    ClearFlags,
    /// `number`, `lanes`, and up to two words of a value: tells the observer that these lanes are there.
    Probe,
    /// `lane`, `word`: gives that word of this row for the next probe.
    ProbeRow(u8),
    /// The mask of the lanes that the last probe has an answer for.
    ProbeAnswered,
    /// `lane`: its word in this row of that answer.
    ProbeAnswer(u8),

    // What the floating-point unit does, flaws included.
    FloatAdd,
    FloatSub,
    FloatMul,
    IntToFloat,
    FloatToInt,
    ReciprocalEstimate,
    /// One to three words: the custom instruction with this opcode.
    Custom(u8),

    // Wide values and host addresses. `split-wide` removes them.
    /// `low, high`
    Pair,
    Low,
    High,
    /// `value`: that value, which is the 64-bit kernel argument at this offset.
    Argument(u32),
    /// `host address, device address`: the former, with the promise that it translates to the latter.
    Pointer,
    /// `host address`: its device address, for an access that needs this alignment and is not promised it.
    Resolve(u8),

    /// The device address of what the argument at this offset points to. The kernel's entry tests
    /// that there is one, and that it has this alignment.
    ArgumentTarget(u32, u8),
    /// `low, high`: the device address of a host address, looked up for each work-item.
    Translate,

    // Routines. They take and give words.
    /// `words`; once vectorized, `mask, words`.
    Call(Routine),
    /// `call`: its result with this index.
    Result(u8),
    /// In a routine, its argument with this index.
    Input(u8),
    /// `word`: sets the routine's result with this index.
    Output(u8),
    /// In a routine, the mask that it was called under, as a word.
    CallerMask,

    // The wavefront.
    LaneId,
    /// The lanes that run this instruction.
    Active,
    /// At the start of a block, promises that all lanes run it.
    AllActive,
    /// `truth`: the lanes that run from here on. All that were active must be together.
    SetActive,
    /// `flat id`: tells a report of a fault which wavefront of the context's work-group runs.
    NoteWavefront,
    /// Its uniform argument, which is known to be a mask of lanes with lane 0 among them.
    WavefrontMask,
    /// `truth`: its bits as one word.
    Ballot,
    /// `word`, at most 0xffff: its bits as a truth value per lane.
    LaneMask,
    /// `value, lane`
    ReadLane,
    /// `value, lane for each lane`
    Shuffle,

    // Registers on the I/O bus, by offset. Only `target` knows what they mean.
    /// A register that stays the same for as long as a context lives.
    Dispatch(u32),
    /// A register that stays the same for a wavefront. Once vectorized, it takes the wavefront's mask.
    Wavefront(u32),
    /// `lanes`, optionally.
    IoRead(u32),
    /// `value`
    IoWrite(u32),
    /// Lets other wavefronts use the thread, by way of this register.
    Park(u32),

    /// `lanes`: fails the dispatch.
    Abort(Abort),
    /// Waits for this thread's stores.
    MemoryBarrier,
    /// `address`: a word that is always there and never changes.
    ConstantLoad,

    // Memory as a work-item sees it. `vectorize` removes these.
    /// `address`; extends with zeros.
    Load(Access),
    /// `address, value`
    Store(Access),

    // Memory as Nyuzi sees it. `lanes` and `first` only serve to tell who caused a fault: the
    // work-items served, and lane 0's address.
    /// `address, lanes`
    ScalarLoad(u8),
    /// `address, value, lanes`
    ScalarStore(u8),
    /// `address, lanes`
    LoadReserved,
    /// `address, value, lanes`: 1 if the reservation held, else 0.
    StoreConditional,
    /// `line, words wanted, the other words, lanes, first`
    BlockLoad(LaneLayout),
    /// `line, words to write, value, lanes, first`
    BlockStore(LaneLayout),
    /// `addresses, lanes`
    Gather,
    /// `addresses, value, lanes`
    Scatter,
}

/// What an optimization may do with an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    /// It depends on its arguments alone: it may be moved, merged or dropped.
    Pure,
    /// It stays where it is, but may be dropped if unused.
    Reads,
    /// It stays.
    Writes,
}

impl Op {
    pub(crate) fn effect(self) -> Effect {
        match self {
            Self::Param
            | Self::Resolve(_)
            | Self::Translate
            | Self::Active
            | Self::Load(_)
            | Self::ScalarLoad(_)
            | Self::BlockLoad(_)
            | Self::Gather => Effect::Reads,
            Self::CoreId
            | Self::Clock
            | Self::Barrier
            | Self::Release
            | Self::Acquire
            | Self::Atomic(..)
            | Self::Poll
            | Self::Yield
            | Self::BeginWait
            | Self::KeepWaiting
            | Self::ReadFlags
            | Self::RaiseFlags
            | Self::ClearFlags
            | Self::Probe
            | Self::ProbeRow(_)
            | Self::ProbeAnswered
            | Self::ProbeAnswer(_)
            | Self::Output(_)
            | Self::IoRead(_)
            | Self::IoWrite(_)
            | Self::Park(_)
            | Self::AllActive
            | Self::SetActive
            | Self::NoteWavefront
            | Self::Abort(_)
            | Self::LoadReserved
            | Self::StoreConditional
            | Self::MemoryBarrier
            | Self::Store(_)
            | Self::ScalarStore(_)
            | Self::BlockStore(_)
            | Self::Scatter => Effect::Writes,
            Self::Call(routine) if routine.behavior() != Behavior::Pure => Effect::Writes,
            _ => Effect::Pure,
        }
    }

    /// The levels at which it is legal.
    pub(crate) fn levels(self) -> RangeInclusive<Level> {
        use Level::{Lifted, Lowered, Vector, Words};
        match self {
            Self::Math(_)
            | Self::Query(_)
            | Self::CoreId
            | Self::Clock
            | Self::Barrier
            | Self::Release
            | Self::Acquire
            | Self::Atomic(..)
            | Self::Poll
            | Self::Yield
            | Self::BeginWait
            | Self::KeepWaiting
            | Self::ReadFlags
            | Self::RaiseFlags
            | Self::ClearFlags
            | Self::Probe
            | Self::ProbeRow(_)
            | Self::ProbeAnswered
            | Self::ProbeAnswer(_) => Lifted..=Lifted,
            Self::Pair
            | Self::Low
            | Self::High
            | Self::Argument(_)
            | Self::Pointer
            | Self::Resolve(_) => Lifted..=Lowered,
            Self::Active | Self::Load(_) | Self::Store(_) => Lifted..=Words,
            Self::Dispatch(_)
            | Self::Wavefront(_)
            | Self::IoRead(_)
            | Self::IoWrite(_)
            | Self::Park(_)
            | Self::ScalarLoad(_)
            | Self::ScalarStore(_) => Lowered..=Vector,
            Self::ArgumentTarget(..) | Self::Translate | Self::AllActive | Self::SetActive => {
                Words..=Words
            }
            Self::BlockLoad(_) | Self::NoteWavefront => Words..=Vector,
            Self::CallerMask
            | Self::WavefrontMask
            | Self::BlockStore(_)
            | Self::Gather
            | Self::Scatter => Vector..=Vector,
            _ => Lifted..=Vector,
        }
    }

    /// Whether the result is one for the whole wavefront, whatever the arguments are.
    pub(crate) fn is_always_uniform(self) -> bool {
        matches!(
            self,
            Self::Ballot
                | Self::ReadLane
                | Self::IoRead(_)
                | Self::ScalarLoad(_)
                | Self::LoadReserved
                | Self::StoreConditional
        )
    }

    pub(crate) fn is_commutative(self) -> bool {
        matches!(
            self,
            Self::Add
                | Self::Mul
                | Self::MulHighUnsigned
                | Self::MulHighSigned
                | Self::And
                | Self::Or
                | Self::Xor
                | Self::FloatAdd
                | Self::FloatMul
        )
    }

    /// Whether the value exists everywhere, without an instruction in any block.
    pub(crate) fn is_literal(self) -> bool {
        matches!(self, Self::Const(_) | Self::Undefined)
    }
}
