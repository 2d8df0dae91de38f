//! Vector arithmetic. It follows `semantics::alu`, and random programs check that it agrees.

// x86 has an instruction of this name too.
use std::convert::Into;

use iced_x86::Code::*;
use iced_x86::Register::{self, EAX, ECX, RAX};
use nyuzi_isa::{LANES, Opcode, Operand, Register as Guest, Scalar, Vector};

use super::assembler::{Arg, indexed};
use super::compiler::Compiler;
use super::lanes::{Encodings, FinalOp, MOVE};
use super::locations::{Locations, REGISTERS};
use super::masks::SPARE_MASK;
use super::run::field;
use crate::semantics::ALL_LANES;
use crate::semantics::float::{ESTIMATE_BITS, NAN};

macro_rules! instructions {
    ($($name:ident $avx2:ident $avx512:ident;)*) => { $(pub(super) const $name: Encodings = [$avx2, $avx512];)* };
}

instructions! {
    OR                  VEX_Vpor_ymm_ymm_ymmm256      EVEX_Vpord_zmm_k1z_zmm_zmmm512b32;
    AND                 VEX_Vpand_ymm_ymm_ymmm256     EVEX_Vpandd_zmm_k1z_zmm_zmmm512b32;
    AND_NOT             VEX_Vpandn_ymm_ymm_ymmm256    EVEX_Vpandnd_zmm_k1z_zmm_zmmm512b32;
    XOR                 VEX_Vpxor_ymm_ymm_ymmm256     EVEX_Vpxord_zmm_k1z_zmm_zmmm512b32;
    ADD                 VEX_Vpaddd_ymm_ymm_ymmm256    EVEX_Vpaddd_zmm_k1z_zmm_zmmm512b32;
    SUBTRACT            VEX_Vpsubd_ymm_ymm_ymmm256    EVEX_Vpsubd_zmm_k1z_zmm_zmmm512b32;
    MULTIPLY            VEX_Vpmulld_ymm_ymm_ymmm256   EVEX_Vpmulld_zmm_k1z_zmm_zmmm512b32;
    MULTIPLY_EVEN_U     VEX_Vpmuludq_ymm_ymm_ymmm256  EVEX_Vpmuludq_zmm_k1z_zmm_zmmm512b64;
    MULTIPLY_EVEN_I     VEX_Vpmuldq_ymm_ymm_ymmm256   EVEX_Vpmuldq_zmm_k1z_zmm_zmmm512b64;
    SHL                 VEX_Vpsllvd_ymm_ymm_ymmm256   EVEX_Vpsllvd_zmm_k1z_zmm_zmmm512b32;
    SHR                 VEX_Vpsrlvd_ymm_ymm_ymmm256   EVEX_Vpsrlvd_zmm_k1z_zmm_zmmm512b32;
    ASHR                VEX_Vpsravd_ymm_ymm_ymmm256   EVEX_Vpsravd_zmm_k1z_zmm_zmmm512b32;
    SHL_BY              VEX_Vpslld_ymm_ymm_imm8       EVEX_Vpslld_zmm_k1z_zmmm512b32_imm8;
    SHR_BY              VEX_Vpsrld_ymm_ymm_imm8       EVEX_Vpsrld_zmm_k1z_zmmm512b32_imm8;
    ASHR_BY             VEX_Vpsrad_ymm_ymm_imm8       EVEX_Vpsrad_zmm_k1z_zmmm512b32_imm8;
    SHUFFLE_WORDS       VEX_Vpshufd_ymm_ymmm256_imm8  EVEX_Vpshufd_zmm_k1z_zmmm512b32_imm8;
    PERMUTE             VEX_Vpermd_ymm_ymm_ymmm256    EVEX_Vpermd_zmm_k1z_zmm_zmmm512b32;
    ADD_FLOATS          VEX_Vaddps_ymm_ymm_ymmm256    EVEX_Vaddps_zmm_k1z_zmm_zmmm512b32_er;
    SUBTRACT_FLOATS     VEX_Vsubps_ymm_ymm_ymmm256    EVEX_Vsubps_zmm_k1z_zmm_zmmm512b32_er;
    MULTIPLY_FLOATS     VEX_Vmulps_ymm_ymm_ymmm256    EVEX_Vmulps_zmm_k1z_zmm_zmmm512b32_er;
    DIVIDE_FLOATS       VEX_Vdivps_ymm_ymm_ymmm256    EVEX_Vdivps_zmm_k1z_zmm_zmmm512b32_er;
    TO_INTEGER          VEX_Vcvttps2dq_ymm_ymmm256    EVEX_Vcvttps2dq_zmm_k1z_zmmm512b32_sae;
    TO_FLOAT            VEX_Vcvtdq2ps_ymm_ymmm256     EVEX_Vcvtdq2ps_zmm_k1z_zmmm512b32_er;
}

