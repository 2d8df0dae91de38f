//! Arithmetic on ordinary doubles. It is written in words wherever that spares carries and shifts.
//!
//! A result's significand is added to its exponent field, not or-ed into it. So that field is made
//! one too small for the leading bit's sake, and a carry out of the rounding needs no care.

use super::{SIGN, incremented, is_beyond, is_nonzero, is_outside, leading_word};
use crate::ir::{Format, Order, Type, Val};
use crate::library::bits::multiply_high;
use crate::library::float::division::{reciprocal, reciprocal_root, times};
use crate::library::float::{Attempt, sticky};

const DOUBLE: Format = Format::Double;
const LEADING_BIT: u32 = 1 << 20;
const FRACTION: u32 = LEADING_BIT - 1;
const BIAS: u32 = 1023;
/// Products and quotients of numbers with exponents up to this are normal.
const REACH: u32 = 510;

/// The 53 bits of a normal number's significand.
fn significand(x: Val<'_>) -> Val<'_> {
    x.low().pair((x.high() & FRACTION) | LEADING_BIT)
}

/// Rounds 64 bits that begin with a 1 to 53, and gives the low and the high word.
pub(super) fn round<'b>(high: Val<'b>, low: Val<'b>) -> [Val<'b>; 2] {
    let tail = ((low >> 10) + 1) >> 1;
    let rounded = (high << 21) + tail;
    [
        rounded.unless((low & 0x7ff).eq(0x400), rounded & !1),
        incremented(high >> 11, rounded.lt(tail)),
    ]
}

pub(super) fn add<'b>(x: Val<'b>, y: Val<'b>) -> Attempt<'b> {
    let y_size = y.high() << 1;
    let is_swapped = (x.high() << 1).lt(y_size.unless(x.low().lt(y.low()), y_size | 1));
    let (large, small) = (x.unless(is_swapped, y), y.unless(is_swapped, x));
    let exponent = large.high() >> 20;
    let distance = ((exponent - (small.high() >> 20)) & 0x7ff).min(63, Order::Unsigned);

    // Both significands have their leading bit at 62. A zero gets one too, but is then shifted out.
    let leading = leading_word(DOUBLE, small);
    let high = (leading >> 1) >> distance;
    let low = ((small.low() << 10) >> distance) | (leading << !distance);
    let lost = (small.low() << 11) << !distance;
    let is_far = distance.gt(31);
    let addend_low = sticky(low.unless(is_far, high), lost.unless(is_far, lost | low));
    let addend_high = high.unless(is_far, 0);

    // a - b is !(!a + b).
    let flip = (large.high() ^ small.high()).sign();
    let low = ((large.low() << 10) ^ flip) + addend_low;
    let high = ((leading_word(DOUBLE, large) >> 1) ^ flip) + addend_high;
    let (high, low) = (incremented(high, low.lt(addend_low)) ^ flip, low ^ flip);

    let is_short = high.eq(0);
    let (high, low) = (high.unless(is_short, low), low.unless(is_short, 0));
    let zeros = high.leading_zeros();
    let exponent = exponent.unless(is_short, exponent - 32) - zeros;
    let [result_low, result_high] = round((high << zeros) | (low >> 1 >> !zeros), low << zeros);

    let has_nonzero = is_nonzero(DOUBLE, large);
    let zero = large.high() & small.high() & SIGN;
    let result_high = (has_nonzero & high.ne(0)).select((exponent << 20) + result_high, zero);
    Attempt {
        value: result_low.pair(result_high),
        fails: is_outside(DOUBLE, large, 64, 2045) & has_nonzero,
    }
}

pub(super) fn multiply<'b>(x: Val<'b>, y: Val<'b>) -> Attempt<'b> {
    let (x, y) = if is_power_of_two(x) { (y, x) } else { (x, y) };
    let [x_counts, y_counts] = [x, y].map(|it| is_nonzero(DOUBLE, it));
    let zero = (x.high() ^ y.high()) & SIGN;
    let is_extreme = |it: Val<'b>, counts: Val<'b>| is_beyond(DOUBLE, it, REACH) & counts;
    let fails = is_extreme(x, x_counts) | is_extreme(y, y_counts);
    let counts = x_counts & y_counts;
    if is_power_of_two(y) {
        let high = counts.select(x.high() + y.high() - (BIAS << 20), zero);
        let value = x.low().pair(high);
        return Attempt { value, fails };
    }
    let upper = |it: Val<'b>, counts: Val<'b>| {
        let fraction = it.high() & FRACTION;
        fraction.unless(counts, fraction | LEADING_BIT)
    };
    let (x_low, x_high) = (x.low(), upper(x, x_counts));
    let (y_low, y_high) = (y.low(), upper(y, y_counts));

    // The product's four words. High words are short, so their products' high words take carries.
    let first = x_low * y_low;
    let mut second = times(x_low, y_low);
    let mut carried = times(x_high, y_low) + times(x_low, y_high);
    for cross in [x_high * y_low, x_low * y_high] {
        second = second + cross;
        carried = incremented(carried, second.lt(cross));
    }
    let third = x_high * y_high + carried;
    let fourth = incremented(times(x_high, y_high), third.lt(carried));

    // The leading bit is at 104 or 105, so 20 or 21 bits of the second word are dropped.
    let excess = fourth >> 9;
    let below_half = excess + 19;
    let kept = !below_half;
    let tail = ((second >> below_half) + 1) >> 1;
    let low = (third << kept) + tail;
    let high = incremented((fourth << kept) | (third >> (excess + 20)), low.lt(tail));
    let is_tie = (second << kept).eq(SIGN) & first.eq(0);

    let exponents = (x.high() >> 20) + (y.high() >> 20) + excess;
    let high = (exponents << 20) + high - ((BIAS + 1) << 20);
    let value = (low.unless(is_tie, low & !1)).pair(counts.select(high, zero));
    Attempt { value, fails }
}

