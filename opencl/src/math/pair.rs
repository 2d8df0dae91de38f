//! Numbers of twice the precision, as sums of two floats.

use std::f64::consts;
use std::ops;

use crate::code::Val;

/// A number as a `double`, and what that lacks.
#[derive(Clone, Copy)]
pub(super) struct Constant(pub(super) f64, pub(super) f64);

pub(super) const LN_2: Constant = Constant(consts::LN_2, 2.3190468138462996e-17);
pub(super) const PI: Constant = Constant(consts::PI, 1.2246467991473532e-16);

impl Constant {
    /// In the type of `like`.
    pub(super) fn pair(self, like: Val<'_>) -> Pair<'_> {
        self.split(like, like.by_type((self.0 as f32).into(), self.0))
    }

    /// With a high part so short that its product with an exponent is exact.
    pub(super) fn short_pair(self, like: Val<'_>) -> Pair<'_> {
        let dropped = like.by_type(29 + 9, 12);
        self.split(like, f64::from_bits(self.0.to_bits() >> dropped << dropped))
    }

    fn split(self, like: Val<'_>, high: f64) -> Pair<'_> {
        Pair {
            high: like.number(high),
            low: like.number(self.0 - high + self.1),
        }
    }

    /// The product with `x`, rounded once.
    pub(super) fn times(self, x: Val<'_>) -> Val<'_> {
        let Pair { high, low } = self.pair(x);
        x.fma(high, x * low)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Pair<'c> {
    pub(super) high: Val<'c>,
    pub(super) low: Val<'c>,
}

impl<'c> Pair<'c> {
    pub(super) fn of(x: Val<'c>) -> Self {
        Self {
            high: x,
            low: x.number(0.0),
        }
    }

    /// The exact sum.
    pub(super) fn sum(x: Val<'c>, y: Val<'c>) -> Self {
        let high = x + y;
        let from_y = high - x;
        Self {
            high,
            low: (x - (high - from_y)) + (y - from_y),
        }
    }

    /// The same, if the first is no smaller.
    pub(super) fn ordered_sum(large: Val<'c>, small: Val<'c>) -> Self {
        let high = large + small;
        Self {
            high,
            low: small - (high - large),
        }
    }

    /// The exact product.
    pub(super) fn product(x: Val<'c>, y: Val<'c>) -> Self {
        let high = x * y;
        Self {
            high,
            low: x.fma(y, -high),
        }
    }

    pub(super) fn to_variable(self) -> Self {
        Self {
            high: self.high.to_variable(),
            low: self.low.to_variable(),
        }
    }

    pub(super) fn set(self, other: Self) {
        self.high.set(other.high);
        self.low.set(other.low);
    }
}

impl ops::Neg for Pair<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        Self {
            high: -self.high,
            low: -self.low,
        }
    }
}

impl ops::Add for Pair<'_> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let sum = Self::sum(self.high, other.high);
        Self::ordered_sum(sum.high, sum.low + (self.low + other.low))
    }
}

impl<'c> ops::Add<Val<'c>> for Pair<'c> {
    type Output = Self;

    fn add(self, other: Val<'c>) -> Self {
        let sum = Self::sum(self.high, other);
        Self::ordered_sum(sum.high, sum.low + self.low)
    }
}

impl ops::Mul for Pair<'_> {
    type Output = Self;

    /// The low part may be a little over half a unit of the high one.
    fn mul(self, other: Self) -> Self {
        let Self { high, low } = Self::product(self.high, other.high);
        Self {
            high,
            low: self.high.mad(other.low, self.low.mad(other.high, low)),
        }
    }
}

impl<'c> ops::Div<Pair<'c>> for Val<'c> {
    type Output = Pair<'c>;

    fn div(self, divisor: Pair<'c>) -> Pair<'c> {
        let high = self / divisor.high;
        let rest = (-high).mad(divisor.low, (-high).fma(divisor.high, self));
        Pair {
            high,
            low: rest / divisor.high,
        }
    }
}
