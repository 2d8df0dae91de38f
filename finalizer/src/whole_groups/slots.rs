//! Gives each saved value a place in its wavefront's part of the stack.
//!
//! A phase loads before it stores, so two values can share a slot unless both are alive at the end of
//! some phase. A parameter gets the slot of its arguments if it can, which saves copying them.

use std::collections::BTreeSet;

use cranelift_entity::SecondaryMap;
use nyuzi_isa::LINE_BYTES;
use rustc_hash::{FxHashMap, FxHashSet};

use super::carried::{Form, Plan};
use super::phases::{Phase, Phases};
use crate::ir::{Block, Function, Value};

/// The form of its contents, and its number among the slots of that size.
type Slot = (Form, u32);

/// The slots of one size.
#[derive(Default)]
struct Row {
    count: u32,
    /// The heads of phases, each with the number of a slot that is occupied at its end.
    taken: FxHashSet<(Block, u32)>,
}

impl Row {
    /// A slot that is free at the ends of these phases; if it can be, one of those `wished` for.
    fn take(&mut self, heads: &[Block], wished: impl Iterator<Item = u32>) -> u32 {
        let is_free = |&number: &u32| heads.iter().all(|&it| !self.taken.contains(&(it, number)));
        let number = wished
            .chain(0..self.count)
            .find(is_free)
            .unwrap_or(self.count);
        self.taken.extend(heads.iter().map(|&head| (head, number)));
        self.count = self.count.max(number + 1);
        number
    }
}

pub(super) struct Slots {
    slots: FxHashMap<Value, Slot>,
    /// By a phase's head, the saved values that are alive at its end.
    occupants: SecondaryMap<Block, Vec<Value>>,
    vectors_start: u32,
    words_start: u32,
    end: u32,
}

impl Slots {
    /// They begin after `reserved_bytes`.
    pub(super) fn assign(
        function: &Function,
        phases: &Phases,
        plan: &Plan,
        reserved_bytes: u32,
    ) -> Self {
        let occupants = find_occupants(function, phases, plan);
        let mut alive_after: FxHashMap<Value, Vec<Block>> = FxHashMap::default();
        let mut partners: FxHashMap<Value, Vec<Value>> = FxHashMap::default();
        for phase in phases.straight() {
            for &value in &occupants[phase.head] {
                alive_after.entry(value).or_default().push(phase.head);
            }
            for edge in function[phase.end].terminator.edges() {
                for (&param, &arg) in function[edge.target].params.iter().zip(&edge.args) {
                    partners.entry(param).or_default().push(arg);
                    partners.entry(arg).or_default().push(param);
                }
            }
        }

        let mut slots: FxHashMap<Value, Slot> = FxHashMap::default();
        let [mut words, mut vectors] = [(); 2].map(|()| Row::default());
        for &value in phases.straight().iter().flat_map(|it| &occupants[it.head]) {
            if slots.contains_key(&value) {
                continue;
            }
            let form = plan.form(value);
            let of_partners = partners.get(&value).into_iter().flatten();
            let of_partners = of_partners.filter_map(|partner| slots.get(partner));
            let wished = of_partners.filter(|slot| slot.0 == form).map(|slot| slot.1);
            let row = match form {
                Form::Vector => &mut vectors,
                _ => &mut words,
            };
            let number = row.take(&alive_after[&value], wished);
            slots.insert(value, (form, number));
        }
        let vectors_start = reserved_bytes.next_multiple_of(LINE_BYTES);
        let words_start = vectors_start + vectors.count * LINE_BYTES;
        Self {
            slots,
            occupants,
            vectors_start,
            words_start,
            end: words_start + 4 * words.count,
        }
    }

    pub(super) fn offset(&self, saved: Value) -> u32 {
        match self.slots[&saved] {
            (Form::Vector, number) => self.vectors_start + number * LINE_BYTES,
            (_, number) => self.words_start + 4 * number,
        }
    }

    /// Whether two values lie alike in the same slot.
    pub(super) fn are_one(&self, saved: Value, other: Value) -> bool {
        self.slots.get(&saved) == self.slots.get(&other)
    }

    pub(super) fn occupants_after(&self, phase: &Phase) -> &[Value] {
        &self.occupants[phase.head]
    }

    /// The offset after the last slot.
    pub(super) fn end(&self) -> u32 {
        self.end
    }
}

/// Liveness, from one phase to the next. A head's parameters count as alive before it.
fn find_occupants(
    function: &Function,
    phases: &Phases,
    plan: &Plan,
) -> SecondaryMap<Block, Vec<Value>> {
    let mut needed: SecondaryMap<Block, BTreeSet<Value>> = SecondaryMap::new();
    for phase in phases.straight() {
        for data in phase.body.iter().map(|&block| &function[block]) {
            let args = data.insts.iter().flat_map(|&value| &function[value].args);
            let used = args.copied().chain(data.terminator.values());
            let is_loaded = |&it: &Value| plan.is_saved(it) && !plan.is_computed_in(it, phase.head);
            needed[phase.head].extend(used.filter(is_loaded));
        }
    }
    let mut occupants: SecondaryMap<Block, Vec<Value>> = SecondaryMap::new();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for fork in phases.forks() {
            let ways = function[fork].terminator.targets();
            let alive: BTreeSet<_> = ways.flat_map(|way| needed[way].iter().copied()).collect();
            changed |= alive.len() > needed[fork].len();
            needed[fork] = alive;
        }
        for phase in phases.straight().iter().rev() {
            let Some(edge) = function[phase.end].terminator.edges().first() else {
                continue;
            };
            occupants[phase.head] = needed[edge.target].iter().copied().collect();
            let params = &function[edge.target].params;
            for &alive in &occupants[phase.head] {
                let position = params.iter().position(|&param| param == alive);
                let contents = position.map_or(alive, |position| edge.args[position]);
                if plan.is_saved(contents) && !plan.is_computed_in(contents, phase.head) {
                    changed |= needed[phase.head].insert(contents);
                }
            }
        }
    }
    occupants
}
