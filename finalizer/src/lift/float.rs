//! Floating-point arithmetic: on the hardware where that is exact, and otherwise in software.

use hsail::{Instruction, Opcode, Operand, Rounding};
use nyuzi_isa::Fpu;

use super::{Lifted, Lifter, Refusal};
use crate::ir::{Op, Order, Relation, Val};
use crate::library::float::{Direction, Format};

pub(super) fn format_of(ty: hsail::Type) -> Format {
    match ty.bits() {
        16 => Format::HALF,
        32 => Format::SINGLE,
        _ => Format::DOUBLE,
    }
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

    /// Whether the unit's own arithmetic on this format is that of IEEE 754.
    pub(super) fn has_exact_unit(&self, format: Format) -> bool {
        self.source.options.fpu == Fpu::Ieee && format == Format::SINGLE
    }

    pub(super) fn read_float(&self, operand: &Operand, ty: hsail::Type, ftz: bool) -> Val<'b> {
        let x = self
            .registers
            .read(operand, ty)
            .extend_from(ty.bits(), false);
        if ftz { format_of(ty).flush(x) } else { x }
    }

    pub(super) fn lift_float(&self, instruction: &Instruction) -> Lifted<Val<'b>> {
        let (format, direction) = (format_of(instruction.ty), self.direction(instruction));
        let source = |index: usize| {
            self.read_float(
                &instruction.operands[index],
                instruction.ty,
                instruction.ftz,
            )
        };
        let uses_unit = self.has_exact_unit(format) && direction == Direction::NearestEven;
        let result = match instruction.opcode {
            Opcode::Abs => format.magnitude(source(1)),
            Opcode::Neg => source(1) ^ format.sign_bit(),
            Opcode::CopySign => format.magnitude(source(1)) | (source(2) & format.sign_bit()),
            Opcode::Add if uses_unit => source(1).binary(Op::FloatAdd, source(2)),
            Opcode::Sub if uses_unit => source(1).binary(Op::FloatSub, source(2)),
            Opcode::Mul if uses_unit => source(1).binary(Op::FloatMul, source(2)),
            Opcode::Add => format.add(source(1), source(2), direction),
            Opcode::Sub => format.add(source(1), source(2) ^ format.sign_bit(), direction),
            Opcode::Mul => format.multiply(source(1), source(2), direction),
            _ => return Err(Refusal::Unsupported),
        };
        Ok(if instruction.ftz {
            format.flush(result)
        } else {
            result
        })
    }

    pub(super) fn compare_floats(
        &self,
        format: Format,
        relation: Relation,
        x: Val<'b>,
        y: Val<'b>,
    ) -> Val<'b> {
        match self.has_exact_unit(format) {
            true => x.compare(relation, Order::Float, y),
            false => format.compare(relation, x, y),
        }
    }
}
