//! Floating-point arithmetic: on the hardware where that is exact, and otherwise in software.

use hsail::{Instruction, Opcode, Operand, Rounding};
use nyuzi_isa::Fpu;

use super::registers::Words;
use super::{Lifted, Lifter, Refusal};
use crate::ir::{Op, Relation, Val};
use crate::library::float::{Direction, Exception, Format, transcendental, unit};

pub(super) fn format_of(ty: hsail::Type) -> Format {
    match ty.bits() {
        16 => Format::HALF,
        32 => Format::SINGLE,
        _ => Format::DOUBLE,
    }
}

pub(super) fn flush_if(ftz: bool, format: Format, x: Val<'_>) -> Val<'_> {
    if ftz { format.flush(x) } else { x }
}

impl<'b> Lifter<'b> {
    /// A module that leaves its default rounding open rounds to nearest.
    pub(super) fn direction(&self, instruction: &Instruction) -> Direction {
        let rounding = match instruction.rounding {
            Rounding::Default => self.module().default_rounding,
            rounding => rounding.direction(),
        };
        match rounding {
            Rounding::Zero => Direction::Zero,
            Rounding::Up => Direction::Up,
            Rounding::Down => Direction::Down,
            _ => Direction::NearestEven,
        }
    }

    pub(super) fn fpu(&self) -> Fpu {
        self.source.options.fpu
    }

    pub(super) fn read_float(&self, operand: &Operand, ty: hsail::Type, ftz: bool) -> Val<'b> {
        let x = self
            .registers
            .read(operand, ty)
            .extend_from(ty.bits(), false);
        flush_if(ftz, format_of(ty), x)
    }

    pub(super) fn lift_float(&self, instruction: &Instruction) -> Lifted<Val<'b>> {
        let read = |operand| self.read_float(operand, instruction.ty, instruction.ftz);
        let sources: Words<'b> = instruction.operands[1..].iter().map(read).collect();
        self.compute_float(instruction, &sources)
    }

    pub(super) fn lift_class(&self, instruction: &Instruction) -> Val<'b> {
        let x = self.read_float(&instruction.operands[1], instruction.source_type, false);
        let classes = self
            .registers
            .read(&instruction.operands[2], hsail::Type::U32);
        ((classes >> format_of(instruction.source_type).class(x)) & 1).ne(0)
    }

    /// The instruction's result for one element. The sources have been flushed, if they are to be.
    pub(super) fn compute_float(
        &self,
        instruction: &Instruction,
        sources: &[Val<'b>],
    ) -> Lifted<Val<'b>> {
        use Opcode::*;
        let format = format_of(instruction.ty.element());
        let (x, nearest) = (sources[0], Direction::NearestEven);
        let checked = |result: Val<'b>| {
            self.raise(|| [(Exception::Invalid, format.is_invalid(sources, result))]);
            result
        };
        let result = match instruction.opcode {
            Abs => format.magnitude(x),
            Neg => x ^ format.sign_bit(),
            CopySign => format.magnitude(x) | (sources[1] & format.sign_bit()),
            Add | Sub | Mul | Div | Sqrt | Fma | Mad | Fract => {
                checked(self.compute_rounded(instruction, sources))
            }
            Min => checked(format.extreme(Relation::Lt, x, sources[1])),
            Max => checked(format.extreme(Relation::Gt, x, sources[1])),
            Ceil => checked(format.round_to_integral(x, Direction::Up)),
            Floor => checked(format.round_to_integral(x, Direction::Down)),
            Trunc => checked(format.round_to_integral(x, Direction::Zero)),
            Rint => checked(format.round_to_integral(x, nearest)),
            Nfma => self.compute_rounded(instruction, sources),
            Nrcp => format.divide(x.like(format.one()), x, nearest).value,
            Nsqrt => format.square_root(x, nearest).value,
            Nrsqrt => format.reciprocal_square_root(x),
            Nexp2 => transcendental::exp2(x),
            Nlog2 => transcendental::log2(x),
            Nsin => transcendental::sine(x),
            Ncos => transcendental::cosine(x),
            _ => return Err(Refusal::Unsupported),
        };
        Ok(flush_if(instruction.ftz, format, result))
    }

    fn compute_rounded(&self, instruction: &Instruction, sources: &[Val<'b>]) -> Val<'b> {
        use Opcode::*;
        let (format, direction) = (
            format_of(instruction.ty.element()),
            self.direction(instruction),
        );
        let (x, y) = (sources[0], sources[sources.len().min(2) - 1]);
        let may_use_unit = format == Format::SINGLE && direction == Direction::NearestEven;
        let attempt = match instruction.opcode {
            _ if !may_use_unit || self.watches_exceptions() => None,
            Add => unit::add(self.fpu(), Op::FloatAdd, x, y),
            Sub => unit::add(self.fpu(), Op::FloatSub, x, y),
            Mul => unit::multiply(self.fpu(), x, y),
            Fma | Mad | Nfma => unit::multiply_add(self.fpu(), [x, y, sources[2]]),
            _ => None,
        };
        unit::or_else(attempt, || {
            let result = match instruction.opcode {
                Add => format.add(x, y, direction),
                Sub => format.add(x, y ^ format.sign_bit(), direction),
                Mul => format.multiply(x, y, direction),
                Div => {
                    self.raise(|| [(Exception::DivideByZero, format.divides_by_zero(x, y))]);
                    format.divide(x, y, direction)
                }
                Sqrt => format.square_root(x, direction),
                Fract => format.fractional_part(x, direction),
                _ => format.multiply_add([x, y, sources[2]], direction),
            };
            self.raise(|| format.rounding_exceptions(result, instruction.ftz));
            result.value
        })
    }
}
