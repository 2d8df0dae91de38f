//! Integer division. Dividing by zero gives some value, as HSAIL allows.

use super::bits::multiply_high;
use crate::ir::{Type, Val};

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

/// Newton's method approaches `2^width / y` from below, as in Rodeheffer's "Software Integer
/// Division". That part depends on the divisor alone, so it often leaves loops and vector registers.
pub(super) fn divide_by_reciprocal<'b>(x: Val<'b>, y: Val<'b>) -> (Val<'b>, Val<'b>) {
    let iterations = if x.ty() == Type::Wide { 6 } else { 5 };
    let negated = -y;
    let mut reciprocal = y.like(1) << y.leading_zeros();
    for _ in 0..iterations {
        reciprocal = reciprocal + multiply_high(reciprocal, negated * reciprocal, false);
    }
    let mut quotient = multiply_high(x, reciprocal, false);
    let mut remainder = x - quotient * y;
    for _ in 0..2 {
        let is_short = remainder.ge(y);
        quotient = quotient.unless(is_short, quotient + 1);
        remainder = remainder.unless(is_short, remainder - y);
    }
    (quotient, remainder)
}
