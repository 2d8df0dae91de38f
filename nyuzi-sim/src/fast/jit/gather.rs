//! Gathers and scatters whose lanes all lie in the site's [`Span`]. Others go to `lane_loops`.

use std::mem::offset_of;

use axi::PAGE_BYTES;
use iced_x86::Code::*;
use iced_x86::Register::{self, EAX, RAX, RCX, XMM1, XMM2};
use nyuzi_isa::{Scalar, Vector};

use super::assembler::{Arg, Label, at, indexed};
use super::bundles::{self, Member, loaded_bytes, loaded_word};
use super::compiler::Compiler;
use super::lanes::{FinalOp, MOVE};
use super::locations::WORKSPACE;
use super::masks::SPARE_MASK;
use super::operands::Transfer;
use super::run::{Shared, field};
use super::spans::Span;
use super::vector::{ADD, AND, ASHR_BY, OR, SHL_BY, SHR_BY, SUBTRACT};
use crate::semantics::ALL_LANES;

const PAGE_WORDS: u32 = PAGE_BYTES / 4;

/// The constants of `vpcmpud` for `>=` and `>`.
const NOT_BELOW: i32 = 5;
const ABOVE: i32 = 6;

impl Transfer {
    /// The data and the base of a gather or a scatter.
    pub(super) fn vectors(self) -> [Vector; 2] {
        [self.data, self.base].map(|register| Vector(register.number()))
    }
}

