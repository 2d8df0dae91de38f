//! Finds accesses that can share block accesses: loads of consecutive bytes that overlap, as the
//! taps of a filter do, and the stores that write a record of several words.

use nyuzi_isa::LANES;
use rustc_hash::FxHashMap;

use super::plan::{Plan, Spread};
use crate::ir::{Block, Effect, Function, Op, Type, Value, Values};

/// A load's place among those that it shares with.
#[derive(Clone, Copy)]
pub(super) struct Neighbour {
    /// The first of them to run.
    pub(super) leader: Value,
    /// How far its address lies above the lowest of theirs.
    pub(super) distance: u32,
    /// The greatest such distance, which is less than a wavefront's width.
    pub(super) reach: u32,
}

pub(super) fn find_neighbours(
    function: &Function,
    plan: &Plan<'_>,
    block: Block,
) -> FxHashMap<Value, Neighbour> {
    let mut neighbours = FxHashMap::default();
    for reads in function[block]
        .insts
        .split(|&value| function[value].op.effect() == Effect::Writes)
    {
        let mut groups: FxHashMap<Value, Vec<(Value, i64)>> = FxHashMap::default();
        for &load in reads {
            let inst = &function[load];
            if matches!(inst.op, Op::Load(access) if access.bytes == 1)
                && plan.spread_in(inst.args[0], block) == Spread::Strided(1)
            {
                let (base, offset) = function.base_and_offset(inst.args[0]);
                groups
                    .entry(base)
                    .or_default()
                    .push((load, (offset as i32).into()));
            }
        }
        for group in groups.values().filter(|group| group.len() > 1) {
            let offsets = || group.iter().map(|&(_, offset)| offset);
            let (lowest, highest) = (
                offsets().fold(i64::MAX, i64::min),
                offsets().fold(i64::MIN, i64::max),
            );
            if highest - lowest < LANES as i64 {
                let (leader, reach) = (group[0].0, (highest - lowest) as u32);
                let place = |offset: i64| Neighbour {
                    leader,
                    distance: (offset - lowest) as u32,
                    reach,
                };
                neighbours.extend(group.iter().map(|&(load, offset)| (load, place(offset))));
            }
        }
    }
    neighbours
}

/// For each store that writes a word of consecutive records, all the stores of that record in order.
pub(super) fn find_records(
    function: &Function,
    plan: &Plan<'_>,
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
        let Spread::Strided(stride @ (8 | 12 | 16)) = plan.spread_in(base, block) else {
            return None;
        };
        let stores = effects.get(start..start + stride as usize / 4)?;
        let follows = |(index, &store): (u64, &Value)| {
            word_stored(store) == Some((base, (offset + 4 * index) & Type::Word.ones()))
        };
        (0..).zip(stores).all(follows).then_some(stores)
    };
    let (mut records, mut start) = (FxHashMap::default(), 0);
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
