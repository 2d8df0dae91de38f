//! Comparisons and conversions.

use hsail::{Compare, Instruction};

use super::float::{flush_if, format_of};
use super::integer::{integer_of, order_of};
use super::registers::ir_type;
use super::{Lifted, Lifter};
use crate::ir::{Direction, FloatOp, Format, Relation, Type, Val};
use crate::library::float::Exception;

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
    truth.select(truth.builder().constant(ir_type(ty), one), 0)
}

impl<'b> Lifter<'b> {
    pub(super) fn lift_comparison(&self, instruction: &Instruction) -> Lifted<Val<'b>> {
        let ty = instruction.source_type;
        let read = |index: usize| {
            if ty.is_float() {
                self.read_float(&instruction.operands[index], ty, instruction.ftz)
            } else {
                self.registers.read(&instruction.operands[index], ty)
            }
        };
        Ok(from_truth(
            self.compare(instruction.compare, ty, read(1), read(2)),
            instruction.ty,
        ))
    }

    pub(super) fn compare(
        &self,
        compare: Compare,
        ty: hsail::Type,
        x: Val<'b>,
        y: Val<'b>,
    ) -> Val<'b> {
        let format = format_of(ty);
        let floats = |relation| self.float(format, FloatOp::Compare(relation), &[x, y]);
        if ty.is_float() {
            let offends = |it| {
                if compare.name().starts_with('s') {
                    format.is_nan(it)
                } else {
                    format.is_signaling_nan(it)
                }
            };
            self.raise(|| [(Exception::Invalid, offends(x) | offends(y))]);
        }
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
        let to = instruction.ty;
        let from = instruction.source_type;
        let operand = &instruction.operands[1];
        if from == hsail::Type::B1 {
            let truth = self.registers.read(operand, from);
            return Ok(if to.is_integer() {
                truth.to_number(ir_type(to))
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
            _ if to.is_float() => self.convert_integer(x, instruction),
            _ => x
                .resize(ir_type(to), from.is_signed())
                .extend_from(to.bits(), to.is_signed()),
        })
    }

    fn convert_integer(&self, x: Val<'b>, instruction: &Instruction) -> Val<'b> {
        let op = FloatOp::FromInteger(
            integer_of(instruction.source_type),
            self.direction(instruction),
        );
        self.rounded(format_of(instruction.ty), op, &[x], false)
    }

    fn convert_float(&self, x: Val<'b>, instruction: &Instruction) -> Val<'b> {
        let from = format_of(instruction.source_type);
        let to = format_of(instruction.ty);
        if instruction.ty.is_integer() {
            return self.convert_to_integer(x, instruction);
        }
        self.raise(|| [(Exception::Invalid, from.is_signaling_nan(x))]);
        if instruction.ty == hsail::Type::B1 {
            return !from.is_zero(x);
        }
        let op = FloatOp::FromFloat(from, self.direction(instruction));
        flush_if(
            instruction.ftz,
            to,
            self.rounded(to, op, &[x], instruction.ftz),
        )
    }

    fn convert_to_integer(&self, x: Val<'b>, instruction: &Instruction) -> Val<'b> {
        let to = instruction.ty;
        let format = format_of(instruction.source_type);
        let rounding = instruction.rounding;
        let direction = self.direction(instruction);
        self.raise(|| {
            let is_out = format.is_out_of_range(x, to.bits(), to.is_signed(), direction);
            let is_changed = !is_out & format.round_to_integral(x, direction).ne(x);
            let is_invalid = if rounding.saturates() {
                format.is_signaling_nan(x)
            } else {
                is_out
            };
            let signals = self.builder.truth(rounding.is_signaling());
            [
                (Exception::Invalid, is_invalid),
                (Exception::Inexact, is_changed & signals),
            ]
        });
        // Without saturation, the result for a number out of range is undefined.
        let truncates = (to, format, direction)
            == (hsail::Type::S32, Format::Single, Direction::Zero)
            && !rounding.saturates();
        let op = if truncates {
            FloatOp::Truncate
        } else {
            FloatOp::ToInteger(integer_of(to), direction)
        };
        self.float(format, op, &[x])
    }
}
