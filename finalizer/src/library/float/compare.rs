//! Comparisons.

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
}
