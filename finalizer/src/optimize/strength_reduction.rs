//! The pass `reduce-strength`: what is a linear function of a loop's counters becomes a counter itself.
//!
//! ```text
//! loop(i):                        loop(i, at):
//!     at = <base + i * pitch>  ►      load at
//!     load at                         jump loop(i + 1, at + pitch)
//!     jump loop(i + 1)
//! ```
//!
//! Nyuzi multiplies in its floating-point pipeline, which takes nine cycles against five, and an
//! address has no scaled index. `aligned-loops` and `batches` also look for addresses that are counters.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use crate::analysis::{CanonicalLoop, Graph, Loops};
use crate::ir::{Aliases, Block, Builder, Function, Inst, Op, Type, Val, Value};

/// Each new counter takes a register.
const MAX_NEW_COUNTERS: usize = 10;

/// A value that is `start` in the first iteration and grows by `step` in each.
#[derive(Clone, Copy)]
struct Progression<'b> {
    start: Val<'b>,
    step: Val<'b>,
    /// Roughly the instructions that compute it from the counters.
    cost: u32,
}

impl Progression<'_> {
    fn is_fixed(&self) -> bool {
        self.step.as_constant() == Some(0)
    }
}

/// The function's loops must be canonical.
pub(crate) fn reduce_strength(function: &mut Function) -> bool {
    let graph = Graph::of(function);
    let loops = Loops::of(&graph);
    let all = CanonicalLoop::all(&graph, &loops);
    if all.iter().all(|it| it.counters(function).next().is_none()) {
        return false;
    }
    let original = std::mem::take(function);
    let builder = Builder::editing(original.clone());
    let reducer = Reducer {
        builder: &builder,
        defining_blocks: original.defining_blocks(graph.order()),
        function: &original,
        graph: &graph,
        loops: &loops,
    };
    let mut aliases = Aliases::default();
    for the_loop in &all {
        reducer.reduce(the_loop, &mut aliases);
    }
    *function = builder.finish();
    aliases.apply(function, graph.order());
    true
}

struct Reducer<'b> {
    builder: &'b Builder,
    /// As it was before.
    function: &'b Function,
    defining_blocks: SecondaryMap<Value, Option<Block>>,
    graph: &'b Graph,
    loops: &'b Loops,
}

impl<'b> Reducer<'b> {
    fn reduce(&self, the_loop: &CanonicalLoop, aliases: &mut Aliases) {
        let b = self.builder;
        let function = self.function;
        let is_invariant = |value: Value| {
            self.defining_blocks[value]
                .is_none_or(|defining_block| !self.loops.contains(the_loop.id, defining_block))
        };
        let counters = the_loop
            .counters(function)
            .filter(|counter| is_invariant(counter.step));
        let as_progression = |start, step| Progression {
            start: b.val(start),
            step: b.val(step),
            cost: 0,
        };
        let mut linear: FxHashMap<Value, Progression<'b>> = counters
            .map(|it| (it.param, as_progression(it.start, it.step)))
            .collect();

        b.switch_to(the_loop.preheader);
        let mut wanted = Vec::new();
        let always_run = the_loop
            .blocks
            .iter()
            .filter(|&&block| self.graph.dominates(block, the_loop.latch));
        for &value in always_run.flat_map(|&block| &function[block].insts) {
            let inst = &function[value];
            b.set_location(inst.location);
            let form_of = |index: usize| {
                let arg = inst.args[index];
                let constant = || Progression {
                    start: b.val(arg),
                    step: b.word(0),
                    cost: 0,
                };
                linear
                    .get(&arg)
                    .copied()
                    .or_else(|| is_invariant(arg).then(constant))
            };
            match combine(inst, form_of) {
                Some(form) => _ = linear.insert(value, form),
                // A constant offset costs nothing in an access, and lets neighbours share a counter.
                None => wanted.extend(inst.args.iter().map(|&arg| function.base_and_offset(arg).0)),
            }
        }
        wanted.retain(|value| linear.get(value).is_some_and(|form| form.cost > 1));
        wanted.sort_unstable();
        wanted.dedup();
        let (fixed, moving): (Vec<_>, Vec<_>) = wanted.iter().partition(|it| linear[it].is_fixed());
        for value in fixed {
            aliases.insert(value, linear[&value].start.value());
        }
        for value in moving.into_iter().take(MAX_NEW_COUNTERS) {
            aliases.insert(value, self.add_counter(the_loop, linear[&value]));
        }
    }

    fn add_counter(&self, the_loop: &CanonicalLoop, form: Progression<'b>) -> Value {
        let b = self.builder;
        let param = b.with_function(|function| function.add_param(the_loop.header(), Type::Word));
        // Counting before the branch that ends an iteration lets that branch go straight to the header.
        let is_bare = self.function[the_loop.latch].insts.is_empty()
            && self.graph.predecessors(the_loop.latch).len() == 1;
        let before = self.graph.dominator(the_loop.latch);
        b.switch_to(if is_bare && the_loop.blocks.contains(&before) {
            before
        } else {
            the_loop.latch
        });
        let next = b.val(param) + form.step;
        for (block, arg) in [(the_loop.preheader, form.start), (the_loop.latch, next)] {
            b.with_function(|function| {
                function[block].terminator.edges_mut()[0]
                    .args
                    .push(arg.value())
            });
        }
        param
    }
}

fn combine<'b>(
    inst: &Inst,
    form_of: impl Fn(usize) -> Option<Progression<'b>>,
) -> Option<Progression<'b>> {
    if !matches!(inst.op, Op::Add | Op::Sub | Op::Mul | Op::Shl | Op::And) {
        return None;
    }
    let x = form_of(0)?;
    let y = form_of(1)?;
    let (step, cost) = match inst.op {
        Op::Add | Op::Sub => (x.step.binary(inst.op, y.step), 1),
        Op::Shl if y.is_fixed() => (x.step << y.start, 1),
        Op::Mul if y.is_fixed() => (x.step * y.start, 2),
        Op::Mul if x.is_fixed() => (y.step * x.start, 2),
        Op::And if y.is_fixed() => {
            // The bits below those of the step never change, and never carry.
            let moving = u32::MAX.checked_shl(x.step.low_zeros()).unwrap_or(0);
            match y.start.as_constant()? as u32 & moving {
                0 => (y.step, 2),
                kept if kept == moving => (x.step, 2),
                _ => return None,
            }
        }
        _ => return None,
    };
    let start = x.start.binary(inst.op, y.start);
    Some(Progression {
        start,
        step,
        cost: (x.cost + y.cost + cost).min(2),
    })
}
