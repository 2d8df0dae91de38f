//! Decides how each value gets from the phase that computes it to the phases that use it.

use cranelift_entity::SecondaryMap;

use super::phases::Phases;
use crate::analysis::{Divergence, DivergenceAnalysis, Graph};
use crate::ir::{Block, Effect, Function, Op, Type, Value};
use crate::target;

/// The most instructions that are repeated in place of a load. They are mostly scalar or leave the
/// loop, while a saved value also costs a store of ten cycles.
const MAX_RECOMPUTED: u32 = 16;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Carried {
    /// The whole work-group has the same, so it stays in a register.
    #[default]
    Shared,
    /// From shared values and ids, by so many instructions.
    Recomputed(u32),
    /// In each wavefront's part of the stack.
    Saved(Form),
}

/// What is stored of a saved value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    /// A word for each lane.
    Vector,
    /// Lane 0's word, to which each further lane adds this.
    Strided(u32),
    /// A bit for each lane.
    Mask,
    /// A truth value that all lanes share.
    Truth,
}

pub(super) struct Plan {
    carried: SecondaryMap<Value, Carried>,
    /// The head of the phase whose body computes a value.
    origins: SecondaryMap<Value, Option<Block>>,
}

impl Plan {
    pub(super) fn of(
        function: &Function,
        graph: &Graph,
        phases: &Phases,
        in_group: &DivergenceAnalysis<'_>,
    ) -> Option<Self> {
        let in_wavefront = DivergenceAnalysis::of(function).ok()?;
        let mut plan = Self {
            carried: SecondaryMap::new(),
            origins: SecondaryMap::new(),
        };
        let mut ends: SecondaryMap<Block, Option<Block>> = SecondaryMap::new();
        for phase in phases.straight() {
            ends[phase.head] = Some(phase.end);
        }
        for &block in graph.order() {
            let head = phases.head_of(block);
            let Some(end) = ends[head] else { continue };
            for &value in function[block].params.iter().chain(&function[block].insts) {
                let inst = &function[value];
                if block != head && !target::is_of_wavefront(inst.op) {
                    plan.origins[value] = Some(head);
                }
                plan.carried[value] = match in_group.divergence_in(value, end).stride() {
                    Some(0) => Carried::Shared,
                    _ => plan.recomputed(function, value).unwrap_or_else(|| {
                        Carried::Saved(form(inst.ty, in_wavefront.divergence_in(value, end)))
                    }),
                };
                // A call's results are registers, which cannot be saved as one value.
                if matches!(inst.op, Op::Result(_)) && plan.origins[inst.args[0]] != Some(head) {
                    return None;
                }
            }
        }
        Some(plan)
    }

    fn recomputed(&self, function: &Function, value: Value) -> Option<Carried> {
        let inst = &function[value];
        if inst.op.effect() != Effect::Pure || matches!(inst.op, Op::Call(_) | Op::Result(_)) {
            return None;
        }
        let add_cost = |cost: u32, &arg: &Value| match self.carried[arg] {
            Carried::Shared => Some(cost),
            Carried::Recomputed(more) => Some(cost + more),
            Carried::Saved(_) => None,
        };
        let own = u32::from(!inst.args.is_empty());
        let cost = inst.args.iter().try_fold(own, add_cost)?;
        (cost <= MAX_RECOMPUTED).then_some(Carried::Recomputed(cost))
    }

    pub(super) fn carried(&self, value: Value) -> Carried {
        self.carried[value]
    }

    pub(super) fn is_shared(&self, value: Value) -> bool {
        self.carried[value] == Carried::Shared
    }

    pub(super) fn is_saved(&self, value: Value) -> bool {
        matches!(self.carried[value], Carried::Saved(_))
    }

    pub(super) fn form(&self, saved: Value) -> Form {
        match self.carried[saved] {
            Carried::Saved(form) => form,
            _ => unreachable!("{saved} is not saved"),
        }
    }

    /// Whether the body of the phase with this head has `value` without fetching it.
    pub(super) fn is_computed_in(&self, value: Value, head: Block) -> bool {
        self.origins[value] == Some(head)
    }

    /// Whether `block` must run for each wavefront, rather than once.
    pub(super) fn has_work(&self, function: &Function, block: Block) -> bool {
        let condition = function[block].terminator.condition();
        self.has_effects(function, block) || condition.is_some_and(|it| !self.is_shared(it))
    }

    /// As [`Self::has_work`], without regard to its branch.
    pub(super) fn has_effects(&self, function: &Function, block: Block) -> bool {
        let has_effect = |&value: &Value| match function[value].op.effect() {
            Effect::Pure => false,
            Effect::Reads => !self.is_shared(value),
            Effect::Writes => true,
        };
        function[block].insts.iter().any(has_effect)
    }
}

fn form(ty: Type, divergence: Divergence) -> Form {
    match (ty, divergence.stride()) {
        (Type::Bool, Some(_)) => Form::Truth,
        (Type::Bool, None) => Form::Mask,
        (_, Some(stride)) => Form::Strided(stride),
        (_, None) => Form::Vector,
    }
}
