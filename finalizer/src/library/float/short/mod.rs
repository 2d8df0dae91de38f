//! Short integer code for rounding to nearest, which is right for ordinary operands only.
//!
//! Zeros are ordinary, as data is full of them. Subnormal numbers, infinities, NaNs and exponents
//! near the ends of the range are left to the general code, which gives the same result wherever
//! both apply. The one exception is the approximate `rsqrt`, so the short code always comes first.

mod convert;
mod double;
mod fused;
mod single;

use super::Attempt;
use crate::ir::{Direction, FloatOp, Format, Integer, Math, Val};

/// Of a single, or of the high word of a double.
const SIGN: u32 = 1 << 31;

type Code = for<'b> fn(&[Val<'b>]) -> Attempt<'b>;

/// The short code for `math` and roughly its Nyuzi instructions, if there is any.
fn find(math: Math) -> Option<(Code, usize)> {
    use Direction::{NearestEven, Zero};
    use FloatOp::*;
    use Format::{Double, Single};
    let Math::Float(format, op) = math else {
        return None;
    };
    Some(match (format, op) {
        (Double, Add(NearestEven)) => (|x| double::add(x[0], x[1]), 90),
        (Double, Subtract(NearestEven)) => (|x| double::add(x[0], x[1] ^ Double.sign_bit()), 90),
        (Double, Multiply(NearestEven)) => (|x| double::multiply(x[0], x[1]), 70),
        (Double, MultiplyAdd(NearestEven)) => (|x| fused::multiply_add(x[0], x[1], x[2]), 190),
        (Double, Divide(NearestEven)) => (|x| double::divide(x[0], x[1]), 105),
        (Double, SquareRoot(NearestEven)) => (|x| double::square_root(x[0]), 90),
        (Double, ReciprocalSquareRoot) => (|x| double::reciprocal_square_root(x[0]), 90),
        (Single, Add(NearestEven)) => (|x| single::add(x[0], x[1]), 50),
        (Single, Subtract(NearestEven)) => (|x| single::add(x[0], x[1] ^ SIGN), 50),
        (Single, Multiply(NearestEven)) => (|x| single::multiply(x[0], x[1]), 45),
        (Single, Divide(NearestEven)) => (|x| single::divide(x[0], x[1]), 48),
        (Single, SquareRoot(NearestEven)) => (|x| single::square_root(x[0]), 42),
        (Single, ReciprocalSquareRoot) => (|x| single::reciprocal_square_root(x[0]), 32),
        (Double, FromFloat(Single, _)) => (|x| convert::widen(x[0]), 12),
        (Single, FromFloat(Double, NearestEven)) => (|x| convert::narrow(x[0]), 20),
        (Double, FromInteger(Integer { is_signed, bits }, _)) if bits <= 32 => match is_signed {
            true => (|x| convert::from_word(x[0], true), 15),
            false => (|x| convert::from_word(x[0], false), 10),
        },
        (Double, ToInteger(result @ Integer { bits: 32, .. }, Zero)) => match result.is_signed {
            true => (|x| convert::to_word(x[0], true), 18),
            false => (|x| convert::to_word(x[0], false), 14),
        },
        _ => return None,
    })
}

pub(crate) fn size(math: Math) -> Option<usize> {
    find(math).map(|(_, size)| size)
}

pub(crate) fn attempt<'b>(math: Math, args: &[Val<'b>]) -> Option<Attempt<'b>> {
    find(math).map(|(code, _)| code(args))
}

/// The word that has a number's sign and exponent.
fn head(format: Format, x: Val<'_>) -> Val<'_> {
    match format {
        Format::Double => x.high(),
        _ => x,
    }
}

/// Whether the exponent field of `x` is outside these bounds, which are inclusive.
pub(super) fn is_outside(format: Format, x: Val<'_>, least: u32, most: u32) -> Val<'_> {
    let place = 32 - format.exponent_bits();
    ((head(format, x) << 1) - (least << place)).ge((most + 1 - least) << place)
}

/// Whether the exponent of `x` is further than `reach` from 0, as that of a zero is.
fn is_beyond(format: Format, x: Val<'_>, reach: u32) -> Val<'_> {
    is_outside(format, x, format.bias() - reach, format.bias() + reach)
}

pub(super) fn is_nonzero(format: Format, x: Val<'_>) -> Val<'_> {
    match format {
        Format::Double => ((x.high() << 1) | x.low()).ne(0),
        _ => (x << 1).ne(0),
    }
}

/// The first 32 bits of a normal number's significand.
fn leading_word(format: Format, x: Val<'_>) -> Val<'_> {
    match format {
        Format::Double => (x.high() << 11) | (x.low() >> 21) | SIGN,
        _ => (x << 8) | SIGN,
    }
}

/// `x`, or one more where `condition` holds. That is one masked instruction.
fn incremented<'b>(x: Val<'b>, condition: Val<'b>) -> Val<'b> {
    x.unless(condition, x + 1)
}
