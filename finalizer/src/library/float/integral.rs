//! The whole part of a number, and the rest.

use super::{Direction, Format, Rounded, round_off};
use crate::ir::{Order, Val};

impl Format {
    /// The nearest whole number in that direction.
    pub(crate) fn round_to_integral(self, x: Val<'_>, direction: Direction) -> Val<'_> {
        let magnitude = self.magnitude(x);
        let exact = self.unpack(x);
        // A carry out of the fraction goes on into the exponent, as it should.
        let places = (-exact.exponent).max(0, Order::Signed);
        let whole = round_off(magnitude, places, exact.is_negative, direction) << places;
        let reaches_one = match direction {
            Direction::NearestEven => magnitude.gt(self.one() - self.smallest_normal()),
            Direction::Zero => x.builder().truth(false),
            Direction::Up => magnitude.ne(0) & !exact.is_negative,
            Direction::Down => magnitude.ne(0) & exact.is_negative,
        };
        let whole = whole.unless(
            magnitude.lt(self.one()),
            reaches_one.select(x.like(self.one()), 0),
        );
        (whole | (x & self.sign_bit())).unless(self.is_nan(x), x | self.nan())
    }

    /// `x - floor(x)`, but never 1. A zero or an infinity gives a zero of its sign.
    pub(crate) fn fractional_part(self, x: Val<'_>, direction: Direction) -> Rounded<'_> {
        let floor = self.round_to_integral(x, Direction::Down);
        let mut rest = self.add(x, floor ^ self.sign_bit(), direction);
        rest.value = self
            .magnitude(rest.value)
            .min(self.one() - 1, Order::Unsigned);
        let special = (x & self.sign_bit()).unless(self.is_nan(x), x | self.nan());
        rest.unless(self.is_zero(x) | self.is_infinite_or_nan(x), special)
    }
}
