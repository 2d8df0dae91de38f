//! The order in which blocks are emitted, once allocation has shown which of them are empty.

use regalloc2::{Block, InstOrEdit, Output};

use super::allocate::Numbered;
use super::machine::{Form, Machine};
use crate::ir::Heat;

/// For each block, the first one from there on that does more than jump.
pub(super) fn destinations(machine: &Machine, code: &Numbered<'_>, output: &Output) -> Vec<Block> {
    let mut destinations: Vec<Block> = (0..machine.blocks.len()).map(Block::new).collect();
    let does_nothing = |step: InstOrEdit<'_>| match step {
        InstOrEdit::Inst(inst) => {
            matches!(code.insts[inst.index()].form, Form::Undefined | Form::Jump)
        }
        InstOrEdit::Edit(_) => false,
    };
    let is_empty: Vec<bool> = destinations
        .iter()
        .map(|&block| output.block_insts_and_edits(code, block).all(does_nothing))
        .collect();
    for index in (0..destinations.len()).rev().filter(|&it| is_empty[it]) {
        let next = machine.blocks[index].successors[0];
        if next.index() > index {
            destinations[index] = destinations[next.index()];
        } else if !is_empty[next.index()] {
            // An empty block that is jumped back to may be part of an empty loop, and so must stay.
            destinations[index] = next;
        }
    }
    destinations
}

/// Blocks are emitted in the order of these fields.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    heat: Heat,
    is_out_of_line: bool,
    /// Twice the index, plus 1. The blocks of a branch's edges fit in after the branch.
    position: usize,
    index: usize,
}

/// Hot blocks first. The moves of an edge stay behind their branch only if they are in the way of
/// nothing: on the way back to a loop's start, or on to the next block.
pub(super) fn order(machine: &Machine, destinations: &[Block]) -> Vec<Block> {
    let blocks = &machine.blocks;
    let is_branch = |&index: &usize| matches!(blocks[index].terminator.form, Form::Branch { .. });
    let remains = |&index: &usize| destinations[index].index() == index;
    let mut ranks = Vec::new();
    let mut next_of_heat = [None; 3];
    for index in (0..blocks.len()).rev().filter(remains) {
        let block = &blocks[index];
        let next = &mut next_of_heat[block.heat as usize];
        let mut rank = Rank {
            heat: block.heat,
            is_out_of_line: false,
            position: 2 * index + 1,
            index,
        };
        // The two blocks after a branch are those of its edges.
        match (index.saturating_sub(2)..index).rfind(is_branch) {
            Some(branch) => {
                let target = destinations[block.successors[0].index()];
                let is_forward = target.index() > index;
                rank.is_out_of_line = is_forward && Some(target) != *next;
                rank.position = 2 * branch + if is_forward { 3 } else { 2 };
            }
            None => *next = Some(Block::new(index)),
        }
        ranks.push(rank);
    }
    ranks.sort_unstable();
    debug_assert_eq!(ranks[0].index, 0, "the entry comes first");
    ranks.iter().map(|rank| Block::new(rank.index)).collect()
}