impl Compiler<'_> {
    /// Compiles a gather or a scatter.
    pub(super) fn gather(&mut self, transfer: Transfer, refused: Label) {
        let done = self.asm.label();
        match self.plan().bundle {
            Some(member) => self.gather_in_bundle(transfer, member, refused, done),
            None if transfer.is_store && !self.target.has_avx512 => {
                self.lane_by_lane(transfer, refused);
            }
            None => self.gather_alone(transfer, refused, done),
        }
        self.asm.bind(done);
    }

    fn gather_in_bundle(
        &mut self,
        transfer: Transfer,
        member: Member,
        refused: Label,
        done: Label,
    ) {
        let [data, base] = transfer.vectors();
        if member.is_first {
            self.asm.emit(Mov_rm64_imm32, (loaded_bytes(base), 0));
            let (span, missed) = self.new_span(transfer, refused, done);
            self.prefetch_for_gathers(base, member.members, span);
            let offset = member.offset;
            self.store_indices(
                Transfer { offset, ..transfer },
                bundles::WORDS,
                span,
                missed,
            );
            self.load_bundle(base, span);
        } else {
            let discarded = self.cold_path(move |this| {
                this.gather_alone(transfer, refused, done);
                this.asm.jump(Jmp_rel32_64, done);
            });
            self.asm.emit(Cmp_rm64_imm8, (loaded_bytes(base), 0));
            self.asm.jump(Je_rel32_64, discarded);
        }
        let word = loaded_word(base, transfer.offset - member.offset);
        self.load_lanes(data, word, transfer.mask);
    }

    fn gather_alone(&mut self, transfer: Transfer, refused: Label, done: Label) {
        let (span, missed) = self.new_span(transfer, refused, done);
        self.prefetch_for_gathers(transfer.vectors()[1], 1, span);
        if transfer.is_store {
            self.jump_if_any_reserved(missed);
        }
        if self.target.has_avx512 {
            self.gather_at_once(transfer, span, missed);
        } else {
            self.store_indices(transfer, 1, span, missed);
            self.gather_by_loads(transfer, span);
        }
    }

    /// Puts the spans in `rcx`. Gives the site's own, and the path for lanes outside it.
    fn new_span(&mut self, transfer: Transfer, refused: Label, done: Label) -> (Arg, Label) {
        let span = at(RCX, (self.spans * size_of::<Span>()) as i32);
        self.spans += 1;
        self.asm.emit(Mov_r64_rm64, (RCX, field!(spans)));
        let missed = self.cold_path(move |this| {
            this.asm.emit(Lea_r64_m, (RCX, span));
            this.asm.emit(Mov_rm64_r64, (field!(span), RCX));
            this.lane_by_lane(transfer, refused);
            this.asm.jump(Jmp_rel32_64, done);
        });
        (span, missed)
    }

    /// Puts the index of each lane's word within the span in temporary 0. It rotates rather than
    /// shifts, which puts a misaligned address beyond any span.
    fn word_indices(&mut self, transfer: Transfer, span: Arg, part: usize) {
        let [indices, _, spare, _] = self.temporaries();
        let base = self.locations.vector(transfer.vectors()[1], part);
        let start = span.plus(offset_of!(Span, start));
        if self.target.has_avx512 {
            self.apply(SUBTRACT, indices, base, start.in_all_lanes());
        } else {
            self.broadcast(spare, start);
            self.apply(SUBTRACT, indices, base, spare);
        }
        if transfer.offset != 0 {
            self.apply_constant(ADD, indices, indices, transfer.offset as u32);
        }
        if self.target.has_avx512 {
            (self.asm).emit(EVEX_Vprord_zmm_k1z_zmmm512b32_imm8, (indices, indices, 2));
        } else {
            self.apply(SHL_BY, spare, indices, 30);
            self.apply(SHR_BY, indices, indices, 2);
            self.apply(OR, indices, indices, spare);
        }
    }

    /// Stores the indices in `Shared::addresses`, if the span has so many `words` from each on.
    ///
    /// A span may cover memory that the host program frees meanwhile, so only pages that the kernel
    /// asks for may be read. A disabled lane therefore gets an enabled one's index, and no lane's
    /// words may reach into a second page.
    fn store_indices(&mut self, transfer: Transfer, words: usize, span: Arg, missed: Label) {
        let [indices, highest, spare, stand_in] = self.temporaries();
        if let Some(mask) = transfer.mask {
            self.index_of_enabled_lane(transfer, mask, span, missed);
            self.broadcast(stand_in, EAX.into());
        }
        self.copy(EAX, span.plus(offset_of!(Span, words)));
        self.asm.emit(Sub_rm32_imm8, (EAX, words as i32));
        self.asm.jump(Jb_rel32_64, missed);
        self.broadcast(highest, EAX.into());
        for part in 0..self.target.parts() {
            self.word_indices(transfer, span, part);
            if let Some(mask) = transfer.mask {
                self.apply(SUBTRACT, indices, indices, stand_in);
                self.clear_disabled_lanes(indices, mask, part);
                self.apply(ADD, indices, indices, stand_in);
            }
            let stored = field!(addresses).plus(part * self.target.part_bytes());
            self.put_part(stored, indices);
            if words > 1 {
                // The carry out of the page becomes the sign, which puts the index beyond any span.
                self.apply_constant(AND, spare, indices, PAGE_WORDS - 1);
                self.apply_constant(ADD, spare, spare, words as u32 - 1);
                self.apply(SHR_BY, spare, spare, PAGE_WORDS.ilog2() as i32);
                self.apply(SHL_BY, spare, spare, 31);
                self.apply(OR, indices, indices, spare);
            }
            if self.target.has_avx512 {
                let compare = EVEX_Vpcmpud_kr_k1_zmm_zmmm512b32_imm8;
                self.asm
                    .emit(compare, (SPARE_MASK, indices, highest, ABOVE));
                self.asm.emit(VEX_Kortestw_kr_kr, (SPARE_MASK, SPARE_MASK));
            } else {
                self.apply([VEX_Vpmaxud_ymm_ymm_ymmm256; 2], spare, indices, highest);
                self.apply(SUBTRACT, spare, spare, highest);
                self.asm.emit(VEX_Vptest_ymm_ymmm256, (spare, spare));
            }
            self.asm.jump(Jne_rel32_64, missed);
        }
    }

    /// Puts in `eax` what [`Self::word_indices`] gives for the first enabled lane, if there is one.
    fn index_of_enabled_lane(&mut self, transfer: Transfer, mask: Scalar, span: Arg, none: Label) {
        self.put_vector(field!(addresses), transfer.vectors()[1]);
        self.mask_as_number(EAX, mask);
        self.asm.emit(Bsf_r32_rm32, (EAX, EAX));
        self.asm.jump(Je_rel32_64, none);
        self.copy(
            EAX,
            indexed(WORKSPACE, RAX, 4, offset_of!(Shared, addresses) as i32),
        );
        (self.asm).emit(Sub_r32_rm32, (EAX, span.plus(offset_of!(Span, start))));
        self.asm.emit(Add_rm32_imm32, (EAX, transfer.offset));
        self.asm.emit(Ror_rm32_imm8, (EAX, 2));
    }

    fn clear_disabled_lanes(&mut self, values: Register, mask: Scalar, part: usize) {
        if self.target.has_avx512 {
            let mask = self.load_mask(mask);
            return self
                .asm
                .emit_zeroing(self.pick(MOVE), mask, (values, values));
        }
        let enabled = self.temporaries()[2];
        self.mask_as_signs(enabled, mask, part);
        self.apply(ASHR_BY, enabled, enabled, 31);
        self.apply(AND, values, values, enabled);
    }

    fn gather_at_once(&mut self, transfer: Transfer, span: Arg, missed: Label) {
        let [indices, values, ..] = self.temporaries();
        let [data, _] = transfer.vectors();
        let mask = (transfer.mask).map_or(Register::None, |mask| self.load_mask(mask));
        self.word_indices(transfer, span, 0);
        let words = span.plus(offset_of!(Span, words)).in_all_lanes();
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

    /// The processors that have only AVX2 gather no quicker than plain loads do.
    fn gather_by_loads(&mut self, transfer: Transfer, span: Arg) {
        let values = self.temporaries()[1];
        let word = indexed(RCX, RAX, 4, 0);
        (self.asm).emit(Mov_r64_rm64, (RCX, span.plus(offset_of!(Span, host))));
        for part in 0..2 {
            for lane in 0..8 {
                let four = [XMM1, XMM2][lane / 4];
                self.copy(EAX, field!(addresses).plus((part * 8 + lane) * 4));
                match lane as i32 % 4 {
                    0 => self.asm.emit(VEX_Vmovd_xmm_rm32, (four, word)),
                    place => {
                        (self.asm).emit(VEX_Vpinsrd_xmm_xmm_rm32_imm8, (four, four, word, place));
                    }
                }
            }
            let insert = VEX_Vinserti128_ymm_ymm_xmmm128_imm8;
            self.asm.emit(insert, (values, values, XMM2, 1));
            let last = FinalOp(MOVE, None, values.into());
            self.finish(transfer.vectors()[0], part, transfer.mask, last);
        }
    }
}
