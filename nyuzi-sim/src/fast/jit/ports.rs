//! Reads of the controller's wavefront registers, which its preview answers without a call.

use iced_x86::Code::*;
use iced_x86::Register::{EAX, RAX};
use nyuzi_isa::{Instruction, Scalar};

use super::Site;
use super::assembler::{Label, at};
use super::compiler::Compiler;
use super::run::field;
use super::strategy::{FIRST_PREVIEWED, NEXT};
use super::vector::ADD;
use crate::controller::WavefrontRegisters;

impl Compiler<'_> {
    /// Calls out if the address is not the site's usual one, or the preview has run out.
    pub(super) fn read_preview(&mut self, site: &Site) {
        let done = self.asm.label();
        let missed = self.cold_path(move |this| {
            this.call_out();
            this.asm.jump(Jmp_rel32_64, done);
        });
        let Instruction::Load {
            data, base, offset, ..
        } = site.instruction
        else {
            unreachable!("only loads are previewed");
        };
        let address = site.hint.expect("a previewed load has a hint");
        let dest = Scalar(data.number());
        let base = Scalar(base.number());
        let usual_base = (address as i32).wrapping_sub(offset);
        (self.asm).emit(Cmp_rm32_imm32, (self.locations.scalar(base), usual_base));
        self.asm.jump(Jne_rel32_64, missed);
        self.asm.emit(Mov_r64_rm64, (RAX, field!(wavefront)));
        let result = self.locations.scalar(dest).register().unwrap_or(EAX);
        if address == NEXT {
            let found = self.asm.label();
            let next_group = self.cold_path(move |this| this.next_group(found, missed));
            self.asm.emit(Cmp_r64_rm64, (RAX, field!(last_wavefront)));
            self.asm.jump(Je_rel32_64, next_group);
            (self.asm).emit(Add_rm64_imm8, (RAX, size_of::<WavefrontRegisters>() as i32));
            self.asm.bind(found);
            self.asm.emit(Mov_rm64_r64, (field!(wavefront), RAX));
            self.copy(result, field!(lane_mask));
        } else {
            let offset = address - FIRST_PREVIEWED;
            self.asm.emit(Test_rm64_r64, (RAX, RAX));
            self.asm.jump(Je_rel32_64, missed);
            self.copy(result, at(RAX, offset as i32));
            (self.asm).emit(Add_r32_rm32, (result, field!(group).plus(offset as usize)));
        }
        self.set_scalar(dest, result.into());
        self.asm.bind(done);
    }

    /// Moves on to the preview's next work-group, with its first wavefront in `rax`.
    fn next_group(&mut self, found: Label, missed: Label) {
        self.asm.emit(Cmp_rm32_imm8, (field!(groups_left), 0));
        self.asm.jump(Je_rel32_64, missed);
        self.asm.emit(Sub_rm32_imm8, (field!(groups_left), 1));
        let sum = self.temporaries()[0];
        for offset in (0..size_of::<WavefrontRegisters>()).step_by(self.target.part_bytes()) {
            let group = field!(group).plus(offset);
            self.apply(ADD, sum, group, field!(group_step).plus(offset));
            self.put_part(group, sum);
        }
        self.asm.emit(Mov_r64_rm64, (RAX, field!(first_wavefront)));
        self.asm.jump(Jmp_rel32_64, found);
    }
}
