//! The pass `whole-groups`: lets one context run all wavefronts of a work-group, in a loop from each
//! barrier to the next.
//!
//! ```text
//! x = load p                      for each wavefront: x = load p; saved = x
//! barrier                    ►    for each wavefront: store q, saved
//! store q, x
//! ```
//!
//! Parking saves every live register at each barrier, and each context starts afresh. Here a barrier
//! is only the end of a loop. What the whole group shares is computed once and stays in registers.
//!
//! That needs all work-items to reach the same barriers in the same order. HSA and OpenCL demand it,
//! but real kernels do not always keep to it, so a kernel for which it cannot be proved goes on parking.

mod carried;
mod guard;
mod phases;
mod slots;

use cranelift_entity::SecondaryMap;
use nyuzi_isa::LINE_BYTES;
use nyuzi_isa::convention::SEGMENT_ALIGNMENT;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::analysis::{DivergenceAnalysis, Graph, Loops};
use crate::ir::{Access, Block, Builder, Effect, Function, Op, Terminator, Type, Val, Value};
use crate::target::{self, GroupLayout, Wavefront};
use carried::{Carried, Form, Plan};
use guard::Guard;
use phases::{Phase, Phases};
use slots::Slots;

/// The longest chain of instructions that is repeated to know a guard's bound before its loop.
const MAX_DEPTH: u32 = 4;

/// Gives the bytes of stack that each wavefront then needs, of which `private_bytes` are its private
/// memory. If the kernel must park, it is left as it was. Its loops must be canonical.
pub(crate) fn loop_over_wavefronts(
    function: &mut Function,
    layout: GroupLayout,
    private_bytes: u32,
) -> Option<u32> {
    if function.has_op(target::needs_own_context) {
        return None;
    }
    let mut source = function.clone();
    let phases = Phases::split(&mut source)?;
    let in_group = DivergenceAnalysis::in_group(&source).ok()?;
    // Copying a phase may have hidden that an earlier fork is uniform.
    if phases.forks().any(|fork| in_group.diverges(fork)) {
        return None;
    }
    let graph = Graph::of(&source);
    let plan = Plan::of(&source, &graph, &phases, &in_group)?;
    let slots = Slots::assign(&source, &phases, &plan, private_bytes);
    let alignment = match private_bytes {
        0 => LINE_BYTES,
        _ => SEGMENT_ALIGNMENT,
    };
    let wavefront_bytes = slots.end().next_multiple_of(alignment);

    let builder = Builder::editing(source.clone());
    let looper = Looper {
        builder: &builder,
        source: &source,
        loops: &Loops::of(&graph),
        graph: &graph,
        phases: &phases,
        plan: &plan,
        slots: &slots,
    };
    target::begin_group(&builder);
    for phase in phases.straight() {
        looper.rewrite(phase, layout, wavefront_bytes);
    }
    *function = builder.finish();
    Some(wavefront_bytes)
}

struct Looper<'b> {
    builder: &'b Builder,
    /// As it was before.
    source: &'b Function,
    graph: &'b Graph,
    loops: &'b Loops,
    phases: &'b Phases,
    plan: &'b Plan,
    slots: &'b Slots,
}

/// The values from other phases that one phase has fetched, and the block in which it has.
type Fetched<'b> = FxHashMap<Value, (Block, Val<'b>)>;

impl<'b> Looper<'b> {
    fn rewrite(&self, phase: &Phase, layout: GroupLayout, wavefront_bytes: u32) {
        let b = self.builder;
        let stores = self.stores_at_end(phase);
        let run = |wavefront: &Wavefront<'b>| {
            b.terminate(self.source[phase.head].terminator.clone());
            let mut fetched = Fetched::default();
            for &block in &phase.body {
                self.rewrite_block(block, wavefront, &mut fetched);
            }
            b.switch_to(phase.end);
            // One value's slot may be another's source, so all are loaded before any is stored.
            let get =
                |&(_, value): &(Value, Value)| self.get(value, phase.end, wavefront, &mut fetched);
            let values: Vec<_> = stores.iter().map(get).collect();
            for (&(saved, _), value) in stores.iter().zip(values) {
                self.save(saved, value, wavefront);
            }
        };
        b.switch_to(phase.head);
        let has_work = |&block: &Block| self.plan.has_work(self.source, block);
        if stores.is_empty() && !phase.body.iter().any(has_work) {
            run(&Wavefront::first(b));
        } else {
            let guard = Guard::of(self.source, self.graph, self.plan, phase);
            let guard = guard.filter(|_| stores.is_empty());
            let bound = guard
                .as_ref()
                .and_then(|it| self.before_loop(it.bound, phase, MAX_DEPTH));
            let end_of_row = |width| {
                guard
                    .zip(bound)
                    .map_or(width, |(it, bound)| it.end(bound, width))
            };
            target::for_each_wavefront(b, layout, wavefront_bytes, end_of_row, run);
        }

