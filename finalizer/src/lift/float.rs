//! Floating-point arithmetic. What only moves bits is done here, and the rest becomes [`Math`].

use hsail::{Instruction, Opcode, Operand, Rounding};

use super::registers::Words;
use super::{Lifted, Lifter, Refusal};
use crate::ir::{Direction, FloatOp, Format, Math, Val};
use crate::library::float::{Exception, relaxed};

pub(super) fn format_of(ty: hsail::Type) -> Format {
    match ty.bits() {
        16 => Format::Half,
        32 => Format::Single,
        _ => Format::Double,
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

    pub(super) fn float(&self, format: Format, op: FloatOp, args: &[Val<'b>]) -> Val<'b> {
        let math = if self.relaxes(format) && relaxed::applies_to(op) {
            Math::Relaxed(op)
        } else {
            Math::Float(format, op)
        };
        self.builder.math(math, args)
    }

    /// Flags must agree with results, so a kernel that watches exceptions stays exact.
    fn relaxes(&self, format: Format) -> bool {
        self.relaxes_math && format == Format::Single && !self.watches_exceptions()
    }

    /// The same for an operation that rounds, with the exceptions of that. Nothing is flushed yet.
    pub(super) fn rounded(
        &self,
        format: Format,
        op: FloatOp,
        args: &[Val<'b>],
        ftz: bool,
    ) -> Val<'b> {
        self.raise(|| {
            let flags = if ftz {
                Math::FlushingFlags(format, op)
            } else {
                Math::RoundingFlags(format, op)
            };
            let flags = self.builder.math(flags, args);
            Exception::OF_ROUNDING.map(|exception| (exception, (flags & exception.flag()).ne(0)))
        });
        self.float(format, op, args)
    }

    pub(super) fn read_float(&self, operand: &Operand, ty: hsail::Type, ftz: bool) -> Val<'b> {
        let bits = self.registers.read(operand, ty);
        flush_if(ftz, format_of(ty), bits.extend_from(ty.bits(), false))
    }

    pub(super) fn lift_float(&self, instruction: &Instruction) -> Lifted<Val<'b>> {
        let read = |operand| self.read_float(operand, instruction.ty, instruction.ftz);
        let sources: Words<'b> = instruction.operands[1..].iter().map(read).collect();
        self.compute_float(instruction, &sources)
    }

    pub(super) fn lift_class(&self, instruction: &Instruction) -> Val<'b> {
        let operands = &instruction.operands;
        let x = self.read_float(&operands[1], instruction.source_type, false);
        let classes = self.registers.read(&operands[2], hsail::Type::U32);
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
        let direction = self.direction(instruction);
        let nearest = Direction::NearestEven;
        let x = sources[0];
        let plain = |op| self.float(format, op, sources);
        let rounded = |op| self.rounded(format, op, sources, instruction.ftz);
        let checked = |result: Val<'b>| {
            self.raise(|| [(Exception::Invalid, format.is_invalid(sources, result))]);
            result
        };
        let result = match instruction.opcode {
            Abs => format.magnitude(x),
            Neg => x ^ format.sign_bit(),
            CopySign => format.magnitude(x) | (sources[1] & format.sign_bit()),
            Add => checked(rounded(FloatOp::Add(direction))),
            Sub => checked(rounded(FloatOp::Subtract(direction))),
            Mul => checked(rounded(FloatOp::Multiply(direction))),
            Div => {
                self.raise(|| {
                    [(
                        Exception::DivideByZero,
                        format.divides_by_zero(x, sources[1]),
                    )]
                });
                checked(rounded(FloatOp::Divide(direction)))
            }
            Sqrt => checked(rounded(FloatOp::SquareRoot(direction))),
            Mad | Nfma if self.relaxes(format) && direction == nearest => {
                let product = self.float(format, FloatOp::Multiply(nearest), &sources[..2]);
                self.float(format, FloatOp::Add(nearest), &[product, sources[2]])
            }
            Fma | Mad => checked(rounded(FloatOp::MultiplyAdd(direction))),
            Fract => checked(rounded(FloatOp::Fraction(direction))),
            Min => checked(plain(FloatOp::Min)),
            Max => checked(plain(FloatOp::Max)),
            Ceil => checked(plain(FloatOp::Integral(Direction::Up))),
            Floor => checked(plain(FloatOp::Integral(Direction::Down))),
            Trunc => checked(plain(FloatOp::Integral(Direction::Zero))),
            Rint => checked(plain(FloatOp::Integral(nearest))),
            Nfma => rounded(FloatOp::MultiplyAdd(direction)),
            Nrcp => self.float(format, FloatOp::Divide(nearest), &[x.like(format.one()), x]),
            Nsqrt => plain(FloatOp::SquareRoot(nearest)),
            Nrsqrt => plain(FloatOp::ReciprocalSquareRoot),
            Nexp2 => plain(FloatOp::Exp2),
            Nlog2 => plain(FloatOp::Log2),
            Nsin => plain(FloatOp::Sine),
            Ncos => plain(FloatOp::Cosine),
            _ => return Err(Refusal::Unsupported),
        };
        Ok(flush_if(instruction.ftz, format, result))
    }
}
