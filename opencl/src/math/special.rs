//! The error and gamma functions.

use std::f64::consts::{FRAC_2_SQRT_PI, PI};

use hsail::Type;

use super::exponential::{Power, exp};
use super::logarithm::precise_log;
use super::pair::{Constant, Pair};
use super::trigonometric::sincospi;
use super::{alternating, factorial, polynomial};
use crate::code::Val;

const LN_PI: Constant = Constant(1.1447298858494002, 1.0265951162707826e-17);
const LN_SQRT_TWO_PI: Constant = Constant(0.9189385332046728, -3.8782941580672414e-17);

/// Those of Stirling's series: B(2k) / (2k (2k - 1)), with Bernoulli's numbers B.
const STIRLING: [f64; 7] = [
    1.0 / 12.0,
    -1.0 / 360.0,
    1.0 / 1260.0,
    -1.0 / 1680.0,
    1.0 / 1188.0,
    -691.0 / 360360.0,
    1.0 / 156.0,
];

/// Below this, erf has its Taylor series.
const ERF_IS_SMALL: f64 = 0.75;

fn small_erf(x: Val<'_>) -> Val<'_> {
    let term = |k| FRAC_2_SQRT_PI * alternating(k) / (factorial(k) * f64::from(2 * k + 1));
    x * polynomial(x * x, (0..x.by_type(9, 16)).map(term))
}

/// erfc(|x|), by the trapezoidal rule with step h for (x/π) e^(-x²) ∫ e^(-t²) / (t² + x²) dt.
/// Once the pole's share is taken off, the error is about e^(-π²/h²).
fn large_erfc(x: Val<'_>) -> Val<'_> {
    let (step, points) = x.by_type((0.625, 6), (0.5, 12));
    let x = x.abs().limited(30.0);
    let square = Pair::product(x, x);
    let term = |k: i32| {
        let t = f64::from(k) * step;
        let weight = (-t * t).exp() * step / PI * if k == 0 { 1.0 } else { 2.0 };
        weight / (square.high + t * t)
    };
    let sum = (0..points).rev().fold(term(points), |sum, k| sum + term(k));
    let pole = 2.0 / (exp(x * (2.0 * PI / step)) - 1.0);
    Power::of_pair(-square).times(x * sum) - pole.unless(x.gt(PI / step), 0.0)
}

pub(super) fn erf(x: Val<'_>) -> Val<'_> {
    let large = || (1.0 - large_erfc(x)).with_sign_of(x);
    x.code()
        .choose(x.abs().lt(ERF_IS_SMALL), || small_erf(x), large)
}

pub(super) fn erfc(x: Val<'_>) -> Val<'_> {
    let large = || {
        let tail = large_erfc(x);
        tail.unless(x.has_sign(), 2.0 - tail)
    };
    x.code()
        .choose(x.abs().lt(ERF_IS_SMALL), || 1.0 - small_erf(x), large)
}

fn log_of_pair(x: Pair<'_>) -> Pair<'_> {
    precise_log(x.high) + x.low / x.high
}

/// ln |Γ(x)|, with |x| cut down to `size`, and whether Γ(x) is negative. A negative x is reflected.
fn log_gamma<'c>(x: Val<'c>, size: Val<'c>) -> (Pair<'c>, Val<'c>) {
    let code = x.code();
    let one = x.number(1.0);
    let z = Pair::sum(size, x.has_sign().select(one, 0.0)).to_variable();
    let product = Pair::of(one).to_variable();
    let (least, terms) = x.by_type((6.0, 4), (12.0, 7));
    code.repeat_while(
        || z.high.lt(least),
        || {
            product.set(product * z);
            z.set(z + one);
        },
    );
    let inverse = 1.0 / z.high;
    let series = inverse * polynomial(inverse * inverse, STIRLING[..terms].iter().copied());
    // (z - ½) ln z - z, in a form that overflows only if the result does.
    let leading = (z + x.number(-0.5)) * (log_of_pair(z) + -one) + x.number(-0.5);
    let result = (leading + LN_SQRT_TWO_PI.pair(x) + series + -log_of_pair(product)).to_variable();
    let is_negative = x.has_sign().to_variable();
    code.when(x.has_sign(), || {
        let sine = sincospi(x.abs())[0];
        // Where πx might be subnormal, the sine's logarithm is that of x and that of π.
        let is_tiny = size.lt(1e-30);
        let Pair { high, low } = LN_PI.pair(x);
        let ln_pi = Pair {
            high: high.unless(is_tiny, 0.0),
            low: low.unless(is_tiny, 0.0),
        };
        result.set(ln_pi + -(result + precise_log(sine.unless(is_tiny, size))));
        is_negative.set(!sine.has_sign());
    });
    (result, is_negative)
}

/// Whether x is 0, a negative integer or minus infinity.
fn is_pole(x: Val<'_>) -> Val<'_> {
    x.le(0.0) & x.is_integer()
}

pub(super) fn tgamma(x: Val<'_>) -> Val<'_> {
    let (logarithm, is_negative) = log_gamma(x, x.abs().limited(200.0));
    let gamma = Power::of_pair(logarithm).value().negated_if(is_negative);
    let gamma = gamma.unless(is_pole(x) | x.is_nan(), f64::NAN);
    gamma.unless(x.is_zero(), x.number(f64::INFINITY).with_sign_of(x))
}

/// With the sign of Γ(x), which is 0 at a pole.
pub(super) fn lgamma(x: Val<'_>) -> [Val<'_>; 2] {
    let (Pair { high, .. }, is_negative) = log_gamma(x, x.abs());
    let value = high.unless(
        is_pole(x) | x.is_infinite() | !high.is_finite(),
        f64::INFINITY,
    );
    let sign = x.code().constant(Type::S32, 1).unless(is_negative, -1);
    [
        value
            .unless(x.eq(1.0) | x.eq(2.0), 0.0)
            .unless(x.is_nan(), x),
        sign.unless(is_pole(x), 0),
    ]
}
