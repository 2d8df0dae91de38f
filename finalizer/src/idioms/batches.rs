//! The pass `batches`: runs a short counted loop four iterations at a time, with one test for each
//! batch.
//!
//! ```text
//! loop: body; test; jump loop    ►    batch: body; body; body; body; test; jump batch
//!                                     loop:  body; test; jump loop
//! ```
//!
//! The loop itself stays, for the iterations that are left over. That saves three of four taken
//! branches. Also, a pointer that steps by a multiple of 16 bytes moves by whole cache lines in each
//! batch. Its offset in a line then stays the same, so an unaligned access's masks and indices are
//! computed outside the loop.

use nyuzi_isa::LINE_BYTES;

use crate::analysis::{CanonicalLoop, Counter, Graph, Loops};
use crate::analysis::{Divergence, DivergenceAnalysis};
use crate::ir::Copier;
use crate::ir::{
    Block, Edge, Effect, Function, Heat, Op, Order, Relation, Terminator, Type, Val, Value,
};

const BATCH: u32 = 4;
/// In a longer loop, the test is a small share of the work.
const MAX_LOOP_SIZE: usize = 32;

struct CountedLoop {
    the_loop: CanonicalLoop,
    /// The only block that leaves the loop, and the index of its edge that does not.
    exiting_block: Block,
    continue_edge: usize,
    /// It goes on while `counter + offset` has this relation to the comparison's other argument.
    counter: Value,
    offset: u32,
    step: i32,
    relation: Relation,
    order: Order,
    bound_side: usize,
    /// The counters whose steps do not change, and those of them that address unaligned blocks.
    fixed_step_counters: Vec<Value>,
    unaligned_pointers: Vec<Value>,
}

/// The function's loops must be canonical.
pub(crate) fn batch_iterations(function: &mut Function) -> bool {
    let graph = Graph::of(function);
    let mut loops = CanonicalLoop::all(&graph, &Loops::of(&graph));
    loops.retain(|the_loop| the_loop.is_innermost && the_loop.size(function) <= MAX_LOOP_SIZE);
    let Some(Ok(analysis)) = (!loops.is_empty()).then(|| DivergenceAnalysis::of(function)) else {
        return false;
    };
    let count = |the_loop| CountedLoop::of(function, &graph, &analysis, the_loop);
    let counted: Vec<_> = loops.into_iter().filter_map(count).collect();
    if counted.is_empty() {
        return false;
    }
    let regions = counted.iter().map(|it| it.the_loop.blocks.as_slice());
    let copier = Copier::new(std::mem::take(function), graph.order(), regions);
    counted.iter().for_each(|it| it.batch(&copier));
    *function = copier.builder.finish();
    true
}

impl CountedLoop {
    fn of(
        function: &Function,
        graph: &Graph,
        analysis: &DivergenceAnalysis<'_>,
        the_loop: CanonicalLoop,
    ) -> Option<Self> {
        let blocks = &the_loop.blocks;
        let insts = || blocks.iter().flat_map(|&block| &function[block].insts);
        let params = || blocks.iter().flat_map(|&block| &function[block].params);
        let is_fixed = |value: Value| !insts().chain(params()).any(|&it| it == value);
        let leaves = |edge: &Edge| !blocks.contains(&edge.target);
        let can_leave = |block: &&Block| function[**block].terminator.edges().iter().any(leaves);
        let &[&exiting_block] = blocks
            .iter()
            .filter(can_leave)
            .collect::<Vec<_>>()
            .as_slice()
        else {
            return None;
        };
        let Terminator::Branch(condition, edges) = &function[exiting_block].terminator else {
            return None;
        };
        let waits = insts().any(|&it| matches!(function[it].op, Op::Park(_) | Op::IoRead(_)));
        // A work-group has too few wavefronts to pay for counting the batches.
        let is_short = insts().any(|&it| function[it].op == Op::NoteWavefront);
        let is_rare = function[the_loop.header()].heat == Heat::Cold;
        if waits
            || is_short
            || is_rare
            || analysis.diverges(exiting_block)
            || !graph.dominates(exiting_block, the_loop.latch)
        {
            return None;
        }
        let test = &function[*condition];
        let Op::Compare(relation, order @ (Order::Signed | Order::Unsigned)) = test.op else {
            return None;
        };
        let bound_side = test.args.iter().position(|&arg| is_fixed(arg))?;
        let (continue_edge, mut relation) = if leaves(&edges[0]) {
            (1, relation.negated())
        } else {
            (0, relation)
        };
        if bound_side == 0 {
            relation = relation.swapped();
        }
        let (counter, offset) = function.base_and_offset(test.args[1 - bound_side]);
        let fixed_step_counters: Vec<_> = the_loop
            .counters(function)
            .filter(|it| is_fixed(it.step))
            .collect();
        let step = function.as_constant(
            fixed_step_counters
                .iter()
                .find(|it| it.param == counter)?
                .step,
        )? as i32;
        let nears_bound = match relation {
            Relation::Lt | Relation::Le => step > 0,
            Relation::Gt | Relation::Ge => step < 0,
            _ => relation == Relation::Ne,
        };
        let is_unaligned_pointer = |counter: &&Counter| {
            function.as_constant(counter.step).is_none()
                && analysis.divergence(counter.step) == Divergence::UNIFORM
                && matches!(
                    analysis.divergence(counter.param),
                    Divergence::Strided(1..=4)
                )
                && insts().any(|&it| unaligned_base(function, it) == Some(counter.param))
        };
        let unaligned_pointers = fixed_step_counters
            .iter()
            .filter(is_unaligned_pointer)
            .map(|it| it.param)
            .collect();
        (nears_bound && step.unsigned_abs().is_power_of_two()).then(|| Self {
            exiting_block,
            continue_edge,
            counter,
            offset: offset as u32,
            step,
            relation,
            order,
            bound_side,
            fixed_step_counters: fixed_step_counters.iter().map(|it| it.param).collect(),
            unaligned_pointers,
            the_loop,
        })
    }

