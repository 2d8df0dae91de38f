//! Conversions of numbers, and of their bits.

use hsail::Type;
use spirv::{Decoration, Op};

use super::Translator;
use super::value::Part;
use crate::code::Val;
use crate::error::Result;
use crate::reader::{Instruction, Scalar};

/// HSAIL's modifier for one of SPIR-V's rounding modes.
pub(super) fn rounding(mode: u32) -> Result<&'static str> {
    let name = ["_near", "_zero", "_up", "_down"]
        .get(mode as usize)
        .copied();
    name.ok_or_else(|| invalid!("there is no rounding mode {mode}"))
}

/// The least and the greatest integer of a type.
fn range(bits: u32, is_signed: bool) -> (i128, i128) {
    let least = if is_signed { -1 << (bits - 1) } else { 0 };
    (least, least + (1 << bits) - 1)
}

/// Clamps an integer to the range of another type. It keeps its own.
pub(super) fn saturate(x: Val<'_>, bits: u32, is_signed: bool) -> Val<'_> {
    let (own, (least, most)) = (range(x.width(), x.ty().is_signed()), range(bits, is_signed));
    let x = if least > own.0 {
        x.max(least as i64)
    } else {
        x
    };
    if most < own.1 { x.min(most as u64) } else { x }
}

/// A float as another type. `rounding` applies if that is narrower.
pub(super) fn resize_float<'c>(x: Val<'c>, ty: Type, rounding: &str) -> Val<'c> {
    match ty.bits().cmp(&x.ty().bits()) {
        std::cmp::Ordering::Less => x.convert(rounding, ty),
        std::cmp::Ordering::Equal => x,
        std::cmp::Ordering::Greater => x.convert("", ty),
    }
}

/// The bits of `parts`, which are all alike, as scalars of another size. The first are the lowest.
pub(super) fn regroup<'c>(parts: &[Part<'c>], to: Scalar) -> Vec<Val<'c>> {
    let Some(from) = parts.first().map(|part| part.bits() as usize) else {
        return Vec::new();
    };
    let (size, word) = (to.bits() as usize, Scalar::Integer(to.bits()).holder());
    if from == size {
        return parts.iter().map(|part| part.val).collect();
    }
    let piece = |start: usize, index: usize| {
        let (part, position) = (parts[index], index * from);
        let bits = match part.scalar {
            Scalar::Bool => part.val.convert("", Type::U32),
            _ => part.unsigned(),
        };
        match position.cmp(&start) {
            std::cmp::Ordering::Less => (bits >> (start - position) as u32).resize(word),
            std::cmp::Ordering::Equal => bits.resize(word),
            std::cmp::Ordering::Greater => bits.resize(word) << (position - start) as u32,
        }
    };
    let result = |start: usize| {
        let sources = start / from..(start + size).div_ceil(from).min(parts.len());
        let bits = sources
            .map(|index| piece(start, index))
            .reduce(|x, y| x | y)?;
        Some(if to == Scalar::Bool {
            (bits & 1).ne(0)
        } else {
            bits
        })
    };
    (0..parts.len() * from)
        .step_by(size)
        .filter_map(result)
        .collect()
}

impl<'c> Translator<'c> {
    pub(super) fn conversion(&self, instruction: Instruction) -> Result<Option<Vec<Val<'c>>>> {
        use Op::*;
        let (from_signed, to_signed) = match instruction.op {
            SConvert | ConvertSToF | ConvertFToS => (true, true),
            SatConvertSToU => (true, false),
            SatConvertUToS => (false, true),
            UConvert | ConvertUToF | ConvertFToU | FConvert | Bitcast | ConvertPtrToU
            | ConvertUToPtr | PtrCastToGeneric | GenericCastToPtr => (false, false),
            _ => return Ok(None),
        };
        let [ty, id, operand] = instruction.take()?;
        let to = self.element(ty)?;
        if instruction.op == Bitcast {
            return Ok(Some(regroup(&self.value(operand)?.parts, to)));
        }
        let saturates = from_signed != to_signed
            || self
                .module
                .decoration(id, Decoration::SaturatedConversion)
                .is_some();
        let mode = self
            .module
            .decoration(id, Decoration::FPRoundingMode)
            .map(rounding)
            .transpose()?;
        let limited = |x: Val<'c>| {
            if saturates {
                saturate(x, to.bits(), to_signed)
            } else {
                x
            }
        };
        let convert = |[x]: [Part<'c>; 1]| match (x.scalar, to) {
            (Scalar::Float(_), Scalar::Float(_)) => {
                resize_float(x.val, to.holder(), mode.unwrap_or(""))
            }
            (Scalar::Float(_), _) => {
                let modifiers = format!(
                    "{}i{}",
                    mode.unwrap_or("_zero"),
                    if saturates { "_sat" } else { "" }
                );
                // Nyuzi's unit only gives signed words, which have room for any narrower type.
                let word = match (to.bits(), to_signed) {
                    (..32, _) | (32, true) => Type::S32,
                    (32, false) => Type::U32,
                    (_, true) => Type::S64,
                    (_, false) => Type::U64,
                };
                limited(x.val.convert(&modifiers, word))
            }
            (_, Scalar::Float(_)) => x
                .extended(from_signed)
                .convert(mode.unwrap_or(""), to.holder()),
            _ => limited(x.extended(from_signed)).resize(to.holder()),
        };
        self.map(&[operand], convert).map(Some)
    }
}
