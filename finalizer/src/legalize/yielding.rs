//! The pass `yield`: lets other wavefronts run while one spins.
//!
//! ```text
//!                                    begin_wait
//! loop:                          loop:
//!     v1 = atomic.load v0            v1 = atomic.load v0
//!     poll                   ►       branch <v1 is 0>, latch, done
//!     branch <v1 is 0>, ..       latch:
//!                                    keep_waiting
//!                                    jump loop
//! ```
//!
//! There are far more wavefronts than hardware threads, so a loop that polls may be waiting for one
//! that has no thread. It therefore yields before each further iteration. A loop that can do nothing
//! but wait says so, which lets a deadlock be told from slow work.

use cranelift_entity::SecondaryMap;
use nyuzi_isa::convention::AtomicOperation;

use crate::ir::{Block, Effect, Function, Graph, Inst, Loop, Loops, Op, Type, Value};

/// The function's loops must be canonical.
pub(crate) fn yield_in_polling_loops(function: &mut Function) -> bool {
    if !function.has_op(|op| op == Op::Poll) {
        return false;
    }
    let graph = Graph::of(function);
    let loops = Loops::of(&graph);
    let defining_blocks = function.defining_blocks(graph.order());
    for id in loops.ids() {
        let body = Body {
            function,
            blocks: loops.blocks(id, &graph),
            id,
            loops: &loops,
            defining_blocks: &defining_blocks,
        };
        let poll = body.insts().find(|inst| inst.op == Op::Poll);
        let Some(poll) = poll.filter(|_| body.may_wait()) else {
            continue;
        };
        let location = poll.location;
        let only_waits = body.only_waits();
        let &[preheader, latch] = graph.predecessors(loops[id].header) else {
            unreachable!("the loops are canonical");
        };
        let mut append = |block: Block, op: Op| {
            let value = function.make(op, Type::Void, &[], location);
            function[block].insts.push(value);
        };
        if only_waits {
            append(preheader, Op::BeginWait);
            append(latch, Op::KeepWaiting);
        } else {
            append(latch, Op::Yield);
        }
    }
    for data in function.blocks.values_mut() {
        data.insts.retain(|&it| function.insts[it].op != Op::Poll);
    }
    true
}

/// A loop, with the loops inside it.
struct Body<'a> {
    function: &'a Function,
    /// The header first.
    blocks: Vec<Block>,
    id: Loop,
    loops: &'a Loops,
    defining_blocks: &'a SecondaryMap<Value, Option<Block>>,
}

impl Body<'_> {
    fn insts(&self) -> impl Iterator<Item = &Inst> {
        let values = self.blocks.iter().flat_map(|&it| &self.function[it].insts);
        values.map(|&value| &self.function[value])
    }

    fn is_invariant(&self, value: Value) -> bool {
        self.defining_blocks[value].is_none_or(|block| !self.loops.contains(self.id, block))
    }

    /// A loop that has an exit, and no branch that depends on what it reads, ends by itself.
    fn may_wait(&self) -> bool {
        let terminators = || self.blocks.iter().map(|&it| &self.function[it].terminator);
        let mut targets = terminators().flat_map(|terminator| terminator.targets());
        if targets.all(|target| self.loops.contains(self.id, target)) {
            return true;
        }
        let is_read = self.values_from_reads();
        let mut conditions = terminators().filter_map(|terminator| terminator.condition());
        conditions.any(|condition| is_read[condition])
    }

    /// The values that depend on something that the loop reads.
    fn values_from_reads(&self) -> SecondaryMap<Value, bool> {
        let function = self.function;
        let mut is_read: SecondaryMap<Value, bool> = SecondaryMap::new();
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &self.blocks {
                for &value in &function[block].insts {
                    let inst = &function[value];
                    // Looking an address up may fault, but it gives the same answer each time.
                    let is_lookup = matches!(inst.op, Op::Resolve(_) | Op::Translate);
                    is_read[value] = inst.op.effect() != Effect::Pure && !is_lookup
                        || inst.args.iter().any(|&arg| is_read[arg]);
                }
                for edge in function[block].terminator.edges() {
                    for (&param, &arg) in function[edge.target].params.iter().zip(&edge.args) {
                        changed |= is_read[arg] && !is_read[param];
                        is_read[param] |= is_read[arg];
                    }
                }
            }
        }
        is_read
    }

    /// Whether an iteration leaves everything as the one before it did.
    fn only_waits(&self) -> bool {
        let carries_values = !self.function[self.blocks[0]].params.is_empty();
        // An atomic operation on an address that the loop has read may move on to another word.
        let is_read = self.values_from_reads();
        let moves_on = |inst: &Inst| match inst.op {
            Op::Atomic(operation, _) => operation != AtomicOperation::Load && is_read[inst.args[0]],
            _ => false,
        };
        !carries_values
            && !self
                .insts()
                .any(|inst| self.makes_progress(inst) || moves_on(inst))
    }

    fn makes_progress(&self, inst: &Inst) -> bool {
        match inst.op {
            Op::Atomic(operation, _) => !self.is_idempotent(operation, inst.args[1]),
            Op::Call(_) => inst.op.effect() != Effect::Pure,
            Op::Store(_) | Op::Barrier | Op::Clock => true,
            _ => false,
        }
    }

    /// Whether doing an atomic operation again leads nowhere new, as when a lock is tried again.
    fn is_idempotent(&self, operation: AtomicOperation, operand: Value) -> bool {
        use AtomicOperation::*;
        match operation {
            Load => true,
            Add | Sub | Xor | WrapIncrement | WrapDecrement => {
                self.function.as_constant(operand) == Some(0)
            }
            Exchange | CompareExchange | And | Or | MinSigned | MinUnsigned | MaxSigned
            | MaxUnsigned => self.is_invariant(operand),
        }
    }
}
