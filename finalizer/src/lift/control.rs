//! Branches and barriers.

use hsail::{Instruction, Opcode, Operand};

use super::{Lifted, Lifter, Refusal};
use crate::ir::{Abort, Block, Heat, Op, Terminator, Type, Val};

impl<'b> Lifter<'b> {
    pub(super) fn lift_control(&self, instruction: &Instruction) -> Lifted {
        let b = self.builder;
        let read = |operand: &Operand| self.registers.read(operand, instruction.ty);
        let next = b.block(Heat::Hot);
        match (instruction.opcode, instruction.operands.as_slice()) {
            (Opcode::Br, [Operand::Label(label)]) => b.jump(self.labels[label.index()]),
            (Opcode::Cbr, [condition, Operand::Label(label)]) => {
                // The first target is laid out first, as the text has it.
                b.branch(!read(condition), next, self.labels[label.index()]);
            }
            (Opcode::Sbr, [index, Operand::Labels(labels)]) => {
                let targets: Vec<Block> = labels
                    .iter()
                    .map(|label| self.labels[label.index()])
                    .collect();
                self.switch(read(index).resize(Type::Word, false), 0, &targets);
            }
            (Opcode::Ret, _) => b.terminate(
                self.end
                    .map_or(Terminator::Return, |end| Terminator::Jump(end.into())),
            ),
            (Opcode::DebugTrap, _) => {
                self.abort_if(b.truth(true), Abort::DebugTrap);
                b.jump(next);
            }
            (Opcode::Barrier, _) => {
                b.effect(Op::Barrier, &[]);
                b.jump(next);
            }
            // The lanes of a wavefront are in step already.
            (Opcode::WaveBarrier, _) => b.jump(next),
            _ => return Err(Refusal::Unsupported),
        }
        b.switch_to(next);
        Ok(())
    }

    /// Goes to the target with the given index by binary search. The first has the index `first`.
    pub(super) fn switch(&self, index: Val<'b>, first: u32, targets: &[Block]) {
        let b = self.builder;
        if targets.iter().all(|&target| target == targets[0]) {
            return b.terminate(
                targets
                    .first()
                    .map_or(Terminator::Return, |&only| Terminator::Jump(only.into())),
            );
        }
        let (lower, upper) = targets.split_at(targets.len() / 2);
        let middle = first + lower.len() as u32;
        let [below, above] = [Heat::Hot; 2].map(|heat| b.block(heat));
        b.branch(index.lt(middle), below, above);
        b.switch_to(below);
        self.switch(index, first, lower);
        b.switch_to(above);
        self.switch(index, middle, upper);
    }
}