    /// At least this many tests in a row let the loop go on, if the first is of `tested`.
    fn passing_tests<'b>(&self, tested: Val<'b>, bound: Val<'b>) -> Val<'b> {
        let distance = if self.step > 0 {
            bound - tested
        } else {
            tested - bound
        };
        let shift = self.step.trailing_zeros();
        let last = match self.relation {
            Relation::Ne => return distance >> shift,
            Relation::Lt | Relation::Gt => distance - 1,
            _ => distance,
        };
        let goes_on = tested.compare(self.relation, self.order, bound);
        goes_on.select((last >> shift) + 1, 0)
    }

    fn batch(&self, copier: &Copier) {
        let b = &copier.builder;
        let the_loop = &self.the_loop;
        // The copier may have renamed what comes from other loops, so these are read only now.
        let (counters, params, bound, ends_with_test) = b.with_function(|function| {
            let terminator = &function[self.exiting_block].terminator;
            let latch = &function[the_loop.latch];
            let test = &function[terminator.condition().expect("it is a branch")];
            let is_pure = |&it: &Value| function[it].op.effect() == Effect::Pure;
            let counters = the_loop.counters(function);
            (
                Vec::from_iter(counters.filter(|it| self.fixed_step_counters.contains(&it.param))),
                function[the_loop.header()].params.clone(),
                test.args[self.bound_side],
                terminator.edges()[self.continue_edge].target == the_loop.latch
                    && latch.insts.iter().all(is_pure),
            )
        });
        let bound = b.val(bound);
        let counter = counters.iter().find(|it| it.param == self.counter);
        let position = |it: &Counter| params.iter().position(|&param| param == it.param);
        let position = |it: &Counter| position(it).expect("a counter is a parameter");

        b.switch_to(the_loop.preheader);
        let first_tested = b.val(counter.expect("its step is fixed").start) + self.offset;
        // The test after a batch's last iteration is made in full, so its outcome need not be known.
        let known_iterations = self.passing_tests(first_tested, bound) + u32::from(ends_with_test);
        let batches = known_iterations >> BATCH.ilog2();
        let unaligned_pointers = counters
            .iter()
            .filter(|it| self.unaligned_pointers.contains(&it.param));
        let steps = unaligned_pointers.fold(b.word(0), |bits, it| bits | b.val(it.step));
        let can_batch = batches.ne(0) & (steps & (LINE_BYTES / BATCH - 1)).eq(0);

        let copies = [(); BATCH as usize].map(|()| copier.copy(&the_loop.blocks, Heat::Hot));
        let start = copies[0][&the_loop.header()];
        let last = &copies[copies.len() - 1];
        let terminator_of =
            |block: Block| b.with_function(|function| function[block].terminator.clone());
        let leave =
            terminator_of(last[&self.exiting_block]).edges()[1 - self.continue_edge].clone();
        for copy in &copies {
            copier.change_terminator(copy[&self.exiting_block], |terminator| {
                *terminator = Terminator::Jump(terminator.edges()[self.continue_edge].clone());
            });
        }
        for pair in copies.windows(2) {
            copier.change_terminator(pair[0][&the_loop.latch], |terminator| {
                terminator.edges_mut()[0].target = pair[1][&the_loop.header()];
            });
        }
        let batches_left = b.val(b.with_function(|function| function.add_param(start, Type::Word)));
        copier.change_terminator(the_loop.preheader, |terminator| {
            let mut edges = [(); 2].map(|()| terminator.edges()[0].clone());
            edges[0].target = start;
            edges[0].args.push(batches.value());
            *terminator = Terminator::Branch(can_batch.value(), edges);
        });

        let [mut again, mut rest] = [start, the_loop.header()].map(|target| Edge {
            target,
            ..terminator_of(last[&the_loop.latch]).edges()[0].clone()
        });
        b.switch_to(last[&the_loop.latch]);
        for counter in &counters {
            let mut stride = b.val(counter.step) * BATCH;
            if self.unaligned_pointers.contains(&counter.param) {
                stride = stride.multiple_of(LINE_BYTES);
            }
            let param = b.with_function(|function| function[start].params[position(counter)]);
            again.args[position(counter)] = (b.val(param) + stride).value();
        }
        let batches_left = batches_left - 1;
        let done = b.block(Heat::Hot);
        again.args.push(batches_left.value());
        b.terminate(Terminator::Branch(
            batches_left.ne(0).value(),
            [again, done.into()],
        ));

        // Counters are computed afresh here, so that the batches need keep none for the rest's sake.
        b.switch_to(done);
        let iterations = batches * BATCH;
        for counter in &counters {
            let reached = b.val(counter.start) + b.val(counter.step) * iterations;
            rest.args[position(counter)] = reached.value();
        }
        b.terminate(if ends_with_test {
            let tested = first_tested + (iterations - 1) * self.step;
            let goes_on = tested.compare(self.relation, self.order, bound);
            Terminator::Branch(goes_on.value(), [rest, leave])
        } else {
            Terminator::Jump(rest)
        });
    }
}

/// What the address of an access is a constant away from, unless it is known to begin a line.
fn unaligned_base(function: &Function, access: Value) -> Option<Value> {
    let (Op::Load(size) | Op::Store(size)) = function[access].op else {
        return None;
    };
    let (base, _) = function.base_and_offset(function[access].args[0]);
    (u32::from(size.align) < LINE_BYTES).then_some(base)
}
