//! Jumps, and the ways out of compiled code.

use iced_x86::Code::{self, *};
use iced_x86::Register::{EAX, ECX, RAX, RCX};
use nyuzi_isa::{Instruction, Scalar};

use super::assembler::{Label, at, indexed};
use super::compiler::Compiler;
use super::plan::entry_at;
use super::run::{Exit, field};
use super::{CHECKPOINT_BYTES, Site};

/// A slot of the jump table has an address, and the distance from the slot's end to its code.
const SLOT_BYTES: i32 = 8;

impl Compiler<'_> {
    /// Compiles what a site does to the program counter. Returns whether the next one can follow.
    pub(super) fn branch(&mut self, site: &Site) -> bool {
        let relative = |offset| site.pc.wrapping_add_signed(offset);
        let link = (relative(4) as i32).into();
        match site.instruction {
            Instruction::BranchIfZero { test, offset } => {
                self.branch_if(test, [Je_rel32_64, Jne_rel32_64], relative(offset));
                return true;
            }
            Instruction::BranchIfNotZero { test, offset } => {
                self.branch_if(test, [Jne_rel32_64, Je_rel32_64], relative(offset));
                return true;
            }
            Instruction::Branch { offset } => self.jump(relative(offset)),
            Instruction::Call { offset } => {
                self.set_scalar(Scalar::RA, link);
                self.jump(relative(offset));
            }
            Instruction::BranchRegister { target } => {
                self.copy(ECX, self.locations.scalar(target));
                self.jump_to_ecx();
            }
            Instruction::CallRegister { target } => {
                self.copy(ECX, self.locations.scalar(target));
                self.set_scalar(Scalar::RA, link);
                self.jump_to_ecx();
            }
            _ => return true,
        }
        false
    }

    fn branch_if(&mut self, test: Scalar, [taken, not_taken]: [Code; 2], target: u32) {
        let location = self.locations.scalar(test);
        match location.register() {
            Some(register) => self.asm.emit(Test_rm32_r32, (register, register)),
            None => self.asm.emit(Cmp_rm32_imm8, (location, 0)),
        }
        let site = &self.sites[self.current];
        if site.jumps > site.runs / 2 {
            let past = self.asm.label();
            let deferred = self.deferred;
            self.asm.jump(not_taken, past);
            self.jump(target);
            self.asm.bind(past);
            self.deferred = deferred;
        } else {
            let cold = self.cold_path(move |this| this.jump(target));
            self.asm.jump(taken, cold);
        }
    }

    fn jump(&mut self, target: u32) {
        if let Some(entry) = entry_at(self.sites, target).and_then(|index| self.labels[index]) {
            self.settle();
            self.asm.jump(Jns_rel32_64, entry);
        }
        let exit = self.add_exit(Some(target), false);
        self.leave(exit);
    }

    /// An indirect jump stays in the region if the jump table has its target.
    fn jump_to_ecx(&mut self) {
        self.asm.emit(Mov_rm32_r32, (field!(target), ECX));
        self.settle();
        let outside = self.exit_path(None, false);
        self.asm.jump(Js_rel32_64, outside);
        let table = *self.jump_table.get_or_insert_with(|| self.asm.label());
        let index_bits = (self.jump_table_slots() - 1) * 4;
        self.asm.emit(And_rm32_imm32, (ECX, index_bits as i32));
        self.asm.emit_with_label(Lea_r64_m, RAX, table);
        let slot_end = indexed(RAX, RCX, SLOT_BYTES as u32 / 4, SLOT_BYTES);
        self.asm.emit(Lea_r64_m, (RAX, slot_end));
        self.copy(ECX, at(RAX, -SLOT_BYTES));
        self.asm.emit(Cmp_r32_rm32, (ECX, field!(target)));
        self.asm.jump(Jne_rel32_64, outside);
        self.asm.emit(Movsxd_r64_rm32, (RCX, at(RAX, -4)));
        self.asm.emit(Add_r64_rm64, (RAX, RCX));
        self.asm.emit(Jmp_rm64, (RAX,));
    }

    fn jump_table_slots(&self) -> usize {
        (self.sites.len() + 1).next_power_of_two()
    }

    /// The table is indexed by the low bits of an address. The busiest target of a slot gets it.
    pub(super) fn emit_jump_table(&mut self) {
        let Some(table) = self.jump_table else { return };
        let mut slots: Vec<Option<(&Site, Label)>> = vec![None; self.jump_table_slots()];
        for ((site, plan), label) in self.sites.iter().zip(&self.plans).zip(&self.labels) {
            let index = site.pc as usize / 4 % slots.len();
            if plan.is_in_jump_table && slots[index].is_none_or(|(old, _)| old.runs < site.runs) {
                slots[index] = label.map(|label| (site, label));
            }
        }
        self.asm.align(SLOT_BYTES as usize);
        self.asm.bind(table);
        for (index, slot) in slots.into_iter().enumerate() {
            // An empty slot has an address that belongs in the next one.
            let (pc, label) = slot.map_or(((index as u32 + 1) * 4, table), |it| (it.0.pc, it.1));
            self.asm.data(&pc.to_le_bytes());
            self.asm.distance_to(label);
        }
    }

    /// Goes from the site at hand to the instruction after it, at `pc`.
    pub(super) fn go_on(&mut self, pc: u32) {
        let is_checkpoint = pc.is_multiple_of(CHECKPOINT_BYTES);
        let next = self.current + 1;
        if self.sites.get(next).is_none_or(|next| next.pc != pc) {
            let exit = self.add_exit(Some(pc), !is_checkpoint);
            self.leave(exit);
        } else if self.plans[next].begins_stretch {
            self.settle();
            if is_checkpoint {
                let spent = self.exit_path(Some(pc), false);
                self.asm.jump(Js_rel32_64, spent);
            }
        }
    }

    pub(super) fn add_exit(&mut self, pc: Option<u32>, is_refusal: bool) -> usize {
        self.exits.push(Exit {
            pc,
            is_refusal,
            deferred: self.deferred,
        });
        self.exits.len() - 1
    }

    fn exit_path(&mut self, pc: Option<u32>, is_refusal: bool) -> Label {
        self.cold_path(move |this| {
            let exit = this.add_exit(pc, is_refusal);
            this.leave(exit);
        })
    }

    /// Where to jump to leave the instruction at hand, which has had no effect, to the interpreter.
    pub(super) fn refusal(&mut self) -> Label {
        self.exit_path(Some(self.sites[self.current].pc), true)
    }

    pub(super) fn leave(&mut self, exit: usize) {
        self.asm.emit(Mov_r32_imm32, (EAX, exit as i32));
        self.asm.jump(Jmp_rel32_64, self.epilogue);
    }
}
