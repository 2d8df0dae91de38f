//! The extended instructions of `OpenCL.std`, which are most of OpenCL C's built-in functions.

use hsail::source_info::Fact;
use hsail::{Opcode, Rounding, Type};
use spirv::OpenclStd100Op as Builtin;

use super::Importer;
use super::composite::pick;
use super::convert::{resize_float, rounding};
use super::memory::Access;
use super::value::{Part, Value, rows};
use crate::code::Val;
use crate::error::Result;
use crate::math::{self, Usage, geometric};
use crate::reader::{Id, Instruction, Scalar};

const HALF: Scalar = Scalar::Float(16);

/// A `half` as a `float`, and anything else as it is.
fn widened(x: Val<'_>) -> Val<'_> {
    if x.ty() == Type::F16 {
        x.convert(Type::F32)
    } else {
        x
    }
}

/// Undoes [`widened`] for a result whose argument was `like`.
fn narrowed<'c>(result: Val<'c>, like: Val<'c>) -> Val<'c> {
    if result.ty().is_float() {
        resize_float(result, like.ty(), Rounding::None)
    } else {
        result
    }
}

impl<'c> Importer<'c> {
    /// Debug records give nothing.
    pub(super) fn extended(&self, instruction: Instruction) -> Result<Option<Vec<Val<'c>>>> {
        let [ty, _, set, number] = instruction.take()?;
        match self.module.strings.get(&set).map_or("", String::as_str) {
            "OpenCL.std" => {}
            "OpenCL.DebugInfo.100" | "SPIRV.debug" | "DebugInfo" => return Ok(None),
            other if other.starts_with("NonSemantic.") => return Ok(None),
            other => return Err(unsupported!("the instruction set {other:?}")),
        }
        let builtin = Builtin::from_u32(number)
            .ok_or_else(|| invalid!("OpenCL.std has no instruction {number}"))?;
        self.builtin(builtin, ty, instruction.from(4)).map(Some)
    }

    /// A built-in function whose result has type `ty`.
    pub(super) fn builtin(
        &self,
        builtin: Builtin,
        ty: Id,
        operands: &[Id],
    ) -> Result<Vec<Val<'c>>> {
        for kind in [Self::math, Self::integer_builtin, Self::geometric] {
            if let Some(results) = kind(self, builtin, operands)? {
                return Ok(results);
            }
        }
        self.other_builtin(builtin, ty, operands)
    }

    pub(super) fn math(&self, builtin: Builtin, operands: &[Id]) -> Result<Option<Vec<Val<'c>>>> {
        let Some((routine, usage)) = math::routine(builtin) else {
            return Ok(None);
        };
        let (inputs, pointer) = operands
            .split_at_checked(routine.arguments())
            .ok_or_else(|| invalid!("{builtin:?} has too few operands"))?;
        let rows = rows(&self.all_values(inputs)?)?;
        if !rows.iter().all(|row| row[0].val.ty().is_float()) {
            return Err(invalid!("{builtin:?} needs floats"));
        }
        let rows: Vec<Vec<Val>> = rows
            .iter()
            .map(|row| row.iter().map(|it| it.val).collect())
            .collect();
        let multiply = |row: &Vec<Val<'c>>| math::power::by_multiplying(builtin, row);
        if let Some(powers) = rows.iter().map(multiply).collect() {
            return Ok(Some(powers));
        }
        let has_doubles = rows.iter().any(|row| row[0].ty() == Type::F64);
        let (routine, usage) = match math::relaxed::routine(builtin, self.program.relaxes_math) {
            Some(relaxed) if !has_doubles => (relaxed, Usage::Relaxed),
            _ => (routine, usage),
        };
        let apply = |row: &[Val<'c>]| {
            let wide = || Vec::from_iter(row.iter().copied().map(widened));
            let call = |math| {
                let name = format!("{builtin:?}");
                self.code
                    .call(&name, math, &wide(), |row| routine.apply(row))
            };
            let results = match usage {
                Usage::Direct => return routine.apply(row),
                Usage::Widened => routine.apply(&wide()),
                Usage::Called => call(Fact::ExactMath),
                Usage::Relaxed => call(Fact::RelaxedMath),
            };
            results.into_iter().map(|it| narrowed(it, row[0])).collect()
        };
        let results = match usage {
            Usage::Called if rows.len() > 1 => self.code.map_in_loop(&rows, apply),
            _ => rows.iter().map(|row| apply(row)).collect(),
        };
        let column =
            |index: usize| Vec::from_iter(results.iter().filter_map(|row| row.get(index).copied()));
        if let &[pointer] = pointer {
            let (access, ty) = self.pointee(&self.value(pointer)?)?;
            self.store(access, &self.typed(ty, column(1))?)?;
        }
        Ok(Some(column(0)))
    }

    /// The first `N` of these values, as floats of one length.
    pub(super) fn vectors<const N: usize>(&self, ids: &[Id]) -> Result<[Vec<Val<'c>>; N]> {
        let rows = rows(&self.all_values(ids)?)?;
        if ids.len() < N || !rows.iter().flatten().all(|part| part.val.ty().is_float()) {
            return Err(invalid!("a geometric function needs {N} vectors of floats"));
        }
        Ok(std::array::from_fn(|index| {
            rows.iter().map(|row| row[index].val).collect()
        }))
    }

    fn geometric(&self, builtin: Builtin, operands: &[Id]) -> Result<Option<Vec<Val<'c>>>> {
        use Builtin::*;
        let wide = |x: &[Val<'c>]| Vec::from_iter(x.iter().copied().map(widened));
        let (like, x) = match builtin {
            length | fast_length | normalize | fast_normalize => {
                let [x] = self.vectors(operands)?;
                (x[0], wide(&x))
            }
            distance | fast_distance => {
                let [x, y] = self.vectors(operands)?;
                (
                    x[0],
                    wide(&x)
                        .into_iter()
                        .zip(wide(&y))
                        .map(|(x, y)| x - y)
                        .collect(),
                )
            }
            cross => match self.vectors(operands)? {
                [x, y] if x.len() >= 3 => (x[0], geometric::cross(&wide(&x), &wide(&y))),
                _ => return Err(invalid!("cross needs three elements")),
            },
            _ => return Ok(None),
        };
        let results = match builtin {
            length | distance => vec![geometric::length(&x)],
            fast_length | fast_distance => vec![geometric::fast_length(&x)],
            normalize => geometric::normalize(&x),
            fast_normalize => geometric::fast_normalize(&x),
            _ => x,
        };
        Ok(Some(
            results.into_iter().map(|it| narrowed(it, like)).collect(),
        ))
    }

    fn other_builtin(&self, builtin: Builtin, ty: Id, operands: &[Id]) -> Result<Vec<Val<'c>>> {
        use Builtin::*;
        let is_vector = self.module.ty(ty)?.parts > 1;
        let is_padded = matches!(builtin, vloada_halfn | vstorea_halfn | vstorea_halfn_r);
        match (builtin, operands) {
            (prefetch, _) => Ok(Vec::new()),
            (nan, _) => {
                let like = self.code.constant(self.element(ty)?.holder(), 0);
                self.map(operands, |[payload]| {
                    like.quiet_nan(payload.val.resize(like.unsigned().ty()))
                })
            }
            (bitselect, _) => self.map(operands, |[no, yes, mask]| {
                mask.val
                    .apply_to_bits(Opcode::BitSelect, &[yes.val, no.val])
            }),
            (select, _) => self.map(operands, |[no, yes, mask]| {
                let condition = if is_vector {
                    mask.is_negative()
                } else {
                    mask.unsigned().ne(0)
                };
                condition.select(yes.val, no.val)
            }),
            (shuffle | shuffle2, [sources @ .., mask]) => {
                let parts: Vec<_> = self
                    .all_values(sources)?
                    .into_iter()
                    .flat_map(|it| it.parts)
                    .collect();
                let last = parts.len().next_power_of_two() as u32 - 1;
                let sources = Value {
                    ty,
                    parts,
                    beyond: 0,
                    within: None,
                };
                let index = |part: &Part<'c>| match part.val.resize(Type::U32) {
                    index if let Some(bits) = index.as_constant() => {
                        index.number(bits as u32 & last)
                    }
                    index => index & last,
                };
                let mask = self.value(*mask)?.parts;
                self.spend(mask.len() * sources.parts.len())?;
                mask.iter()
                    .map(|part| pick(&sources, index(part)))
                    .collect()
            }
            (vloadn | vload_half | vload_halfn | vloada_halfn, &[index, pointer, ..]) => {
                let element = self.element(ty)?;
                let count = self.module.ty(ty)?.parts;
                let stored = if builtin == vloadn { element } else { HALF };
                let access = self.vector_access([pointer, index], stored, count, is_padded)?;
                let load = |at| {
                    resize_float(
                        access.load(at * stored.bytes(), stored),
                        element.holder(),
                        Rounding::None,
                    )
                };
                Ok((0..count).map(load).collect())
            }
            (
                vstoren | vstore_half | vstore_half_r | vstore_halfn | vstore_halfn_r
                | vstorea_halfn | vstorea_halfn_r,
                &[data, index, pointer, ref mode @ ..],
            ) => {
                let data = self.value(data)?;
                let mode = mode
                    .first()
                    .map_or(Ok(Rounding::None), |&mode| rounding(mode))?;
                let scalar = if builtin == vstoren {
                    self.element(data.ty)?
                } else {
                    HALF
                };
                let access = self.vector_access(
                    [pointer, index],
                    scalar,
                    data.parts.len() as u64,
                    is_padded,
                )?;
                for (at, val) in (0..).zip(data.vals()) {
                    let val = resize_float(val, scalar.holder(), mode);
                    access.store(at * scalar.bytes(), Part { val, scalar });
                }
                Ok(Vec::new())
            }
            (Builtin::printf, [_, ..]) => self.print(operands).map(|result| vec![result]),
            _ => Err(invalid!("{builtin:?} has too few operands")),
        }
    }

    /// Where the `index`th vector of `count` elements begins.
    fn vector_access(
        &self,
        [pointer, index]: [Id; 2],
        element: Scalar,
        count: u64,
        is_padded: bool,
    ) -> Result<Access<'c>> {
        let (access, _) = self.pointee(&self.value(pointer)?)?;
        let count = if is_padded {
            count.next_power_of_two()
        } else {
            count
        };
        let access = Access {
            alignment: element.bytes(),
            ..access
        };
        Ok(access.advanced(self.scalar(index)?.unsigned(), count * element.bytes()))
    }
}
