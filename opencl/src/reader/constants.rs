//! The values of constants. Specialization constants have their defaults.

use spirv::Op;

use super::{Id, Instruction, Kind, Module, Scalar, literal};
use crate::error::Result;

/// The bits of an integer or a condition.
#[derive(Clone, Copy)]
struct Integer {
    unsigned: u64,
    bits: u32,
}

impl Integer {
    fn signed(self) -> i64 {
        (self.unsigned as i64) << (64 - self.bits) >> (64 - self.bits)
    }
}

impl<'w> Module<'w> {
    /// The bits of a scalar constant.
    pub(crate) fn number(&self, id: Id) -> Result<u64> {
        let number = self.numbers.get(&id).copied();
        number.ok_or_else(|| invalid!("%{id} must be a constant"))
    }

    /// The members of a composite constant.
    pub(crate) fn members(&self, composite: Instruction<'w>) -> impl Iterator<Item = Id> {
        let further = composite
            .words
            .get(1)
            .and_then(|id| self.continuations.get(id));
        let further = further.into_iter().flatten().copied().flatten();
        composite.from(2).iter().chain(further).copied()
    }

    /// The bits of a constant that is being declared, if it is a scalar that can be known now.
    pub(super) fn evaluate(&self, constant: Instruction) -> Option<u64> {
        let bits = self.scalar_type(constant)?.bits();
        let value = match (constant.op, constant.from(2)) {
            (Op::Constant | Op::SpecConstant, words) => literal(words),
            (Op::ConstantTrue | Op::SpecConstantTrue, _) => 1,
            (Op::ConstantFalse | Op::SpecConstantFalse | Op::ConstantNull, _) => 0,
            (Op::SpecConstantOp, [op, operands @ ..]) => self.fold(Op::from_u32(*op)?, operands)?,
            _ => return None,
        };
        Some(value & u64::MAX >> (64 - bits))
    }

    fn scalar_type(&self, constant: Instruction) -> Option<Scalar> {
        match self.ty(*constant.words.first()?).ok()?.kind {
            Kind::Scalar(scalar) => Some(scalar),
            _ => None,
        }
    }

    fn integer(&self, id: Id) -> Option<Integer> {
        Some(Integer {
            unsigned: *self.numbers.get(&id)?,
            bits: self.scalar_type(*self.globals.get(&id)?)?.bits(),
        })
    }

    /// An operation on integers. The result may have bits beyond its type's.
    fn fold(&self, op: Op, operands: &[u32]) -> Option<u64> {
        use Op::*;
        if op == CompositeExtract {
            let (&composite, indices) = operands.split_first()?;
            let member = indices.iter().try_fold(composite, |id, &index| {
                let whole = *self.globals.get(&id)?;
                let is_composite = matches!(whole.op, ConstantComposite | SpecConstantComposite);
                whole
                    .from(2)
                    .get(index as usize)
                    .copied()
                    .filter(|_| is_composite)
            });
            return self.numbers.get(&member?).copied();
        }
        let operands: Option<Vec<_>> = operands.iter().map(|&id| self.integer(id)).collect();
        Some(match (op, operands?.as_slice()) {
            (UConvert | Bitcast, [x]) => x.unsigned,
            (SConvert, [x]) => x.signed() as u64,
            (SNegate, [x]) => x.unsigned.wrapping_neg(),
            (Not | LogicalNot, [x]) => !x.unsigned,
            (Select, [condition, yes, _]) if condition.unsigned != 0 => yes.unsigned,
            (Select, [_, _, no]) => no.unsigned,
            (_, &[x, y]) => fold_unsigned(op, x.unsigned, y.unsigned)
                .or_else(|| Some(fold_signed(op, x.signed(), y.signed())? as u64))?,
            _ => return None,
        })
    }
}

fn fold_unsigned(op: Op, x: u64, y: u64) -> Option<u64> {
    use Op::*;
    Some(match op {
        IAdd => x.wrapping_add(y),
        ISub => x.wrapping_sub(y),
        IMul => x.wrapping_mul(y),
        UDiv => x.checked_div(y)?,
        UMod => x.checked_rem(y)?,
        ShiftLeftLogical => x.checked_shl(y.try_into().ok()?)?,
        ShiftRightLogical => x.checked_shr(y.try_into().ok()?)?,
        BitwiseAnd | LogicalAnd => x & y,
        BitwiseOr | LogicalOr => x | y,
        BitwiseXor => x ^ y,
        IEqual | LogicalEqual => (x == y).into(),
        INotEqual | LogicalNotEqual => (x != y).into(),
        ULessThan => (x < y).into(),
        ULessThanEqual => (x <= y).into(),
        UGreaterThan => (x > y).into(),
        UGreaterThanEqual => (x >= y).into(),
        _ => return None,
    })
}

fn fold_signed(op: Op, x: i64, y: i64) -> Option<i64> {
    use Op::*;
    Some(match op {
        SDiv => x.checked_div(y)?,
        SRem => x.checked_rem(y)?,
        // The result has the sign of the divisor.
        SMod => match x.checked_rem(y)? {
            rest if rest != 0 && (rest < 0) != (y < 0) => rest + y,
            rest => rest,
        },
        ShiftRightArithmetic => x.checked_shr(y.try_into().ok()?)?,
        SLessThan => (x < y).into(),
        SLessThanEqual => (x <= y).into(),
        SGreaterThan => (x > y).into(),
        SGreaterThanEqual => (x >= y).into(),
        _ => return None,
    })
}
