//! Instructions that look across the lanes of a wavefront.

use hsail::{Instruction, Opcode};

use super::registers::Words;
use super::{Lifted, Lifter};
use crate::ir::{Type, Val};
use crate::library::bits::{low_bits, population_count};

impl<'b> Lifter<'b> {
    pub(super) fn lift_cross_lane(&self, instruction: &Instruction) -> Lifted {
        let b = self.builder;
        let operands = &instruction.operands;
        let active = self.builder.active();
        let votes = || (self.registers.read(&operands[1], hsail::Type::B1) & active).ballot();
        match instruction.opcode {
            Opcode::ActiveLaneCount => {
                self.write_result(instruction, Ok(population_count(votes())))
            }
            Opcode::ActiveLaneId => {
                let before = active.ballot() & low_bits(b.word(0), b.lane_id());
                self.write_result(instruction, Ok(population_count(before)))
            }
            Opcode::ActiveLaneMask => {
                let parts = [votes(), b.word(0), b.word(0), b.word(0)];
                for (register, part) in operands[0].elements().iter().zip(parts) {
                    self.registers.write(register, part);
                }
                Ok(())
            }
            _ => self.permute(instruction),
        }
    }

    fn permute(&self, instruction: &Instruction) -> Lifted {
        let operands = &instruction.operands;
        let ty = instruction.ty;
        let lane = self.registers.read(&operands[2], hsail::Type::U32);
        let uses_identity = self.registers.read(&operands[4], hsail::Type::B1);
        let [source, identity] =
            [1, 3].map(|index| self.registers.read_words(&operands[index], ty));
        if ty == hsail::Type::B1 {
            let fetched = source[0].to_number(Type::Word).shuffle(lane).ne(0);
            return self.write_result(instruction, Ok(uses_identity.select(identity[0], fetched)));
        }
        let choose = |(word, identity)| uses_identity.select(identity, Val::shuffle(word, lane));
        let words: Words<'b> = source.into_iter().zip(identity).map(choose).collect();
        self.registers.write_words(&operands[0], &words);
        Ok(())
    }
}
