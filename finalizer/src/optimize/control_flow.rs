//! Straightens the control-flow graph.

use cranelift_entity::SecondaryMap;

use crate::analysis::Graph;
use crate::ir::{Aliases, Block, Edge, Function, Op, Terminator};

/// Turns branches that can only go one way into jumps.
pub(super) fn fold_branches(function: &mut Function) {
    for data in function.blocks.values_mut() {
        let Terminator::Branch(condition, [yes, no]) = &data.terminator else {
            continue;
        };
        let taken = match function.insts[*condition].op {
            Op::Const(0) | Op::Undefined => no,
            Op::Const(_) => yes,
            _ if yes == no => yes,
            _ => continue,
        };
        data.terminator = Terminator::Jump(taken.clone());
    }
}

/// Lets edges lead past blocks that do nothing but jump.
pub(super) fn skip_empty_blocks(function: &mut Function) {
    let order = Graph::order_of(function);
    // Backwards, so that an empty block's own edge has been shortened before it is copied.
    for &block in order.iter().rev() {
        for index in 0..function[block].terminator.edges().len() {
            let target = &function[function[block].terminator.edges()[index].target];
            if let Terminator::Jump(onward) = &target.terminator
                && target.params.is_empty()
                && target.insts.is_empty()
            {
                let onward = onward.clone();
                function[block].terminator.edges_mut()[index] = onward;
            }
        }
    }
}

/// Appends each block that has one way in, by a jump, to its predecessor.
pub(super) fn merge_blocks(function: &mut Function) {
    let order = Graph::order_of(function);
    let mut ways_in: SecondaryMap<Block, u32> = SecondaryMap::new();
    for target in order
        .iter()
        .flat_map(|&block| function[block].terminator.targets())
    {
        ways_in[target] += 1;
    }
    let mut aliases = Aliases::default();
    for &block in &order {
        while let Terminator::Jump(Edge { target, args }) = function[block].terminator.clone()
            && ways_in[target] == 1
        {
            let next = std::mem::take(&mut function[target]);
            for (&param, arg) in next.params.iter().zip(args) {
                aliases.insert(param, arg);
            }
            function[block].insts.extend(next.insts);
            function[block].terminator = next.terminator;
        }
    }
    aliases.apply(function, &order);
}
