//! Scalar arithmetic. It follows `semantics::alu`, and random programs check that it agrees.

use iced_x86::Code::{self, *};
use iced_x86::Register::{self, EAX, ECX, RAX, RCX, XMM0, XMM1};
use nyuzi_isa::{Access, Opcode, Operand, Scalar};

use super::assembler::{Arg, at, indexed, narrow, wide};
use super::compiler::Compiler;
use super::vector::float_predicate;
use crate::semantics::ALL_LANES;
use crate::semantics::float::NAN;

impl Compiler<'_> {
    pub(super) fn copy(&mut self, dest: Register, source: Arg) {
        match source {
            Arg::Constant(_) => self.asm.emit(Mov_r32_imm32, (dest, source)),
            _ if source == dest.into() => {}
            _ => self.asm.emit(Mov_r32_rm32, (dest, source)),
        }
    }

    /// Overwrites `eax` if both are in memory.
    pub(super) fn set_scalar(&mut self, dest: Scalar, source: Arg) {
        match (self.locations.scalar(dest), source) {
            (Arg::Register(dest), _) => self.copy(dest, source),
            (dest, Arg::Constant(_)) => self.asm.emit(Mov_rm32_imm32, (dest, source)),
            (dest, _) => {
                let source = self.in_register(source, EAX);
                self.asm.emit(Mov_rm32_r32, (dest, source));
            }
        }
    }

    /// The register that `arg` is, or else `spare` with its value.
    pub(super) fn in_register(&mut self, arg: Arg, spare: Register) -> Register {
        let register = arg.register().unwrap_or(spare);
        self.copy(register, arg);
        register
    }

    fn not_constant(&mut self, arg: Arg, spare: Register) -> Arg {
        match arg {
            Arg::Constant(_) => self.in_register(arg, spare).into(),
            _ => arg,
        }
    }

    /// Reads `source` as a load of this kind would.
    pub(super) fn extend_into(&mut self, dest: Register, source: Arg, access: Access) {
        let code = match access {
            Access::U8 => Movzx_r32_rm8,
            Access::S8 => Movsx_r32_rm8,
            Access::U16 => Movzx_r32_rm16,
            Access::S16 => Movsx_r32_rm16,
            _ => Mov_r32_rm32,
        };
        self.asm.emit(code, (dest, narrow(source, access.bytes())));
    }

    pub(super) fn scalar_arithmetic(
        &mut self,
        opcode: Opcode,
        dest: Scalar,
        a: Scalar,
        b: Operand,
    ) {
        let a = self.locations.scalar(a);
        let b = match b {
            Operand::Scalar(b) => self.locations.scalar(b),
            Operand::Immediate(b) => b.into(),
            Operand::Vector(_) => unreachable!("no scalar format has a vector operand"),
        };
        // The result is made in its location, unless that would overwrite `b` too early.
        let location = self.locations.scalar(dest).register();
        let out = location
            .filter(|&location| b != location.into())
            .unwrap_or(EAX);
        let result = match opcode {
            Opcode::Move => b,
            Opcode::Shuffle | Opcode::GetLane => a,
            _ if opcode.needs_fpu() => self.scalar_float(opcode, a, b).into(),
            _ => self.scalar_integer(opcode, out, a, b).into(),
        };
        self.set_scalar(dest, result);
    }

    /// Gives the register that holds the result, which is `out` or `eax`.
    fn scalar_integer(&mut self, opcode: Opcode, out: Register, a: Arg, b: Arg) -> Register {
        match (opcode, a, b) {
            (Opcode::AddI, Arg::Register(a), Arg::Constant(b)) if a != out => {
                self.asm.emit(Lea_r32_m, (out, at(wide(a), b)));
            }
            (Opcode::AddI, Arg::Register(a), Arg::Register(b)) if a != out => {
                (self.asm).emit(Lea_r32_m, (out, indexed(wide(a), wide(b), 1, 0)));
            }
            (Opcode::AddI, ..) => self.in_place([Add_r32_rm32, Add_rm32_imm32], out, a, b),
            (Opcode::SubI, ..) => self.in_place([Sub_r32_rm32, Sub_rm32_imm32], out, a, b),
            (Opcode::Or, ..) => self.in_place([Or_r32_rm32, Or_rm32_imm32], out, a, b),
            (Opcode::And, ..) => self.in_place([And_r32_rm32, And_rm32_imm32], out, a, b),
            (Opcode::Xor, ..) => self.in_place([Xor_r32_rm32, Xor_rm32_imm32], out, a, b),
            (Opcode::MullI, _, Arg::Constant(_)) => self.asm.emit(Imul_r32_rm32_imm32, (out, a, b)),
            (Opcode::MullI, ..) => self.in_place([Imul_r32_rm32; 2], out, a, b),
            (Opcode::MulhU | Opcode::MulhI, ..) => {
                self.copy(EAX, a);
                self.copy(ECX, b);
                if opcode == Opcode::MulhI {
                    self.asm.emit(Movsxd_r64_rm32, (RAX, EAX));
                    self.asm.emit(Movsxd_r64_rm32, (RCX, ECX));
                }
                self.asm.emit(Imul_r64_rm64, (RAX, RCX));
                self.asm.emit(Shr_rm64_imm8, (RAX, 32));
                return EAX;
            }
            (Opcode::Shl, ..) => self.shift([VEX_Shlx_r32_rm32_r32, Shl_rm32_imm8], out, a, b),
            (Opcode::Shr, ..) => self.shift([VEX_Shrx_r32_rm32_r32, Shr_rm32_imm8], out, a, b),
            (Opcode::Ashr, ..) => self.shift([VEX_Sarx_r32_rm32_r32, Sar_rm32_imm8], out, a, b),
            (Opcode::Clz | Opcode::Ctz | Opcode::Sext8 | Opcode::Sext16, ..) => {
                let b = self.not_constant(b, ECX);
                match opcode {
                    Opcode::Clz => self.asm.emit(Lzcnt_r32_rm32, (out, b)),
                    Opcode::Ctz => self.asm.emit(Tzcnt_r32_rm32, (out, b)),
                    Opcode::Sext8 => self.extend_into(out, b, Access::S8),
                    _ => self.extend_into(out, b, Access::S16),
                }
            }
            _ => self.scalar_compare(opcode, out, a, b),
        }
        out
    }

    fn in_place(&mut self, [code, with_constant]: [Code; 2], out: Register, a: Arg, b: Arg) {
        self.copy(out, a);
        match b {
            Arg::Constant(_) => self.asm.emit(with_constant, (out, b)),
            _ => self.asm.emit(code, (out, b)),
        }
    }

    fn shift(&mut self, codes: [Code; 2], out: Register, a: Arg, b: Arg) {
        match b {
            Arg::Constant(b) => self.in_place(codes, out, a, (b & 31).into()),
            _ => {
                let b = self.in_register(b, ECX);
                self.asm.emit(codes[0], (out, a, b));
            }
        }
    }

    fn scalar_compare(&mut self, opcode: Opcode, out: Register, a: Arg, b: Arg) {
        match b {
            Arg::Constant(_) => self.asm.emit(Cmp_rm32_imm32, (a, b)),
            _ => {
                let a = self.in_register(a, EAX);
                self.asm.emit(Cmp_r32_rm32, (a, b));
            }
        }
        let select = match opcode {
            Opcode::CmpEqI => Cmove_r32_rm32,
            Opcode::CmpNeI => Cmovne_r32_rm32,
            Opcode::CmpGtI => Cmovg_r32_rm32,
            Opcode::CmpGeI => Cmovge_r32_rm32,
            Opcode::CmpLtI => Cmovl_r32_rm32,
            Opcode::CmpLeI => Cmovle_r32_rm32,
            Opcode::CmpGtU => Cmova_r32_rm32,
            Opcode::CmpGeU => Cmovae_r32_rm32,
            Opcode::CmpLtU => Cmovb_r32_rm32,
            Opcode::CmpLeU => Cmovbe_r32_rm32,
            _ => unreachable!("{opcode:?} is no comparison of integers"),
        };
        self.copy(out, 0.into());
        let truth = self.splat(ALL_LANES.into());
        self.asm.emit(select, (out, truth));
    }

    fn scalar_float(&mut self, opcode: Opcode, a: Arg, b: Arg) -> Register {
        let b = self.not_constant(b, ECX);
        self.asm.emit(VEX_Vmovd_xmm_rm32, (XMM1, b));
        let arithmetic = match opcode {
            Opcode::AddF => Some(VEX_Vaddss_xmm_xmm_xmmm32),
            Opcode::SubF => Some(VEX_Vsubss_xmm_xmm_xmmm32),
            Opcode::MulF => Some(VEX_Vmulss_xmm_xmm_xmmm32),
            _ => None,
        };
        if let Some(code) = arithmetic {
            self.asm.emit(VEX_Vmovd_xmm_rm32, (XMM0, a));
            self.asm.emit(code, (XMM0, XMM0, XMM1));
            self.asm.emit(VEX_Vmovd_rm32_xmm, (EAX, XMM0));
            self.copy(ECX, (NAN as i32).into());
            self.asm.emit(VEX_Vucomiss_xmm_xmmm32, (XMM0, XMM0));
            self.asm.emit(Cmovp_r32_rm32, (EAX, ECX));
        } else if let Some(predicate) = float_predicate(opcode) {
            self.asm.emit(VEX_Vmovd_xmm_rm32, (XMM0, a));
            (self.asm).emit(
                VEX_Vcmpss_xmm_xmm_xmmm32_imm8,
                (XMM0, XMM0, XMM1, predicate),
            );
            self.asm.emit(VEX_Vmovd_rm32_xmm, (EAX, XMM0));
            self.extend_into(EAX, EAX.into(), Access::U16);
        } else if opcode == Opcode::Ftoi {
            self.asm.emit(VEX_Vcvttss2si_r32_xmmm32, (EAX, XMM1));
        } else {
            assert_eq!(opcode, Opcode::Itof);
            self.asm.emit(VEX_Vcvtdq2ps_xmm_xmmm128, (XMM0, XMM1));
            self.asm.emit(VEX_Vmovd_rm32_xmm, (EAX, XMM0));
        }
        EAX
    }
}