/// Whether it is a constant without a fraction, other than a zero.
fn is_power_of_two(x: Val<'_>) -> bool {
    x.as_constant()
        .is_some_and(|bits| bits << 12 == 0 && bits << 1 != 0)
}

fn widen(word: Val<'_>) -> Val<'_> {
    word.resize(Type::Wide, false)
}

/// Long division in two steps, of 31 and 22 bits, by a reciprocal of one word.
pub(super) fn divide<'b>(x: Val<'b>, y: Val<'b>) -> Attempt<'b> {
    let divisor = significand(y);
    // The first step must not overshoot, though it sees only the divisor's first word.
    let inverse = reciprocal(leading_word(DOUBLE, y)) - 2;
    let dividend = significand(x);
    let is_less = dividend.lt(divisor);
    let leading = leading_word(DOUBLE, x);
    let leading = leading.unless(!is_less, leading >> 1);
    let low = x.low().unless(is_less, x.low() << 1);

    let first = times(leading, inverse);
    let shifted = (low << 30).pair((leading << 20) | (low >> 2));
    let rest = shifted - widen(first) * divisor;
    let second = times((rest >> 25).low(), inverse) >> 5;
    let rest = (rest << 22) - widen(second) * divisor;
    // The estimate is within half a unit, and no quotient is a tie.
    let second = incremented(second, rest.gt(divisor >> 1));
    let quotient = (widen(first) << 22) + widen(second);

    let exponents = (x.high() & !FRACTION) - ((y.high() & !FRACTION) - ((BIAS - 1) << 20));
    let high = exponents.unless(is_less, exponents - LEADING_BIT) + quotient.high();
    let counts = is_nonzero(DOUBLE, x);
    let zero = (x.high() ^ y.high()) & SIGN;
    Attempt {
        value: (quotient.low().unless(!counts, 0)).pair(counts.select(high, zero)),
        fails: (is_beyond(DOUBLE, x, REACH) & counts) | is_beyond(DOUBLE, y, REACH),
    }
}

/// The first and the last word of a significand of 54 bits, which has the factor of 2 that an odd
/// exponent leaves.
fn radicand(x: Val<'_>) -> (Val<'_>, Val<'_>) {
    let is_even = (x.high() & LEADING_BIT).ne(0);
    let leading = leading_word(DOUBLE, x);
    (
        leading.unless(is_even, leading >> 1),
        x.low().unless(!is_even, x.low() << 1),
    )
}

fn exponent_of_root(x: Val<'_>) -> Val<'_> {
    ((x.high() + ((BIAS - 2) << 20)) >> 1) & !FRACTION
}

fn is_not_positive_normal(x: Val<'_>) -> Val<'_> {
    (x.high() - LEADING_BIT).ge(2046 << 20)
}

/// As [`divide`] does, with the first step's root for a divisor.
pub(super) fn square_root(x: Val<'_>) -> Attempt<'_> {
    let (leading, low) = radicand(x);
    let inverse = reciprocal_root(leading);

    let first = times(leading, inverse);
    let shifted = (low << 8).pair(leading >> 2);
    let rest = shifted - widen(first) * widen(first);
    let second = times((rest >> 4).low(), inverse) >> 5;
    let root = (widen(first) << 22) + widen(second);
    let rest = x.builder().word(0).pair(low << 20) - root * root;
    // The estimate is within half a unit, on either side.
    let root = root + rest.gt_signed(root).to_number(Type::Wide);

    let counts = is_nonzero(DOUBLE, x);
    Attempt {
        value: counts.select(root.low().pair(exponent_of_root(x) + root.high()), x),
        fails: is_not_positive_normal(x) & counts,
    }
}

/// Within a unit in the last place, by one more of Newton's steps.
pub(super) fn reciprocal_square_root(x: Val<'_>) -> Attempt<'_> {
    let (leading, low) = radicand(x);
    // It must not overshoot, though it sees only the first word.
    let inverse = reciprocal_root(leading) - 2;
    let square = widen(inverse) * widen(inverse);
    let product = multiply_high((low << 10).pair(leading), square, false);
    let shortfall = (product.like(1_u64 << 62) - product) >> 4;
    // The result has 57 bits after the point.
    let result = (widen(inverse) << 26) + widen(times(inverse, shortfall.low()) >> 1);
    let rounded = (result + 16) >> 5;
    let high = rounded.high() - exponent_of_root(x) + ((2 * BIAS - 3) << 20);
    Attempt {
        value: rounded.low().pair(high),
        fails: is_not_positive_normal(x),
    }
}
