//! Powers of 2 and logarithms to base 2, in [fixed point](super::fixed). They serve the exponentials
//! and logarithms of `double`, and the powers of both types.

use hsail::{Opcode, Type};

use super::fixed::{Extended, Factor, high_word, narrowed, reciprocal, series, times, widened};
use crate::code::Val;

pub(super) const ONE: Factor = Factor(1 << 63, 0);
pub(super) const LOG2_E: Factor = Factor(0xb8aa_3b29_5c17_f0bc, 0);
pub(super) const LOG2_10: Factor = Factor(0xd49a_784b_cd1b_8afe, 1);
pub(super) const LN_2: Factor = Factor(0xb172_17f7_d1cf_79ac, -1);
pub(super) const LOG10_2: Factor = Factor(0x9a20_9a84_fbcf_f799, -2);

/// 2^f for f from 0 to 1, with two bits before the point. After the 1 they interpolate (2^f - 1) / f
/// at Chebyshev's nodes, to 2^-32 and 2^-55.
#[rustfmt::skip]
const POWER_FOR_FLOAT: &[u64] = &[
    1 << 30, 0x2c5c_85fe, 0xf5f_dee9, 0x38d_627e, 0x9d_8d19, 0x15_efc7, 0x2_64c6, 0x56f5,
];
#[rustfmt::skip]
const POWER_FOR_DOUBLE: &[u64] = &[
    1 << 62, 0x2c5c_85fd_f473_deb7, 0xf5f_deff_c162_7f9b, 0x38d_611a_e09f_49d5, 0x9d_955b_7d24_2b17,
    0x15_d87f_ecf8_3f7b, 0x2_8612_0cb9_06af, 0x3ff9_c869_8466, 0x58a_79c0_eb20, 0x6d_e891_6773,
    0x7_1fa9_9fb9, 0xa84f_6f97,
];

/// A normalized number, and 32 more bits of its significand.
#[derive(Clone, Copy)]
pub(super) struct Logarithm<'c> {
    pub(super) leading: Extended<'c>,
    tail: Val<'c>,
}

impl<'c> Logarithm<'c> {
    pub(super) fn of_factor(factor: Factor, like: Val<'c>) -> Self {
        Self {
            leading: Extended::of_factor(factor, like),
            tail: like.code().constant(Type::U32, 0),
        }
    }
}

/// 2^(logarithm × y), in the type of `like`. y must be normalized.
pub(super) fn power_of_product<'c>(
    logarithm: Logarithm<'c>,
    y: Extended<'c>,
    like: Val<'c>,
) -> Val<'c> {
    let x = logarithm.leading;
    let mut high = x.significand.apply(Opcode::MulHi, &[y.significand]);
    let mut low = high.number(0);
    if like.is_double() {
        let of_tail = logarithm.tail.resize(Type::U64) * (y.significand >> 32);
        low = x.significand * y.significand + of_tail;
        high = high.unless(low.lt(of_tail), high + 1);
    }
    // So many of the product's bits lie before the point.
    let places = x.exponent + y.exponent + 2;
    let (up, down) = (places.max(0), (-places).clamp(0, 63));
    let spilled = |x: Val<'c>| high_word(x) >> 1 >> !up;
    let whole = spilled(high).signed().unless(places.gt(12), 1 << 12);
    let fraction = narrowed(
        ((high << up) | spilled(low).resize(Type::U64)) >> down,
        like,
    );

    let is_negative = x.is_negative ^ y.is_negative;
    let whole = whole.unless(is_negative, (!whole).unless(fraction.eq(0), -whole));
    let fraction = fraction.negated_if(is_negative);
    let coefficients = like.by_type(POWER_FOR_FLOAT, POWER_FOR_DOUBLE).iter();
    let coefficients = Vec::from_iter(coefficients.map(|&it| fraction.number(it)));
    scaled(series(fraction, &coefficients), whole, like)
}

