//! Powers and roots.

use hsail::{Opcode, Type};
use spirv::OpenclStd100Op as Builtin;

use super::binary::{logarithm, power_of_product};
use super::exponential::Power;
use super::fixed::Extended;
use super::logarithm::precise_log;
use super::pair::Pair;
use crate::code::Val;

/// |x|^y for any x, from `size`, which is that for a finite x other than 0.
fn for_any_base<'c>(size: Val<'c>, x: Val<'c>, y_is_negative: Val<'c>) -> Val<'c> {
    let extreme = x
        .number(0.0)
        .unless(x.is_zero() ^ !y_is_negative, f64::INFINITY);
    size.unless(x.is_zero() | x.is_infinite(), extreme)
        .unless(x.is_nan(), f64::NAN)
}

/// |x|^y for a y other than 0.
fn size_of_power<'c>(x: Val<'c>, y: Extended<'c>) -> Val<'c> {
    let size = power_of_product(logarithm(x), y, x).unless(x.abs().is_one(), 1.0);
    for_any_base(size, x, y.is_negative)
}

fn is_below_zero(x: Val<'_>) -> Val<'_> {
    x.unsigned().gt(x.sign_bit())
}

pub(super) fn pow<'c>(x: Val<'c>, y: Val<'c>) -> Val<'c> {
    let size = size_of_power(x, Extended::of(y));
    with_sign(size.unless(y.is_nan(), f64::NAN), x, y)
}

/// `pow` or `pown` by multiplying, if the exponent is a constant from 1 to 4.
pub(crate) fn by_multiplying<'c>(builtin: Builtin, arguments: &[Val<'c>]) -> Option<Val<'c>> {
    let (Builtin::pow | Builtin::pown, &[x, y]) = (builtin, arguments) else {
        return None;
    };
    let bits = y.as_constant().filter(|_| x.ty() != Type::F16)?;
    let is_exponent = |&n: &u32| match builtin {
        Builtin::pow => x.number(f64::from(n)).as_constant() == Some(bits),
        _ => u64::from(n) == bits,
    };
    let n = (1..=4).find(is_exponent)?;
    Some((1..n).fold(x, |product, _| product * x))
}

/// x^y, from |x|^y for a y other than 0.
pub(super) fn with_sign<'c>(size: Val<'c>, x: Val<'c>, y: Val<'c>) -> Val<'c> {
    let y_parts = Extended::of(y);
    // The place of the last bit that is set, where the units are at 0.
    let last = y_parts.significand.count(Opcode::LastBit).signed() + y_parts.exponent - 63;
    size.negated_if(last.eq(0) & x.has_sign())
        .unless(is_below_zero(x) & x.is_finite() & last.lt(0), f64::NAN)
        .unless(y.is_zero() | x.is_one(), 1.0)
}

pub(super) fn powr<'c>(x: Val<'c>, y: Val<'c>) -> Val<'c> {
    let is_indefinite =
        (y.is_zero() & (x.is_zero() | x.is_infinite())) | (x.is_one() & y.is_infinite());
    size_of_power(x, Extended::of(y))
        .unless(is_below_zero(x) | is_indefinite | y.is_nan(), f64::NAN)
}

pub(super) fn pown<'c>(x: Val<'c>, n: Val<'c>) -> Val<'c> {
    size_of_power(x, Extended::of_integer(n))
        .negated_if((n & 1).ne(0) & x.has_sign())
        .unless(n.eq(0), 1.0)
}

pub(super) fn rootn<'c>(x: Val<'c>, n: Val<'c>) -> Val<'c> {
    let is_odd = (n & 1).ne(0);
    // A `float` cannot hold every `int`.
    let [high, low] = [!0xff, 0xff].map(|mask: i32| (n.signed() & mask).convert(x.ty()));
    let size = Power::of_pair(precise_log(x) * (x.number(1.0) / Pair::sum(high, low))).value();
    for_any_base(size, x, n.signed().lt(0))
        .negated_if(is_odd & x.has_sign())
        .unless(n.eq(0) | (is_below_zero(x) & !is_odd), f64::NAN)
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
