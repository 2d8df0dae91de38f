//! Powers and roots.

use super::exponential::Power;
use super::logarithm::precise_log;
use super::pair::Pair;
use crate::code::Val;

/// |x|^y with the sign of x if `is_odd`, for a finite y other than 0.
fn power<'c>(x: Val<'c>, y: Pair<'c>, is_odd: Val<'c>) -> Val<'c> {
    let usual = Power::of_pair(precise_log(x) * y).value();
    let extreme = x
        .number(0.0)
        .unless(x.is_zero() ^ !y.high.has_sign(), f64::INFINITY);
    let size = usual.unless(x.is_zero() | x.is_infinite(), extreme);
    size.negated_if(is_odd & x.has_sign())
        .unless(x.is_nan() | y.high.is_nan(), f64::NAN)
}

/// An exponent beyond the limit gives what an infinite one does.
fn float_exponent(y: Val<'_>) -> Pair<'_> {
    Pair::of(y.limited(2_f64.powi(y.fraction_bits() + 14)))
}

/// A `float` cannot hold every `int`.
fn integer_exponent<'c>(n: Val<'c>, like: Val<'c>) -> Pair<'c> {
    let [high, low] = [!0xff, 0xff].map(|mask: i32| (n.signed() & mask).convert(like.ty()));
    Pair::sum(high, low)
}

pub(super) fn pow<'c>(x: Val<'c>, y: Val<'c>) -> Val<'c> {
    let is_integer = y.is_integer();
    let is_odd = is_integer & !(y * 0.5).is_integer();
    let result = power(x, float_exponent(y), is_odd);
    let result = result.unless(x.lt(0.0) & x.is_finite() & !is_integer, f64::NAN);
    result.unless(y.is_zero() | x.eq(1.0), 1.0)
}

pub(super) fn powr<'c>(x: Val<'c>, y: Val<'c>) -> Val<'c> {
    let never = x.code().constant(hsail::Type::B1, 0);
    let is_indefinite =
        (y.is_zero() & (x.is_zero() | x.is_infinite())) | (x.eq(1.0) & y.is_infinite());
    power(x, float_exponent(y), never).unless(x.lt(0.0) | is_indefinite, f64::NAN)
}

pub(super) fn pown<'c>(x: Val<'c>, n: Val<'c>) -> Val<'c> {
    power(x, integer_exponent(n, x), (n & 1).ne(0)).unless(n.eq(0), 1.0)
}

pub(super) fn rootn<'c>(x: Val<'c>, n: Val<'c>) -> Val<'c> {
    let is_odd = (n & 1).ne(0);
    let root = power(x, x.number(1.0) / integer_exponent(n, x), is_odd);
    root.unless(n.eq(0) | (x.lt(0.0) & !is_odd), f64::NAN)
}

/// By Newton's method. The last step has an exact residual, so that a cube gives its root.
pub(super) fn cbrt(x: Val<'_>) -> Val<'_> {
    const ABOVE_ANY_THIRD: i32 = 400;
    let [fraction, exponent] = x.normalized();
    let third = ((exponent + 3 * ABOVE_ANY_THIRD).unsigned() / 3).signed() - ABOVE_ANY_THIRD;
    let cube = fraction * x.power_of_two(exponent - third * 3);
    // From 1 to 8, this is within 7% of the root.
    let mut root = cube.mad(0.15, 0.92);
    for _ in 0..x.by_type(2, 3) {
        root = (root + root + cube / (root * root)) * (1.0 / 3.0);
    }
    let square = Pair::product(root, root);
    let residual = square.low.mad(root, square.high.fma(root, -cube));
    let root = (root - residual / (square.high * 3.0)) * x.power_of_two(third);
    root.with_sign_of(x).unless(x.is_zero() | !x.is_finite(), x)
}
