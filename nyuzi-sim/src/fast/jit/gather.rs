//! Gathers and scatters. Each lane has a page of its own to look up, unless all lie in the site's
//! [`Span`].

use std::mem::offset_of;

use iced_x86::Code::*;
use iced_x86::Register::{self, EAX, ECX, EDX, ESI, RAX, RCX, RDX, RSI, XMM1};
use nyuzi_isa::{Access, Vector};

use super::assembler::{Arg, Label, at, indexed};
use super::compiler::Compiler;
use super::lanes::{FinalOp, MOVE};
use super::locations::WORKSPACE;
use super::masks::SPARE_MASK;
use super::memory::permission;
use super::operands::Transfer;
use super::run::{Shared, field};
use super::spans::Span;
use super::vector::{ADD, SUBTRACT};
use crate::semantics::ALL_LANES;

/// The constant of `vpcmpud` for `>=`.
const NOT_BELOW: i32 = 5;

impl Compiler<'_> {
    /// Compiles a gather or a scatter.
    pub(super) fn gather(&mut self, transfer: Transfer, refused: Label) {
        // The processors that have only AVX2 gather no quicker than a loop does.
        if !self.target.has_avx512 {
            return self.lane_by_lane(transfer, refused);
        }
        let span = at(RCX, (self.spans * size_of::<Span>()) as i32);
        self.spans += 1;
        let done = self.asm.label();
        let missed = self.cold_path(move |this| {
            this.asm.emit(Lea_r64_m, (RCX, span));
            this.asm.emit(Mov_rm64_r64, (field!(span), RCX));
            this.lane_by_lane(transfer, refused);
            this.asm.jump(Jmp_rel32_64, done);
        });
        self.asm.emit(Mov_r64_rm64, (RCX, field!(spans)));
        if transfer.is_store {
            self.jump_if_any_reserved(missed);
        }
        self.within_span(transfer, span, missed);
        self.asm.bind(done);
    }

    fn within_span(&mut self, transfer: Transfer, span: Arg, missed: Label) {
        let [indices, values, ..] = self.temporaries();
        let data = Vector(transfer.data.number());
        let mask = (transfer.mask).map_or(Register::None, |mask| self.load_mask(mask));
        let [start, words] = [offset_of!(Span, start), offset_of!(Span, words)]
            .map(|offset| span.plus(offset).in_all_lanes());
        let base = self.locations.vector(Vector(transfer.base.number()), 0);
        self.apply(SUBTRACT, indices, base, start);
        if transfer.offset != 0 {
            self.apply_constant(ADD, indices, indices, transfer.offset as u32);
        }
        // Rotating puts a misaligned address beyond any span.
        (self.asm).emit(EVEX_Vprord_zmm_k1z_zmmm512b32_imm8, (indices, indices, 2));
        let compare = EVEX_Vpcmpud_kr_k1_zmm_zmmm512b32_imm8;
        (self.asm).emit_masked(compare, mask, (SPARE_MASK, indices, words, NOT_BELOW));
        self.asm.emit(VEX_Kortestw_kr_kr, (SPARE_MASK, SPARE_MASK));
        self.asm.jump(Jne_rel32_64, missed);
        (self.asm).emit(Mov_r64_rm64, (RCX, span.plus(offset_of!(Span, host))));
        // The host's gather and scatter clear their mask register, so they get a copy.
        let lanes = match mask {
            Register::None => self.splat(ALL_LANES.into()),
            _ => mask.into(),
        };
        self.asm.emit(VEX_Kmovw_kr_km16, (SPARE_MASK, lanes));
        let memory = indexed(RCX, indices, 4, 0);
        if transfer.is_store {
            let data = self.part_in_register(self.locations.vector(data, 0), values);
            (self.asm).emit_masked(EVEX_Vpscatterdd_vm32z_k1_zmm, SPARE_MASK, (memory, data));
        } else {
            // A cleared destination keeps the gather from waiting for an earlier one.
            self.asm.emit(VEX_Vpxor_xmm_xmm_xmmm128, (XMM1, XMM1, XMM1));
            (self.asm).emit_masked(EVEX_Vpgatherdd_zmm_k1_vm32z, SPARE_MASK, (values, memory));
            self.finish(data, 0, transfer.mask, FinalOp(MOVE, None, values.into()));
        }
    }

    fn lane_by_lane(&mut self, transfer: Transfer, refused: Label) {
        let Transfer {
            is_store,
            offset,
            mask,
            ..
        } = transfer;
        let [data, base] = [transfer.data, transfer.base].map(|it| Vector(it.number()));
        self.put_vector(field!(addresses), base);
        if is_store {
            self.put_vector(field!(values), data);
        }
        match mask {
            Some(mask) if self.target.has_avx512 => {
                let mask = self.load_mask(mask);
                self.asm.emit(VEX_Kmovw_r32_kr, (ECX, mask));
            }
            Some(mask) => self.extend_into(ECX, self.locations.scalar(mask), Access::U16),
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
            if self.target.has_avx512 {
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
