//! Removes block parameters that can only have one value.

use crate::ir::{Aliases, Block, Function, Graph, Op, Value, incoming_edges};

/// Drops the parameters that `keep` refuses, and their arguments.
pub(super) fn retain_params(
    function: &mut Function,
    order: &[Block],
    keep: impl Fn(Value) -> bool,
) {
    for &block in order {
        let mut terminator = std::mem::take(&mut function[block].terminator);
        for edge in terminator.edges_mut() {
            let mut params = function[edge.target].params.iter();
            edge.args
                .retain(|_| params.next().is_some_and(|&param| keep(param)));
        }
        function[block].terminator = terminator;
    }
    for &block in order {
        function[block].params.retain(|&param| keep(param));
    }
}

pub(crate) fn remove_trivial_params(function: &mut Function) {
    let order = Graph::order_of(function);
    let incoming = incoming_edges(function, &order);
    let mut aliases = Aliases::default();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in &order {
            for (position, &param) in function[block].params.iter().enumerate() {
                if aliases.contains(param) {
                    continue;
                }
                let args = incoming[block].iter().map(|&(source, edge)| {
                    aliases.resolve(function[source].terminator.edges()[edge].args[position])
                });
                if let Some(only) = only_value(function, args.filter(|&arg| arg != param)) {
                    aliases.insert(param, only);
                    changed = true;
                }
            }
        }
    }
    retain_params(function, &order, |param| !aliases.contains(param));
    aliases.apply(function, &order);
}

/// An undefined value may become a constant, but not a value that might not dominate the block.
fn only_value(function: &Function, mut args: impl Iterator<Item = Value>) -> Option<Value> {
    let first = args.next()?;
    args.try_fold(first, |a, b| match (function[a].op, function[b].op) {
        (Op::Undefined, Op::Const(_)) => Some(b),
        (Op::Const(_), Op::Undefined) => Some(a),
        _ => (a == b).then_some(a),
    })
}
