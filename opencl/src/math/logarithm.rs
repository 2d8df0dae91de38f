//! Logarithms, and the inverse hyperbolic functions.
//!
//! With s = f / (2 + f), ln(1 + f) is 2s + 2s³/3 + 2s⁵/5 + …

use std::f64::consts;

use hsail::Type;
use hsail::source_info::Fact;

use super::binary;
use super::fixed::{Extended, Factor};
use super::pair::{Constant, LN_2, Pair};
use super::{fitted, polynomial};
use crate::code::Val;

const LOG2_E: Constant = Constant(consts::LOG2_E, 2.0355273740931033e-17);
const LOG10_E: Constant = Constant(consts::LOG10_E, 1.098319650216765e-17);
const LOG10_2: Constant = Constant(consts::LOG10_2, -2.8037281277851704e-18);
const TWO_THIRDS: Constant = Constant(2.0 / 3.0, 3.700743415417188e-17);

/// (f - ln(1 + f)) / f² for a `float`, where 1 + f is from √½ to √2.
#[rustfmt::skip]
const SHORTFALL: [f64; 9] = [
    0.5, -0.33333343, 0.25000635, -0.20000632, 0.16625977, -0.14208984, 0.1315918, -0.12756348,
    0.07635498,
];

/// The floats e and f with x = 2^e × (1 + f), where x is positive and 1 + f is from √½ to √2.
fn reduce(x: Val<'_>) -> [Val<'_>; 2] {
    let places = x.fraction_bits();
    let is_subnormal = x.unsigned().lt(x.unit_bit());
    let bits = x.unless(is_subnormal, x * 2_f64.powi(places)).signed();
    let exponent = (bits - x.number(consts::FRAC_1_SQRT_2).signed()) >> places;
    let fraction = (bits - (exponent << places)).view(x.ty());
    let exponent = exponent.resize(Type::S32);
    [
        (exponent.unless(is_subnormal, exponent - places)).convert(x.ty()),
        fraction - 1.0,
    ]
}

/// The series from the term with s^(2 × first + 1) on, divided by that power.
fn series(square: Val<'_>, first: i32) -> Val<'_> {
    let terms = first..first + square.by_type(4, 10);
    polynomial(square, terms.map(|k| 2.0 / f64::from(2 * k + 1)))
}

/// f - ln(1 + f)
fn shortfall(f: Val<'_>) -> Val<'_> {
    if !f.is_double() {
        return f * f * fitted(f, &SHORTFALL);
    }
    let s = f / (f + 2.0);
    let square = s * s;
    s * (-square).mad(series(square, 1), f)
}

fn with_special_cases<'c>(x: Val<'c>, logarithm: Val<'c>) -> Val<'c> {
    logarithm
        .unless(x.unsigned().ge(x.infinity_bits()), f64::NAN)
        .unless(x.unsigned().eq(x.infinity_bits()), x)
        .unless(x.is_zero(), f64::NEG_INFINITY)
}

/// The logarithm of a `double`, in the base in which 2 has this one.
fn of_double(x: Val<'_>, of_2: Factor) -> Val<'_> {
    let logarithm = binary::logarithm(x)
        .leading
        .times(Extended::of_factor(of_2, x));
    with_special_cases(x, logarithm.to_double().unless(x.is_one(), 0.0))
}

/// e × ln(2) + ln(1 + f) - less
fn natural<'c>(e: Val<'c>, f: Val<'c>, less: Val<'c>) -> Val<'c> {
    let ln_2 = LN_2.short_pair(f);
    e.mad(ln_2.high, f + (e * ln_2.low - less))
}

pub(super) fn log(x: Val<'_>) -> Val<'_> {
    if x.is_double() {
        return of_double(x, binary::LN_2);
    }
    let [e, f] = reduce(x);
    with_special_cases(x, natural(e, f, shortfall(f)))
}

/// The logarithm in the base in which e and 2 have these.
fn in_base(x: Val<'_>, of_e: Constant, of_2: Constant) -> Val<'_> {
    let ([e, f], of_e, of_2) = (reduce(x), of_e.pair(x), of_2.short_pair(x));
    let small = (-shortfall(f)).mad(of_e.high, f.mad(of_e.low, e * of_2.low));
    with_special_cases(x, e.mad(of_2.high, f.mad(of_e.high, small)))
}

pub(super) fn log2(x: Val<'_>) -> Val<'_> {
    if x.is_double() {
        return of_double(x, binary::ONE);
    }
    in_base(x, LOG2_E, Constant(1.0, 0.0))
}

pub(super) fn log10(x: Val<'_>) -> Val<'_> {
    if x.is_double() {
        return of_double(x, binary::LOG10_2);
    }
    in_base(x, LOG10_E, LOG10_2)
}

pub(super) fn log1p(x: Val<'_>) -> Val<'_> {
    let sum = Pair::sum(x, x.number(1.0));
    let [e, f] = reduce(sum.high);
    let is_near_one = e.is_zero();
    let f = f.unless(is_near_one, x);
    let lost = (sum.low / sum.high).unless(is_near_one, 0.0);
    with_special_cases(sum.high, natural(e, f, shortfall(f) - lost)).unless(x.is_zero(), x)
}

/// The natural logarithm of the magnitude of a finite number other than 0, with about 12 more bits.
pub(super) fn precise_log(x: Val<'_>) -> Pair<'_> {
    let results = x
        .code()
        .call("precise_log", Fact::ExactMath, &[x], |arguments| {
            let [e, f] = reduce(arguments[0].abs());
            let s = f / Pair::ordered_sum(f.number(2.0), f);
            let square = s * s;
            let rest = TWO_THIRDS.pair(f) + square.high * series(square.high, 2);
            let ln_2 = LN_2.short_pair(f);
            let twos = Pair::ordered_sum(e * ln_2.high, e * ln_2.low);
            let sum = twos + s * (square * rest + f.number(2.0));
            vec![sum.high, sum.low]
        });
    Pair {
        high: results[0],
        low: results[1],
    }
}

/// ln(1 + usual), or ln(2x) where x is so large that squaring it might overflow.
fn area<'c>(x: Val<'c>, usual: Val<'c>) -> Val<'c> {
    let is_large = x.gt(2_f64.powi(x.fraction_bits() / 2 + 2));
    let logarithm = log1p(usual.unless(is_large, x - 1.0));
    logarithm.unless(is_large, logarithm + consts::LN_2)
}

pub(super) fn asinh(x: Val<'_>) -> Val<'_> {
    let size = x.abs();
    let square = x * x;
    area(size, size + square / ((square + 1.0).sqrt() + 1.0)).with_sign_of(x)
}

pub(super) fn acosh(x: Val<'_>) -> Val<'_> {
    let t = x - 1.0;
    area(x, t + t.mad(t, t + t).sqrt()).unless(x.lt(1.0), f64::NAN)
}

pub(super) fn atanh(x: Val<'_>) -> Val<'_> {
    let size = x.abs();
    (log1p((size + size) / (1.0 - size)) * 0.5).with_sign_of(x)
}
