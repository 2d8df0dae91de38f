//! Finds loads of consecutive bytes that overlap, as the taps of a filter do, so that they can share
//! their block accesses.

use nyuzi_isa::LANES;
use rustc_hash::FxHashMap;

use super::plan::{Plan, Spread};
use crate::ir::{Block, Effect, Function, Op, Value};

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
                let (base, offset) = function
                    .with_constant(inst.args[0], Op::Add)
                    .unwrap_or((inst.args[0], 0));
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