        let is_shared = |&value: &Value| self.plan.is_shared(value);
        let mut terminator = self.source[phase.end].terminator.clone();
        for edge in terminator.edges_mut() {
            let mut params = self.source[edge.target].params.iter();
            edge.args.retain(|_| params.next().is_some_and(is_shared));
        }
        b.terminate(terminator);
        b.with_function(|function| function[phase.head].params.retain(is_shared));
    }

    /// A shared value at the head of `phase`, if a few pure instructions can compute it there.
    fn before_loop(&self, value: Value, phase: &Phase, depth: u32) -> Option<Val<'b>> {
        let inst = &self.source[value];
        if !self.plan.is_shared(value) {
            return None;
        } else if !self.plan.is_computed_in(value, phase.head) {
            return Some(self.builder.val(value));
        } else if inst.op.effect() != Effect::Pure || matches!(inst.op, Op::Result(_)) {
            return None;
        }
        let arg = |&arg: &Value| self.before_loop(arg, phase, depth.checked_sub(1)?);
        let args: Option<Vec<_>> = inst.args.iter().map(arg).collect();
        Some(self.builder.op(inst.op, inst.ty, &args?))
    }

    /// The saved values that get their contents in `phase`, each with those contents.
    fn stores_at_end(&self, phase: &Phase) -> Vec<(Value, Value)> {
        let mut passed: SecondaryMap<Value, Option<Value>> = SecondaryMap::new();
        if let Terminator::Jump(edge) = &self.source[phase.end].terminator {
            for (&param, &arg) in self.source[edge.target].params.iter().zip(&edge.args) {
                passed[param] = Some(arg);
            }
        }
        let is_own = |value: Value| self.plan.is_computed_in(value, phase.head);
        let is_in_place = |&(saved, value): &(Value, Value)| {
            self.source[value].op == Op::Undefined
                || (!is_own(value) && self.slots.are_one(saved, value))
        };
        let contents = |&saved: &Value| (saved, passed[saved].unwrap_or(saved));
        let stores = self.slots.occupants_after(phase).iter().map(contents);
        stores.filter(|store| !is_in_place(store)).collect()
    }

    fn rewrite_block(&self, block: Block, wavefront: &Wavefront<'b>, fetched: &mut Fetched<'b>) {
        let b = self.builder;
        b.with_function(|function| function[block].insts.clear());
        for &value in &self.source[block].insts {
            let inst = &self.source[value];
            b.set_location(inst.location);
            let get = |&arg: &Value| self.get(arg, block, wavefront, fetched).value();
            let args = inst.args.iter().map(get).collect();
            b.with_function(|function| {
                function.insts[value].args = args;
                function[block].insts.push(value);
            });
        }
        let mut terminator = self.source[block].terminator.clone();
        terminator.map_values(|value| self.get(value, block, wavefront, fetched).value());
        b.with_function(|function| function[block].terminator = terminator);
    }

    /// `value` for a use in the block `user`.
    fn get(
        &self,
        value: Value,
        user: Block,
        wavefront: &Wavefront<'b>,
        fetched: &mut Fetched<'b>,
    ) -> Val<'b> {
        let b = self.builder;
        let inst = &self.source[value];
        let head = self.phases.head_of(user);
        let carried = self.plan.carried(value);
        if carried == Carried::Shared || self.plan.is_computed_in(value, head) {
            return b.val(value);
        }
        if let Some(&(block, known)) = fetched.get(&value)
            && self.graph.dominates(block, user)
        {
            return known;
        }
        // As late as can be, since most wavefronts may pass the use by, but before the phase's loops.
        let own_loops = self.loops.left(user, head);
        let block = own_loops.last().map_or(user, |it| self.loops[it].preheader);
        let args: SmallVec<[Val<'b>; 3]> = match carried {
            Carried::Saved(_) => SmallVec::new(),
            _ => (inst
                .args
                .iter()
                .map(|&arg| self.get(arg, block, wavefront, fetched)))
            .collect(),
        };
        b.switch_to(block);
        let result = match carried {
            Carried::Saved(form) => self.restore(value, form, wavefront),
            _ => (wavefront.answer(inst.op)).unwrap_or_else(|| b.op(inst.op, inst.ty, &args)),
        };
        fetched.insert(value, (block, result));
        result
    }

    fn save(&self, saved: Value, value: Val<'b>, wavefront: &Wavefront<'b>) {
        let b = self.builder;
        let form = self.plan.form(saved);
        let word = match form {
            Form::Vector => value,
            Form::Strided(_) => value.read_lane(b.word(0)),
            Form::Mask | Form::Truth => value.ballot(),
        };
        let (address, access) = self.slot_of(saved, form, wavefront);
        b.effect(Op::Store(access), &[address, word]);
    }

    fn restore(&self, saved: Value, form: Form, wavefront: &Wavefront<'b>) -> Val<'b> {
        let (address, access) = self.slot_of(saved, form, wavefront);
        let word = address.unary(Op::Load(access), Type::Word);
        match form {
            Form::Vector => word,
            Form::Strided(stride) => word + self.builder.lane_id() * stride,
            Form::Mask => word.lane_mask(),
            Form::Truth => (word & 1).ne(0),
        }
    }

    fn slot_of(&self, saved: Value, form: Form, wavefront: &Wavefront<'b>) -> (Val<'b>, Access) {
        let address = wavefront.stack + self.slots.offset(saved);
        match form {
            Form::Vector => (address + self.builder.lane_id() * 4, Access::LINE_OF_WORDS),
            _ => (address, Access::WORD),
        }
    }
}
