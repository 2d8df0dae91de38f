//! An arithmetic instruction on a thread's registers.

use nyuzi_isa::internal::{PerOpcode, specialise};
use nyuzi_isa::{Fpu, Instruction, LANES, Opcode, Operand, Register};

use super::Registers;
use super::alu::{self, Portable};
use super::float::{FloatUnit, Ieee, Rtl};

impl Registers {
    /// Runs an arithmetic instruction. Whether `fpu` has its opcode is for the caller to check.
    #[inline(always)]
    pub(crate) fn compute(&mut self, instruction: &Instruction, opcode: Opcode, fpu: Fpu) {
        let computation = Computation {
            registers: self,
            instruction,
            fpu,
        };
        specialise(opcode, computation);
    }
}

struct Computation<'a> {
    registers: &'a mut Registers,
    instruction: &'a Instruction,
    fpu: Fpu,
}

impl PerOpcode for Computation<'_> {
    type Output = ();

    #[inline(always)]
    fn run<const CODE: u8>(self) {
        // The condition is a constant, so an integer opcode is compiled for one unit only.
        if const { !Opcode::from_code(CODE as u32).unwrap().needs_fpu() } {
            return apply::<Ieee, CODE>(self.registers, self.instruction);
        }
        match self.fpu {
            Fpu::Rtl => apply::<Rtl, CODE>(self.registers, self.instruction),
            Fpu::Ieee | Fpu::None => apply::<Ieee, CODE>(self.registers, self.instruction),
        }
    }
}

/// With a constant opcode, the loop over the lanes becomes vector code.
#[inline(never)]
fn apply<F: FloatUnit, const CODE: u8>(registers: &mut Registers, instruction: &Instruction) {
    let opcode = const { Opcode::from_code(CODE as u32).unwrap() };
    let Instruction::Arithmetic {
        dest, a, b, mask, ..
    } = *instruction
    else {
        return;
    };
    let (b, scalar_b) = match b {
        Operand::Vector(b) => (Some(b), 0),
        Operand::Scalar(b) => (None, registers.scalar(b)),
        Operand::Immediate(b) => (None, b as u32),
    };
    if let (Register::Scalar(dest), Register::Scalar(a)) = (dest, a) {
        let result = alu::scalar::<F>(opcode, registers.scalar(a), scalar_b);
        return registers.set_scalar(dest, result);
    }
    let a = &registers.vectors[usize::from(a.number())];
    let b = b.map_or([scalar_b; LANES], |b| registers.vectors[usize::from(b.0)]);
    let dest_number = usize::from(dest.number());
    if opcode.kind().writes_scalar() {
        registers.scalars[dest_number] = alu::reduce::<F>(Portable, opcode, a, &b);
        return;
    }
    let mut result = alu::vector::<F>(Portable, opcode, a, &b);
    if mask.is_some() {
        result = alu::blend(
            registers.mask(mask),
            &result,
            &registers.vectors[dest_number],
        );
    }
    registers.vectors[dest_number] = result;
}
