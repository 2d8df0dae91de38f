//! Exponential, logarithm, sine and cosine of single precision, as Taylor series in fixed point.

use std::f64::consts::{LN_2, LOG2_E};

use super::division::reciprocal;
use super::{Exact, Format};
use crate::ir::{Op, Order, Val};

const SINGLE: Format = Format::Single;
/// Where a fraction has all 32 bits after the point.
const ONE: f64 = 4_294_967_296.0;
/// The nearest `f32` to π/2, with 24 bits after the point.
const QUARTER_TURN: u32 = 0xc9_0fdb << 1;

fn times<'b>(x: Val<'b>, y: Val<'b>) -> Val<'b> {
    x.binary(Op::MulHighUnsigned, y)
}

/// `c(0) ± x * (c(1) ± x * ...)` for a fraction `x`, at the scale of the coefficients.
fn series(x: Val<'_>, terms: u32, join: Op, coefficient: impl Fn(u32) -> f64) -> Val<'_> {
    (0..terms).rev().fold(x.like(0), |rest, index| {
        x.like(coefficient(index).round() as u32)
            .binary(join, times(x, rest))
    })
}

fn factorial(n: u32) -> f64 {
    (1..=n).map(f64::from).product()
}

pub(crate) fn exp2(x: Val<'_>) -> Val<'_> {
    // From 256 on, every result overflows or vanishes.
    let bounded = SINGLE.magnitude(x).min(256_f32.to_bits(), Order::Unsigned);
    let exact = SINGLE.unpack(bounded);
    let fixed = x.like(0).pair(exact.significand) >> (-exact.exponent).min(63, Order::Signed);
    let fixed = fixed.unless(SINGLE.is_negative(x), -fixed);
    let coefficient = |n| (1..=n).fold(ONE / 2.0, |term, k| term * LN_2 / f64::from(k));
    let power = Exact {
        is_negative: x.builder().truth(false),
        exponent: fixed.high() - 31,
        significand: series(fixed.low(), 10, Op::Add, coefficient),
    };
    SINGLE
        .nearest(power)
        .unless(SINGLE.is_nan(x), x | SINGLE.nan())
}

/// With `p` the nearest power of two, `ln(x / p)` is `2 atanh((x - p) / (x + p))`.
pub(crate) fn log2(x: Val<'_>) -> Val<'_> {
    const ROOT_OF_TWO: u32 = 0xb5_04f3;
    let exact = SINGLE.unpack(x).normalized();
    let significand = exact.significand >> 8;
    let is_below = significand.gt(ROOT_OF_TWO);
    let power = is_below.select(x.like(1 << 24), 1 << 23);
    let distance = (significand - power).unless(is_below, power - significand);
    let inverse_sum = reciprocal((significand + power) << 7);
    let ratio = times(distance << 8, inverse_sum);
    let coefficient = |n| ONE / 2.0 * LOG2_E / f64::from(2 * n + 1);
    let slope = series(times(ratio, ratio), 6, Op::Add, coefficient);

    // The distance is exact, so a result near zero is as precise as any. These have 54 bits after the point.
    let part = distance.pair(0) * times(inverse_sum, slope).pair(0);
    let whole = exact.exponent + is_below.select(x.like(32), 31);
    let sum = x.like(0).pair(whole << 22) + part.unless(is_below, -part);
    let is_negative = sum.high().lt_signed(0);
    let logarithm = Exact {
        is_negative,
        exponent: x.like(-54),
        significand: sum.unless(is_negative, -sum),
    };
    let (is_special, special) = SINGLE.special_root(x);
    let special = special.unless(SINGLE.is_zero(x), f32::NEG_INFINITY.to_bits());
    SINGLE.nearest(logarithm).unless(is_special, special)
}

pub(crate) fn sine(x: Val<'_>) -> Val<'_> {
    wave(x, 0, SINGLE.is_negative(x))
}

pub(crate) fn cosine(x: Val<'_>) -> Val<'_> {
    wave(x, 1, x.builder().truth(false))
}

/// The nearest number of quarter turns, and the angle that is left. Taking π for its nearest `f32`
/// does less harm than the rounding of `x` did.
fn reduce(x: Val<'_>) -> (Val<'_>, Exact<'_>) {
    // Beyond this, neighbouring numbers are a third of a turn apart.
    let bounded = (SINGLE.magnitude(x)).min(16_777_215_f32.to_bits(), Order::Unsigned);
    let exact = SINGLE.unpack(bounded);
    let per_radian = ((1 << 56) / u64::from(QUARTER_TURN)) as u32;
    let halves = times(exact.significand << 7, x.like(per_radian))
        >> (x.like(6) - exact.exponent).min(31, Order::Signed);
    let quarters = (halves + 1) >> 1;
    let rest = (exact.significand << (exact.exponent + 24)) - quarters * QUARTER_TURN;
    let is_reduced = quarters.ne(0);
    let angle = Exact {
        is_negative: is_reduced & rest.lt_signed(0),
        exponent: exact.exponent.unless(is_reduced, -24),
        significand: (exact.significand).unless(is_reduced, rest.negate_if(rest.sign())),
    };
    (quarters, angle.normalized())
}

/// The sine of the magnitude of `x` plus some quarter turns.
fn wave<'b>(x: Val<'b>, phase: u32, is_negated: Val<'b>) -> Val<'b> {
    let (quarters, angle) = reduce(x);
    let fraction = angle.significand >> (-angle.exponent - 32).min(31, Order::Unsigned);
    let square = times(fraction, fraction);
    let taylor = |odd: u32| series(square, 6, Op::Sub, |n| ONE / 2.0 / factorial(2 * n + odd));
    let quarters = quarters + phase;
    let is_crest = (quarters & 1).ne(0);
    let significand = times(angle.significand, taylor(1)).unless(is_crest, taylor(0));
    let is_negative = is_negated ^ (quarters & 2).ne(0) ^ (angle.is_negative & !is_crest);
    let height = Exact {
        is_negative: is_negative & (significand.ne(0) | SINGLE.is_zero(x)),
        exponent: (angle.exponent + 1).unless(is_crest, -31),
        significand,
    };
    SINGLE
        .nearest(height)
        .unless(SINGLE.is_infinite_or_nan(x), x | SINGLE.nan())
}
