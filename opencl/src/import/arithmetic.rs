//! The operators of OpenCL C, and its relational functions.

use hsail::{Compare, Opcode};
use spirv::{Op, OpenclStd100Op as Builtin};

use super::Importer;
use super::value::Part;
use crate::code::Val;
use crate::error::Result;
use crate::math::geometric;
use crate::reader::Instruction;

type Unary<'c> = fn(Part<'c>) -> Val<'c>;
type Binary<'c> = fn(Part<'c>, Part<'c>) -> Val<'c>;

fn unary<'c>(op: Op) -> Option<Unary<'c>> {
    use Op::*;
    Some(match op {
        SNegate | FNegate => |x| -x.val,
        Not | LogicalNot => |x| !x.val,
        BitCount => |x| x.unsigned().count(Opcode::PopCount).resize(x.val.ty()),
        BitReverse => |x| x.val.apply_to_bits(Opcode::BitRev, &[]) >> (x.val.width() - x.bits()),
        IsNan => |x| x.val.is_nan(),
        IsInf => |x| x.val.is_infinite(),
        IsFinite => |x| x.val.is_finite(),
        IsNormal => |x| x.val.is_normal(),
        SignBitSet => |x| x.val.has_sign(),
        _ => return None,
    })
}

fn binary<'c>(op: Op) -> Option<Binary<'c>> {
    use Op::*;
    Some(match op {
        IAdd | FAdd => |x, y| x.val + y.val,
        ISub | FSub => |x, y| x.val - y.val,
        IMul | FMul | VectorTimesScalar => |x, y| x.val * y.val,
        FDiv => |x, y| x.val / y.val,
        UDiv => |x, y| x.unsigned() / y.unsigned(),
        SDiv => |x, y| x.signed() / y.signed(),
        UMod => |x, y| x.unsigned() % y.unsigned(),
        SRem => |x, y| x.signed() % y.signed(),
        SMod => |x, y| {
            let rest = x.signed() % y.signed();
            let y = y.signed();
            rest.unless(rest.ne(0) & (rest ^ y).lt(0), rest + y)
        },
        ShiftLeftLogical => |x, y| x.val << y.unsigned(),
        ShiftRightLogical => |x, y| x.unsigned() >> y.unsigned(),
        ShiftRightArithmetic => |x, y| x.signed() >> y.unsigned(),
        BitwiseAnd | LogicalAnd => |x, y| x.val & y.val,
        BitwiseOr | LogicalOr => |x, y| x.val | y.val,
        BitwiseXor | LogicalNotEqual => |x, y| x.val ^ y.val,
        LogicalEqual => |x, y| !(x.val ^ y.val),
        _ => return None,
    })
}

/// HSAIL's relation for a comparison, and how it sees its operands.
fn comparison<'c>(op: Op) -> Option<(Compare, Unary<'c>)> {
    use Op::*;
    let [unsigned, signed, float]: [Unary; 3] = [Part::unsigned, Part::signed, |x| x.val];
    Some(match op {
        IEqual | PtrEqual => (Compare::Eq, unsigned),
        INotEqual | PtrNotEqual => (Compare::Ne, unsigned),
        ULessThan => (Compare::Lt, unsigned),
        ULessThanEqual => (Compare::Le, unsigned),
        UGreaterThan => (Compare::Gt, unsigned),
        UGreaterThanEqual => (Compare::Ge, unsigned),
        SLessThan => (Compare::Lt, signed),
        SLessThanEqual => (Compare::Le, signed),
        SGreaterThan => (Compare::Gt, signed),
        SGreaterThanEqual => (Compare::Ge, signed),
        FOrdEqual => (Compare::Eq, float),
        FOrdNotEqual | LessOrGreater => (Compare::Ne, float),
        FOrdLessThan => (Compare::Lt, float),
        FOrdLessThanEqual => (Compare::Le, float),
        FOrdGreaterThan => (Compare::Gt, float),
        FOrdGreaterThanEqual => (Compare::Ge, float),
        FUnordEqual => (Compare::Equ, float),
        FUnordNotEqual => (Compare::Neu, float),
        FUnordLessThan => (Compare::Ltu, float),
        FUnordLessThanEqual => (Compare::Leu, float),
        FUnordGreaterThan => (Compare::Gtu, float),
        FUnordGreaterThanEqual => (Compare::Geu, float),
        Ordered => (Compare::Num, float),
        Unordered => (Compare::Nan, float),
        _ => return None,
    })
}

impl<'c> Importer<'c> {
    pub(super) fn arithmetic(&self, instruction: Instruction) -> Result<Option<Vec<Val<'c>>>> {
        let op = instruction.op;
        let operands = instruction.from(2);
        if let Some(function) = unary(op) {
            return self.map(operands, |[x]| function(x)).map(Some);
        } else if let Some(function) = binary(op) {
            return self.map(operands, |[x, y]| function(x, y)).map(Some);
        } else if let Some((relation, seen)) = comparison(op) {
            return self
                .map(operands, |[x, y]| seen(x).compare(relation, seen(y)))
                .map(Some);
        }
        Ok(Some(match op {
            Op::Select => self.map(operands, |[condition, yes, no]| {
                condition.val.select(yes.val, no.val)
            })?,
            Op::Any => Vec::from_iter(self.joined(operands)?.into_iter().reduce(|x, y| x | y)),
            Op::All => Vec::from_iter(self.joined(operands)?.into_iter().reduce(|x, y| x & y)),
            Op::Dot => {
                let [x, y] = self.vectors(operands)?;
                vec![geometric::dot(&x, &y)]
            }
            Op::FRem => return self.math(Builtin::fmod, operands),
            _ => return Ok(None),
        }))
    }
}
