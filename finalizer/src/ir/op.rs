//! The operations of the SSA form.

use nyuzi_isa::convention::{Abort, FaultSite};

/// The type of a value. Each work-item has its own value, unless analysis shows them all equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Type {
    /// The type of an instruction that only has an effect.
    Void,
    /// A truth value: one bit per lane in the low half of a scalar register.
    Bool,
    /// 32 bits, integer or float.
    Word,
    /// 64 bits. [`split_wide`](crate::optimize::split_wide) turns these into pairs of words.
    Wide,
}

impl Type {
    /// The value with every bit set, which for [`Type::Bool`] is true.
    pub(crate) fn ones(self) -> u64 {
        match self {
            Self::Void => 0,
            Self::Bool => 0xffff,
            Self::Word => u32::MAX.into(),
            Self::Wide => u64::MAX,
        }
    }

    pub(crate) fn bits(self) -> u32 {
        self.ones().count_ones()
    }

    /// Reads `bits` as a signed number of this type.
    pub(crate) fn signed(self, bits: u64) -> i64 {
        match self {
            Self::Wide => bits as i64,
            _ => (bits as i32).into(),
        }
    }
}

/// The order in which a comparison puts bit patterns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Order {
    Signed,
    Unsigned,
    /// As the floating-point unit orders them.
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Relation {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

impl Relation {
    /// The relation that holds with the operands exchanged.
    pub(crate) fn swapped(self) -> Self {
        match self {
            Self::Lt => Self::Gt,
            Self::Le => Self::Ge,
            Self::Gt => Self::Lt,
            Self::Ge => Self::Le,
            Self::Eq | Self::Ne => self,
        }
    }

    /// The relation that holds for integers when this one does not.
    pub(crate) fn negated(self) -> Self {
        match self {
            Self::Eq => Self::Ne,
            Self::Ne => Self::Eq,
            Self::Lt => Self::Ge,
            Self::Le => Self::Gt,
            Self::Gt => Self::Le,
            Self::Ge => Self::Lt,
        }
    }

    pub(crate) fn holds(self, ordering: std::cmp::Ordering) -> bool {
        match self {
            Self::Eq => ordering.is_eq(),
            Self::Ne => ordering.is_ne(),
            Self::Lt => ordering.is_lt(),
            Self::Le => ordering.is_le(),
            Self::Gt => ordering.is_gt(),
            Self::Ge => ordering.is_ge(),
        }
    }
}

/// A work-item's access of 1, 2 or 4 bytes, at an address known to be a multiple of `align`.
/// If that is a whole line, it is said of lane 0's address alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Access {
    pub(crate) bytes: u8,
    pub(crate) align: u8,
}

/// Whom a block access serves, which only tells who caused a fault. The fields are those of a
/// [`FaultSite`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct LaneLayout {
    pub(crate) stride: u8,
    pub(crate) reach: u8,
    pub(crate) anchor: u16,
}

impl LaneLayout {
    pub(crate) fn at_stride(stride: u32) -> Self {
        Self {
            stride: stride as u8,
            reach: 0,
            anchor: FaultSite::WHOLE_ADDRESS,
        }
    }
}

/// An operation. The comments name its arguments; addresses are device addresses.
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
    MultipleOf(u8),
    /// `condition, if true, if false`
    Select,

    // What the floating-point unit does, flaws included.
    FloatAdd,
    FloatSub,
    FloatMul,
    IntToFloat,
    FloatToInt,

    // Wide values.
    /// `low, high`
    Pair,
    Low,
    High,
    /// The 64-bit kernel argument at this offset.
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

    // The wavefront.
    LaneId,
    /// The lanes that run this instruction.
    Active,
    /// At the start of a block, promises that all lanes run it.
    AllActive,
    /// `truth`: its bits as one word.
    Ballot,
    /// `word`, at most 0xffff: its bits as a truth value per lane.
    LaneMask,
    /// `value, lane`
    ReadLane,
    /// `value, lane for each lane`
    Shuffle,

    // The controller, by register.
    /// A register that stays the same for as long as a context lives.
    Dispatch(u32),
    /// A register that stays the same for a wavefront. Once vectorized, it takes the wavefront.
    Wavefront(u32),
    /// `lanes to blame`, optionally.
    IoRead(u32),
    /// `value`
    IoWrite(u32),
    /// Lets other wavefronts use the thread, by way of this register.
    Park(u32),
    /// Marks a read that the work-item may repeat until another changes what it reads.
    Poll,
    /// `value`, optionally: marks an atomic operation that changes memory, to this value if it has one.
    Change,
    /// `lanes to blame`: fails the dispatch.
    Abort(Abort),
    /// Waits for this thread's stores.
    MemoryBarrier,

    /// `address`: a word that is always there and never changes.
    ConstantLoad,

    // Memory as a work-item sees it.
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
    /// It stays in its place, but may be dropped if unused.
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
            Self::IoRead(_)
            | Self::IoWrite(_)
            | Self::Park(_)
            | Self::Poll
            | Self::Change
            | Self::AllActive
            | Self::Abort(_)
            | Self::LoadReserved
            | Self::StoreConditional
            | Self::MemoryBarrier
            | Self::Store(_)
            | Self::ScalarStore(_)
            | Self::BlockStore(_)
            | Self::Scatter => Effect::Writes,
            _ => Effect::Pure,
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
