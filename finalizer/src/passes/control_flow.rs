//! Straightens the control-flow graph.

use cranelift_entity::SecondaryMap;

use crate::analysis::Graph;
use crate::ir::{Aliases, Block, Edge, Exit, Function, Op};

/// Turns branches that can only go one way into jumps.
pub(super) fn fold_branches(function: &mut Function) {
    for data in function.blocks.values_mut() {
        let Exit::Branch(condition, [yes, no]) = &data.exit else {
            continue;
        };
        let taken = match function.insts[*condition].op {
            Op::Const(0) | Op::Undefined => no,
            Op::Const(_) => yes,
            _ if yes == no => yes,
            _ => continue,
        };
        data.exit = Exit::Jump(taken.clone());
    }
}

/// Lets edges lead past blocks that do nothing but jump.
pub(super) fn skip_empty_blocks(function: &mut Function) {
    let order = Graph::order_of(function);
    // Backwards, so that an empty block's own edge has been shortened before it is copied.
    for &block in order.iter().rev() {
        for index in 0..function[block].exit.edges().len() {
            let target = &function[function[block].exit.edges()[index].target];
            if let Exit::Jump(onward) = &target.exit
                && target.params.is_empty()
                && target.insts.is_empty()
            {
                let onward = onward.clone();
                function[block].exit.edges_mut()[index] = onward;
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
        .flat_map(|&block| function[block].exit.targets())
    {
        ways_in[target] += 1;
    }
    let mut aliases = Aliases::default();
    for &block in &order {
        while let Exit::Jump(Edge { target, args }) = function[block].exit.clone()
            && ways_in[target] == 1
        {
            let next = std::mem::take(&mut function[target]);
            for (&param, arg) in next.params.iter().zip(args) {
                aliases.insert(param, arg);
            }
            function[block].insts.extend(next.insts);
            function[block].exit = next.exit;
        }
    }
    aliases.apply(function, &order);
}
