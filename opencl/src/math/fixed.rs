//! Numbers with a significand of 64 bits, and series in fixed point.
//!
//! Nyuzi does `double` in software, where a multiplication and an addition take ten times the
//! instructions that they do on integers of 64 bits, which also have 11 more bits.

use hsail::{Opcode, Type};

use crate::code::Val;

/// ±significand × 2^(exponent - 63)
#[derive(Clone, Copy)]
pub(super) struct Extended<'c> {
    pub(super) is_negative: Val<'c>,
    /// An `s32`.
    pub(super) exponent: Val<'c>,
    /// A `u64`.
    pub(super) significand: Val<'c>,
}

/// A positive constant: its significand and its exponent.
#[derive(Clone, Copy)]
pub(super) struct Factor(pub(super) u64, pub(super) i32);

impl<'c> Extended<'c> {
    /// A normal number. A zero or a subnormal one comes out as tiny, and any other as huge.
    pub(super) fn of(x: Val<'c>) -> Self {
        let field = high_word(widened(x.unsigned())) << 1 >> (32 - x.exponent_bits());
        let significand = (x.unsigned() << x.exponent_bits()) | x.sign_bit();
        Self {
            is_negative: x.has_sign(),
            exponent: field.signed() - x.bias(),
            significand: widened(significand),
        }
    }

    pub(super) fn of_factor(Factor(significand, exponent): Factor, like: Val<'c>) -> Self {
        let code = like.code();
        Self {
            is_negative: code.constant(Type::B1, 0),
            exponent: code.constant(Type::S32, exponent as u64),
            significand: code.constant(Type::U64, significand),
        }
    }

    pub(super) fn of_integer(n: Val<'c>) -> Self {
        let integer = Self {
            is_negative: n.signed().lt(0),
            exponent: n.signed().number(31),
            significand: widened(n.signed().abs().unsigned()),
        };
        integer.normalized()
    }

    /// The same number, with the significand's highest bit set unless it is zero.
    pub(super) fn normalized(self) -> Self {
        let zeros = self.significand.count(Opcode::FirstBit).signed();
        Self {
            exponent: self.exponent - zeros,
            significand: self.significand << zeros,
            ..self
        }
    }

    pub(super) fn times(self, other: Self) -> Self {
        Self {
            is_negative: self.is_negative ^ other.is_negative,
            exponent: self.exponent + other.exponent + 1,
            significand: times(self.significand, other.significand),
        }
    }

    /// The nearest `double`, which must be normal.
    pub(super) fn to_double(self) -> Val<'c> {
        let normal = self.normalized();
        let rounded = ((normal.significand >> 10) + 1) >> 1;
        let field = widened((normal.exponent + 1022).unsigned() << 20);
        let magnitude = (field + rounded).view(Type::F64);
        magnitude.negated_if(self.is_negative)
    }
}

/// A fraction of 32 or 64 bits as one of 64.
pub(super) fn widened(x: Val<'_>) -> Val<'_> {
    if x.width() == 64 {
        x
    } else {
        x.resize(Type::U64) << 32
    }
}

pub(super) fn high_word(x: Val<'_>) -> Val<'_> {
    (x >> 32).resize(Type::U32)
}

/// A fraction of 64 bits as one with the width of `like`.
pub(super) fn narrowed<'c>(x: Val<'c>, like: Val<'c>) -> Val<'c> {
    like.by_type(high_word(x), x)
}

/// The product of two fractions. With 64 bits it may be 3 units short, and takes half the work for that.
pub(super) fn times<'c>(x: Val<'c>, y: Val<'c>) -> Val<'c> {
    if x.width() == 32 {
        return x.apply(Opcode::MulHi, &[y]);
    }
    let [x_high, y_high] = [x, y].map(high_word);
    let cross = |high, other: Val<'c>| times(high, other.resize(Type::U32)).resize(Type::U64);
    x_high.resize(Type::U64) * y_high.resize(Type::U64) + cross(x_high, y) + cross(y_high, x)
}

/// The polynomial in a fraction with these coefficients, from the constant on, at their scale.
pub(super) fn series<'c>(x: Val<'c>, coefficients: &[Val<'c>]) -> Val<'c> {
    let terms = coefficients.iter().rev().copied();
    let sum = terms.reduce(|sum, term| times(sum, x) + term);
    sum.unwrap_or(x.number(0))
}

/// For a fraction from 1/2 up, a little less than its reciprocal, with one bit before the point.
pub(super) fn reciprocal(x: Val<'_>) -> Val<'_> {
    let word = high_word(widened(x));
    // 2.9282 - 2x is within 7.2%, and each of Newton's steps squares that.
    let guess = word.number(0x76cf_5d0b) - word;
    let estimate = (0..3).fold(guess, |r, _| times(r, !times(word, r)) << 1);
    // If that is short by the share e, the reciprocal is 1 + e + e² times as much.
    let estimate = widened(estimate - 2);
    let share = !times(widened(x), estimate) << 1;
    let scaled = (share >> 8).resize(Type::U32);
    let share = share + (times(scaled, scaled) >> 16).resize(Type::U64);
    let result = estimate + times(estimate, share);
    if x.width() == 64 {
        result
    } else {
        high_word(result)
    }
}
