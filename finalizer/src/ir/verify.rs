//! Checks that a function is well formed:
//!
//! - each value is defined once, and its definition dominates its uses;
//! - edges give their targets as many arguments as they have parameters, of the same types;
//! - conditions are truth values, and the arguments of arithmetic have the types that it takes.
//!
//! The arguments of memory and controller operations are not checked.

use cranelift_entity::SecondaryMap;

use super::Graph;
use super::{Block, Function, Op, Type, Value};

pub(crate) fn verify(function: &Function) -> Result<(), String> {
    let graph = Graph::of(function);
    let mut defining_block: SecondaryMap<Value, Option<Block>> = SecondaryMap::new();
    for &block in graph.order() {
        let data = &function[block];
        let check_use = |defining_block: &SecondaryMap<_, Option<Block>>, value: Value| {
            let is_defined = defining_block[value]
                .is_some_and(|defining_block| graph.dominates(defining_block, block));
            let is_available = is_defined || function[value].op.is_literal();
            require(is_available, || {
                format!("{value} does not dominate its use in {block}")
            })
        };
        for &value in data.params.iter().chain(&data.insts) {
            function[value]
                .args
                .iter()
                .try_for_each(|&arg| check_use(&defining_block, arg))?;
            require(is_well_typed(function, value), || {
                format!("{value} has wrong types")
            })?;
            let earlier = defining_block[value].replace(block);
            require(earlier.is_none(), || format!("{value} is defined twice"))?;
        }
        data.terminator
            .values()
            .try_for_each(|value| check_use(&defining_block, value))?;
        let types = |values: &[Value]| values.iter().map(|&v| function[v].ty).collect::<Vec<_>>();
        for edge in data.terminator.edges() {
            let fits = types(&edge.args) == types(&function[edge.target].params);
            require(fits, || {
                format!("{block} gives {} wrong arguments", edge.target)
            })?;
        }
        let is_truth = data
            .terminator
            .condition()
            .is_none_or(|v| function[v].ty == Type::Bool);
        require(is_truth, || format!("{block} branches on a number"))?;
    }
    Ok(())
}

fn require(holds: bool, complaint: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(complaint()) }
}

fn is_well_typed(function: &Function, value: Value) -> bool {
    use Type::{Bool, Wide, Word};
    let inst = &function[value];
    let ty = inst.ty;
    let args: Vec<Type> = inst.args.iter().map(|&arg| function[arg].ty).collect();
    match inst.op {
        Op::And | Op::Or | Op::Xor => args == [ty, ty],
        Op::Add | Op::Sub | Op::Mul => ty != Bool && args == [ty, ty],
        Op::MulHighSigned | Op::MulHighUnsigned | Op::ReadLane | Op::Shuffle => {
            ty == Word && args == [Word, Word]
        }
        Op::Shl | Op::Shr | Op::Sar => ty != Bool && args == [ty, Word],
        Op::Compare(..) => ty == Bool && (args == [Word, Word] || args == [Wide, Wide]),
        Op::Select => args == [Bool, ty, ty],
        Op::Pair => ty == Wide && args == [Word, Word],
        Op::Low | Op::High => ty == Word && args == [Wide],
        Op::Ballot => ty == Word && args == [Bool],
        Op::LaneMask => ty == Bool && args == [Word],
        _ => true,
    }
}