/// The float that is nearest to x × 2^n, for x from 1 to 2 with two bits before the point.
fn scaled<'c>(x: Val<'c>, n: Val<'c>, like: Val<'c>) -> Val<'c> {
    // The leading bit adds 1 to this exponent field. A subnormal number drops more bits.
    let field = n + (like.bias() - 1);
    let dropped = ((-field).max(0) + (like.exponent_bits() - 2)).min(x.width() - 1);
    let rounded = ((x >> dropped) + 1) >> 1;
    let bits = (field.max(0).unsigned().resize(x.ty()) << like.fraction_bits()) + rounded;
    bits.view(like.ty())
        .unless(n.gt(like.bias()), f64::INFINITY)
}

/// The logarithm of the magnitude of a finite number other than 0. Beside its whole part, it has about
/// 7 more bits than that number.
///
/// With p the nearest power of 2 and s = (x - p) / (x + p), ln(x / p) is 2s + 2s³/3 + 2s⁵/5 + …
pub(super) fn logarithm(x: Val<'_>) -> Logarithm<'_> {
    let [integer, exponent] = x.decomposed();
    let root_of_two = std::f64::consts::SQRT_2 * x.unit_bit() as f64;
    let is_below = integer.gt(root_of_two as u64);
    let power = is_below.select(integer.number(2 * x.unit_bit()), x.unit_bit());
    let distance = (integer - power).negated_if(is_below);
    let inverse = reciprocal((integer + power) << (x.exponent_bits() - 1));

    // The distance is exact, so a result near 0 is as precise as any. The ratio is s × 2^-places.
    let zeros = distance.count(Opcode::FirstBit).signed();
    let ratio = widened(distance << zeros).apply(Opcode::MulHi, &[widened(inverse)]);
    let places = zeros.number(x.exponent_bits()) - zeros;
    let s = narrowed(ratio, x) >> -places;
    let slope = widened(slope(times(s, s)));
    let part = Extended {
        is_negative: is_below,
        exponent: places + 1,
        significand: ratio.apply(Opcode::MulHi, &[slope]),
    };
    let whole = exponent + x.fraction_bits();
    plus_integer(part, whole.unless(is_below, whole + 1))
}

/// The series for the logarithm divided by s, with two bits before the point. Its last terms need
/// only 32 bits.
fn slope(square: Val<'_>) -> Val<'_> {
    let coefficient = |k: u64| LOG2_E.0 / (2 * k + 1);
    let word = high_word(widened(square));
    let in_words = |terms: std::ops::Range<u64>| {
        let rounded = terms.map(|k| word.number((coefficient(k) + (1 << 31)) >> 32));
        series(word, &Vec::from_iter(rounded))
    };
    if square.width() == 32 {
        return in_words(0..6);
    }
    let first = (0..7).map(|k| square.number(coefficient(k)));
    let rest = widened(in_words(7..12));
    series(square, &Vec::from_iter(first.chain([rest])))
}

/// The sum of a number up to 1/2 in size, and an `s32`.
fn plus_integer<'c>(part: Extended<'c>, n: Val<'c>) -> Logarithm<'c> {
    let whole = Extended::of_integer(n);
    // One place makes room for a carry. Unless the part is 0, it is 1 to 62 places further down.
    let exponent = whole.exponent + 1;
    let distance = exponent - part.exponent;
    let (addend, tail) = (
        part.significand >> distance,
        high_word(part.significand << -distance),
    );
    let subtracts = whole.is_negative ^ part.is_negative;
    let addend = addend.unless(subtracts, (!addend).unless(tail.eq(0), -addend));
    let is_alone = n.eq(0);
    let sum = ((whole.significand >> 1) + addend).unless(is_alone, part.significand);
    let tail = tail.negated_if(subtracts).unless(is_alone, 0);

    let zeros = high_word(sum).count(Opcode::FirstBit).signed();
    let leading = Extended {
        is_negative: (is_alone & part.is_negative) | whole.is_negative,
        exponent: exponent.unless(is_alone, part.exponent) - zeros,
        significand: (sum << (zeros & 31)) | (tail >> 1 >> !zeros).resize(Type::U64),
    };
    Logarithm {
        leading,
        tail: tail << zeros,
    }
}
