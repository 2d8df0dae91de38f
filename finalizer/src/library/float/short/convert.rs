//! Conversions of ordinary doubles, from and to singles and words.

use super::{SIGN, incremented, is_nonzero, is_outside, leading_word};
use crate::ir::{Format, Val};
use crate::library::float::Attempt;

const SINGLE: Format = Format::Single;
const DOUBLE: Format = Format::Double;
const BIAS: u32 = 1023;
/// By how much the exponent field of a double exceeds that of an equal single.
const EXCESS: u32 = BIAS - 127;

pub(super) fn widen(x: Val<'_>) -> Attempt<'_> {
    let counts = is_nonzero(SINGLE, x);
    let high = x.sar(3) & !(7 << 28);
    Attempt {
        value: (x << 29).pair(high.unless(counts, high + (EXCESS << 20))),
        fails: is_outside(SINGLE, x, 1, 254) & counts,
    }
}

pub(super) fn narrow(x: Val<'_>) -> Attempt<'_> {
    let kept = ((x.high() - (EXCESS << 20)) << 3) | (x.low() >> 29);
    let rounded = incremented(kept, ((x.low() << 3) | (kept & 1)).gt(SIGN));
    let counts = is_nonzero(DOUBLE, x);
    let sign = x.high() & SIGN;
    Attempt {
        value: sign.unless(counts, sign | rounded),
        fails: is_outside(DOUBLE, x, EXCESS + 1, EXCESS + 254) & counts,
    }
}

pub(super) fn from_word(x: Val<'_>, is_signed: bool) -> Attempt<'_> {
    let sign = if is_signed { x.sign() } else { x.like(0) };
    let magnitude = x.negate_if(sign);
    let zeros = magnitude.leading_zeros();
    let leading = magnitude << zeros;
    let high = (leading >> 11) - (zeros << 20) + ((BIAS + 30) << 20);
    let high = x.ne(0).select(high | (sign << 31), x);
    Attempt::certain((leading << 21).pair(high))
}

/// Towards zero.
pub(super) fn to_word(x: Val<'_>, is_signed: bool) -> Attempt<'_> {
    // For an unsigned result, a sign makes the field too large.
    let (field, sign) = if is_signed {
        (x.high() << 1 >> 21, x.high().sign())
    } else {
        (x.high() >> 20, x.high().like(0))
    };
    let magnitude = leading_word(DOUBLE, x) >> !(field + 1);
    Attempt {
        value: magnitude.negate_if(sign).unless(field.lt(BIAS), 0),
        fails: field.ge(BIAS + 32 - u32::from(is_signed)),
    }
}
