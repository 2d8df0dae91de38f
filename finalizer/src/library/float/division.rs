//! Division and square roots.
//!
//! Newton's method, in fixed point, gives a result that is short by less than one unit. The
//! remainder then corrects it and tells whether it is exact.

use super::{Direction, Exact, Format, Rounded, sticky};
use crate::ir::{Order, Type, Val};
use crate::library::bits::multiply_high;

/// The product of two fractions.
pub(super) fn times<'b>(x: Val<'b>, y: Val<'b>) -> Val<'b> {
    multiply_high(x, y, false)
}

/// Each step doubles the number of good bits, so only the last need be wide.
fn refine<'b>(
    x: Val<'b>,
    guess: impl Fn(Val<'b>) -> Val<'b>,
    steps: u32,
    step: impl Fn(Val<'b>, Val<'b>) -> Val<'b>,
) -> Val<'b> {
    let is_wide = x.ty() == Type::Wide;
    let word = if is_wide { x.high() } else { x };
    let estimate = (0..steps).fold(guess(word), |estimate, _| step(word, estimate));
    if is_wide {
        step(x, word.like(0).pair(estimate))
    } else {
        estimate
    }
}

/// For a fraction from 1/2 up, a little less than its reciprocal, with one bit before the point.
pub(crate) fn reciprocal<'b>(x: Val<'b>) -> Val<'b> {
    // 2.9282 - 2x is within 7.2%.
    let guess = |x: Val<'b>| x.like(0x76cf_5d0b) - x;
    refine(x, guess, 3, |x, r| times(r, !times(x, r)) << 1)
}

/// The same for the square root of a fraction from 1/4 up.
pub(super) fn reciprocal_root<'b>(x: Val<'b>) -> Val<'b> {
    // 2.134 - 1.22x is within 8.7%.
    let guess = |x: Val<'b>| x.like(0x1126_e979) - times(x, x.like(0x9c28_f5c3_u32));
    refine(x, guess, 4, improve_reciprocal_root)
}

pub(super) fn improve_reciprocal_root<'b>(x: Val<'b>, r: Val<'b>) -> Val<'b> {
    // The two products may each have lost a unit.
    let three = r.like((3_u64 << (r.ty().bits() - 2)) - 2);
    times(r, three - times(times(x, r), r)) << 1
}

impl Format {
    /// The bits that are worked out exactly: enough for this format, and one to round by.
    fn working_bits(self) -> u32 {
        self.fraction_bits().max(Self::Single.fraction_bits()) + 2
    }

    pub(crate) fn divide<'b>(self, x: Val<'b>, y: Val<'b>, direction: Direction) -> Rounded<'b> {
        let [dividend, divisor] = [x, y].map(|it| self.unpack(it).normalized());
        let bits = self.working_bits();
        let spare = self.ty().bits() - self.working_bits();
        let estimate = times(dividend.significand, reciprocal(divisor.significand)) >> (spare - 1);
        let unit = divisor.significand >> spare;
        let remainder = (dividend.significand << (bits - spare)) - estimate * unit;
        let is_short = remainder.ge(unit);
        let quotient = Exact {
            is_negative: self.is_negative(x ^ y),
            exponent: dividend.exponent - divisor.exponent - (bits + 1),
            significand: sticky(
                estimate.unless(is_short, estimate + 1) << 1,
                remainder.unless(is_short, remainder - unit),
            ),
        };

        let x_size = self.magnitude(x);
        let y_size = self.magnitude(y);
        let large = x_size.max(y_size, Order::Unsigned);
        let special = x_size.gt(y_size).select(x.like(self.infinity()), 0).unless(
            x_size.eq(y_size) | large.gt(self.infinity()),
            large | self.nan(),
        );
        self.round(quotient, direction).unless(
            large.ge(self.infinity()) | y_size.eq(0),
            special | ((x ^ y) & self.sign_bit()),
        )
    }

    /// A fraction from 1/4 up, and half the exponent that goes with it.
    fn radicand(self, x: Val<'_>) -> (Val<'_>, Val<'_>) {
        let exact = self.unpack(x).normalized();
        let odd = exact.exponent & 1;
        let exponent = exact.exponent + odd + self.ty().bits();
        (exact.significand >> odd, exponent.sar(1))
    }

    /// Whether `x` is anything but a positive number, and then its square root.
    pub(super) fn special_root(self, x: Val<'_>) -> (Val<'_>, Val<'_>) {
        let is_own_root = self.is_zero(x) | x.eq(self.infinity());
        (
            (x - 1).ge(self.infinity() - 1),
            (x | self.nan()).unless(is_own_root, x),
        )
    }

    pub(crate) fn square_root(self, x: Val<'_>, direction: Direction) -> Rounded<'_> {
        let (fraction, exponent) = self.radicand(x);
        let bits = self.working_bits();
        let spare = self.ty().bits() - self.working_bits();
        let estimate = times(fraction, reciprocal_root(fraction)) >> (spare - 1);
        let remainder = (fraction << (bits - spare)) - estimate * estimate;
        let to_next_square = (estimate << 1) + 1;
        let is_short = remainder.ge(to_next_square);
        let root = Exact {
            is_negative: x.builder().truth(false),
            exponent: exponent - (bits + 1),
            significand: sticky(
                estimate.unless(is_short, estimate + 1) << 1,
                remainder.unless(is_short, remainder - to_next_square),
            ),
        };
        let (is_special, special) = self.special_root(x);
        self.round(root, direction).unless(is_special, special)
    }

    /// Within a unit in the last place.
    pub(crate) fn reciprocal_square_root(self, x: Val<'_>) -> Val<'_> {
        let (fraction, exponent) = self.radicand(x);
        let estimate = Exact {
            is_negative: x.builder().truth(false),
            exponent: -exponent - (self.ty().bits() - 1),
            significand: reciprocal_root(fraction),
        };
        let (is_special, root) = self.special_root(x);
        // Zero and infinity change places.
        let special = (root ^ self.infinity()).unless(self.is_nan(root), root);
        self.nearest(estimate).unless(is_special, special)
    }
}
