//! Addition and multiplication, apart and fused.

use super::{Direction, Exact, Format, Rounded, shift_right_sticky, sticky};
use crate::ir::{Order, Val};
use crate::library::bits::multiply_high;

impl Format {
    /// `x` and `y`, the one of greater magnitude first. A NaN is greater than any number.
    fn sorted<'b>(self, x: Val<'b>, y: Val<'b>) -> (Val<'b>, Val<'b>) {
        let is_swapped = self.magnitude(x).lt(self.magnitude(y));
        (x.unless(is_swapped, y), y.unless(is_swapped, x))
    }

    /// The sum, if `x` or `y` is infinite or a NaN.
    fn special_sum<'b>(self, x: Val<'b>, y: Val<'b>) -> Val<'b> {
        let (x, y) = self.sorted(x, y);
        x.unless((x ^ y).eq(self.sign_bit()) | self.is_nan(x), x | self.nan())
    }

    /// The product, if `x` or `y` is infinite or a NaN.
    fn special_product<'b>(self, x: Val<'b>, y: Val<'b>) -> Val<'b> {
        let large = self.magnitude(x).max(self.magnitude(y), Order::Unsigned);
        let is_invalid = large.gt(self.infinity()) | self.is_zero(x) | self.is_zero(y);
        large.unless(is_invalid, large | self.nan()) | ((x ^ y) & self.sign_bit())
    }

    pub(crate) fn add<'b>(self, x: Val<'b>, y: Val<'b>, direction: Direction) -> Rounded<'b> {
        let special = self.special_sum(x, y);
        let (x, y) = self.sorted(x, y);
        let large = self.unpack(x);
        let small = self.unpack(y);
        let spare = self.ty().bits() - 2 - self.fraction_bits();
        let augend = large.significand << spare;
        let addend =
            shift_right_sticky(small.significand << spare, large.exponent - small.exponent);
        let cancels = (x ^ y).eq(self.sign_bit());
        let zero_is_negative = x.builder().truth(direction == Direction::Down);
        let sum = Exact {
            is_negative: large.is_negative.unless(cancels, zero_is_negative),
            exponent: large.exponent - spare,
            significand: (augend + addend).unless(self.is_negative(x ^ y), augend - addend),
        };
        self.round(sum, direction)
            .unless(self.is_infinite_or_nan(x), special)
    }

    pub(crate) fn multiply<'b>(self, x: Val<'b>, y: Val<'b>, direction: Direction) -> Rounded<'b> {
        let [left, right] = [x, y].map(|factor| self.unpack(factor).normalized());
        let exact = Long::product(left.significand, right.significand);
        let product = Exact {
            is_negative: self.is_negative(x ^ y),
            exponent: left.exponent + right.exponent + self.ty().bits(),
            significand: sticky(exact.high, exact.low),
        };
        let large = self.magnitude(x).max(self.magnitude(y), Order::Unsigned);
        self.round(product, direction)
            .unless(large.ge(self.infinity()), self.special_product(x, y))
    }

    /// `x * y + z`, rounded once.
    pub(crate) fn multiply_add<'b>(
        self,
        [x, y, z]: [Val<'b>; 3],
        direction: Direction,
    ) -> Rounded<'b> {
        // The special cases come first, so that the operands need no registers after they are unpacked.
        let product_is_special = self.is_infinite_or_nan(x) | self.is_infinite_or_nan(y);
        let is_special = product_is_special | self.is_infinite_or_nan(z);
        let special = self.special_sum(product_is_special.select(self.special_product(x, y), 0), z);
        let is_negative = self.is_negative(x ^ y);
        let [left, right, addend] = [x, y, z].map(|it| self.unpack(it).normalized());
        // Both terms leave their top two bits free, for a carry and a sign.
        let product = Term::new(
            is_negative,
            left.exponent + right.exponent + 2,
            Long::product(left.significand >> 1, right.significand >> 1),
        );
        let addend = Term::new(
            addend.is_negative,
            addend.exponent + 2 - self.ty().bits(),
            Long {
                high: addend.significand >> 2,
                low: z.like(0),
            },
        );
        self.round(product.plus(addend, direction), direction)
            .unless(is_special, special)
    }
}

/// A finite number with a significand of twice the usual width.
#[derive(Clone, Copy)]
struct Term<'b> {
    is_negative: Val<'b>,
    exponent: Val<'b>,
    significand: Long<'b>,
}

impl<'b> Term<'b> {
    /// A zero gets an exponent below all others, so that it is the one to be shifted.
    fn new(is_negative: Val<'b>, exponent: Val<'b>, significand: Long<'b>) -> Self {
        Self {
            is_negative,
            exponent: exponent.unless(significand.high.eq(0), -4000),
            significand,
        }
    }

    fn plus(self, other: Self, direction: Direction) -> Exact<'b> {
        let is_swapped = self.exponent.lt_signed(other.exponent);
        let large = self.significand.unless(is_swapped, other.significand);
        let small = other.significand.unless(is_swapped, self.significand);
        let exponent = self.exponent.unless(is_swapped, other.exponent);
        let distance = exponent - other.exponent.unless(is_swapped, self.exponent);
        let subtracts = self.is_negative ^ other.is_negative;
        let sum = large.plus(small.shift_right_sticky(distance).negate_if(subtracts));
        let turns = sum.high.lt_signed(0);
        let (significand, dropped) = sum.negate_if(turns).shortened();
        let is_negative = self.is_negative.unless(is_swapped, other.is_negative) ^ turns;
        let zero_is_negative = exponent.builder().truth(direction == Direction::Down);
        Exact {
            is_negative: is_negative.unless(subtracts & significand.eq(0), zero_is_negative),
            exponent: exponent + dropped,
            significand,
        }
    }
}

/// An integer made of two words, or of two wide values.
#[derive(Clone, Copy)]
struct Long<'b> {
    high: Val<'b>,
    low: Val<'b>,
}

impl<'b> Long<'b> {
    fn product(x: Val<'b>, y: Val<'b>) -> Self {
        Self {
            high: multiply_high(x, y, false),
            low: x * y,
        }
    }

    fn width(self) -> u32 {
        self.low.ty().bits()
    }

    fn unless(self, condition: Val<'b>, other: Self) -> Self {
        Self {
            high: self.high.unless(condition, other.high),
            low: self.low.unless(condition, other.low),
        }
    }

    fn plus(self, other: Self) -> Self {
        let high = self.high + other.high;
        let low = self.low + other.low;
        Self {
            high: high.unless(low.lt(self.low), high + 1),
            low,
        }
    }

    fn negate_if(self, condition: Val<'b>) -> Self {
        let negated = Self {
            high: (!self.high).unless(self.low.eq(0), -self.high),
            low: -self.low,
        };
        self.unless(condition, negated)
    }

    fn shift_right_sticky(self, count: Val<'b>) -> Self {
        let count = count.min(2 * self.width() - 1, Order::Unsigned);
        let far = Self {
            high: self.high.like(0),
            low: sticky(self.high, self.low),
        };
        let Self { high, low } = self.unless(count.ge(self.width()), far);
        Self {
            high: high >> count,
            low: sticky((low >> count) | (high << 1 << !count), low << 1 << !count),
        }
    }

    /// The leading bits at half the width, and the number of those dropped.
    fn shortened(self) -> (Val<'b>, Val<'b>) {
        let spare = self.high.leading_zeros();
        let leading = (self.high << spare) | (self.low >> 1 >> !spare);
        (
            sticky(leading, self.low << spare).unless(self.high.eq(0), self.low),
            spare.like(self.width()) - spare,
        )
    }
}
