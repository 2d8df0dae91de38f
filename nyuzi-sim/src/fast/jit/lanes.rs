//! Moving vectors about, and applying masks.
//!
//! A vector is one *part* with AVX-512 and two with AVX2. Host vector registers 0 to 3 are an
//! instruction's own: 0 for its result, 1 for its second operand, and 2 and 3 for what comes up.

use std::array;

use iced_x86::Code::{self, *};
use iced_x86::Register;
use nyuzi_isa::{LANES, Scalar, Vector};

use super::assembler::{Arg, low_lanes, narrow};
use super::compiler::Compiler;
use crate::semantics::ALL_LANES;

/// An instruction's encodings in AVX2 and in AVX-512.
pub(super) type Encodings = [Code; 2];

pub(super) const MOVE: Encodings = [VEX_Vmovdqa_ymm_ymmm256, EVEX_Vmovdqa32_zmm_k1z_zmmm512];
const STORE: Encodings = [VEX_Vmovdqa_ymmm256_ymm, EVEX_Vmovdqa32_zmmm512_k1z_zmm];

/// The last instruction of a computation: its encodings, its first source unless it has only one,
/// and its last source.
///
/// It is emitted only once its destination and mask are known, so that it can write the guest's
/// register directly, with no move after it.
pub(super) struct FinalOp(
    pub(super) Encodings,
    pub(super) Option<Register>,
    pub(super) Arg,
);

