//! Exponential and hyperbolic functions.

use std::f64::consts;

use super::pair::{Constant, LN_2, Pair};
use super::{factorial, polynomial};
use crate::code::Val;

const LN_10: Constant = Constant(consts::LN_10, -2.1707562233822494e-16);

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
        let series = polynomial(r, (2..=r.by_type(8, 13)).map(|k| 1.0 / factorial(k)));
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

pub(super) fn exp(x: Val<'_>) -> Val<'_> {
    Power::of(x, None).value()
}

pub(super) fn exp2(x: Val<'_>) -> Val<'_> {
    let x = x.limited(limit(x));
    let [whole, twos] = x.nearest();
    Power::reduced(twos, (x - whole) * consts::LN_2).value()
}

pub(super) fn exp10(x: Val<'_>) -> Val<'_> {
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
