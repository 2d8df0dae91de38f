//! Conversions of numbers, and of their bits.

use hsail::{Rounding, Type};
use spirv::{Decoration, FPRoundingMode, Op};

use super::Importer;
use super::value::Part;
use crate::code::Val;
use crate::error::Result;
use crate::reader::{Id, Instruction, Scalar};

/// HSAIL's name for one of SPIR-V's rounding modes.
pub(super) fn rounding(mode: u32) -> Result<Rounding> {
    Ok(match FPRoundingMode::from_u32(mode) {
        Some(FPRoundingMode::RTE) => Rounding::NearEven,
        Some(FPRoundingMode::RTZ) => Rounding::Zero,
        Some(FPRoundingMode::RTP) => Rounding::Up,
        Some(FPRoundingMode::RTN) => Rounding::Down,
        None => return Err(invalid!("there is no rounding mode {mode}")),
    })
}

/// The mode that rounds a float to an integer in a direction, or else toward zero.
fn integer_rounding(direction: Rounding, saturates: bool) -> Rounding {
    use Rounding::*;
    let (plain, saturating) = match direction {
        NearEven => (IntegerNearEven, IntegerNearEvenSat),
        Up => (IntegerUp, IntegerUpSat),
        Down => (IntegerDown, IntegerDownSat),
        _ => (IntegerZero, IntegerZeroSat),
    };
    if saturates { saturating } else { plain }
}

/// How numbers become numbers of another type.
#[derive(Clone, Copy)]
pub(super) struct Conversion {
    pub(super) to: Scalar,
    pub(super) from_signed: bool,
    pub(super) to_signed: bool,
    pub(super) saturates: bool,
    /// `None` for the usual one.
    pub(super) rounding: Rounding,
}

impl Conversion {
    fn apply(self, x: Part<'_>) -> Val<'_> {
        let holder = self.to.holder();
        match (x.scalar, self.to) {
            (Scalar::Float(_), Scalar::Float(_)) => resize_float(x.val, holder, self.rounding),
            (Scalar::Float(_), _) => {
                // Nyuzi's unit only gives signed words, which have room for any narrower type.
                let word = match (self.to.bits(), self.to_signed) {
                    (..32, _) | (32, true) => Type::S32,
                    (32, false) => Type::U32,
                    (_, true) => Type::S64,
                    (_, false) => Type::U64,
                };
                let rounding = integer_rounding(self.rounding, self.saturates);
                self.limit(x.val.convert_with(rounding, word))
            }
            (_, Scalar::Float(_)) => x
                .extended(self.from_signed)
                .convert_with(self.rounding, holder),
            _ => self.limit(x.extended(self.from_signed)).resize(holder),
        }
    }

    fn limit(self, x: Val<'_>) -> Val<'_> {
        if self.saturates {
            saturate(x, self.to.bits(), self.to_signed)
        } else {
            x
        }
    }
}

/// The least and the greatest integer of a type.
fn range(bits: u32, is_signed: bool) -> (i128, i128) {
    let least = if is_signed { -1 << (bits - 1) } else { 0 };
    (least, least + (1 << bits) - 1)
}

/// Clamps an integer to the range of another type. It keeps its own.
pub(super) fn saturate(x: Val<'_>, bits: u32, is_signed: bool) -> Val<'_> {
    let (own_least, own_most) = range(x.width(), x.ty().is_signed());
    let (least, most) = range(bits, is_signed);
    let x = if least > own_least {
        x.max(least as i64)
    } else {
        x
    };
    if most < own_most {
        x.min(most as u64)
    } else {
        x
    }
}

/// A float as another type. `rounding` applies if that is narrower.
pub(super) fn resize_float(x: Val<'_>, ty: Type, rounding: Rounding) -> Val<'_> {
    match ty.bits().cmp(&x.ty().bits()) {
        std::cmp::Ordering::Less => x.convert_with(rounding, ty),
        std::cmp::Ordering::Equal => x,
        std::cmp::Ordering::Greater => x.convert(ty),
    }
}

/// The bits of `parts`, which are all alike, as scalars of another size. The first are the lowest.
pub(super) fn regroup<'c>(parts: &[Part<'c>], to: Scalar) -> Vec<Val<'c>> {
    let Some(from) = parts.first().map(|part| part.bits() as usize) else {
        return Vec::new();
    };
    let size = to.bits() as usize;
    let word = Scalar::Integer(to.bits()).holder();
    if from == size {
        return parts.iter().map(|part| part.val).collect();
    }
    let piece = |start: usize, index: usize| {
        let part = parts[index];
        let position = index * from;
        let bits = match part.scalar {
            Scalar::Bool => part.val.convert(Type::U32),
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

impl<'c> Importer<'c> {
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
        self.sees_addresses
            .update(|sees| sees || instruction.op == ConvertPtrToU);
        if instruction.op == Bitcast {
            return Ok(Some(regroup(&self.value(operand)?.parts, to)));
        }
        let decoration = |wanted| self.module.decoration(id, wanted);
        let mode = decoration(Decoration::FPRoundingMode);
        let conversion = Conversion {
            to,
            from_signed,
            to_signed,
            saturates: from_signed != to_signed
                || decoration(Decoration::SaturatedConversion).is_some(),
            rounding: mode.map_or(Ok(Rounding::None), rounding)?,
        };
        self.convert(&[operand], conversion).map(Some)
    }

    /// Converts each element of the first operand.
    pub(super) fn convert(&self, operands: &[Id], conversion: Conversion) -> Result<Vec<Val<'c>>> {
        self.map(operands, |[x]| conversion.apply(x))
    }
}
