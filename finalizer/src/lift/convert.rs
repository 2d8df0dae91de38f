//! Comparisons and conversions.

use hsail::{Compare, Instruction};
use nyuzi_isa::Fpu;

use super::float::format_of;
use super::integer::order_of;
use super::registers::holder;
use super::{Lifted, Lifter};
use crate::ir::{Op, Relation, Type, Val};
use crate::library::float::{Direction, Format};

/// The relation, if there is one, and what the comparison gives for a NaN.
fn meaning(compare: Compare) -> (Option<Relation>, bool) {
    use Compare::*;
    let relation = match compare {
        Eq | Equ | Seq | Sequ => Some(Relation::Eq),
        Ne | Neu | Sne | Sneu => Some(Relation::Ne),
        Lt | Ltu | Slt | Sltu => Some(Relation::Lt),
        Le | Leu | Sle | Sleu => Some(Relation::Le),
        Gt | Gtu | Sgt | Sgtu => Some(Relation::Gt),
        Ge | Geu | Sge | Sgeu => Some(Relation::Ge),
        Num | Snum | Nan | Snan => None,
    };
    (
        relation,
        compare.name().ends_with('u') || matches!(compare, Nan | Snan),
    )
}

/// Truth as a value of type `ty`: 1.0 for a float, and all ones for an integer.
fn from_truth(truth: Val<'_>, ty: hsail::Type) -> Val<'_> {
    let one = if ty.is_float() {
        format_of(ty).one()
    } else {
        u64::MAX
    };
    truth.select(truth.builder().constant(holder(ty), one), 0)
}

impl<'b> Lifter<'b> {
    pub(super) fn lift_comparison(&self, instruction: &Instruction) -> Lifted<Val<'b>> {
        let ty = instruction.source_type;
        let read = |index: usize| match ty.is_float() {
            true => self.read_float(&instruction.operands[index], ty, instruction.ftz),
            false => self.registers.read(&instruction.operands[index], ty),
        };
        Ok(from_truth(
            self.compare(instruction.compare, ty, read(1), read(2)),
            instruction.ty,
        ))
    }

    fn compare(&self, compare: Compare, ty: hsail::Type, x: Val<'b>, y: Val<'b>) -> Val<'b> {
        let format = format_of(ty);
        let floats = |relation: Relation| self.compare_floats(format, relation, x, y);
        match meaning(compare) {
            (None, if_nan) => format.is_unordered(x, y) ^ self.builder.truth(!if_nan),
            (Some(relation), _) if x.ty() == Type::Bool => {
                x ^ y ^ self.builder.truth(relation == Relation::Eq)
            }
            (Some(relation), _) if !ty.is_float() => x.compare(relation, order_of(ty), y),
            (Some(Relation::Ne), true) => floats(Relation::Ne),
            (Some(Relation::Ne), false) => floats(Relation::Lt) | floats(Relation::Gt),
            (Some(Relation::Eq), true) => !(floats(Relation::Lt) | floats(Relation::Gt)),
            (Some(relation), true) => !floats(relation.negated()),
            (Some(relation), false) => floats(relation),
        }
    }

    pub(super) fn lift_conversion(&self, instruction: &Instruction) -> Lifted<Val<'b>> {
        let (to, from, operand) = (
            instruction.ty,
            instruction.source_type,
            &instruction.operands[1],
        );
        let direction = self.direction(instruction);
        if from == hsail::Type::B1 {
            let truth = self.registers.read(operand, from);
            return Ok(if to.is_integer() {
                truth.to_number(holder(to))
            } else {
                from_truth(truth, to)
            });
        }
        if from.is_float() {
            return Ok(
                self.convert_float(self.read_float(operand, from, instruction.ftz), instruction)
            );
        }
        let x = self
            .registers
            .read(operand, from)
            .extend_from(from.bits(), from.is_signed());
        Ok(match to {
            hsail::Type::B1 => x.ne(0),
            hsail::Type::F32 if self.unit_converts(from, direction) => {
                x.unary(Op::IntToFloat, Type::Word)
            }
            _ if to.is_float() => format_of(to).convert_integer(x, from.is_signed(), direction),
            _ => x
                .resize(holder(to), from.is_signed())
                .extend_from(to.bits(), to.is_signed()),
        })
    }

    fn unit_converts(&self, from: hsail::Type, direction: Direction) -> bool {
        let never_rounds = from.bits() <= 16 && self.source.options.fpu != Fpu::None;
        let rounds_right =
            direction == Direction::NearestEven && self.has_exact_unit(Format::SINGLE);
        never_rounds || (from == hsail::Type::S32 && rounds_right)
    }

    fn convert_float(&self, x: Val<'b>, instruction: &Instruction) -> Val<'b> {
        let (to, format) = (instruction.ty, format_of(instruction.source_type));
        let direction = self.direction(instruction);
        // Without saturation, the result for a number out of range is undefined.
        let unit_truncates = self.source.options.fpu != Fpu::None
            && format == Format::SINGLE
            && direction == Direction::Zero
            && !instruction.rounding.saturates();
        match to {
            hsail::Type::B1 => format.magnitude(x).ne(0),
            hsail::Type::S32 if unit_truncates => x.unary(Op::FloatToInt, Type::Word),
            _ if to.is_integer() => format.to_integer(x, to.bits(), to.is_signed(), direction),
            _ => {
                let result = format_of(to).convert(x, format, direction);
                if instruction.ftz {
                    format_of(to).flush(result)
                } else {
                    result
                }
            }
        }
    }
}
