//! Builds a function again, one instruction after another, so that a pass can replace some of them
//! by any code, branches and loops included.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use super::{Block, Builder, Function, Graph, Inst, Op, Val, Value};

pub(crate) struct Rewriter<'b> {
    builder: &'b Builder,
    source: &'b Function,
    /// Where each block of the source begins. It may end in another.
    blocks: SecondaryMap<Block, Option<Block>>,
    values: SecondaryMap<Value, Option<Val<'b>>>,
}

impl<'b> Rewriter<'b> {
    /// The builder must be new. `order` has the source's reachable blocks, which must then be
    /// rewritten each after those that dominate it.
    pub(crate) fn new(builder: &'b Builder, source: &'b Function, order: &[Block]) -> Self {
        let mut blocks = SecondaryMap::new();
        let mut values = SecondaryMap::with_capacity(source.insts.len());
        builder.with_function(|function| {
            function.kind = source.kind;
            blocks[Function::ENTRY] = Some(Function::ENTRY);
            for &old in order.iter().filter(|&&old| old != Function::ENTRY) {
                let new = function.add_block(source[old].heat);
                blocks[old] = Some(new);
                for &param in &source[old].params {
                    values[param] = Some(builder.val(function.add_param(new, source[param].ty)));
                }
            }
        });
        Self {
            builder,
            source,
            blocks,
            values,
        }
    }

    fn block(&self, old: Block) -> Block {
        self.blocks[old].expect("the block is reachable")
    }

    pub(crate) fn begin_block(&self, old: Block) {
        self.builder.switch_to(self.block(old));
    }

    /// Ends the current block as `old` ends.
    pub(crate) fn end_block(&self, old: Block) {
        let mut terminator = self.source[old].terminator.clone();
        terminator.map_values(|value| self.get(value).value());
        for edge in terminator.edges_mut() {
            edge.target = self.block(edge.target);
        }
        self.builder.terminate(terminator);
    }

    pub(crate) fn is_available(&self, old: Value) -> bool {
        self.values[old].is_some() || self.source[old].op.is_literal()
    }

    /// What a value of the source has become.
    pub(crate) fn get(&self, old: Value) -> Val<'b> {
        let inst = &self.source[old];
        match inst.op {
            Op::Const(bits) => self.builder.constant(inst.ty, bits),
            Op::Undefined => self.builder.undefined(inst.ty),
            _ => self.values[old].expect("a definition dominates its uses"),
        }
    }

    pub(crate) fn replace(&mut self, old: Value, new: Val<'b>) {
        self.values[old] = Some(new);
    }

    fn args(&self, old: Value) -> SmallVec<[Val<'b>; 4]> {
        let args = self.source[old].args.iter();
        args.map(|&arg| self.get(arg)).collect()
    }

    /// Makes the same instruction again.
    pub(crate) fn keep(&mut self, old: Value) {
        let inst = &self.source[old];
        self.builder.set_location(inst.location);
        self.replace(old, self.builder.op(inst.op, inst.ty, &self.args(old)));
    }
}

/// An instruction that [`expand`] offers, with its arguments as they are by now.
pub(crate) struct Offered<'a, 'b> {
    pub(crate) builder: &'b Builder,
    pub(crate) block: Block,
    pub(crate) inst: &'a Inst,
    pub(crate) args: &'a [Val<'b>],
}

/// Replaces each instruction for which `expansion` builds code and gives a value.
pub(crate) fn expand(
    function: &mut Function,
    mut expansion: impl for<'b> FnMut(Offered<'_, 'b>) -> Option<Val<'b>>,
) {
    let order = Graph::order_of(function);
    let builder = Builder::new();
    let mut rewriter = Rewriter::new(&builder, function, &order);
    for &block in &order {
        rewriter.begin_block(block);
        for &value in &function[block].insts {
            let inst = &function[value];
            builder.set_location(inst.location);
            let expanded = expansion(Offered {
                builder: &builder,
                block,
                inst,
                args: &rewriter.args(value),
            });
            match expanded {
                Some(new) => rewriter.replace(value, new),
                None => rewriter.keep(value),
            }
        }
        rewriter.end_block(block);
    }
    *function = builder.finish();
}