impl Compiler<'_> {
    pub(super) fn pick(&self, [avx2, avx512]: Encodings) -> Code {
        if self.target.has_avx512 { avx512 } else { avx2 }
    }

    pub(super) fn temporaries(&self) -> [Register; 4] {
        array::from_fn(|number| self.target.vector_register(number))
    }

    pub(super) fn splat(&mut self, value: u32) -> Arg {
        self.asm.constant([value; LANES])
    }

    pub(super) fn copy_part(&mut self, dest: Register, source: Arg) {
        if source != dest.into() {
            self.asm.emit(self.pick(MOVE), (dest, source));
        }
    }

    pub(super) fn put_part(&mut self, dest: Arg, source: Register) {
        match dest {
            Arg::Register(dest) => self.copy_part(dest, source.into()),
            _ => self.asm.emit(self.pick(STORE), (dest, source)),
        }
    }

    /// The register that `part` is, or else `spare` with its value.
    pub(super) fn part_in_register(&mut self, part: Arg, spare: Register) -> Register {
        let register = part.register().unwrap_or(spare);
        self.copy_part(register, part);
        register
    }

    /// Copies a vector to aligned memory.
    pub(super) fn put_vector(&mut self, memory: Arg, vector: Vector) {
        for part in 0..self.target.parts() {
            let source = self.locations.vector(vector, part);
            let dest = memory.plus(part * self.target.part_bytes());
            if source.register().is_some() || source != dest {
                let source = self.part_in_register(source, self.temporaries()[0]);
                self.put_part(dest, source);
            }
        }
    }

    /// Fills a temporary with a 32-bit register or a word of memory.
    pub(super) fn broadcast(&mut self, dest: Register, source: Arg) {
        match (self.target.has_avx512, source) {
            (true, Arg::Register(_)) => {
                self.asm.emit(EVEX_Vpbroadcastd_zmm_k1z_r32, (dest, source))
            }
            (true, _) => (self.asm).emit(EVEX_Vpbroadcastd_zmm_k1z_xmmm32, (dest, source)),
            (false, Arg::Register(_)) => {
                let low = low_lanes(dest);
                self.asm.emit(VEX_Vmovd_xmm_rm32, (low, source));
                self.asm.emit(VEX_Vpbroadcastd_ymm_xmmm32, (dest, low));
            }
            (false, _) => self.asm.emit(VEX_Vpbroadcastd_ymm_xmmm32, (dest, source)),
        }
    }

    /// Puts each lane's bit of `mask` in its sign, which is how AVX2 takes masks.
    pub(super) fn mask_as_signs(&mut self, dest: Register, mask: Scalar, part: usize) {
        let shifts = self.asm.constant(array::from_fn(|lane| 31 - lane as u32));
        self.broadcast(dest, self.locations.scalar(mask));
        let shifts = shifts.plus(part * self.target.part_bytes());
        (self.asm).emit(VEX_Vpsllvd_ymm_ymm_ymmm256, (dest, dest, shifts));
    }

    /// Emits `last` with a host register as its destination, under a mask register or none.
    pub(super) fn finish_in(&mut self, dest: Register, mask: Register, last: FinalOp) {
        match last {
            FinalOp(MOVE, None, source) if mask == Register::None => self.copy_part(dest, source),
            FinalOp(encodings, None, b) => {
                self.asm.emit_masked(self.pick(encodings), mask, (dest, b))
            }
            FinalOp(encodings, Some(a), b) => {
                self.asm
                    .emit_masked(self.pick(encodings), mask, (dest, a, b))
            }
        }
    }

    /// Writes the result of `last` to the enabled lanes of one part of `dest`.
    ///
    /// It may load the old value of `dest` into temporary 3 first, so `last` must not read that. It
    /// leaves `rax`, `rcx` and temporary 1 as they are.
    pub(super) fn finish(
        &mut self,
        dest: Vector,
        part: usize,
        mask: Option<Scalar>,
        last: FinalOp,
    ) {
        let [result, _, signs, spare] = self.temporaries();
        let location = self.locations.vector(dest, part);
        let out = match mask {
            None => {
                let out = location.register().unwrap_or(result);
                self.finish_in(out, Register::None, last);
                out
            }
            Some(mask) if self.target.has_avx512 => {
                let mask = self.load_mask(mask);
                let out = self.part_in_register(location, spare);
                self.finish_in(out, mask, last);
                out
            }
            Some(mask) => {
                self.finish_in(result, Register::None, last);
                self.mask_as_signs(signs, mask, part);
                let out = self.part_in_register(location, spare);
                (self.asm).emit(VEX_Vblendvps_ymm_ymm_ymmm256_ymm, (out, out, result, signs));
                out
            }
        };
        self.put_part(location, out);
    }

    /// Loads the enabled lanes from aligned memory, all of which can be read.
    pub(super) fn load_lanes(&mut self, dest: Vector, memory: Arg, mask: Option<Scalar>) {
        for part in 0..self.target.parts() {
            let source = memory.plus(part * self.target.part_bytes());
            self.finish(dest, part, mask, FinalOp(MOVE, None, source));
        }
    }

    /// Stores the enabled lanes to aligned memory, and does not touch the others.
    pub(super) fn store_lanes(&mut self, memory: Arg, source: Vector, mask: Option<Scalar>) {
        let [data, _, signs, _] = self.temporaries();
        let Some(mask) = mask else {
            return self.put_vector(memory, source);
        };
        if self.target.has_avx512 {
            let mask = self.load_mask(mask);
            let source = self.part_in_register(self.locations.vector(source, 0), data);
            return self
                .asm
                .emit_masked(self.pick(STORE), mask, (memory, source));
        }
        // Some hosts take long over a masked store, and most masks are full.
        let full = self.asm.label();
        let done = self.asm.label();
        let low_half = narrow(self.locations.scalar(mask), 2);
        (self.asm).emit(Cmp_rm16_imm8, (low_half, i32::from(ALL_LANES as i16)));
        self.asm.jump(Je_rel32_64, full);
        for part in 0..self.target.parts() {
            self.mask_as_signs(signs, mask, part);
            let source = self.part_in_register(self.locations.vector(source, part), data);
            let dest = memory.plus(part * self.target.part_bytes());
            (self.asm).emit(VEX_Vpmaskmovd_m256_ymm_ymm, (dest, signs, source));
        }
        self.asm.jump(Jmp_rel32_64, done);
        self.asm.bind(full);
        self.put_vector(memory, source);
        self.asm.bind(done);
    }
}
