//! IEEE 754 arithmetic in integers, for all three formats and all four roundings.
//!
//! An operation takes its operands apart, computes an [`Exact`] result, and rounds that once.
//! That is the general code. The [`unit`] and the [`short`] code do ordinary cases more quickly.

mod arithmetic;
mod compare;
mod convert;
pub(crate) mod custom;
pub(super) mod division;
mod exceptions;
mod integral;
pub(crate) mod relaxed;
pub(crate) mod short;
pub(crate) mod transcendental;
pub(crate) mod unit;

use crate::ir::{Direction, Format, Order, Type, Val};
pub(crate) use exceptions::Exception;

/// A result that was got quickly, and the lanes in which it cannot be trusted.
pub(crate) struct Attempt<'b> {
    pub(crate) value: Val<'b>,
    pub(crate) fails: Val<'b>,
}

impl<'b> Attempt<'b> {
    fn certain(value: Val<'b>) -> Self {
        let fails = value.builder().truth(false);
        Self { value, fails }
    }
}

/// A finite number, `significand * 2^exponent`. If bits were lost, the lowest one is set.
#[derive(Clone, Copy)]
pub(crate) struct Exact<'b> {
    is_negative: Val<'b>,
    /// A signed word.
    exponent: Val<'b>,
    significand: Val<'b>,
}

impl Exact<'_> {
    /// The same number, with the significand's highest bit set unless it is zero.
    fn normalized(self) -> Self {
        let shift = self.significand.leading_zeros();
        Self {
            exponent: self.exponent - shift,
            significand: self.significand << shift,
            ..self
        }
    }
}

/// A result, and what it was rounded from.
#[derive(Clone, Copy)]
pub(crate) struct Rounded<'b> {
    pub(crate) value: Val<'b>,
    exact: Exact<'b>,
    /// Where the value was not got by rounding.
    is_special: Val<'b>,
}

impl<'b> Rounded<'b> {
    fn unless(self, is_special: Val<'b>, special: Val<'b>) -> Self {
        Self {
            value: self.value.unless(is_special, special),
            is_special: self.is_special | is_special,
            ..self
        }
    }
}

/// `kept`, with its lowest bit set if anything was `lost`.
fn sticky<'b>(kept: Val<'b>, lost: Val<'b>) -> Val<'b> {
    kept.unless(lost.ne(0), kept | 1)
}

/// Shifts right by any count, and sets the lowest bit if one that was set is lost.
fn shift_right_sticky<'b>(x: Val<'b>, count: Val<'b>) -> Val<'b> {
    let count = count.min(x.ty().bits() - 1, Order::Unsigned);
    let kept = x >> count;
    kept.unless((kept << count).ne(x), kept | 1)
}

/// Drops the low `count` bits of a magnitude, which must have room for a carry.
fn round_off<'b>(
    x: Val<'b>,
    count: Val<'b>,
    is_negative: Val<'b>,
    direction: Direction,
) -> Val<'b> {
    let dropped = super::bits::low_bits(x, count);
    let increment = match direction {
        Direction::NearestEven => (dropped >> 1) + ((x >> count) & (dropped & 1)),
        Direction::Zero => x.like(0),
        Direction::Up => dropped.unless(is_negative, 0),
        Direction::Down => is_negative.select(dropped, 0),
    };
    (x + increment) >> count
}

impl Format {
    fn exponent_bits(self) -> u32 {
        match self {
            Self::Half => 5,
            Self::Single => 8,
            Self::Double => 11,
        }
    }

    fn fraction_bits(self) -> u32 {
        match self {
            Self::Half => 10,
            Self::Single => 23,
            Self::Double => 52,
        }
    }

    pub(crate) fn sign_bit(self) -> u64 {
        1 << (self.exponent_bits() + self.fraction_bits())
    }

    fn bias(self) -> u32 {
        (1 << (self.exponent_bits() - 1)) - 1
    }

    pub(crate) fn one(self) -> u64 {
        u64::from(self.bias()) << self.fraction_bits()
    }

