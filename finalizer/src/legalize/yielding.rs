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
//! that has no thread. A loop that can do nothing but wait therefore yields before each further
//! iteration, and says so, which lets a deadlock be told from slow work. Any other is more likely at
//! work, and yields only now and then.

use cranelift_entity::SecondaryMap;
use nyuzi_isa::convention::AtomicOperation;

use crate::ir::{
    Access, Block, Effect, Function, Graph, Inst, Location, Loop, Loops, Op, Order, Relation,
    Terminator, Type, Value,
};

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
        if only_waits {
            append(function, preheader, Op::BeginWait, &[], location);
            append(function, latch, Op::KeepWaiting, &[], location);
        } else {
            yield_with_count(function, preheader, latch, location);
        }
    }
    for data in function.blocks.values_mut() {
        data.insts.retain(|&it| function.insts[it].op != Op::Poll);
    }
    true
}

fn append(function: &mut Function, block: Block, op: Op, args: &[Value], location: Location) {
    let value = function.make(op, Type::Void, args, location);
    function[block].insts.push(value);
}

/// Gives the loop a count of its iterations, and yields with that.
fn yield_with_count(function: &mut Function, preheader: Block, latch: Block, location: Location) {
    let header = function[latch].terminator.edges()[0].target;
    let count = function.add_param(header, Type::Word);
    let one = function.constant(Type::Word, 1);
    let next = function.make(Op::Add, Type::Word, &[count, one], location);
    function[latch].insts.push(next);
    append(function, latch, Op::Yield, &[count], location);
    for (block, arg) in [(preheader, one), (latch, next)] {
        function[block].terminator.edges_mut()[0].args.push(arg);
    }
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

    /// A loop that has an exit, and no branch that depends on what it polls, ends by itself.
    fn may_wait(&self) -> bool {
        let terminators = || self.blocks.iter().map(|&it| &self.function[it].terminator);
        let mut targets = terminators().flat_map(|terminator| terminator.targets());
        if targets.all(|target| self.loops.contains(self.id, target)) {
            return true;
        }
        let is_polled = self.polled_values();
        let waits_at = |&block: &Block| {
            let condition = self.function[block].terminator.condition();
            condition.is_some_and(|it| is_polled[it] && !self.is_retry(block))
        };
        self.blocks.iter().any(waits_at)
    }

    /// The values that depend on an atomic operation or a volatile load, also by way of memory.
    fn polled_values(&self) -> SecondaryMap<Value, bool> {
        let is_polled = self.values_from(|op| match op {
            Op::Load(access) => access.is_volatile,
            _ => op.effect() == Effect::Writes,
        });
        let passes_on = |inst: &Inst| {
            matches!(inst.op, Op::Store(_) | Op::Call(_))
                && inst.args.iter().any(|&it| is_polled[it])
        };
        match self.insts().any(passes_on) {
            true => self.values_read(),
            false => is_polled,
        }
    }

    /// The values that depend on anything that the loop reads.
    fn values_read(&self) -> SecondaryMap<Value, bool> {
        // Looking an address up may fault, but it gives the same answer each time.
        self.values_from(|op| op.effect() != Effect::Pure && !matches!(op, Op::Resolve(_)))
    }

    /// Whether the branch of `block` leaves its loop once a compare-and-exchange has found what was
    /// last seen there. That fails only when another work-item has got on, so it waits for nobody.
    fn is_retry(&self, block: Block) -> bool {
        let function = self.function;
        let Terminator::Branch(condition, [if_true, if_false]) = &function[block].terminator else {
            return false;
        };
        let test = &function[*condition];
        let on_success = match test.op {
            Op::Compare(Relation::Eq, Order::Signed | Order::Unsigned) => if_true,
            Op::Compare(Relation::Ne, Order::Signed | Order::Unsigned) => if_false,
            _ => return false,
        };
        if self.loops.left(block, on_success.target).next().is_none() {
            return false;
        }
        let address_of = |access: Value| {
            let address = function[access].args[0];
            match function[address].op {
                Op::Resolve(_) => function[address].args[0],
                _ => address,
            }
        };
        let is_last_seen = |expected: Value, exchange: Value| match function[expected].op {
            Op::Load(Access {
                is_volatile: true, ..
            })
            | Op::Atomic(..) => {
                !self.is_invariant(expected) && address_of(expected) == address_of(exchange)
            }
            _ => self.next_value(expected) == Some(exchange),
        };
        let readings = [(test.args[0], test.args[1]), (test.args[1], test.args[0])];
        readings.into_iter().any(|(found, expected)| {
            matches!(
                function[found].op,
                Op::Atomic(AtomicOperation::CompareExchange, _)
            ) && function[found].args[2] == expected
                && is_last_seen(expected, found)
        })
    }

    /// What a parameter of this loop, or of one inside it, is in the next iteration.
    fn next_value(&self, param: Value) -> Option<Value> {
        let header = self.defining_blocks[param].filter(|_| !self.is_invariant(param))?;
        let its_loop = self.loops.around(header).next()?;
        let position = self.function[header]
            .params
            .iter()
            .position(|&it| it == param)?;
        let inside = self
            .blocks
            .iter()
            .filter(|&&it| self.loops.contains(its_loop, it));
        let mut edges = inside.flat_map(|&block| self.function[block].terminator.edges());
        let back_edge = edges.find(|edge| edge.target == header);
        back_edge
            .filter(|_| self.loops[its_loop].header == header)
            .map(|edge| edge.args[position])
    }

    /// The values that depend on an operation in the loop that `is_source` accepts.
    fn values_from(&self, is_source: impl Fn(Op) -> bool) -> SecondaryMap<Value, bool> {
        let function = self.function;
        let mut is_read: SecondaryMap<Value, bool> = SecondaryMap::new();
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &self.blocks {
                for &value in &function[block].insts {
                    let inst = &function[value];
                    is_read[value] =
                        is_source(inst.op) || inst.args.iter().any(|&arg| is_read[arg]);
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
        let is_read = self.values_read();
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
