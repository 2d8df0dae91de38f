//! Gathers and scatters. Each lane has a page of its own to look up, unless all share one.

use std::mem::offset_of;

use axi::PAGE_BYTES;
use iced_x86::Code::*;
use iced_x86::Register::{self, EAX, ECX, EDX, ESI, RAX, RCX, RDX, RSI, XMM1};
use nyuzi_isa::{Access, Scalar, Vector};

use super::assembler::{Label, at, indexed};
use super::compiler::Compiler;
use super::lanes::{FinalOp, MOVE};
use super::locations::WORKSPACE;
use super::run::{Shared, field};
use super::vector::{ADD, AND, XOR};
use crate::semantics::ALL_LANES;

/// A gather, or a scatter.
#[derive(Clone, Copy)]
pub(super) struct Gather {
    pub(super) is_store: bool,
    pub(super) data: Vector,
    pub(super) base: Vector,
    pub(super) offset: i32,
    pub(super) mask: Option<Scalar>,
}

impl Compiler<'_> {
    pub(super) fn gather(&mut self, gather: Gather, refused: Label) {
        let otherwise = self.asm.label();
        let done = self.asm.label();
        // The processors that have only AVX2 gather no quicker than a loop does.
        if self.target.has_avx512 {
            self.within_one_page(gather, otherwise);
            self.asm.jump(Jmp_rel32_64, done);
        }
        self.asm.bind(otherwise);
        self.lane_by_lane(gather, refused);
        self.asm.bind(done);
    }

    fn within_one_page(&mut self, gather: Gather, otherwise: Label) {
        let [addresses, page, offsets, _] = self.temporaries();
        // Borrowing evicts a mask register, so it comes before the lookup of the guest's mask.
        let lanes = self.masks.borrow();
        let mask = gather
            .mask
            .map_or(Register::None, |mask| self.mask_register(mask));
        let base = self.locations.vector(gather.base, 0);
        self.apply_constant(ADD, addresses, base, gather.offset as u32);
        self.apply_constant(AND, page, addresses, PAGE_BYTES.wrapping_neg());
        if gather.mask.is_some() {
            (self.asm).emit_masked(EVEX_Vpcompressd_zmmm512_k1z_zmm, mask, (page, page));
        }
        self.asm.emit(VEX_Vmovd_rm32_xmm, (EAX, XMM1));
        self.asm
            .emit(EVEX_Vpbroadcastd_zmm_k1z_xmmm32, (page, XMM1));
        self.apply(XOR, offsets, addresses, page);
        let bad_bits = self.splat(!(PAGE_BYTES - 4));
        let test = EVEX_Vptestmd_kr_k1_zmm_zmmm512b32;
        self.asm.emit_masked(test, mask, (lanes, offsets, bad_bits));
        self.asm.emit(VEX_Kortestw_kr_kr, (lanes, lanes));
        self.asm.jump(Jne_rel32_64, otherwise);
        if gather.is_store {
            self.asm.emit(Cmp_rm64_imm8, (field!(reserved.lines), 0));
            self.asm.jump(Jne_rel32_64, otherwise);
        }
        let memory = self.locate(EAX, 1, gather.is_store, otherwise);
        self.asm.emit(Lea_r64_m, (RCX, memory));
        // The host's gather and scatter clear their mask register, so they get a copy.
        match mask {
            Register::None => self.asm.emit(VEX_Kxnorw_kr_kr_kr, (lanes, lanes, lanes)),
            _ => self.asm.emit(VEX_Kmovw_kr_km16, (lanes, mask)),
        }
        let words = indexed(RCX, offsets, 1, 0);
        if gather.is_store {
            let data = self.part_in_register(self.locations.vector(gather.data, 0), page);
            (self.asm).emit_masked(EVEX_Vpscatterdd_vm32z_k1_zmm, lanes, (words, data));
        } else {
            (self.asm).emit_masked(EVEX_Vpgatherdd_zmm_k1_vm32z, lanes, (page, words));
            self.finish(
                gather.data,
                0,
                gather.mask,
                FinalOp(MOVE, None, page.into()),
            );
        }
    }

    fn lane_by_lane(&mut self, gather: Gather, refused: Label) {
        let Gather {
            is_store,
            data,
            base,
            offset,
            mask,
        } = gather;
        self.put_vector(field!(addresses), base);
        if is_store {
            self.put_vector(field!(values), data);
        }
        match mask {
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
