//! Values with operators, so that generated code can be written as ordinary expressions.

use std::ops;

use smallvec::{SmallVec, smallvec};

use super::{Builder, Inst, Op, Order, Relation, Type, Value};

/// A value and the builder that computes with it. `>>` shifts zeros in.
#[derive(Clone, Copy)]
pub(crate) struct Val<'b> {
    builder: &'b Builder,
    value: Value,
}

/// A value, or a number that becomes a constant of the type that is needed.
pub(crate) trait Operand<'b> {
    fn resolve(self, builder: &'b Builder, ty: Type) -> Val<'b>;
}

impl<'b> Operand<'b> for Val<'b> {
    fn resolve(self, _: &'b Builder, _: Type) -> Val<'b> {
        self
    }
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl<'b> Operand<'b> for $number {
            fn resolve(self, builder: &'b Builder, ty: Type) -> Val<'b> {
                builder.constant(ty, self as u64)
            }
        }
    )*};
}
numbers!(i32, u32, u64);

macro_rules! operators {
    ($($name:ident $method:ident $op:ident),*) => {$(
        impl<'b, T: Operand<'b>> ops::$name<T> for Val<'b> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.binary(Op::$op, other)
            }
        }
    )*};
}
operators!(Add add Add, Sub sub Sub, Mul mul Mul, Shl shl Shl, Shr shr Shr);
operators!(BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor);

macro_rules! comparisons {
    ($($method:ident $relation:ident $order:ident),*) => {$(
        pub(crate) fn $method(self, other: impl Operand<'b>) -> Self {
            self.compare(Relation::$relation, Order::$order, other)
        }
    )*};
}

impl ops::Not for Val<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self ^ u64::MAX
    }
}

impl ops::Neg for Val<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.like(0) - self
    }
}

impl<'b> Val<'b> {
    pub(super) fn new(builder: &'b Builder, value: Value) -> Self {
        Self { builder, value }
    }

