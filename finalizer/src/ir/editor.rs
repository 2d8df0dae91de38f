//! Adds instructions to a function, folding each and, on request, merging and hoisting it.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::{Block, Effect, Function, Heat, Location, Op, Type, Value, Values};
use super::{Graph, Loops};

/// Rules that build on one another stop at this depth, so that a long chain cannot fill the stack.
const MAX_FOLD_DEPTH: u32 = 32;

pub(crate) struct Editor {
    pub(crate) function: Function,
    /// Where instructions go.
    pub(crate) block: Block,
    pub(crate) location: Location,
    numbering: Option<Numbering>,
    fold_depth: u32,
}

/// Global value numbering and loop-invariant code motion, for blocks visited in dominance order.
struct Numbering {
    graph: Graph,
    loops: Loops,
    defining_block: SecondaryMap<Value, Block>,
    computed: FxHashMap<(Op, Values), Value>,
}

impl Editor {
    pub(crate) fn new(function: Function) -> Self {
        Self {
            function,
            block: Function::ENTRY,
            location: Location::default(),
            numbering: None,
            fold_depth: 0,
        }
    }

    /// An editor that computes each pure value once, outside as many loops as it can.
    pub(crate) fn numbering(function: Function, graph: Graph, loops: Loops) -> Self {
        let mut defining_block = SecondaryMap::with_default(Function::ENTRY);
        for &block in graph.order() {
            for &param in &function[block].params {
                defining_block[param] = block;
            }
        }
        let computed = FxHashMap::with_capacity_and_hasher(128, Default::default());
        Self {
            numbering: Some(Numbering {
                graph,
                loops,
                defining_block,
                computed,
            }),
            ..Self::new(function)
        }
    }

    pub(crate) fn op(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        if op.effect() != Effect::Pure {
            return self.append(self.block, op, ty, args);
        }
        if self.fold_depth < MAX_FOLD_DEPTH {
            self.fold_depth += 1;
            let folded = self.fold(op, ty, args);
            self.fold_depth -= 1;
            if let Some(value) = folded {
                return value;
            }
        }
        let Some(numbering) = &self.numbering else {
            return self.append(self.block, op, ty, args);
        };
        let mut key = (op, Values::from_slice(args));
        if op.is_commutative() {
            key.1.sort_unstable();
        }
        if let Some(&value) = numbering.computed.get(&key)
            && numbering
                .graph
                .dominates(numbering.defining_block[value], self.block)
        {
            return value;
        }
        let block = match self.function[self.block].heat {
            // A call's results are in their registers as soon as it returns.
            _ if matches!(op, Op::Result(_)) => numbering.defining_block[args[0]],
            Heat::Cold => self.block,
            // It takes no instruction, so it may as well stand by its argument.
            _ if matches!(op, Op::MultipleOf(_)) => {
                numbering.outermost_block(self.block, args, |_| true)
            }
            // What is read from the controller or from memory is worth a register in any case.
            _ if args.is_empty() || op == Op::ConstantLoad => {
                numbering.outermost_block(self.block, args, |_| true)
            }
            heat => numbering.outermost_block(self.block, args, |header| {
                self.function[header].heat >= heat
            }),
        };
        let value = self.append(block, op, ty, args);
        if let Some(numbering) = &mut self.numbering {
            numbering.computed.insert(key, value);
        }
        value
    }

    /// In how many lanes a value is computed and how often, as something to compare.
    pub(super) fn rank(&self, value: Value) -> (bool, usize) {
        let depth = self
            .numbering
            .as_ref()
            .map_or(0, |it| it.loops.around(it.defining_block[value]).count());
        (self.function[value].follows_lane_id, depth)
    }

    fn append(&mut self, block: Block, op: Op, ty: Type, args: &[Value]) -> Value {
        let value = self.function.make(op, ty, args, self.location);
        self.function[block].insts.push(value);
        if let Some(numbering) = &mut self.numbering {
            numbering.defining_block[value] = block;
        }
        value
    }
}

impl Numbering {
    /// `may_leave` tells by its header whether a loop can spare a register for a value of `block`.
    fn outermost_block(
        &self,
        block: Block,
        args: &[Value],
        may_leave: impl Fn(Block) -> bool,
    ) -> Block {
        let loops = &self.loops;
        let is_invariant = |&around: &_| {
            may_leave(loops[around].header)
                && args
                    .iter()
                    .all(|&arg| !loops.contains(around, self.defining_block[arg]))
        };
        let left = loops.around(block).take_while(is_invariant).last();
        left.map_or(block, |left| loops[left].preheader)
    }
}
