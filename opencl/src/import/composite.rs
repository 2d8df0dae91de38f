//! Building vectors, arrays and structs, and taking them apart.

use std::ops::Range;

use spirv::Op;

use super::Importer;
use super::value::Value;
use crate::code::Val;
use crate::error::Result;
use crate::reader::{Id, Instruction, Kind};

/// The element at `index`, or [what lies beyond](Value::beyond) the vector.
pub(super) fn pick<'c>(vector: &Value<'c>, index: Val<'c>) -> Result<Val<'c>> {
    let first = vector
        .parts
        .first()
        .ok_or_else(|| invalid!("a vector is empty"))?;
    let beyond = first.val.number(vector.beyond);
    Ok(match index.as_constant() {
        Some(index) => vector
            .parts
            .get(index as usize)
            .map_or(beyond, |part| part.val),
        None => (0_u32..)
            .zip(&vector.parts)
            .fold(beyond, |picked, (at, part)| {
                picked.unless(index.eq(at), part.val)
            }),
    })
}

impl<'c> Importer<'c> {
    pub(super) fn composite(&self, instruction: Instruction) -> Result<Option<Vec<Val<'c>>>> {
        let operand = |index: usize| match instruction.from(2 + index) {
            &[id, ..] => self.value(id),
            [] => Err(invalid!("an Op{:?} has too few operands", instruction.op)),
        };
        Ok(Some(match instruction.op {
            Op::Undef => self.zero(instruction.take::<1>()?[0])?,
            Op::CopyObject | Op::ExpectKHR => operand(0)?.vals(),
            Op::CompositeConstruct => self.joined(instruction.from(2))?,
            Op::CompositeExtract => match (operand(0)?, instruction.from(3)) {
                (whole, &[index]) if matches!(self.module.ty(whole.ty)?.kind, Kind::Vector(..)) => {
                    vec![pick(
                        &whole,
                        self.code.constant(hsail::Type::U32, index.into()),
                    )?]
                }
                (whole, indices) => whole.vals()[self.span(whole.ty, indices)?].to_vec(),
            },
            Op::CompositeInsert => {
                let member = operand(0)?;
                let whole = operand(1)?;
                let mut vals = whole.vals();
                vals.splice(self.span(whole.ty, instruction.from(4))?, member.vals());
                vals
            }
            Op::VectorShuffle => {
                let sources = [operand(0)?.vals(), operand(1)?.vals()].concat();
                let undefined = self
                    .code
                    .constant(self.element(instruction.take::<1>()?[0])?.holder(), 0);
                let source = |&index: &u32| sources.get(index as usize).map_or(undefined, |&it| it);
                instruction.from(4).iter().map(source).collect()
            }
            Op::VectorExtractDynamic => vec![pick(&operand(0)?, operand(1)?.only()?.unsigned())?],
            Op::VectorInsertDynamic => {
                let element = operand(1)?.only()?.val;
                let index = operand(2)?.only()?.unsigned();
                let insert = |(at, old): (u32, Val<'c>)| old.unless(index.eq(at), element);
                (0..).zip(operand(0)?.vals()).map(insert).collect()
            }
            _ => return Ok(None),
        }))
    }

    /// Which scalars of a value make up the member that `indices` lead to.
    fn span(&self, mut ty: Id, indices: &[u32]) -> Result<Range<usize>> {
        let mut start = 0;
        for &index in indices {
            let (member, _) = self.module.member(ty, index.into())?;
            start += match &self.module.ty(ty)?.kind {
                Kind::Struct(members) => {
                    let before = members[..index as usize].iter();
                    before
                        .map(|&(member, _)| Ok(self.module.ty(member)?.parts))
                        .sum::<Result<u64>>()?
                }
                _ => u64::from(index) * self.module.ty(member)?.parts,
            };
            ty = member;
        }
        Ok(start as usize..(start + self.module.ty(ty)?.parts) as usize)
    }
}
