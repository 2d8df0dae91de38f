//! The extended instructions of `OpenCL.std`, which are most of OpenCL C's built-in functions.

use hsail::Type;
use spirv::OpenclStd100Op as Builtin;

use super::Translator;
use super::composite::pick;
use super::convert::{resize_float, rounding};
use super::memory::Place;
use super::value::{Part, Value, rows};
use crate::code::{Operand, Val};
use crate::error::Result;
use crate::math::{self, Usage, geometric};
use crate::printf;
use crate::reader::{Id, Instruction, Scalar};

const HALF: Scalar = Scalar::Float(16);

/// A `half` as a `float`, and anything else as it is.
fn widened(x: Val<'_>) -> Val<'_> {
    if x.ty() == Type::F16 {
        x.convert("", Type::F32)
    } else {
        x
    }
}

/// Undoes [`widened`] for a result whose argument was `like`.
fn narrowed<'c>(result: Val<'c>, like: Val<'c>) -> Val<'c> {
    match result.ty().is_float() {
        true => resize_float(result, like.ty(), ""),
        false => result,
    }
}

impl<'c> Translator<'c> {
    /// Debug records give nothing.
    pub(super) fn extended(&self, instruction: Instruction) -> Result<Option<Vec<Val<'c>>>> {
        let ([ty, _, set, number], operands) = (instruction.take()?, instruction.from(4));
        match self.module.strings.get(&set).map_or("", String::as_str) {
            "OpenCL.std" => {}
            "OpenCL.DebugInfo.100" | "SPIRV.debug" | "DebugInfo" => return Ok(None),
            other if other.starts_with("NonSemantic.") => return Ok(None),
            other => return Err(unsupported!("the instruction set {other:?}")),
        }
        let builtin = Builtin::from_u32(number)
            .ok_or_else(|| invalid!("OpenCL.std has no instruction {number}"))?;
        for kind in [Self::math, Self::integer_builtin, Self::geometric] {
            if let Some(results) = kind(self, builtin, operands)? {
                return Ok(Some(results));
            }
        }
        self.other_builtin(builtin, ty, operands).map(Some)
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
        let apply = |row: &[Val<'c>]| {
            let wide = || Vec::from_iter(row.iter().copied().map(widened));
            let results = match usage {
                Usage::Direct => return routine.apply(row),
                Usage::Widened => routine.apply(&wide()),
                Usage::Called => self
                    .code
                    .call(&format!("{builtin:?}"), &wide(), |row| routine.apply(row)),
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
            let (place, ty) = self.pointee(&self.value(pointer)?)?;
            self.store(place, &self.typed(ty, column(1))?)?;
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
                mask.val.apply_to_bits("bitselect", &[yes.val, no.val])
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
                let (last, sources) = (
                    parts.len().next_power_of_two() as u32 - 1,
                    Value {
                        ty,
                        parts,
                        beyond: 0,
                        within: None,
                    },
                );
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
                let (element, count) = (self.element(ty)?, self.module.ty(ty)?.parts);
                let stored = if builtin == vloadn { element } else { HALF };
                let place = self.vector_place([pointer, index], stored, count, is_padded)?;
                let load = |at| {
                    resize_float(
                        place.load(at * stored.bytes(), stored),
                        element.holder(),
                        "",
                    )
                };
                Ok((0..count).map(load).collect())
            }
            (
                vstoren | vstore_half | vstore_half_r | vstore_halfn | vstore_halfn_r
                | vstorea_halfn | vstorea_halfn_r,
                &[data, index, pointer, ref mode @ ..],
            ) => {
                let (data, mode) = (
                    self.value(data)?,
                    mode.first().map_or(Ok(""), |&mode| rounding(mode))?,
                );
                let scalar = if builtin == vstoren {
                    self.element(data.ty)?
                } else {
                    HALF
                };
                let place = self.vector_place(
                    [pointer, index],
                    scalar,
                    data.parts.len() as u64,
                    is_padded,
                )?;
                for (at, val) in (0..).zip(data.vals()) {
                    let val = resize_float(val, scalar.holder(), mode);
                    place.store(at * scalar.bytes(), Part { val, scalar });
                }
                Ok(Vec::new())
            }
            (Builtin::printf, [_, ..]) => self.print(operands).map(|result| vec![result]),
            _ => Err(invalid!("{builtin:?} has too few operands")),
        }
    }

    /// Where the `index`th vector of `count` elements begins.
    fn vector_place(
        &self,
        [pointer, index]: [Id; 2],
        element: Scalar,
        count: u64,
        is_padded: bool,
    ) -> Result<Place<'c>> {
        let (place, _) = self.pointee(&self.value(pointer)?)?;
        let count = if is_padded {
            count.next_power_of_two()
        } else {
            count
        };
        let place = Place {
            alignment: element.bytes(),
            ..place
        };
        Ok(place.advanced(self.scalar(index)?.unsigned(), count * element.bytes()))
    }

    /// Adds a record to the [buffer](printf), and gives 0, or -1 if that is full.
    fn print(&self, operands: &[Id]) -> Result<Val<'c>> {
        let (code, name) = (self.code, printf::BUFFER);
        let word = |part: Part<'c>| match part.scalar {
            Scalar::Float(_) => resize_float(part.val, Type::F64, ""),
            _ => part.signed().resize(Type::S64),
        };
        let parts = self
            .all_values(operands)?
            .into_iter()
            .flat_map(|it| it.parts);
        let words: Vec<_> = parts.map(word).collect();
        let buffer = code.shared_variable(name, || {
            format!("global_u64 {name}[{}];", printf::CAPACITY + 1)
        });
        let at = |index: Option<Val>, words: u64| {
            Operand::Address(
                Some(buffer.clone()),
                index.and_then(Val::register),
                8 * words,
            )
        };

        let length = code.constant(Type::U32, words.len() as u64 + 1);
        let start = code.obtain(
            Type::U32,
            "atomic_add_global_rlx_agent_u32".into(),
            vec![at(None, 0), length.into()],
        );
        let is_lost = (start + length).gt(printf::CAPACITY);
        let offset = Some((start << 3).resize(Type::U64));
        let store = |word: Val, index| {
            code.perform(
                "st_global_align(8)_u64",
                vec![word.unsigned().into(), at(offset, index)],
            )
        };
        code.when(!is_lost, || {
            (1..)
                .zip([length.resize(Type::U64)].into_iter().chain(words))
                .for_each(|(index, word)| store(word, index))
        });
        // The count stays beyond the end, but never so far that it wraps around.
        let full = length.number(printf::CAPACITY + 1);
        code.when(is_lost, || {
            code.perform(
                "atomicnoret_st_global_rlx_agent_b32",
                vec![at(None, 0), full.into()],
            )
        });
        Ok(is_lost.select(start.number(-1), 0))
    }
}
