//! Loads and stores through the SMMU's page table.
//!
//! An access that is misaligned, not permitted, or a store to a line that may be reserved, is
//! refused before it has any effect.

use axi::{PAGE_BYTES, Permissions};
use iced_x86::Code::*;
use iced_x86::Register::{self, AL, CL, EAX, ECX, EDX, RAX, RCX, RDX};
use nyuzi_isa::{Access, Instruction, LINE_BYTES, Register as Guest, Scalar, Vector};

use super::assembler::{Arg, Label, at, indexed, narrow, wide};
use super::compiler::Compiler;
use super::gather::Gather;
use super::locations::PAGE_TABLE;
use super::run::field;
use crate::semantics::Reserved;

impl Compiler<'_> {
    pub(super) fn transfer(&mut self, instruction: Instruction) {
        let (Instruction::Load {
            access,
            data,
            base,
            offset,
            mask,
        }
        | Instruction::Store {
            access,
            data,
            base,
            offset,
            mask,
        }) = instruction
        else {
            unreachable!("only loads and stores transfer");
        };
        let is_store = matches!(instruction, Instruction::Store { .. });
        let refused = self.refusal();
        let base = match base {
            Guest::Scalar(base) => self.locations.scalar(base),
            Guest::Vector(base) => {
                let data = Vector(data.number());
                let gather = Gather {
                    is_store,
                    data,
                    base,
                    offset,
                    mask,
                };
                return self.gather(gather, refused);
            }
        };
        let mut address = self.in_register(base, EAX);
        if offset != 0 {
            self.asm.emit(Lea_r32_m, (EAX, at(wide(address), offset)));
            address = EAX;
        }
        match (access, Scalar(data.number())) {
            (Access::Sync, data) if is_store => return self.store_sync(address, data, refused),
            (Access::Sync, data) => return self.load_sync(address, data, refused),
            _ => {}
        }
        let memory = self.locate(address, access.bytes(), is_store, refused);
        match (data, is_store) {
            (Guest::Vector(data), false) => self.load_lanes(data, memory, mask),
            (Guest::Vector(data), true) => self.store_lanes(memory, data, mask),
            (Guest::Scalar(data), false) => {
                let out = self.locations.scalar(data).register().unwrap_or(EAX);
                self.extend_into(out, memory, access);
                self.set_scalar(data, out.into());
            }
            (Guest::Scalar(data), true) => self.store_scalar(address, data, access),
        }
    }

    /// The host memory for an ordinary access.
    pub(super) fn locate(
        &mut self,
        address: Register,
        bytes: u32,
        is_store: bool,
        refused: Label,
    ) -> Arg {
        if is_store {
            self.require_unreserved(address, field!(reserved.lines), refused);
            self.look_up(address, bytes, &[Permissions::WRITE], refused)
        } else {
            self.look_up(address, bytes, &[Permissions::READ], refused)
        }
    }

    /// The host memory at a device address. It leaves the distance between the two in `rcx`.
    fn look_up(
        &mut self,
        address: Register,
        bytes: u32,
        needs: &[Permissions],
        refused: Label,
    ) -> Arg {
        if bytes > 1 {
            (self.asm).emit(Test_rm8_imm8, (narrow(address.into(), 1), bytes as i32 - 1));
            self.asm.jump(Jne_rel32_64, refused);
        }
        self.copy(ECX, address.into());
        self.asm
            .emit(Shr_rm32_imm8, (ECX, PAGE_BYTES.ilog2() as i32));
        (self.asm).emit(Mov_r64_rm64, (RCX, indexed(PAGE_TABLE, RCX, 8, 0)));
        for need in needs {
            self.asm.emit(Test_rm8_imm8, (CL, need.bits() as i32));
            self.asm.jump(Je_rel32_64, refused);
        }
        self.asm.emit(And_rm64_imm32, (RCX, -(PAGE_BYTES as i32)));
        indexed(RCX, wide(address), 1, 0)
    }

    /// Puts the number of an address's line in the low bits of `rcx`.
    fn line_number(&mut self, address: Register) {
        (self.asm).emit(
            VEX_Rorx_r32_rm32_imm8,
            (ECX, address, LINE_BYTES.ilog2() as i32),
        );
    }

    fn require_unreserved(&mut self, address: Register, lines: Arg, refused: Label) {
        self.line_number(address);
        self.asm.emit(VEX_Shrx_r64_rm64_r64, (RCX, lines, RCX));
        self.asm.emit(Test_rm8_imm8, (CL, 1));
        self.asm.jump(Jne_rel32_64, refused);
    }

    /// Does what [`Reserved::reserve`] does.
    fn load_sync(&mut self, address: Register, data: Scalar, refused: Label) {
        let memory = self.locate(address, 4, false, refused);
        self.asm
            .emit(Mov_rm32_r32, (field!(reserved.address), address));
        self.copy(ECX, memory);
        self.asm.emit(Mov_rm32_r32, (field!(reserved.value), ECX));
        self.line_number(address);
        self.asm.emit(Mov_r64_rm64, (RAX, field!(reserved.others)));
        self.asm.emit(Bts_rm64_r64, (RAX, RCX));
        self.asm.emit(Mov_rm64_r64, (field!(reserved.lines), RAX));
        self.set_scalar(data, field!(reserved.value));
    }

    /// Does what [`Reserved::redeem`] does, and then compares and swaps.
    fn store_sync(&mut self, address: Register, data: Scalar, refused: Label) {
        self.asm
            .emit(Cmp_r32_rm32, (address, field!(reserved.address)));
        self.asm.jump(Jne_rel32_64, refused);
        self.require_unreserved(address, field!(reserved.others), refused);
        let memory = self.look_up(
            address,
            4,
            &[Permissions::READ, Permissions::WRITE],
            refused,
        );
        self.asm.emit(Lea_r64_m, (RCX, memory));
        self.asm.emit(Mov_r64_rm64, (RAX, field!(reserved.others)));
        self.asm.emit(Mov_rm64_r64, (field!(reserved.lines), RAX));
        (self.asm).emit(
            Mov_rm32_imm32,
            (field!(reserved.address), Reserved::NOWHERE as i32),
        );
        self.asm.emit(Push_r64, (RDX,));
        self.copy(EDX, self.locations.scalar(data));
        self.copy(EAX, field!(reserved.value));
        self.asm.emit_locked(Cmpxchg_rm32_r32, (at(RCX, 0), EDX));
        self.asm.emit(Pop_r64, (RDX,));
        self.copy(EAX, 0.into());
        self.asm.emit(Sete_rm8, (AL,));
        self.set_scalar(data, EAX.into());
    }

    fn store_scalar(&mut self, address: Register, data: Scalar, access: Access) {
        self.asm.emit(Add_r64_rm64, (RCX, wide(address)));
        let data = self.in_register(self.locations.scalar(data), EAX);
        let code = match access.bytes() {
            1 => Mov_rm8_r8,
            2 => Mov_rm16_r16,
            _ => Mov_rm32_r32,
        };
        (self.asm).emit(code, (at(RCX, 0), narrow(data.into(), access.bytes())));
    }
}
