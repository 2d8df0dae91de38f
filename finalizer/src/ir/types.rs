//! The types of values, and the ways to compare them.

/// The type of a value. Each work-item has its own value, unless analysis shows them all equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Type {
    /// The type of an instruction that only has an effect.
    Void,
    /// A truth value: one bit per lane in the low half of a scalar register.
    Bool,
    /// 32 bits, integer or float.
    Word,
    /// 64 bits. `split-wide` turns these into pairs of words.
    Wide,
    /// What a call gives. [`Op::Result`](super::Op::Result) takes each word out of it.
    Results,
}

impl Type {
    /// The value with every bit set, which for [`Type::Bool`] is true.
    pub(crate) fn ones(self) -> u64 {
        match self {
            Self::Void | Self::Results => 0,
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