/// The constant of `vcmpps` that is true if either operand is a NaN.
const UNORDERED: i32 = 3;
/// The constant of `vpshufd` that copies each odd lane to the even one below it.
const ODD_LANES: i32 = 0b11_11_01_01;
const EVEN_LANE_BITS: u32 = 0x5555;
/// The table with which `vfixupimmps` keeps its destination for a NaN, and else takes its source.
const UNLESS_NAN: u32 = 0x1111_1100;

/// The constant of `vcmpps` for a comparison of floats.
pub(super) fn float_predicate(opcode: Opcode) -> Option<i32> {
    Some(match opcode {
        Opcode::CmpEqF => 0x00,
        Opcode::CmpNeF => 0x04,
        Opcode::CmpLtF => 0x11,
        Opcode::CmpLeF => 0x12,
        Opcode::CmpGeF => 0x1d,
        Opcode::CmpGtF => 0x1e,
        _ => return None,
    })
}

impl Compiler<'_> {
    pub(super) fn vector_arithmetic(
        &mut self,
        opcode: Opcode,
        dest: Guest,
        a: Vector,
        b: Operand,
        mask: Option<Scalar>,
    ) {
        if opcode == Opcode::GetLane
            && let Guest::Scalar(dest) = dest
        {
            return self.get_lane(dest, a, b);
        }
        if let Operand::Scalar(b) = b
            && self.broadcast_operand(opcode, b).is_none()
        {
            self.broadcast(self.temporaries()[1], self.locations.scalar(b));
        }
        match dest {
            Guest::Scalar(dest) if self.target.has_avx512 => self.compare_whole(opcode, dest, a, b),
            Guest::Scalar(dest) => self.compare_halves(opcode, dest, a, b),
            Guest::Vector(dest) if opcode == Opcode::Shuffle && !self.target.has_avx512 => {
                self.shuffle_halves(dest, a, b, mask);
            }
            Guest::Vector(dest) => {
                for part in 0..self.target.parts() {
                    let last = self.lanewise(opcode, self.locations.vector(a, part), b, part);
                    self.finish(dest, part, mask, last);
                }
            }
        }
    }

    /// A scalar as an operand that the host's instruction broadcasts by itself, if it can.
    fn broadcast_operand(&self, opcode: Opcode, b: Scalar) -> Option<Arg> {
        use Opcode::*;
        let is_one_instruction = opcode.kind().writes_scalar()
            || matches!(
                opcode,
                Or | And | Xor | AddI | SubI | MullI | AddF | SubF | MulF
            );
        let location = self.locations.scalar(b);
        (self.target.has_avx512 && is_one_instruction && location.register().is_none())
            .then(|| location.in_all_lanes())
    }

    /// A part of the second operand. A scalar has been broadcast if it must be.
    fn second(&mut self, opcode: Opcode, b: Operand, part: usize) -> Arg {
        match b {
            Operand::Vector(b) => self.locations.vector(b, part),
            Operand::Scalar(b) => {
                (self.broadcast_operand(opcode, b)).unwrap_or(self.temporaries()[1].into())
            }
            Operand::Immediate(b) => self.splat(b as u32),
        }
    }

    /// `dest = encodings(a, b)`, where `a` goes through `dest` if it is in memory.
    pub(super) fn apply(
        &mut self,
        encodings: Encodings,
        dest: Register,
        a: impl Into<Arg>,
        b: impl Into<Arg>,
    ) {
        let a = self.part_in_register(a.into(), dest);
        self.asm.emit(self.pick(encodings), (dest, a, b));
    }

    pub(super) fn apply_constant(
        &mut self,
        encodings: Encodings,
        dest: Register,
        a: impl Into<Arg>,
        b: u32,
    ) {
        let b = self.splat(b);
        self.apply(encodings, dest, a, b);
    }

    /// `encodings(a, b)` as a last instruction. If `a` is in memory, it is loaded into temporary 0.
    fn last(&mut self, encodings: Encodings, a: impl Into<Arg>, b: impl Into<Arg>) -> FinalOp {
        let a = self.part_in_register(a.into(), self.temporaries()[0]);
        FinalOp(encodings, Some(a), b.into())
    }

    /// Emits all but the last instruction for one part of an operation that writes a vector.
    ///
    /// That last one must not read temporary 3, which [`Self::finish`] overwrites before it.
    fn lanewise(&mut self, opcode: Opcode, a: Arg, b: Operand, part: usize) -> FinalOp {
        let [result, _, other, _] = self.temporaries();
        let shift = match opcode {
            Opcode::Shl => Some((SHL, SHL_BY)),
            Opcode::Shr => Some((SHR, SHR_BY)),
            Opcode::Ashr => Some((ASHR, ASHR_BY)),
            _ => None,
        };
        if let Some((_, by_constant)) = shift
            && let Operand::Immediate(b) = b
        {
            return self.last(by_constant, a, b & 31);
        }
        let b = self.second(opcode, b, part);
        if let Some((by_lane, _)) = shift {
            self.apply_constant(AND, other, b, 31);
            return self.last(by_lane, a, other);
        }
        match opcode {
            Opcode::Or => self.last(OR, a, b),
            Opcode::And => self.last(AND, a, b),
            Opcode::Xor => self.last(XOR, a, b),
            Opcode::AddI => self.last(ADD, a, b),
            Opcode::SubI => self.last(SUBTRACT, a, b),
            Opcode::MullI => self.last(MULTIPLY, a, b),
            Opcode::MulhU => self.multiply_high(MULTIPLY_EVEN_U, a, b),
            Opcode::MulhI => self.multiply_high(MULTIPLY_EVEN_I, a, b),
            Opcode::Move => FinalOp(MOVE, None, b),
            Opcode::Shuffle => self.last(PERMUTE, b, a),
            Opcode::Sext8 | Opcode::Sext16 => {
                let bits = if opcode == Opcode::Sext8 { 24 } else { 16 };
                self.apply(SHL_BY, result, b, bits);
                self.last(ASHR_BY, result, bits)
            }
            Opcode::Clz => self.leading_zeros(b),
            Opcode::Ctz => {
                // `!b & (b - 1)` has a one for each trailing zero of `b`, so the count is 32 minus its
                // leading zeros.
                self.apply_constant(ADD, other, b, u32::MAX);
                self.apply(AND_NOT, result, b, other);
                let zeros = self.leading_zeros(result.into());
                self.finish_in(other, Register::None, zeros);
                let bits = self.splat(32);
                self.last(SUBTRACT, bits, other)
            }
            Opcode::Ftoi => FinalOp(TO_INTEGER, None, b),
            Opcode::Itof => FinalOp(TO_FLOAT, None, b),
            Opcode::AddF => self.float_arithmetic(ADD_FLOATS, a, b),
            Opcode::SubF => self.float_arithmetic(SUBTRACT_FLOATS, a, b),
            Opcode::MulF => self.float_arithmetic(MULTIPLY_FLOATS, a, b),
            Opcode::Reciprocal => self.reciprocal(b),
            _ => unreachable!("{opcode:?} writes no vector"),
        }
    }

    fn multiply_high(&mut self, multiply_even: Encodings, a: Arg, b: Arg) -> FinalOp {
        let [even, _, odd, spare] = self.temporaries();
        let shuffle = self.pick(SHUFFLE_WORDS);
        self.asm.emit(shuffle, (odd, a, ODD_LANES));
        self.asm.emit(shuffle, (spare, b, ODD_LANES));
        self.apply(multiply_even, even, a, b);
        self.apply(multiply_even, odd, odd, spare);
        if self.target.has_avx512 {
            let even_lanes = self.splat(EVEN_LANE_BITS);
            self.asm.emit(VEX_Kmovw_kr_km16, (SPARE_MASK, even_lanes));
            (self.asm).emit_masked(shuffle, SPARE_MASK, (odd, even, ODD_LANES));
        } else {
            let even_lanes = i32::from(EVEN_LANE_BITS as u8);
            self.asm.emit(shuffle, (even, even, ODD_LANES));
            (self.asm).emit(
                VEX_Vpblendd_ymm_ymm_ymmm256_imm8,
                (odd, odd, even, even_lanes),
            );
        }
        FinalOp(MOVE, None, odd.into())
    }

    fn leading_zeros(&mut self, b: Arg) -> FinalOp {
        if self.target.has_avx512 {
            return FinalOp([EVEX_Vplzcntd_zmm_k1z_zmmm512b32; 2], None, b);
        }
        // AVX2 has no such instruction, but the exponent of a conversion to float gives the position of
        // the top bit. Clearing the bit eight below that stops the conversion from rounding up.
        const EXPONENT_OF_BIT_31: u32 = 127 + 31;
        let [result, _, float, _] = self.temporaries();
        self.apply(SHR_BY, float, b, 8);
        self.apply(AND_NOT, float, float, b);
        self.finish_in(float, Register::None, FinalOp(TO_FLOAT, None, float.into()));
        self.apply(SHR_BY, float, float, 23);
        // With bit 31 set the float is negative, and its sign makes the difference saturate at 0.
        let top = self.splat(EXPONENT_OF_BIT_31);
        self.apply([VEX_Vpsubusw_ymm_ymm_ymmm256; 2], result, top, float);
        let bits = self.splat(32);
        self.last([VEX_Vpminud_ymm_ymm_ymmm256; 2], result, bits)
    }

    fn float_arithmetic(&mut self, encodings: Encodings, a: Arg, b: Arg) -> FinalOp {
        if self.plan().is_raw {
            return self.last(encodings, a, b);
        }
        let [result, _, other, _] = self.temporaries();
        let nan = self.splat(NAN);
        self.apply(encodings, other, a, b);
        if !self.target.has_avx512 {
            return self.nan_where_nan(other, other);
        }
        let table = self.splat(UNLESS_NAN);
        self.copy_part(result, nan);
        let fix_up = EVEX_Vfixupimmps_zmm_k1z_zmm_zmmm512b32_imm8_sae;
        self.asm.emit(fix_up, (result, other, table, 0));
        FinalOp(MOVE, None, result.into())
    }

    fn reciprocal(&mut self, b: Arg) -> FinalOp {
        let [result, _, estimate, _] = self.temporaries();
        let one = self.splat(1f32.to_bits());
        self.apply_constant(AND, result, b, ESTIMATE_BITS);
        self.apply(DIVIDE_FLOATS, estimate, one, result);
        self.apply_constant(AND, estimate, estimate, ESTIMATE_BITS);
        let b = self.part_in_register(b, result);
        self.nan_where_nan(estimate, b)
    }

    /// Puts Nyuzi's canonical NaN into the lanes of `value` where `test` is any NaN. `value` is
    /// temporary 2.
    fn nan_where_nan(&mut self, value: Register, test: Register) -> FinalOp {
        let signs = self.temporaries()[3];
        let nan = self.splat(NAN);
        if self.target.has_avx512 {
            let compare = EVEX_Vcmpps_kr_k1_zmm_zmmm512b32_imm8_sae;
            self.asm.emit(compare, (SPARE_MASK, test, test, UNORDERED));
            self.finish_in(value, SPARE_MASK, FinalOp(MOVE, None, nan));
        } else {
            (self.asm).emit(
                VEX_Vcmpps_ymm_ymm_ymmm256_imm8,
                (signs, test, test, UNORDERED),
            );
            (self.asm).emit(
                VEX_Vblendvps_ymm_ymm_ymmm256_ymm,
                (value, value, nan, signs),
            );
        }
        FinalOp(MOVE, None, value.into())
    }

    fn shuffle_halves(&mut self, dest: Vector, a: Vector, b: Operand, mask: Option<Scalar>) {
        let [low, _, high, indices] = self.temporaries();
        let mut halves = [0, 1].map(|part| self.locations.vector(a, part));
        if dest == a {
            self.put_vector(field!(values), a);
            halves = [0, 1].map(|part| field!(values).plus(part * self.target.part_bytes()));
        }
        for part in 0..2 {
            let b = self.second(Opcode::Shuffle, b, part);
            let b = self.part_in_register(b, indices);
            self.apply(PERMUTE, low, b, halves[0]);
            self.apply(PERMUTE, high, b, halves[1]);
            self.apply(SHL_BY, indices, b, 28);
            (self.asm).emit(VEX_Vblendvps_ymm_ymm_ymmm256_ymm, (low, low, high, indices));
            self.finish(dest, part, mask, FinalOp(MOVE, None, low.into()));
        }
    }

    fn get_lane(&mut self, dest: Scalar, a: Vector, b: Operand) {
        self.put_vector(Locations::vector_in_memory(a), a);
        let lane = match b {
            Operand::Immediate(b) => b.into(),
            Operand::Scalar(b) => self.locations.scalar(b),
            Operand::Vector(b) => {
                self.put_vector(Locations::vector_in_memory(b), b);
                Locations::vector_in_memory(b).plus((LANES - 1) * 4)
            }
        };
        self.copy(EAX, lane);
        self.asm.emit(And_rm32_imm8, (EAX, LANES as i32 - 1));
        self.set_scalar(
            dest,
            indexed(REGISTERS, RAX, 4, Locations::vector_offset(a)),
        );
    }

    fn compare_whole(&mut self, opcode: Opcode, dest: Scalar, a: Vector, b: Operand) {
        let signed = EVEX_Vpcmpd_kr_k1_zmm_zmmm512b32_imm8;
        let unsigned = EVEX_Vpcmpud_kr_k1_zmm_zmmm512b32_imm8;
        let (code, predicate) = match (opcode, float_predicate(opcode)) {
            (_, Some(predicate)) => (EVEX_Vcmpps_kr_k1_zmm_zmmm512b32_imm8_sae, predicate),
            (Opcode::CmpEqI, _) => (signed, 0),
            (Opcode::CmpLtI, _) => (signed, 1),
            (Opcode::CmpLeI, _) => (signed, 2),
            (Opcode::CmpNeI, _) => (signed, 4),
            (Opcode::CmpGeI, _) => (signed, 5),
            (Opcode::CmpGtI, _) => (signed, 6),
            (Opcode::CmpLtU, _) => (unsigned, 1),
            (Opcode::CmpLeU, _) => (unsigned, 2),
            (Opcode::CmpGeU, _) => (unsigned, 5),
            (Opcode::CmpGtU, _) => (unsigned, 6),
            _ => unreachable!("{opcode:?} is no comparison"),
        };
        let a = self.part_in_register(self.locations.vector(a, 0), self.temporaries()[0]);
        let b = self.second(opcode, b, 0);
        let mask = self.new_mask(dest);
        self.asm.emit(code, (mask, a, b, predicate));
    }

    /// AVX2 has only `==` and signed `>` for integers.
    fn compare_halves(&mut self, opcode: Opcode, dest: Scalar, a: Vector, b: Operand) {
        use Opcode::*;
        let equal = [VEX_Vpcmpeqd_ymm_ymm_ymmm256; 2];
        let greater = [VEX_Vpcmpgtd_ymm_ymm_ymmm256; 2];
        let truth = self.temporaries()[0];
        for (part, bits) in [EAX, ECX].into_iter().enumerate() {
            let a = self.locations.vector(a, part);
            let b = self.second(opcode, b, part);
            match (opcode, float_predicate(opcode)) {
                (_, Some(predicate)) => {
                    let a = self.part_in_register(a, truth);
                    (self.asm).emit(VEX_Vcmpps_ymm_ymm_ymmm256_imm8, (truth, a, b, predicate));
                }
                (CmpEqI | CmpNeI, _) => self.apply(equal, truth, a, b),
                (CmpGtI | CmpLeI, _) => self.apply(greater, truth, a, b),
                (CmpLtI | CmpGeI, _) => self.apply(greater, truth, b, a),
                _ => {
                    let extreme = match opcode {
                        CmpGeU | CmpLtU => VEX_Vpmaxud_ymm_ymm_ymmm256,
                        _ => VEX_Vpminud_ymm_ymm_ymmm256,
                    };
                    self.apply([extreme; 2], truth, a, b);
                    self.apply(equal, truth, truth, a);
                }
            }
            self.asm.emit(VEX_Vmovmskps_r32_ymm, (bits, truth));
        }
        self.asm.emit(Shl_rm32_imm8, (ECX, 8));
        self.asm.emit(Or_r32_rm32, (EAX, ECX));
        if matches!(opcode, CmpNeI | CmpLeI | CmpGeI | CmpLtU | CmpGtU) {
            self.asm.emit(Xor_rm32_imm32, (EAX, i32::from(ALL_LANES)));
        }
        self.set_scalar(dest, EAX.into());
    }
}
