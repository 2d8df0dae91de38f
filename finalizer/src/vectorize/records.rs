//! Finds the stores that write a record of several words, which can share block accesses.

use rustc_hash::FxHashMap;

use crate::analysis::{Divergence, DivergenceAnalysis};
use crate::ir::{Block, Effect, Function, Op, Type, Value, Values};

/// For each store that writes a word of consecutive records, all the stores of that record in order.
pub(super) fn find_records(
    function: &Function,
    analysis: &DivergenceAnalysis<'_>,
    block: Block,
) -> FxHashMap<Value, Values> {
    let has_effect = |value: &Value| function[*value].op.effect() != Effect::Pure;
    let effects: Vec<Value> = function[block]
        .insts
        .iter()
        .copied()
        .filter(has_effect)
        .collect();
    let word_stored = |store: Value| {
        let is_word = matches!(function[store].op, Op::Store(access) if access.bytes == 4);
        is_word.then(|| function.base_and_offset(function[store].args[0]))
    };
    let record_at = |start: usize| {
        let (base, offset) = word_stored(effects[start])?;
        let Divergence::Strided(stride @ (8 | 12 | 16)) = analysis.divergence_in(base, block)
        else {
            return None;
        };
        let stores = effects.get(start..start + stride as usize / 4)?;
        let follows = |(index, &store): (u64, &Value)| {
            word_stored(store) == Some((base, (offset + 4 * index) & Type::Word.ones()))
        };
        (0..).zip(stores).all(follows).then_some(stores)
    };
    let mut records = FxHashMap::default();
    let mut start = 0;
    while start < effects.len() {
        let stores = record_at(start).unwrap_or_default();
        records.extend(
            stores
                .iter()
                .map(|&store| (store, Values::from_slice(stores))),
        );
        start += stores.len().max(1);
    }
    records
}
