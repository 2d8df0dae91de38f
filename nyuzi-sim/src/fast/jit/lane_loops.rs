//! Gathers and scatters as loops over their enabled lanes, each of which looks its own page up.

use std::mem::offset_of;

use iced_x86::Code::*;
use iced_x86::Register::{EAX, ECX, EDX, ESI, RAX, RCX, RDX, RSI};

use super::assembler::{Label, at, indexed};
use super::compiler::Compiler;
use super::locations::WORKSPACE;
use super::memory::permission;
use super::operands::Transfer;
use super::run::{Shared, field};
use crate::semantics::ALL_LANES;

impl Compiler<'_> {
    /// It also widens the span in `Shared::span`, unless it is a scatter with AVX2, which has none.
    pub(super) fn lane_by_lane(&mut self, transfer: Transfer, refused: Label) {
        let Transfer {
            is_store,
            offset,
            mask,
            ..
        } = transfer;
        let [data, base] = transfer.vectors();
        self.put_vector(field!(addresses), base);
        if is_store {
            self.put_vector(field!(values), data);
        }
        match mask {
            Some(mask) => self.mask_as_number(ECX, mask),
            None => self.copy(ECX, i32::from(ALL_LANES).into()),
        }
        self.copy(EAX, offset.into());
        let subroutine = if is_store {
            &mut self.scatter_loop
        } else {
            &mut self.gather_loop
        };
        let subroutine = subroutine.get_or_insert_with(|| self.asm.label());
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
        let offset = field!(lane_offset);
        let mask = field!(lanes_to_store);
        for (label, is_store) in [(self.gather_loop, false), (self.scatter_loop, true)] {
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
                if is_store {
                    this.require_unreserved(EAX, field!(reserved.lines), done);
                }
                let memory = this.look_up(EAX, 4, permission(is_store), done);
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
            if self.target.has_avx512 || !is_store {
                self.copy(EAX, address);
                self.asm.emit(Add_r32_rm32, (EAX, offset));
                self.widen_span(permission(is_store));
                self.copy(ESI, 0.into());
            }
            self.asm.bind(done);
            self.asm.emit(Test_rm32_r32, (ESI, ESI));
            self.asm.emit(Pop_r64, (RSI,));
            self.asm.emit(Pop_r64, (RDX,));
            self.asm.emit(Retnq, ());
        }
    }

    /// Runs `body` for each lane of the mask in `esi`, which is not empty, with the lane's number in
    /// `rdx`. A lane's bit is cleared after its turn, so `esi` ends as 0 unless `body` jumps out.
    fn lane_loop(&mut self, body: impl FnOnce(&mut Self)) {
        let again = self.asm.here();
        self.asm.emit(Tzcnt_r32_rm32, (EDX, ESI));
        body(self);
        self.asm.emit(VEX_Blsr_r32_rm32, (ESI, ESI));
        self.asm.jump(Jne_rel32_64, again);
    }
}
