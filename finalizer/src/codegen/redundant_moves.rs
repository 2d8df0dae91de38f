//! The pass `redundant-moves`: removes the moves that register allocation leaves without need.
//!
//! ```text
//! s4 = slot0; use s4; slot0 = s4     ►    s4 = slot0; use s4
//! ```
//!
//! `regalloc2` stores a value to its slot each time that it leaves a register, even if it is there
//! already, and may load it only to store it again. On Nyuzi each such store takes ten cycles.

use regalloc2::{
    Allocation, Block, Edit, Function, Inst, InstOrEdit, OperandKind, Output, PReg, VReg,
};

use super::allocate::Numbered;
use super::machine::{Machine, VECTOR};

/// Beyond this many blocks times cells, the moves stay.
const MAX_FACTS: usize = 1 << 20;
const REGISTERS: usize = 64;

/// Numbers all that can hold a value: the registers, and after those the slots.
fn cell(allocation: Allocation) -> Option<usize> {
    let slot = allocation.as_stack().map(|slot| REGISTERS + slot.index());
    allocation.as_reg().map(number).or(slot)
}

fn number(register: PReg) -> usize {
    2 * register.hw_enc() + usize::from(register.class() == VECTOR)
}

#[derive(Clone, Copy)]
enum Step {
    /// The index of an edit, and its cells.
    Move(usize, usize, usize),
    Inst(Inst),
}

struct Code<'a> {
    function: &'a Numbered<'a>,
    output: &'a Output,
    blocks: Vec<Vec<Step>>,
    cells: usize,
}

pub(crate) fn remove_redundant_moves(machine: &mut Machine) {
    if let Some(mut output) = machine.allocation.take() {
        remove_from(&Numbered::new(machine), &mut output);
        machine.allocation = Some(output);
    }
}

fn remove_from(function: &Numbered<'_>, output: &mut Output) {
    let cells = REGISTERS + output.num_spillslots;
    if output.num_spillslots == 0 || cells * function.num_blocks() > MAX_FACTS {
        return;
    }
    let mut indices = 0..;
    let mut step = |step| match step {
        InstOrEdit::Inst(inst) => Some(Step::Inst(inst)),
        InstOrEdit::Edit(&Edit::Move { from, to }) => {
            Some(Step::Move(indices.next()?, cell(from)?, cell(to)?))
        }
    };
    let steps = |index| {
        let steps = output.block_insts_and_edits(function, Block::new(index));
        steps.filter_map(&mut step).collect()
    };
    let code = Code {
        function,
        output,
        blocks: (0..function.num_blocks()).map(steps).collect(),
        cells,
    };
    let mut is_kept = code.needed_moves(&code.changing_moves()).into_iter();
    output.edits.retain(|_| is_kept.next() == Some(true));
}

impl Code<'_> {
    fn operands(&self, inst: Inst, kind: OperandKind) -> impl Iterator<Item = (usize, VReg)> {
        let operands = self.function.inst_operands(inst).iter();
        let operands = operands.zip(self.output.inst_allocs(inst));
        operands
            .filter(move |(it, _)| it.kind() == kind && it.as_fixed_nonallocatable().is_none())
            .filter_map(|(operand, &allocation)| Some((cell(allocation)?, operand.vreg())))
    }

    /// Which moves may put a value where it is not yet.
    ///
    /// A value's definition need not erase its copies from an earlier iteration of a loop: some path
    /// to it has none, so none is known there.
    fn changing_moves(&self) -> Vec<bool> {
        let mut changes = vec![true; self.output.edits.len()];
        let mut on_entry: Vec<Option<Vec<Option<VReg>>>> = vec![None; self.blocks.len()];
        on_entry[0] = Some(vec![None; self.cells]);
        let mut is_settled = false;
        while !std::mem::replace(&mut is_settled, true) {
            for (block, steps) in self.blocks.iter().enumerate() {
                let Some(mut held) = on_entry[block].clone() else {
                    continue;
                };
                for &step in steps {
                    match step {
                        Step::Move(index, from, to) => {
                            changes[index] = held[from].is_none() || held[from] != held[to];
                            held[to] = held[from];
                        }
                        Step::Inst(inst) => self.note_values(inst, &mut held),
                    }
                }
                for next in self.function.block_succs(Block::new(block)) {
                    let known = on_entry[next.index()].get_or_insert_with(|| held.clone());
                    for (known, held) in known.iter_mut().zip(&held) {
                        if known != held && known.take().is_some() {
                            is_settled &= next.index() > block;
                        }
                    }
                }
            }
        }
        changes
    }

    fn note_values(&self, inst: Inst, held: &mut [Option<VReg>]) {
        let [uses, defs] = [OperandKind::Use, OperandKind::Def].map(|it| self.operands(inst, it));
        for (cell, value) in uses.chain(defs) {
            held[cell] = Some(value);
        }
        for register in self.function.inst_clobbers(inst) {
            held[number(register)] = None;
        }
    }

    /// Which of the moves that change something are read afterwards.
    fn needed_moves(&self, changes: &[bool]) -> Vec<bool> {
        let mut is_needed = vec![false; changes.len()];
        let mut on_exit = vec![vec![false; self.cells]; self.blocks.len()];
        let mut is_settled = false;
        while !std::mem::replace(&mut is_settled, true) {
            for (block, steps) in self.blocks.iter().enumerate().rev() {
                let mut is_live = on_exit[block].clone();
                for &step in steps.iter().rev() {
                    match step {
                        Step::Move(index, from, to) if changes[index] => {
                            is_needed[index] = std::mem::take(&mut is_live[to]);
                            is_live[from] |= is_needed[index];
                        }
                        Step::Move(..) => {}
                        Step::Inst(inst) => {
                            for (kind, live) in
                                [(OperandKind::Def, false), (OperandKind::Use, true)]
                            {
                                self.operands(inst, kind)
                                    .for_each(|(at, _)| is_live[at] = live);
                            }
                        }
                    }
                }
                for earlier in self.function.block_preds(Block::new(block)) {
                    for (known, &live) in on_exit[earlier.index()].iter_mut().zip(&is_live) {
                        if live && !std::mem::replace(known, true) {
                            is_settled &= earlier.index() < block;
                        }
                    }
                }
            }
        }
        is_needed
    }
}
