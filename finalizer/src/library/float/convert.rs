//! Conversions between formats, and from and to integers.

use super::{Direction, Exact, Format, Rounded, round_off};
use crate::ir::{Order, Type, Val};

impl Format {
    /// Converts `x`, a number of the format `source`, to this one.
    pub(crate) fn convert(self, x: Val<'_>, source: Self, direction: Direction) -> Rounded<'_> {
        let exact = source.unpack(x);
        let fraction = (x & (source.smallest_normal() - 1)).resize(Type::Wide, false);
        let payload = fraction << (64 - source.fraction_bits()) >> (64 - self.fraction_bits());
        let special = source.is_nan(x).select(
            payload.resize(self.ty(), false) | self.nan(),
            self.infinity(),
        );
        let special = self.with_sign(special, exact.is_negative);
        self.round(exact, direction)
            .unless(source.is_infinite_or_nan(x), special)
    }

    pub(crate) fn convert_integer(
        self,
        x: Val<'_>,
        is_signed: bool,
        direction: Direction,
    ) -> Rounded<'_> {
        let b = x.builder();
        let is_negative = if is_signed {
            x.lt_signed(0)
        } else {
            b.truth(false)
        };
        let exact = Exact {
            is_negative,
            exponent: b.word(0),
            significand: x.unless(is_negative, -x),
        };
        self.round(exact, direction)
    }

    /// The nearest integer of `bits` bits in that direction, extended to a word or a wide value. A
    /// number out of range gives the end of the range, and a NaN gives 0.
    pub(crate) fn to_integer(
        self,
        x: Val<'_>,
        bits: u32,
        is_signed: bool,
        direction: Direction,
    ) -> Val<'_> {
        let Exact {
            is_negative,
            exponent,
            significand,
        } = self.unpack(x);
        let result_type = if bits > 32 { Type::Wide } else { Type::Word };
        let significand = significand.resize(if bits > 32 { Type::Wide } else { self.ty() }, false);
        let width = significand.ty().bits();

        let dropped = (-exponent).min(width - 1, Order::Signed);
        let magnitude = round_off(significand, dropped, is_negative, direction);
        let magnitude = magnitude.unless(exponent.gt_signed(0), significand << exponent);
        let overflows =
            exponent.gt_signed(width - 1 - self.fraction_bits()) | self.is_infinite_or_nan(x);

        let highest = u64::MAX >> (64 - bits + u32::from(is_signed));
        let limit = magnitude
            .like(highest)
            .unless(is_negative, if is_signed { highest + 1 } else { 0 });
        let magnitude = magnitude
            .min(limit, Order::Unsigned)
            .unless(overflows, limit);
        let magnitude = magnitude.resize(result_type, false);
        magnitude
            .unless(is_negative, -magnitude)
            .unless(self.is_nan(x), 0)
    }
}
