//! Values, as lists of scalars.

use hsail::{Type, VariableId};
use spirv::{Op, StorageClass};

use super::Importer;
use crate::code::Val;
use crate::error::Result;
use crate::reader::{self, Id, Instruction, Scalar};

/// A scalar. If it is narrower than its register, the bits above it may be anything.
#[derive(Clone, Copy)]
pub(super) struct Part<'c> {
    pub(super) val: Val<'c>,
    pub(super) scalar: Scalar,
}

impl<'c> Part<'c> {
    pub(super) fn bits(self) -> u32 {
        self.scalar.bits()
    }

    /// Its bits, with zeros above them.
    pub(super) fn unsigned(self) -> Val<'c> {
        let val = self.val.unsigned();
        let mask = u64::MAX >> (64 - self.bits());
        match val.as_constant() {
            Some(bits) => val.number(bits & mask),
            None if self.bits() == val.width() => val,
            None => val & mask,
        }
    }

    /// Its bits, with copies of the highest above them.
    pub(super) fn signed(self) -> Val<'c> {
        let val = self.val.signed();
        let bits = self.bits();
        match (val.as_constant(), bits) {
            (Some(value), _) => val.number((value as i64) << (64 - bits) >> (64 - bits)),
            (None, 32 | 64) => val,
            (None, 8) => val.view(Type::S8).convert(Type::S32),
            (None, 16) => val.view(Type::S16).convert(Type::S32),
            (None, _) => val << (val.width() - bits) >> (val.width() - bits),
        }
    }

    pub(super) fn extended(self, is_signed: bool) -> Val<'c> {
        if is_signed {
            self.signed()
        } else {
            self.unsigned()
        }
    }

    /// Whether its highest bit is set.
    pub(super) fn is_negative(self) -> Val<'c> {
        self.signed().lt(0)
    }
}

/// A variable, and an offset in it.
pub(super) type Within<'c> = (VariableId, Val<'c>);

#[derive(Clone)]
pub(super) struct Value<'c> {
    pub(super) ty: Id,
    pub(super) parts: Vec<Part<'c>>,
    /// What a vector has beyond its end. The sizes of a grid are 1 there.
    pub(super) beyond: u64,
    /// The group or private variable that a pointer is known to point into, and the offset there.
    /// An access then names the variable, and the checks know its bounds.
    pub(super) within: Option<Within<'c>>,
}

impl<'c> Value<'c> {
    pub(super) fn vals(&self) -> Vec<Val<'c>> {
        self.parts.iter().map(|part| part.val).collect()
    }

    pub(super) fn only(&self) -> Result<Part<'c>> {
        match self.parts[..] {
            [part] => Ok(part),
            _ => Err(invalid!("an operand must be a scalar")),
        }
    }
}

/// The operands' parts by position. A scalar stands for as many as the longest has.
pub(super) fn rows<'c>(operands: &[Value<'c>]) -> Result<Vec<Vec<Part<'c>>>> {
    let length = operands.iter().map(|it| it.parts.len()).max().unwrap_or(0);
    if length == 0
        || operands
            .iter()
            .any(|it| ![1, length].contains(&it.parts.len()))
    {
        return Err(invalid!("the operands of an instruction differ in length"));
    }
    let row = |index: usize| {
        operands
            .iter()
            .map(|it| it.parts[index % it.parts.len()])
            .collect()
    };
    Ok((0..length).map(row).collect())
}

