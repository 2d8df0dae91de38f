//! Loads and stores through the SMMU's page table.
//!
//! An access that is misaligned, not permitted, or a store to a line that may be reserved, is
//! refused before it has any effect.

use std::mem::offset_of;

use axi::{PAGE_BYTES, Permissions};
use iced_x86::Code::*;
use iced_x86::Register::{self, CL, EAX, ECX, EDX, ESI, RAX, RCX, RDX, RSI};
use nyuzi_isa::{Access, Instruction, LINE_BYTES, Register as Guest, Scalar, Vector};

use super::assembler::{Arg, Label, at, indexed};
use super::flow::Translator;
use super::homes::{PAGE_TABLE, WORKSPACE, wide};
use super::run::{Shared, field};
use super::scalar::narrow;
use crate::semantics::ALL_LANES;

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
                self.put_vector(field!(addresses), base);
                return self.each_lane(is_store, Vector(data.number()), offset, mask, refused);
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
    fn locate(&mut self, address: Register, bytes: u32, is_store: bool, refused: Label) -> Arg {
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

    /// A gather or scatter, whose base is in the workspace.
    fn each_lane(
        &mut self,
        is_store: bool,
        data: Vector,
        offset: i32,
        mask: Option<Scalar>,
        refused: Label,
    ) {
        if is_store {
            self.put_vector(field!(values), data);
        }
        match mask {
            Some(mask) => self.extend_into(ECX, self.homes.scalar(mask), Access::U16),
            None => self.copy(ECX, i32::from(ALL_LANES).into()),
        }
        self.copy(EAX, offset.into());
        let subroutine =
            self.lane_loops[usize::from(is_store)].get_or_insert_with(|| self.asm.label());
        self.asm.jump(Call_rel32_64, *subroutine);
        self.asm.jump(Jne_rel32_64, refused);
        if !is_store {
            self.load_lanes(data, field!(values), mask);
        }
    }

    /// The subroutines of gathers and scatters. Each takes the offset in `eax` and the mask in
    /// `ecx`, and clears the zero flag if it refuses.
    pub(super) fn lane_loop_bodies(&mut self) {
        let lane_of = |offset: usize, bytes| indexed(WORKSPACE, RDX, bytes, offset as i32);
        let address = lane_of(offset_of!(Shared, addresses), 4);
        let value = lane_of(offset_of!(Shared, values), 4);
        let pointer = lane_of(offset_of!(Shared, pointers), 8);
        let (offset, mask) = (field!(lane_offset), field!(lanes_to_store));
        for (label, is_store) in self.lane_loops.into_iter().zip([false, true]) {
            let Some(label) = label else { continue };
            let done = self.asm.label();
            self.asm.bind(label);
            self.asm.emit(Push_r64, (RDX,));
            self.asm.emit(Push_r64, (RSI,));
            self.asm.emit(Mov_rm32_r32, (offset, EAX));
            self.asm.emit(Mov_rm32_r32, (mask, ECX));
            self.copy(ESI, ECX.into());
            self.asm.emit(Test_rm32_r32, (ESI, ESI));
            self.asm.jump(Je_rel32_64, done);
            self.lane_loop(|this| {
                this.copy(EAX, address);
                this.asm.emit(Add_r32_rm32, (EAX, offset));
                let memory = this.locate(EAX, 4, is_store, done);
                if is_store {
                    this.asm.emit(Lea_r64_m, (RAX, memory));
                    this.asm.emit(Mov_rm64_r64, (pointer, RAX));
                } else {
                    this.copy(EAX, memory);
                    this.asm.emit(Mov_rm32_r32, (value, EAX));
                }
            });
            // A scatter stores only when it knows that all its lanes can.
            if is_store {
                self.copy(ESI, mask);
                self.lane_loop(|this| {
                    this.asm.emit(Mov_r64_rm64, (RCX, pointer));
                    this.copy(EAX, value);
                    this.asm.emit(Mov_rm32_r32, (at(RCX, 0), EAX));
                });
            }
            self.asm.bind(done);
            self.asm.emit(Test_rm32_r32, (ESI, ESI));
            self.asm.emit(Pop_r64, (RSI,));
            self.asm.emit(Pop_r64, (RDX,));
            self.asm.emit(Retnq, ());
        }
    }

    /// Takes each bit out of `esi`, which has some, after running `body` with its number in `rdx`.
    fn lane_loop(&mut self, body: impl FnOnce(&mut Self)) {
        let again = self.asm.here();
        self.asm.emit(Tzcnt_r32_rm32, (EDX, ESI));
        body(self);
        self.asm.emit(VEX_Blsr_r32_rm32, (ESI, ESI));
        self.asm.jump(Jne_rel32_64, again);
    }
}
