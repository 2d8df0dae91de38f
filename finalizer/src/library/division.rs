//! Integer division. Dividing by zero gives some value, as HSAIL allows.

use super::bits::multiply_high;
use super::float::division::reciprocal;
use crate::ir::{Order, Type, Val};

/// The quotient, rounded towards zero, and the remainder.
pub(crate) fn divide<'b>(x: Val<'b>, y: Val<'b>, is_signed: bool) -> (Val<'b>, Val<'b>) {
    if is_signed {
        let x_sign = x.sign();
        let y_sign = y.sign();
        let (quotient, remainder) = divide(x.negate_if(x_sign), y.negate_if(y_sign), false);
        return (
            quotient.negate_if(x_sign ^ y_sign),
            remainder.negate_if(x_sign),
        );
    }
    match y.as_constant() {
        Some(divisor) if divisor.is_power_of_two() => (x >> divisor.ilog2(), x & (divisor - 1)),
        Some(divisor @ 1..) => {
            let quotient = divide_by_constant(x, divisor);
            (quotient, x - quotient * y)
        }
        _ => divide_by_reciprocal(x, y),
    }
}

/// After Granlund and Montgomery, "Division by Invariant Integers using Multiplication".
fn divide_by_constant(x: Val<'_>, divisor: u64) -> Val<'_> {
    let width = x.ty().bits();
    let shift = divisor.ilog2();
    let divisor = u128::from(divisor);
    let scale = 1_u128 << (width + shift);
    let times = |factor: u128| multiply_high(x, x.like(factor as u64), false);
    if divisor - scale % divisor <= 1 << shift {
        return times(scale / divisor + 1) >> shift;
    }
    // The factor needs one bit more than there is, so that bit's share is added separately.
    let factor = 2 * (scale / divisor) + 2 * (scale % divisor) / divisor + 1;
    let product = times(factor);
    (((x - product) >> 1) + product) >> shift
}

/// The greatest factor whose product with `y` does not overflow. Newton's method approaches it from
/// below, as in Rodeheffer's "Software Integer Division", and ends at most 1 short.
///
/// This depends on the divisor alone, so it often leaves loops and vector registers.
fn inverse(y: Val<'_>) -> Val<'_> {
    let zeros = y.leading_zeros();
    let (mut inverse, iterations) = if y.ty() == Type::Wide {
        // It must not overshoot, though it sees only the first word.
        let estimate = (reciprocal((y << zeros).high()) - 2).max(1_u32 << 31, Order::Unsigned);
        (zeros.like(0).pair(estimate) >> !zeros, 2)
    } else {
        (y.like(1) << zeros, 5)
    };
    let negated = -y;
    for _ in 0..iterations {
        inverse = inverse + multiply_high(inverse, negated * inverse, false);
    }
    inverse.unless((negated * inverse).gt(y), inverse + 1)
}

pub(super) fn divide_by_reciprocal<'b>(x: Val<'b>, y: Val<'b>) -> (Val<'b>, Val<'b>) {
    if y.ty() == Type::Wide && y.high().as_constant() == Some(0) {
        return divide_by_word(x, y.low());
    }
    let quotient = multiply_high(x, inverse(y), false);
    raise_if_short(quotient, x - quotient * y, y)
}

fn raise_if_short<'b>(quotient: Val<'b>, remainder: Val<'b>, y: Val<'b>) -> (Val<'b>, Val<'b>) {
    let is_short = remainder.ge(y);
    (
        quotient.unless(is_short, quotient + 1),
        remainder.unless(is_short, remainder - y),
    )
}

/// Divides a wide value a word at a time. The second step is that of Möller and Granlund,
/// "Improved Division by Invariant Integers".
fn divide_by_word<'b>(x: Val<'b>, y: Val<'b>) -> (Val<'b>, Val<'b>) {
    let (first, carried) = divide_by_reciprocal(x.high(), y);
    let zeros = y.leading_zeros();
    let divisor = y << zeros;
    let low = x.low() << zeros;
    let high = (carried << zeros) | (x.low() >> 1 >> !zeros);
    let estimate = inverse(divisor.pair(0)).low().pair(0) * high.pair(0) + low.pair(high);
    let second = estimate.high() + 1;
    let remainder = low - second * divisor;
    let overshoots = remainder.gt(estimate.low());
    let (second, remainder) = raise_if_short(
        second.unless(overshoots, second - 1),
        remainder.unless(overshoots, remainder + divisor),
        divisor,
    );
    (second.pair(first), (remainder >> zeros).pair(0))
}
