//! A word as a sum of multiples of other values, modulo 2^32.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use crate::ir::{Builder, Function, Op, Val, Value};

/// A value, or the product of two.
pub(crate) type Term = (Value, Option<Value>);

#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Linear {
    /// In order, each once, and with a factor that is not 0.
    pub(crate) terms: SmallVec<[(Term, u32); 6]>,
    pub(crate) constant: u32,
}

impl Linear {
    /// Takes apart the sums and multiples that `opens` accepts.
    pub(crate) fn of(
        function: &Function,
        value: Value,
        mut opens: impl FnMut(Value) -> bool,
    ) -> Self {
        let mut linear = Self::default();
        let mut pending: SmallVec<[(Value, u32); 8]> = smallvec::smallvec![(value, 1)];
        while let Some((value, factor)) = pending.pop() {
            let inst = &function[value];
            let times = |by: u64| factor.wrapping_mul(by as u32);
            let right = inst.args.get(1).and_then(|&arg| function.as_constant(arg));
            match (inst.op, right) {
                (Op::Const(bits), _) => linear.constant = linear.constant.wrapping_add(times(bits)),
                (Op::Add | Op::Sub, _) if opens(value) => {
                    let sign = if inst.op == Op::Add { 1 } else { u64::MAX };
                    pending.extend([(inst.args[0], factor), (inst.args[1], times(sign))]);
                }
                (Op::Mul, Some(by)) if opens(value) => pending.push((inst.args[0], times(by))),
                (Op::Shl, Some(by)) if opens(value) => {
                    pending.push((inst.args[0], times(1 << (by % 32))));
                }
                _ => linear.terms.push(((value, None), factor)),
            }
        }
        linear.collected()
    }

    pub(crate) fn term(term: Term) -> Self {
        Self {
            terms: smallvec::smallvec![(term, 1)],
            constant: 0,
        }
    }

    /// `self + factor * other`
    pub(crate) fn plus(mut self, factor: u32, other: &Self) -> Self {
        let scaled = |&(term, by): &(Term, u32)| (term, by.wrapping_mul(factor));
        self.terms.extend(other.terms.iter().map(scaled));
        self.constant = self
            .constant
            .wrapping_add(other.constant.wrapping_mul(factor));
        self.collected()
    }

    pub(crate) fn minus(self, factor: u32, other: &Self) -> Self {
        self.plus(factor.wrapping_neg(), other)
    }

    fn collected(mut self) -> Self {
        self.terms.sort_unstable();
        self.terms.dedup_by(|(term, factor), (kept, total)| {
            if term == kept {
                *total = total.wrapping_add(*factor);
            }
            term == kept
        });
        self.terms.retain(|&mut (_, factor)| factor != 0);
        self
    }

    pub(crate) fn compute<'b>(
        &self,
        b: &'b Builder,
        value_of: impl Fn(Value) -> Val<'b>,
    ) -> Val<'b> {
        let term = |&((value, other), factor): &(Term, u32)| {
            let value = value_of(value);
            (other.map_or(value, |it| value * value_of(it)), factor)
        };
        // A chain, as only that is regrouped to hoist its invariants.
        let terms = || self.terms.iter().map(term);
        let added = terms().filter(|&(_, factor)| factor != u32::MAX);
        let sum = added.fold(b.word(0), |sum, (value, factor)| sum + value * factor);
        let subtracted = terms().filter(|&(_, factor)| factor == u32::MAX);
        subtracted.fold(sum, |sum, (value, _)| sum - value) + self.constant
    }
}

/// Multiplies once for each size of weight, and adds in a tree, whose chains are short.
pub(crate) fn weighted_sum<'b>(
    b: &'b Builder,
    terms: impl IntoIterator<Item = (Val<'b>, u32)>,
) -> Val<'b> {
    let mut by_size: BTreeMap<u32, Vec<Signed<'b>>> = BTreeMap::new();
    for (value, weight) in terms.into_iter().filter(|&(_, weight)| weight != 0) {
        let weight = weight as i32;
        let of_this_size = by_size.entry(weight.unsigned_abs()).or_default();
        of_this_size.push((value, weight < 0));
    }
    let products = by_size.into_iter().map(|(size, terms)| {
        let (sum, is_negative) = add_up(b, &terms);
        (sum * size, is_negative)
    });
    match add_up(b, &products.collect::<Vec<_>>()) {
        (sum, true) => -sum,
        (sum, false) => sum,
    }
}

/// A value, and whether its negative is meant.
type Signed<'b> = (Val<'b>, bool);

fn add_up<'b>(b: &'b Builder, terms: &[Signed<'b>]) -> Signed<'b> {
    match terms {
        [] => (b.word(0), false),
        &[only] => only,
        _ => {
            let (left, right) = terms.split_at(terms.len().div_ceil(2));
            match (add_up(b, left), add_up(b, right)) {
                ((x, false), (y, true)) | ((y, true), (x, false)) => (x - y, false),
                ((x, is_negative), (y, _)) => (x + y, is_negative),
            }
        }
    }
}