impl<'c> Importer<'c> {
    /// Checks that `vals` make up a value of type `ty`.
    pub(super) fn typed(&self, ty: Id, vals: Vec<Val<'c>>) -> Result<Value<'c>> {
        let scalars = self.module.parts(ty)?;
        let part = |(val, &(scalar, _)): (Val<'c>, &(Scalar, u64))| {
            let holder = scalar.holder();
            let fits = val.width() == hsail::RegisterKind::holding(holder).bits();
            fits.then(|| Part {
                val: val.view(holder),
                scalar,
            })
        };
        let is_whole = vals.len() == scalars.len();
        let parts: Option<Vec<_>> = vals.into_iter().zip(&scalars).map(part).collect();
        let parts = parts
            .filter(|_| is_whole)
            .ok_or_else(|| invalid!("a value does not have its type %{ty}"))?;
        self.spend(parts.len())?;
        Ok(Value {
            ty,
            parts,
            beyond: 0,
            within: None,
        })
    }

    /// The scalars of type `ty`, each made by `make`.
    pub(super) fn each_part(&self, ty: Id, make: impl Fn(Type) -> Val<'c>) -> Result<Vec<Val<'c>>> {
        Ok(self
            .module
            .parts(ty)?
            .iter()
            .map(|(scalar, _)| make(scalar.holder()))
            .collect())
    }

    /// The type of a scalar, or of a vector's elements.
    pub(super) fn element(&self, ty: Id) -> Result<Scalar> {
        let first = self.module.parts(ty)?.first().map(|&(scalar, _)| scalar);
        first.ok_or_else(|| invalid!("type %{ty} is empty"))
    }

    pub(super) fn zero(&self, ty: Id) -> Result<Vec<Val<'c>>> {
        self.each_part(ty, |holder| self.code.constant(holder, 0))
    }

    pub(super) fn value(&self, id: Id) -> Result<Value<'c>> {
        if let Some(value) = self.values.get(&id) {
            self.spend(value.parts.len())?;
            return Ok(value.clone());
        }
        let global = self.module.global(id)?;
        let [ty, _] = global.take()?;
        self.spend(1)?;
        self.program.descend()?;
        let number = |bits| self.each_part(ty, |holder| self.code.constant(holder, bits));
        let mut within = None;
        let vals = match global.op {
            Op::ConstantTrue | Op::SpecConstantTrue => number(1)?,
            Op::Constant | Op::SpecConstant => number(reader::literal(global.from(2)))?,
            Op::ConstantComposite | Op::SpecConstantComposite => self.joined(global.from(2))?,
            Op::ConstantSampler => vec![self.constant_sampler(global)?],
            Op::Variable => {
                let pointer;
                (pointer, within) = self.global_variable(id)?;
                vec![pointer]
            }
            Op::SpecConstantOp if let Ok(bits) = self.module.number(id) => number(bits)?,
            Op::SpecConstantOp => {
                let [_, _, code] = global.take()?;
                let op = Op::from_u32(code).ok_or_else(|| invalid!("there is no opcode {code}"))?;
                let words = [&[ty, id], global.from(3)].concat();
                let instruction = Instruction {
                    op,
                    words: &words,
                    location: None,
                };
                within = self.result_within(instruction)?;
                self.compute(instruction)?
            }
            Op::ConstantNull
                if let Ok((StorageClass::Function | StorageClass::Workgroup, _)) =
                    self.module.pointer(ty) =>
            {
                vec![self.null_pointer()]
            }
            _ => number(0)?,
        };
        self.program.ascend();
        Ok(Value {
            within,
            ..self.typed(ty, vals)?
        })
    }

    pub(super) fn scalar(&self, id: Id) -> Result<Part<'c>> {
        self.value(id)?.only()
    }

    pub(super) fn all_values(&self, ids: &[Id]) -> Result<Vec<Value<'c>>> {
        ids.iter().map(|&id| self.value(id)).collect()
    }

    /// The scalars of these values, one after another.
    pub(super) fn joined(&self, ids: &[Id]) -> Result<Vec<Val<'c>>> {
        Ok(self.all_values(ids)?.iter().flat_map(Value::vals).collect())
    }

    /// Applies `function` to each position of the first `N` of these values.
    pub(super) fn map<const N: usize>(
        &self,
        ids: &[Id],
        function: impl Fn([Part<'c>; N]) -> Val<'c>,
    ) -> Result<Vec<Val<'c>>> {
        let ids = ids
            .get(..N)
            .ok_or_else(|| invalid!("an instruction has too few operands"))?;
        let rows = rows(&self.all_values(ids)?)?;
        Ok(rows
            .iter()
            .map(|row| function(std::array::from_fn(|index| row[index])))
            .collect())
    }
}
