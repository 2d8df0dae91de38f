//! Finds phases in which only the first work-items have anything to do, as in each step of a reduction:
//! `if (local_id < bound) { ... }`. The loop over wavefronts can end at that bound.

use super::carried::Plan;
use super::phases::Phase;
use crate::analysis::Graph;
use crate::ir::{Block, Function, Op, Order, Relation, Terminator, Val, Value};
use crate::target;

/// A work-item has work only if its local x id has this relation to a shared value.
pub(super) struct Guard {
    relation: Relation,
    order: Order,
    pub(super) bound: Value,
}

impl Guard {
    pub(super) fn of(
        function: &Function,
        graph: &Graph,
        plan: &Plan,
        phase: &Phase,
    ) -> Option<Self> {
        let first = phase.body[0];
        let Terminator::Branch(condition, edges) = &function[first].terminator else {
            return None;
        };
        let test = &function[*condition];
        let Op::Compare(relation, order @ (Order::Signed | Order::Unsigned)) = test.op else {
            return None;
        };
        let (relation, bound) = match test.args.iter().position(|&it| is_local_x(function, it))? {
            0 => (relation, test.args[1]),
            _ => (relation.swapped(), test.args[0]),
        };
        let (relation, guarded) = match relation {
            Relation::Lt | Relation::Le | Relation::Eq => (relation, edges[0].target),
            _ => (relation.negated(), edges[1].target),
        };
        let is_guarded = |block: Block| {
            graph.predecessors(guarded).len() == 1 && graph.dominates(guarded, block)
        };
        let has_work = |&block: &Block| match block == first {
            true => plan.has_effects(function, block),
            false => !is_guarded(block) && plan.has_work(function, block),
        };
        let is_sound = plan.is_shared(bound) && !phase.body.iter().any(has_work);
        is_sound.then_some(Self {
            relation,
            order,
            bound,
        })
    }

    /// An x id from which on no work-item of a group of this `width` has work.
    pub(super) fn end<'b>(&self, bound: Val<'b>, width: Val<'b>) -> Val<'b> {
        match self.relation {
            Relation::Lt => bound.min(width, self.order),
            _ => bound.min(width - 1, self.order) + 1,
        }
    }
}

fn is_local_x(function: &Function, value: Value) -> bool {
    let Some((first, lane)) = function.operands_of(value, Op::Add) else {
        return false;
    };
    let first = match function[first].op {
        Op::MultipleOf(_) => function[first].args[0],
        _ => first,
    };
    target::is_local_x(function[first].op) && function[lane].op == Op::LaneId
}