    pub(crate) fn builder(self) -> &'b Builder {
        self.builder
    }

    pub(crate) fn value(self) -> Value {
        self.value
    }

    fn inspect<T>(self, read: impl FnOnce(&Inst) -> T) -> T {
        self.builder
            .with_function(|function| read(&function[self.value]))
    }

    pub(crate) fn ty(self) -> Type {
        self.inspect(|inst| inst.ty)
    }

    /// How many of its lowest bits are certainly zero.
    pub(crate) fn low_zeros(self) -> u32 {
        self.inspect(|inst| inst.known_zero.trailing_ones())
    }

    pub(crate) fn as_constant(self) -> Option<u64> {
        self.builder
            .with_function(|function| function.as_constant(self.value))
    }

    /// `other`, as a value of this one's type.
    pub(crate) fn like(self, other: impl Operand<'b>) -> Self {
        other.resolve(self.builder, self.ty())
    }

    pub(crate) fn unary(self, op: Op, ty: Type) -> Self {
        self.builder.op(op, ty, &[self])
    }

    pub(crate) fn binary(self, op: Op, other: impl Operand<'b>) -> Self {
        let other = match op {
            Op::Shl | Op::Shr | Op::Sar => other.resolve(self.builder, Type::Word),
            _ => self.like(other),
        };
        self.builder.op(op, self.ty(), &[self, other])
    }

    /// Shifts right, copying the sign.
    pub(crate) fn sar(self, count: impl Operand<'b>) -> Self {
        self.binary(Op::Sar, count)
    }

    pub(crate) fn shift_right(self, count: impl Operand<'b>, is_signed: bool) -> Self {
        self.binary(if is_signed { Op::Sar } else { Op::Shr }, count)
    }

    /// All ones if negative, else zero.
    pub(crate) fn sign(self) -> Self {
        self.sar(self.ty().bits() - 1)
    }

    /// Negates the value where `sign` is all ones.
    pub(crate) fn negate_if(self, sign: Self) -> Self {
        (self ^ sign) - sign
    }

    pub(crate) fn leading_zeros(self) -> Self {
        self.unary(Op::LeadingZeros, Type::Word)
    }

    pub(crate) fn trailing_zeros(self) -> Self {
        self.unary(Op::TrailingZeros, Type::Word)
    }

    /// Keeps the low `bits`, and fills the rest with zeros or copies of the highest of them.
    pub(crate) fn extend_from(self, bits: u32, is_signed: bool) -> Self {
        let spare = self.ty().bits().saturating_sub(bits);
        match (is_signed, bits, self.ty()) {
            (false, ..) => self & (self.ty().ones() >> spare),
            (true, 8 | 16, Type::Word) => self.unary(Op::SignExtend(bits as u8), Type::Word),
            (true, ..) => (self << spare).sar(spare),
        }
    }

    /// Truncates or extends to `ty`.
    pub(crate) fn resize(self, ty: Type, is_signed: bool) -> Self {
        match (self.ty(), ty) {
            (Type::Wide, Type::Word) => self.low(),
            (Type::Word, Type::Wide) if is_signed => self.pair(self.sign()),
            (Type::Word, Type::Wide) => self.pair(0),
            _ => self,
        }
    }

    /// The wide value that has this one as its low word.
    pub(crate) fn pair(self, high: impl Operand<'b>) -> Self {
        self.builder
            .op(Op::Pair, Type::Wide, &[self, self.like(high)])
    }

    /// The value as one or two words, the lowest first.
    pub(crate) fn words(self) -> SmallVec<[Self; 2]> {
        match self.ty() {
            Type::Bool => smallvec![self.to_number(Type::Word)],
            Type::Wide => smallvec![self.low(), self.high()],
            _ => smallvec![self],
        }
    }

    /// Undoes [`Self::words`], taking as many as `ty` needs.
    pub(crate) fn from_words(ty: Type, words: &mut impl Iterator<Item = Self>) -> Self {
        let mut next = || words.next().expect("there are enough words");
        match ty {
            Type::Bool => next().ne(0),
            Type::Wide => next().pair(next()),
            _ => next(),
        }
    }

    /// This uniform word, with the promise that it is a multiple of a power of two.
    pub(crate) fn multiple_of(self, factor: u32) -> Self {
        self.unary(Op::MultipleOf(factor as u16), Type::Word)
    }

    pub(crate) fn low(self) -> Self {
        self.unary(Op::Low, Type::Word)
    }

    pub(crate) fn high(self) -> Self {
        self.unary(Op::High, Type::Word)
    }

    pub(crate) fn compare(self, relation: Relation, order: Order, other: impl Operand<'b>) -> Self {
        let args = [self, self.like(other)];
        self.builder
            .op(Op::Compare(relation, order), Type::Bool, &args)
    }

    comparisons!(eq Eq Unsigned, ne Ne Unsigned, lt Lt Unsigned, gt Gt Unsigned, ge Ge Unsigned);
    comparisons!(lt_signed Lt Signed, gt_signed Gt Signed);

    /// `if_true` where this truth value holds, and elsewhere `if_false`.
    pub(crate) fn select(self, if_true: Self, if_false: impl Operand<'b>) -> Self {
        let args = [self, if_true, if_true.like(if_false)];
        self.builder.op(Op::Select, if_true.ty(), &args)
    }

    /// This value, but `other` where `condition` holds.
    pub(crate) fn unless(self, condition: Self, other: impl Operand<'b>) -> Self {
        condition.select(self.like(other), self)
    }

    /// 1 where this truth value holds, else 0.
    pub(crate) fn to_number(self, ty: Type) -> Self {
        self.select(self.builder.word(1), 0).resize(ty, false)
    }

    pub(crate) fn min(self, other: impl Operand<'b>, order: Order) -> Self {
        let other = self.like(other);
        self.unless(self.compare(Relation::Gt, order, other), other)
    }

    pub(crate) fn max(self, other: impl Operand<'b>, order: Order) -> Self {
        let other = self.like(other);
        self.unless(self.compare(Relation::Lt, order, other), other)
    }

    pub(crate) fn ballot(self) -> Self {
        self.unary(Op::Ballot, Type::Word)
    }

    /// Whether this truth value holds in any lane, active or not.
    pub(crate) fn any(self) -> Self {
        self.ballot().ne(0)
    }

    pub(crate) fn lane_mask(self) -> Self {
        self.unary(Op::LaneMask, Type::Bool)
    }

    pub(crate) fn read_lane(self, lane: Self) -> Self {
        self.binary(Op::ReadLane, lane)
    }

    pub(crate) fn shuffle(self, lanes: Self) -> Self {
        self.binary(Op::Shuffle, lanes)
    }
}
