//! The intermediate representation: SSA, with blocks that take parameters and instructions that each
//! give one value. [`text`] shows its syntax, and [`Level`] the steps by which it is lowered.

mod aliases;
mod builder;
mod copier;
mod editor;
mod fold;
mod graph;
mod images;
mod known_bits;
mod location;
mod loops;
mod math;
mod op;
mod rewriter;
pub(crate) mod text;
mod types;
mod val;
mod variables;
mod variance;
mod verify;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(crate) use aliases::Aliases;
pub(crate) use builder::Builder;
pub(crate) use copier::Copier;
pub(crate) use editor::Editor;
pub(crate) use fold::evaluate;
pub(crate) use graph::{Graph, IncomingEdges, incoming_edges};
pub(crate) use images::{ImageAccess, ImageAction, Number};
pub(crate) use location::Location;
pub(crate) use loops::{Loop, Loops};
pub(crate) use math::{Direction, FloatOp, Format, Integer, Math};
pub(crate) use op::{
    Abort, Access, Behavior, Effect, LaneLayout, Level, Op, ProbeShape, Query, Reach, Routine,
};
pub(crate) use rewriter::{Offered, Rewriter, expand};
pub(crate) use text::spell;
pub(crate) use types::{Order, Relation, Type};
pub(crate) use val::Val;
pub(crate) use variables::Var;
pub(crate) use variance::varying_values;
pub(crate) use verify::verify;

/// An instruction, and the value that it gives.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Value(u32);
entity_impl!(Value, "v");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Block(u32);
entity_impl!(Block, "block");

pub(crate) type Values = SmallVec<[Value; 4]>;

#[derive(Clone)]
pub(crate) struct Inst {
    pub(crate) op: Op,
    pub(crate) ty: Type,
    pub(crate) args: Values,
    pub(crate) location: Location,
    /// The bits of the result that are zero in every lane.
    pub(crate) known_zero: u64,
    /// A hint that it differs among lanes.
    follows_lane_id: bool,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Edge {
    pub(crate) target: Block,
    pub(crate) args: Values,
}

impl From<Block> for Edge {
    fn from(target: Block) -> Self {
        let args = Values::new();
        Self { target, args }
    }
}

/// How a block ends.
#[derive(Clone, Default)]
pub(crate) enum Terminator {
    /// The work-item is done; once vectorized, the context or the routine is.
    #[default]
    Return,
    Jump(Edge),
    /// To the first edge if the condition holds.
    Branch(Value, [Edge; 2]),
    /// Starts again in a version of the kernel that assumes less.
    Fallback,
}

impl Terminator {
    pub(crate) fn edges(&self) -> &[Edge] {
        match self {
            Self::Return | Self::Fallback => &[],
            Self::Jump(edge) => std::slice::from_ref(edge),
            Self::Branch(_, edges) => edges,
        }
    }

    pub(crate) fn edges_mut(&mut self) -> &mut [Edge] {
        match self {
            Self::Return | Self::Fallback => &mut [],
            Self::Jump(edge) => std::slice::from_mut(edge),
            Self::Branch(_, edges) => edges,
        }
    }

    pub(crate) fn condition(&self) -> Option<Value> {
        match self {
            Self::Branch(condition, _) => Some(*condition),
            _ => None,
        }
    }

    pub(crate) fn targets(&self) -> impl DoubleEndedIterator<Item = Block> + '_ {
        self.edges().iter().map(|edge| edge.target)
    }

    /// The condition and the arguments of the edges.
    pub(crate) fn values(&self) -> impl Iterator<Item = Value> + '_ {
        let args = self.edges().iter().flat_map(|edge| &edge.args).copied();
        self.condition().into_iter().chain(args)
    }

    pub(crate) fn map_values(&mut self, mut map: impl FnMut(Value) -> Value) {
        if let Self::Branch(condition, _) = self {
            *condition = map(*condition);
        }
        for arg in self.edges_mut().iter_mut().flat_map(|edge| &mut edge.args) {
            *arg = map(*arg);
        }
    }
}

/// How often a block is expected to run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Heat {
    #[default]
    Hot,
    /// Often in some dispatches and never in others: kept out of the straight path.
    Aside,
    /// Hardly ever: no other code pays for its sake.
    Cold,
}

#[derive(Clone, Default)]
pub(crate) struct BlockData {
    pub(crate) params: Vec<Value>,
    pub(crate) insts: Vec<Value>,
    pub(crate) terminator: Terminator,
    pub(crate) heat: Heat,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Kind {
    #[default]
    Kernel,
    /// A kernel whose wavefronts have one work-item.
    ScalarKernel,
    Routine,
}

/// A kernel or a routine. Blocks that its entry does not reach, and values in no block, are garbage.
/// The default has no entry, and only fills the gap while a pass has taken the function.
#[derive(Clone, Default)]
pub(crate) struct Function {
    pub(crate) kind: Kind,
    pub(crate) insts: PrimaryMap<Value, Inst>,
    pub(crate) blocks: PrimaryMap<Block, BlockData>,
    literals: FxHashMap<(Op, Type), Value>,
}

impl Function {
    /// Has no parameters, and no edge leads to it.
    pub(crate) const ENTRY: Block = Block(0);

