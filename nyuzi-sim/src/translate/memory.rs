//! Loads and stores through the SMMU's page table.
//!
//! An access that is misaligned, not permitted, or a store to a line that may be reserved, is
//! refused before it has any effect.

use axi::{PAGE_BYTES, Permissions};
use iced_x86::Code::*;
use iced_x86::Register::{self, CL, EAX, ECX, RCX};
use nyuzi_isa::{Access, Instruction, LINE_BYTES, Register as Guest, Scalar, Vector};

use super::assembler::{Arg, Label, at, indexed};
use super::flow::Translator;
use super::gather::Gather;
use super::homes::{PAGE_TABLE, wide};
use super::run::field;
use super::scalar::narrow;

impl Translator<'_> {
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
        let (is_store, refused) = (
            matches!(instruction, Instruction::Store { .. }),
            self.refusal(),
        );
        let base = match base {
            Guest::Scalar(base) => self.homes.scalar(base),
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
        let memory = self.locate(address, access.bytes(), is_store, refused);
        match (data, is_store) {
            (Guest::Vector(data), false) => self.load_lanes(data, memory, mask),
            (Guest::Vector(data), true) => self.store_lanes(memory, data, mask),
            (Guest::Scalar(data), false) => {
                let out = self.homes.scalar(data).register().unwrap_or(EAX);
                self.extend_into(out, memory, access);
                self.set_scalar(data, out.into());
            }
            (Guest::Scalar(data), true) => self.store_scalar(address, data, access),
        }
    }

    /// The host memory at a device address. It leaves the distance between the two in `rcx`.
    pub(super) fn locate(
        &mut self,
        address: Register,
        bytes: u32,
        is_store: bool,
        refused: Label,
    ) -> Arg {
        if bytes > 1 {
            (self.asm).emit(Test_rm8_imm8, (narrow(address.into(), 1), bytes as i32 - 1));
            self.asm.jump(Jne_rel32_64, refused);
        }
        if is_store {
            (self.asm).emit(
                VEX_Rorx_r32_rm32_imm8,
                (ECX, address, LINE_BYTES.ilog2() as i32),
            );
            (self.asm).emit(VEX_Shrx_r64_rm64_r64, (RCX, field!(reserved), RCX));
            self.asm.emit(Test_rm8_imm8, (CL, 1));
            self.asm.jump(Jne_rel32_64, refused);
        }
        let needed = if is_store {
            Permissions::WRITE
        } else {
            Permissions::READ
        };
        self.copy(ECX, address.into());
        self.asm
            .emit(Shr_rm32_imm8, (ECX, PAGE_BYTES.ilog2() as i32));
        (self.asm).emit(Mov_r64_rm64, (RCX, indexed(PAGE_TABLE, RCX, 8, 0)));
        self.asm.emit(Test_rm8_imm8, (CL, needed.bits() as i32));
        self.asm.jump(Je_rel32_64, refused);
        self.asm.emit(And_rm64_imm32, (RCX, -(PAGE_BYTES as i32)));
        indexed(RCX, wide(address), 1, 0)
    }

    fn store_scalar(&mut self, address: Register, data: Scalar, access: Access) {
        self.asm.emit(Add_r64_rm64, (RCX, wide(address)));
        let data = self.in_register(self.homes.scalar(data), EAX);
        let code = match access.bytes() {
            1 => Mov_rm8_r8,
            2 => Mov_rm16_r16,
            _ => Mov_rm32_r32,
        };
        (self.asm).emit(code, (at(RCX, 0), narrow(data.into(), access.bytes())));
    }
}
