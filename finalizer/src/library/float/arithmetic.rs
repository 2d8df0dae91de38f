//! Addition and multiplication.

use super::{Direction, Exact, Format, shift_right_sticky};
use crate::ir::{Order, Val};
use crate::library::bits::multiply_high;

impl Format {
    /// `x` and `y`, the one of greater magnitude first. A NaN is greater than any number.
    fn sorted<'b>(self, x: Val<'b>, y: Val<'b>) -> (Val<'b>, Val<'b>) {
        let is_swapped = self.magnitude(x).lt(self.magnitude(y));
        (x.unless(is_swapped, y), y.unless(is_swapped, x))
    }

    pub(crate) fn add<'b>(self, x: Val<'b>, y: Val<'b>, direction: Direction) -> Val<'b> {
        let (x, y) = self.sorted(x, y);
        let (large, small) = (self.unpack(x), self.unpack(y));
        let spare = self.ty().bits() - 2 - self.fraction_bits;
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
        let special = x.unless(cancels | self.is_nan(x), x | self.nan());
        self.round(sum, direction)
            .unless(self.is_infinite_or_nan(x), special)
    }

    pub(crate) fn multiply<'b>(self, x: Val<'b>, y: Val<'b>, direction: Direction) -> Val<'b> {
        let [left, right] = [x, y].map(|factor| self.unpack(factor).normalized());
        let high = multiply_high(left.significand, right.significand, false);
        let product = Exact {
            is_negative: self.is_negative(x ^ y),
            exponent: left.exponent + right.exponent + self.ty().bits(),
            significand: high.unless((left.significand * right.significand).ne(0), high | 1),
        };
        let large = self.magnitude(x).max(self.magnitude(y), Order::Unsigned);
        let is_invalid = large.gt(self.infinity()) | high.eq(0);
        let special = large.unless(is_invalid, large | self.nan()) | ((x ^ y) & self.sign_bit());
        self.round(product, direction)
            .unless(large.ge(self.infinity()), special)
    }
}