    fn new() -> Self {
        Self {
            insts: PrimaryMap::with_capacity(256),
            blocks: [BlockData::default()].into_iter().collect(),
            ..Self::default()
        }
    }

    pub(crate) fn reachable_insts(&self) -> impl Iterator<Item = &Inst> {
        let blocks = Graph::order_of(self).into_iter();
        blocks
            .flat_map(|block| &self[block].insts)
            .map(|&value| &self[value])
    }

    pub(crate) fn has_op(&self, is_sought: impl Fn(Op) -> bool) -> bool {
        self.reachable_insts().any(|inst| is_sought(inst.op))
    }

    /// The number of its instructions.
    pub(crate) fn size(&self) -> usize {
        let blocks = Graph::order_of(self).into_iter();
        blocks.map(|block| self[block].insts.len()).sum()
    }

    pub(crate) fn has_loops(&self) -> bool {
        Loops::of(&Graph::of(self)).ids().next().is_some()
    }

    /// Makes an instruction that is in no block yet.
    pub(crate) fn make(&mut self, op: Op, ty: Type, args: &[Value], location: Location) -> Value {
        let known_zero = known_bits::known_zero(self, op, ty, args);
        let follows_lane_id = matches!(
            op,
            Op::LaneId
                | Op::Input(_)
                | Op::Query(Query::AbsoluteId(0) | Query::LocalId(0) | Query::FlatId)
        ) || (!op.is_always_uniform()
            && args.iter().any(|&arg| self[arg].follows_lane_id));
        self.insts.push(Inst {
            follows_lane_id,
            op,
            ty,
            args: Values::from_slice(args),
            location,
            known_zero,
        })
    }

    fn literal(&mut self, op: Op, ty: Type) -> Value {
        if let Some(&value) = self.literals.get(&(op, ty)) {
            return value;
        }
        let value = self.make(op, ty, &[], Location::default());
        self.literals.insert((op, ty), value);
        value
    }

    pub(crate) fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.literal(Op::Const(bits & ty.ones()), ty)
    }

    pub(crate) fn undefined(&mut self, ty: Type) -> Value {
        self.literal(Op::Undefined, ty)
    }

    pub(crate) fn add_block(&mut self, heat: Heat) -> Block {
        self.blocks.push(BlockData {
            heat,
            ..BlockData::default()
        })
    }

    pub(crate) fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let param = self.make(Op::Param, ty, &[], Location::default());
        self.blocks[block].params.push(param);
        param
    }

    /// The block that defines each value.
    pub(crate) fn defining_blocks(&self, blocks: &[Block]) -> SecondaryMap<Value, Option<Block>> {
        let mut defining_blocks = SecondaryMap::with_capacity(self.insts.len());
        for &block in blocks {
            for &value in self[block].params.iter().chain(&self[block].insts) {
                defining_blocks[value] = Some(block);
            }
        }
        defining_blocks
    }

    /// How often each value is used.
    pub(crate) fn uses(&self, blocks: &[Block]) -> SecondaryMap<Value, u32> {
        let mut uses = SecondaryMap::with_capacity(self.insts.len());
        for data in blocks.iter().map(|&block| &self[block]) {
            let args = data.insts.iter().flat_map(|&inst| &self[inst].args);
            for value in args.copied().chain(data.terminator.values()) {
                uses[value] += 1;
            }
        }
        uses
    }

    pub(crate) fn as_constant(&self, value: Value) -> Option<u64> {
        match self[value].op {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// The two arguments of `value`, if it is an `op`.
    pub(crate) fn operands_of(&self, value: Value, op: Op) -> Option<(Value, Value)> {
        let inst = &self[value];
        (inst.op == op).then(|| (inst.args[0], inst.args[1]))
    }

    /// `value` as something plus a constant, which may be 0.
    pub(crate) fn base_and_offset(&self, value: Value) -> (Value, u64) {
        self.with_constant(value, Op::Add).unwrap_or((value, 0))
    }

    /// The arguments of `value`, if it is an `op` whose second argument is constant.
    pub(crate) fn with_constant(&self, value: Value, op: Op) -> Option<(Value, u64)> {
        let (left, right) = self.operands_of(value, op)?;
        Some((left, self.as_constant(right)?))
    }
}

impl std::ops::Index<Value> for Function {
    type Output = Inst;

    fn index(&self, value: Value) -> &Inst {
        &self.insts[value]
    }
}

impl std::ops::Index<Block> for Function {
    type Output = BlockData;

    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block]
    }
}

impl std::ops::IndexMut<Block> for Function {
    fn index_mut(&mut self, block: Block) -> &mut BlockData {
        &mut self.blocks[block]
    }
}
