//! Arithmetic for which Nyuzi has no exact instruction.
//!
//! Each such operation stays one IR instruction until `lower-math`, so that it can be merged and
//! hoisted as a whole, and then be expanded in place or called.

use super::{Relation, Type};

/// The direction of a rounding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Direction {
    NearestEven,
    Zero,
    Up,
    Down,
}

/// A binary format of IEEE 754.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Format {
    Half,
    Single,
    Double,
}

impl Format {
    /// The type that holds a number. A half has the rest of its word zero.
    pub(crate) fn ty(self) -> Type {
        match self {
            Self::Half | Self::Single => Type::Word,
            Self::Double => Type::Wide,
        }
    }
}

/// An integer of 8 to 64 bits, extended to a word or a wide value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Integer {
    pub(crate) is_signed: bool,
    pub(crate) bits: u8,
}

impl Integer {
    pub(crate) fn ty(self) -> Type {
        if self.bits > 32 {
            Type::Wide
        } else {
            Type::Word
        }
    }
}

/// A floating-point operation, with HSAIL's meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum FloatOp {
    Add(Direction),
    Subtract(Direction),
    Multiply(Direction),
    Divide(Direction),
    SquareRoot(Direction),
    /// `x * y + z`, rounded once.
    MultiplyAdd(Direction),
    /// `x - floor(x)`
    Fraction(Direction),
    /// Rounds to a whole number.
    Integral(Direction),
    Min,
    Max,
    /// With a NaN, only [`Relation::Ne`] holds.
    Compare(Relation),
    ReciprocalSquareRoot,
    // These four exist in single precision only.
    Exp2,
    Log2,
    Sine,
    Cosine,
    FromFloat(Format, Direction),
    FromInteger(Integer, Direction),
    /// A number out of range gives the end of the range.
    ToInteger(Integer, Direction),
    /// Towards zero, to a signed word. The result for a number out of range is undefined.
    Truncate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Math {
    /// Rounds towards zero. Dividing by zero gives some value, as HSAIL allows.
    Divide(Integer),
    Remainder(Integer),
    Float(Format, FloatOp),
    /// An operation of single precision that may be as inexact as the unit makes it.
    Relaxed(FloatOp),
    /// The flags that rounding the operation's result raises, as a word in HSAIL's order.
    RoundingFlags(Format, FloatOp),
    /// The same, if a subnormal result is then flushed to zero.
    FlushingFlags(Format, FloatOp),
}

impl Math {
    /// The same operation with HSAIL's meaning.
    pub(crate) fn exact(self) -> Self {
        match self {
            Self::Relaxed(op) => Self::Float(Format::Single, op),
            _ => self,
        }
    }

    pub(crate) fn argument_types(self) -> Vec<Type> {
        let (format, op) = match self {
            Self::Divide(integer) | Self::Remainder(integer) => return vec![integer.ty(); 2],
            Self::Relaxed(op) => (Format::Single, op),
            Self::Float(format, op)
            | Self::RoundingFlags(format, op)
            | Self::FlushingFlags(format, op) => (format, op),
        };
        match op {
            FloatOp::FromFloat(source, _) => vec![source.ty()],
            FloatOp::FromInteger(source, _) => vec![source.ty()],
            FloatOp::MultiplyAdd(_) => vec![format.ty(); 3],
            FloatOp::Add(_)
            | FloatOp::Subtract(_)
            | FloatOp::Multiply(_)
            | FloatOp::Divide(_)
            | FloatOp::Min
            | FloatOp::Max
            | FloatOp::Compare(_) => vec![format.ty(); 2],
            _ => vec![format.ty()],
        }
    }

    pub(crate) fn result_type(self) -> Type {
        match self {
            Self::Divide(integer)
            | Self::Remainder(integer)
            | Self::Float(_, FloatOp::ToInteger(integer, _)) => integer.ty(),
            Self::Float(_, FloatOp::Compare(_)) => Type::Bool,
            Self::Float(_, FloatOp::Truncate)
            | Self::RoundingFlags(..)
            | Self::FlushingFlags(..) => Type::Word,
            Self::Float(format, _) => format.ty(),
            Self::Relaxed(_) => self.exact().result_type(),
        }
    }
}