    fn smallest_normal(self) -> u64 {
        1 << self.fraction_bits()
    }

    fn infinity(self) -> u64 {
        self.sign_bit() - self.smallest_normal()
    }

    /// Or-ing this into anything makes it a quiet NaN.
    fn nan(self) -> u64 {
        self.infinity() | self.smallest_normal() >> 1
    }

    pub(crate) fn magnitude(self, x: Val<'_>) -> Val<'_> {
        x & (self.sign_bit() - 1)
    }

    fn is_negative(self, x: Val<'_>) -> Val<'_> {
        (x & self.sign_bit()).ne(0)
    }

    pub(crate) fn is_zero(self, x: Val<'_>) -> Val<'_> {
        self.magnitude(x).eq(0)
    }

    pub(crate) fn is_nan(self, x: Val<'_>) -> Val<'_> {
        self.magnitude(x).gt(self.infinity())
    }

    fn is_infinite_or_nan(self, x: Val<'_>) -> Val<'_> {
        self.magnitude(x).ge(self.infinity())
    }

    fn with_sign<'b>(self, magnitude: Val<'b>, is_negative: Val<'b>) -> Val<'b> {
        magnitude.unless(is_negative, magnitude | self.sign_bit())
    }

    /// Turns a subnormal number into a zero of the same sign.
    pub(crate) fn flush(self, x: Val<'_>) -> Val<'_> {
        x.unless((x & self.infinity()).eq(0), x & self.sign_bit())
    }

    /// Infinities and NaNs come out as numbers beyond the largest.
    fn unpack(self, x: Val<'_>) -> Exact<'_> {
        let magnitude = self.magnitude(x);
        let field = (magnitude >> self.fraction_bits()).resize(Type::Word, false);
        let steps = field.max(1, Order::Unsigned) - 1;
        Exact {
            is_negative: self.is_negative(x),
            exponent: steps - (self.bias() - 1 + self.fraction_bits()),
            significand: magnitude - (steps.resize(self.ty(), false) << self.fraction_bits()),
        }
    }

    fn nearest(self, exact: Exact<'_>) -> Val<'_> {
        self.round(exact, Direction::NearestEven).value
    }

    fn round(self, exact: Exact<'_>, direction: Direction) -> Rounded<'_> {
        let Exact {
            is_negative,
            exponent,
            significand,
        } = exact.normalized();
        let b = significand.builder();
        let given = significand.ty().bits();
        let width = self.ty().bits();
        // The exponent field, less the 1 that the leading bit will add.
        let steps = exponent + (given - 1 + self.bias() - 1);
        let leading = match given.cmp(&width) {
            std::cmp::Ordering::Less => b.word(0).pair(significand),
            std::cmp::Ordering::Equal => significand,
            std::cmp::Ordering::Greater => sticky(significand.high(), significand.low()),
        };
        // One place makes room for the carry; a subnormal result moves further.
        let places = (b.word(1) - steps).max(1, Order::Signed);
        let spare = b.word(width - 2 - self.fraction_bits());
        let rounded = round_off(
            shift_right_sticky(leading, places),
            spare,
            is_negative,
            direction,
        );
        let steps = steps
            .max(0, Order::Signed)
            .min(2 * self.bias() + 1, Order::Signed);
        let magnitude = (steps.resize(self.ty(), false) << self.fraction_bits()) + rounded;

        let infinity = magnitude.like(self.infinity());
        let limit = match direction {
            Direction::NearestEven => infinity,
            Direction::Zero => infinity - 1,
            Direction::Up => infinity.unless(is_negative, infinity - 1),
            Direction::Down => is_negative.select(infinity, infinity - 1),
        };
        let magnitude = magnitude
            .min(limit, Order::Unsigned)
            .unless(significand.eq(0), 0);
        Rounded {
            value: self.with_sign(magnitude, is_negative),
            exact,
            is_special: b.truth(false),
        }
    }
}
