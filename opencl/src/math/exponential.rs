//! Exponential and hyperbolic functions.

use std::f64::consts;

use super::binary::{self, Logarithm, power_of_product};
use super::fixed::{Extended, Factor};
use super::pair::{Constant, LN_2, Pair};
use super::{factorial, fitted, polynomial};
use crate::code::Val;

const LN_10: Constant = Constant(consts::LN_10, -2.1707562233822494e-16);

/// (e^r - 1 - r) / r² for a `float` up to ln(2) / 2 in size.
const EXP: [f64; 5] = [0.5, 0.1666652, 0.041667756, 0.008369446, 0.0013818741];
/// (2^r - 1) / r for a `float` up to 1/2 in size.
#[rustfmt::skip]
const EXP2: [f64; 6] = [
    consts::LN_2, 0.24022646, 0.055503447, 0.009618539, 0.0013399124, 0.00015354156,
];

/// Adding this to a small `float` rounds it, and leaves two biases more than that in the low bits.
const ROUNDER: f64 = 12_582_912.0 + 254.0;

/// 2^twos × (1 + excess)
#[derive(Clone, Copy)]
pub(super) struct Power<'c> {
    twos: Val<'c>,
    excess: Val<'c>,
}

/// Beyond this, a power of e or of 2 is infinite or 0.
fn limit(x: Val<'_>) -> f64 {
    x.by_type(160.0, 1100.0)
}

impl<'c> Power<'c> {
    /// 2^twos × e^r, where |r| is at most ln(2) / 2.
    fn reduced(twos: Val<'c>, r: Val<'c>) -> Self {
        let series = if r.is_double() {
            polynomial(r, (2..=13).map(|k| 1.0 / factorial(k)))
        } else {
            fitted(r, &EXP)
        };
        Self {
            twos,
            excess: (r * r).mad(series, r),
        }
    }

    /// e^(high + low)
    fn of(high: Val<'c>, low: Option<Val<'c>>) -> Self {
        let (x, ln_2) = (high.limited(limit(high)), LN_2.short_pair(high));
        let [whole, twos] = (x * consts::LOG2_E).nearest();
        let rest = -whole * ln_2.low;
        let rest = low.map_or(rest, |low| rest + low.unless(x.ne(high), 0.0));
        Self::reduced(twos, (-whole).mad(ln_2.high, x) + rest)
    }

    pub(super) fn of_pair(x: Pair<'c>) -> Self {
        Self::of(x.high, Some(x.low))
    }

    pub(super) fn value(self) -> Val<'c> {
        (self.excess + 1.0).scaled(self.twos)
    }

    /// Its product with a factor from 2^-19 to 2^19, which underflows only if the result does.
    pub(super) fn times(self, factor: Val<'c>) -> Val<'c> {
        self.excess.mad(factor, factor).scaled(self.twos)
    }

    fn halved(self) -> Self {
        Self {
            twos: self.twos - 1,
            ..self
        }
    }

    fn is_large(self) -> Val<'c> {
        self.twos.gt(self.excess.fraction_bits() + 2)
    }

    /// Its value less 1, unless it [is large](Self::is_large).
    fn less_one(self) -> Val<'c> {
        let scale = self.excess.power_of_two(self.twos.clamp(-100, 100));
        scale.mad(self.excess, scale - 1.0)
    }
}

/// A `double`'s power of the base that has this logarithm.
fn power_of_base(x: Val<'_>, logarithm: Factor) -> Val<'_> {
    let logarithm = Logarithm::of_factor(logarithm, x);
    power_of_product(logarithm, Extended::of(x), x).unless(x.is_nan(), f64::NAN)
}

/// Keeps a NaN, unlike `clamp`.
pub(super) fn bounded(x: Val<'_>, limit: f64) -> Val<'_> {
    x.unless(x.gt(limit), limit).unless(x.lt(-limit), -limit)
}

/// x × 2^n, where `sum` is n + [`ROUNDER`]. Of the two steps only the last rounds.
fn scaled_by_sum<'c>(x: Val<'c>, sum: Val<'c>) -> Val<'c> {
    let half = sum.unsigned() >> 1;
    x * (half << 23).view(x.ty()) * ((sum.unsigned() - half) << 23).view(x.ty())
}

pub(super) fn exp(x: Val<'_>) -> Val<'_> {
    if x.is_double() {
        return power_of_base(x, binary::LOG2_E);
    }
    let (x, ln_2) = (bounded(x, 128.0), LN_2.short_pair(x));
    let sum = x.mad(consts::LOG2_E, ROUNDER);
    let whole = sum - ROUNDER;
    let r = x - whole * ln_2.high - whole * ln_2.low;
    scaled_by_sum((r * r).mad(fitted(r, &EXP), r) + 1.0, sum)
}

pub(super) fn exp2(x: Val<'_>) -> Val<'_> {
    if x.is_double() {
        return power_of_base(x, binary::ONE);
    }
    let x = bounded(x, limit(x));
    let sum = x + ROUNDER;
    let r = x - (sum - ROUNDER);
    scaled_by_sum(r.mad(fitted(r, &EXP2), 1.0), sum)
}

pub(super) fn exp10(x: Val<'_>) -> Val<'_> {
    if x.is_double() {
        return power_of_base(x, binary::LOG2_10);
    }
    Power::of_pair(Pair::of(x.limited(limit(x))) * LN_10.pair(x)).value()
}

pub(super) fn expm1(x: Val<'_>) -> Val<'_> {
    let power = Power::of(x, None);
    power
        .less_one()
        .unless(power.is_large(), power.value())
        .with_sign_of(x)
}

pub(super) fn sinh(x: Val<'_>) -> Val<'_> {
    let power = Power::of(x.abs(), None);
    let t = power.less_one();
    let small = (t + t / (t + 1.0)) * 0.5;
    small
        .unless(power.is_large(), power.halved().value())
        .with_sign_of(x)
}

pub(super) fn cosh(x: Val<'_>) -> Val<'_> {
    let half = Power::of(x.abs(), None).halved().value();
    half + 0.25 / half
}

pub(super) fn tanh(x: Val<'_>) -> Val<'_> {
    let t = Power::of(x.abs().limited(20.0) * 2.0, None).less_one();
    (t / (t + 2.0)).with_sign_of(x)
}
