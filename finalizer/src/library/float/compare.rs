//! Comparisons and classes.

use super::Format;
use crate::ir::{Order, Relation, Val};

impl Format {
    /// A signed integer that sorts as the number does. Both zeros give 0.
    fn rank(self, x: Val<'_>) -> Val<'_> {
        let magnitude = self.magnitude(x);
        magnitude.unless(self.is_negative(x), -magnitude)
    }

    pub(crate) fn is_unordered<'b>(self, x: Val<'b>, y: Val<'b>) -> Val<'b> {
        self.is_nan(x) | self.is_nan(y)
    }

    /// As in IEEE 754: with a NaN, only [`Relation::Ne`] holds.
    pub(crate) fn compare<'b>(self, relation: Relation, x: Val<'b>, y: Val<'b>) -> Val<'b> {
        let holds = self.rank(x).compare(relation, Order::Signed, self.rank(y));
        holds.unless(
            self.is_unordered(x, y),
            x.builder().truth(relation == Relation::Ne),
        )
    }

    /// Whichever of `x` and `y` has that relation to the other, with -0 below +0. A NaN yields to a number.
    pub(crate) fn extreme<'b>(self, relation: Relation, x: Val<'b>, y: Val<'b>) -> Val<'b> {
        let rank = |it: Val<'b>| it.unless(self.is_negative(it), !self.magnitude(it));
        let x_wins = rank(x).compare(relation, Order::Signed, rank(y));
        y.unless(self.is_nan(y), y | self.nan())
            .unless((x_wins | self.is_nan(y)) & !self.is_nan(x), x)
    }

    /// HSAIL's number for the class: the two NaNs, and then from -infinity up to +infinity.
    pub(crate) fn class(self, x: Val<'_>) -> Val<'_> {
        let b = x.builder();
        let magnitude = self.magnitude(x);
        let positive = [(7, 1), (8, self.smallest_normal()), (9, self.infinity())]
            .into_iter()
            .fold(b.word(6), |class, (next, from)| {
                class.unless(magnitude.ge(from), next)
            });
        positive
            .unless(self.is_negative(x), b.word(11) - positive)
            .unless(self.is_nan(x), 0)
            .unless(magnitude.ge(self.nan()), 1)
    }
}
