//! Arithmetic on ordinary singles. As with [doubles](super::double), a significand is added to an
//! exponent field that is one too small.

use super::{SIGN, incremented, is_beyond, is_nonzero, is_outside, leading_word};
use crate::ir::{Format, Order, Val};
use crate::library::float::division::{improve_reciprocal_root, reciprocal, times};
use crate::library::float::{Attempt, sticky};

const SINGLE: Format = Format::Single;
const LEADING_BIT: u32 = 1 << 23;
const FRACTION: u32 = LEADING_BIT - 1;
const BIAS: u32 = 127;
/// Products of numbers with exponents up to this are normal.
const REACH: u32 = 62;
/// 2^32 / √2
const ROOT_OF_HALF: u32 = 0xb504_f334;

/// Rounds 32 bits that begin with a 1 to 24.
fn round(bits: Val<'_>) -> Val<'_> {
    let rounded = ((bits >> 7) + 1) >> 1;
    rounded.unless((bits & 0xff).eq(0x80), rounded & !1)
}

pub(super) fn add<'b>(x: Val<'b>, y: Val<'b>) -> Attempt<'b> {
    let is_swapped = (x << 1).lt(y << 1);
    let (large, small) = (x.unless(is_swapped, y), y.unless(is_swapped, x));
    let exponent = large >> 23;
    let distance = ((exponent - (small >> 23)) & 0xff).min(31, Order::Unsigned);
    // A zero gets a leading bit too, but is then shifted out.
    let leading = leading_word(SINGLE, small);
    let addend = sticky(leading >> 1 >> distance, leading << !distance);
    let flip = (large ^ small).sign();
    let sum = (((leading_word(SINGLE, large) >> 1) ^ flip) + addend) ^ flip;
    let zeros = sum.leading_zeros();
    let value = ((exponent - zeros) << 23) + round(sum << zeros);
    let has_nonzero = is_nonzero(SINGLE, large);
    Attempt {
        value: (has_nonzero & sum.ne(0)).select(value, large & small & SIGN),
        fails: is_outside(SINGLE, large, 32, 253) & has_nonzero,
    }
}

pub(super) fn multiply<'b>(x: Val<'b>, y: Val<'b>) -> Attempt<'b> {
    let [left, right] = [x, y].map(|it| leading_word(SINGLE, it));
    let product = times(left, right);
    let zeros = product.leading_zeros();
    let exponent = (x >> 23) + (y >> 23) - zeros - BIAS;
    let value = (exponent << 23) + round(sticky(product << zeros, left * right));
    let [x_counts, y_counts] = [x, y].map(|it| is_nonzero(SINGLE, it));
    Attempt {
        value: (x_counts & y_counts).select(value, (x ^ y) & SIGN),
        fails: (is_beyond(SINGLE, x, REACH) & x_counts) | (is_beyond(SINGLE, y, REACH) & y_counts),
    }
}

/// Half of this depends on the divisor alone, and so is shared among its divisions.
pub(super) fn divide<'b>(x: Val<'b>, y: Val<'b>) -> Attempt<'b> {
    let [dividend, divisor] = [x, y].map(|it| leading_word(SINGLE, it));
    let dividend = dividend.unless(dividend.ge(divisor), dividend >> 1);
    let quotient = times(dividend, reciprocal(divisor)) >> 7;
    let rest = (dividend << 16) - quotient * (divisor >> 8);
    // The estimate is within half a unit, and no quotient is a tie.
    let quotient = incremented(quotient, rest.gt(divisor >> 9));
    // A lesser fraction borrows from the exponent, as it should.
    let [x_size, y_size] = [x, y].map(|it| SINGLE.magnitude(it));
    let exponent = x_size - (y_size - ((BIAS - 1) << 23));
    let counts = x_size.ne(0);
    let sign = (x ^ y) & SIGN;
    let is_extreme = is_not_positive_normal(x_size) | exponent.ge(254 << 23);
    Attempt {
        value: sign.unless(counts, sign | ((exponent & !FRACTION) + quotient)),
        fails: (is_extreme & counts) | is_not_positive_normal(y_size),
    }
}

/// For a fraction from 1/2 up, the reciprocal of its root, with one bit before the point.
fn reciprocal_root(fraction: Val<'_>) -> Val<'_> {
    // 0.8354 (1.2368 - x)² + 0.9564 is within 0.33%.
    let distance = fraction.like(0x3c9e_ecc0) - fraction;
    let guess = times(times(distance, distance), fraction.like(0x6aee_6320)) + 0x7a6b_50b1;
    improve_reciprocal_root(fraction, improve_reciprocal_root(fraction, guess))
}

fn has_even_exponent(x: Val<'_>) -> Val<'_> {
    (x & LEADING_BIT).ne(0)
}

fn exponent_of_root(x: Val<'_>) -> Val<'_> {
    ((x + ((BIAS - 2) << 23)) >> 1) & !FRACTION
}

fn is_not_positive_normal(x: Val<'_>) -> Val<'_> {
    (x - LEADING_BIT).ge(254 << 23)
}

pub(super) fn square_root(x: Val<'_>) -> Attempt<'_> {
    let fraction = leading_word(SINGLE, x);
    let is_even = has_even_exponent(x);
    let root = times(fraction, reciprocal_root(fraction));
    let root = root.unless(is_even, times(root, x.like(ROOT_OF_HALF))) >> 7;
    let rest = (fraction << 16).unless(is_even, fraction << 15) - root * root;
    // The estimate is within half a unit, on either side.
    let root = incremented(root, rest.gt_signed(root));
    let counts = is_nonzero(SINGLE, x);
    Attempt {
        value: counts.select(exponent_of_root(x) + root, x),
        fails: is_not_positive_normal(x) & counts,
    }
}

/// Within a unit in the last place.
pub(super) fn reciprocal_square_root(x: Val<'_>) -> Attempt<'_> {
    let inverse = reciprocal_root(leading_word(SINGLE, x));
    let inverse = has_even_exponent(x).select(times(inverse, x.like(ROOT_OF_HALF)), inverse >> 1);
    Attempt {
        value: ((inverse + 64) >> 7) - exponent_of_root(x) + ((2 * BIAS - 3) << 23),
        fails: is_not_positive_normal(x),
    }
}
