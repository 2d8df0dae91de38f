//! The units that a platform adds to each core, and their instructions.

use std::sync::Arc;

use nyuzi_isa::{CustomOpcode, Instruction, LANES, Operand, Register};

use super::float::NAN;
use super::{Registers, Thread, alu};

/// What a custom instruction gives in one lane, for its three operands. Those that it lacks are
/// arbitrary. It is plumbing for `hsa-runtime`, and may change in any release.
#[derive(Clone, Copy, Debug)]
pub struct LaneFunction(pub fn(u32, u32, u32) -> u32);

impl PartialEq for LaneFunction {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::fn_addr_eq(self.0, other.0)
    }
}

impl Eq for LaneFunction {}

impl LaneFunction {
    /// The built-in ones are those of IEEE 754, with the one NaN of the floating-point unit.
    pub fn built_in(code: u8) -> Option<Self> {
        fn bits(value: f32) -> u32 {
            if value.is_nan() { NAN } else { value.to_bits() }
        }
        const FLOAT: fn(u32) -> f32 = f32::from_bits;
        Some(Self(match code {
            CustomOpcode::FMA => |a, b, c| bits(FLOAT(a).mul_add(FLOAT(b), FLOAT(c))),
            CustomOpcode::DIV => |a, b, _| bits(FLOAT(a) / FLOAT(b)),
            CustomOpcode::SQRT => |a, _, _| bits(FLOAT(a).sqrt()),
            _ => return None,
        }))
    }
}

/// A unit in each core. It is plumbing for `hsa-runtime`, and may change in any release.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unit {
    /// The unassigned opcode that it takes.
    pub code: u8,
    /// Cycles from an instruction's start until one that needs its result can issue.
    pub latency: u32,
    /// Cycles from one instruction's start to the next one's.
    pub interval: u32,
    /// Its meaning.
    pub function: LaneFunction,
}

impl Unit {
    /// Runs an instruction, which is given as a stock core decodes it.
    pub(crate) fn execute(&self, thread: &mut Thread, operands: Instruction) {
        self.compute(&mut thread.registers, operands);
        thread.pc = thread.pc.wrapping_add(4);
        thread.subcycle = 0;
    }

    fn compute(&self, registers: &mut Registers, operands: Instruction) {
        let Instruction::Arithmetic {
            dest, a, b, mask, ..
        } = operands
        else {
            return;
        };
        let lanes = |operand: Operand| match operand {
            Operand::Vector(it) => registers.vectors[usize::from(it.0)],
            Operand::Scalar(it) => [registers.scalar(it); LANES],
            Operand::Immediate(it) => [it as u32; LANES],
        };
        let [a, b, old] = [a.into(), b, dest.into()].map(lanes);
        let in_lane = |lane: usize| (self.function.0)(a[lane], b[lane], old[lane]);
        match dest {
            Register::Scalar(dest) => registers.set_scalar(dest, in_lane(0)),
            Register::Vector(dest) => {
                let new = alu::blend(registers.mask(mask), &std::array::from_fn(in_lane), &old);
                registers.vectors[usize::from(dest.0)] = new;
            }
        }
    }
}

/// The opcodes that have a unit, as a bitmap.
#[derive(Clone, Copy, Default)]
pub(crate) struct CustomCodes(u64);

impl CustomCodes {
    pub(crate) fn of(units: &[Unit]) -> Self {
        Self(
            units
                .iter()
                .fold(0, |all, it| all | 1_u64.unbounded_shl(it.code.into())),
        )
    }

    pub(crate) fn has(self, word: u32) -> bool {
        self.0 != 0 && CustomOpcode::code_in(word).is_some_and(|code| self.0 >> code & 1 != 0)
    }

    /// For engines that leave all that they do not know to a single step.
    pub(crate) fn decode_stock(self, word: u32) -> Instruction {
        match self.has(word) {
            true => Instruction::Illegal(word),
            false => Instruction::decode(word),
        }
    }
}

/// The units of a core.
pub(crate) type Units = Arc<[Unit]>;

/// The index of the unit that runs `word`, if any does.
pub(crate) fn unit_for(units: &[Unit], word: u32) -> Option<usize> {
    (units.iter()).position(|unit| CustomOpcode::code_in(word) == Some(unit.code))
}
