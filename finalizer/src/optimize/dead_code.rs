//! Removes instructions and parameters that no effect and no branch depends on.

use cranelift_entity::SecondaryMap;

use super::params::retain_params;
use crate::analysis::Graph;
use crate::ir::incoming_edges;
use crate::ir::{Block, Effect, Function, Value};

pub(super) fn remove_dead_code(function: &mut Function) {
    let order = Graph::order_of(function);
    let incoming = incoming_edges(function, &order);
    let mut param_places: SecondaryMap<Value, Option<(Block, u32)>> = SecondaryMap::new();
    let mut needed = Vec::new();
    for &block in &order {
        let data = &function[block];
        for (position, &param) in (0..).zip(&data.params) {
            param_places[param] = Some((block, position));
        }
        let has_effect = |&&value: &&Value| function[value].op.effect() == Effect::Writes;
        needed.extend(data.insts.iter().filter(has_effect));
        needed.extend(data.terminator.condition());
    }

    let mut is_live: SecondaryMap<Value, bool> = SecondaryMap::new();
    is_live.resize(function.insts.len());
    while let Some(value) = needed.pop() {
        if std::mem::replace(&mut is_live[value], true) {
            continue;
        }
        needed.extend(&function[value].args);
        if let Some((block, position)) = param_places[value] {
            let arg = |&(source, edge): &(Block, usize)| {
                function[source].terminator.edges()[edge].args[position as usize]
            };
            needed.extend(incoming[block].iter().map(arg));
        }
    }

    retain_params(function, &order, |param| is_live[param]);
    for &block in &order {
        function[block].insts.retain(|&value| is_live[value]);
    }
}
