//! The built-in functions on integers, and the like that LLVM's optimiser brings in.

use hsail::{Opcode, Type};
use spirv::OpenclStd100Op as Builtin;

use super::Importer;
use super::convert::{regroup, saturate};
use super::value::Part;
use crate::code::Val;
use crate::error::Result;
use crate::reader::{Id, Scalar};

/// The greatest value of its type, or the least if `sign` is negative.
fn extreme(sign: Val<'_>) -> Val<'_> {
    (sign >> (sign.width() - 1)) ^ (u64::MAX >> (65 - sign.width().max(2)))
}

fn add_saturating<'c>(x: Val<'c>, y: Val<'c>, bits: u32) -> Val<'c> {
    let sum = x + y;
    let is_signed = x.ty().is_signed();
    if bits < x.width() {
        saturate(sum, bits, is_signed)
    } else if is_signed {
        sum.unless(((x ^ sum) & (y ^ sum)).lt(0), extreme(x))
    } else {
        sum.unless(sum.lt(x), -1)
    }
}

fn subtract_saturating<'c>(x: Val<'c>, y: Val<'c>, bits: u32) -> Val<'c> {
    if !x.ty().is_signed() {
        x.max(y) - y
    } else if bits < x.width() {
        saturate(x - y, bits, true)
    } else {
        (x - y).unless(((x ^ y) & (x ^ (x - y))).lt(0), extreme(x))
    }
}

fn high_product<'c>(x: Val<'c>, y: Val<'c>, bits: u32) -> Val<'c> {
    if bits < x.width() {
        (x * y) >> bits
    } else {
        x.apply(Opcode::MulHi, &[y])
    }
}

fn product_overflows<'c>(x: Part<'c>, y: Part<'c>) -> Val<'c> {
    let bits = x.bits();
    let [x, y] = [x, y].map(Part::unsigned);
    (x.apply(Opcode::MulHi, &[y]) | (x * y) >> 1 >> (bits - 1)).ne(0)
}

fn multiply_add_saturating<'c>([x, y, z]: [Val<'c>; 3], bits: u32) -> Val<'c> {
    let is_signed = x.ty().is_signed();
    if bits <= 32 {
        let wide = |it: Val<'c>| it.resize(if is_signed { Type::S64 } else { Type::U64 });
        return saturate(wide(x) * wide(y) + wide(z), bits, is_signed).resize(x.ty());
    }
    let low = x * y + z;
    let high = high_product(x, y, bits);
    let high = high.unless(low.unsigned().lt(z.unsigned()), high + 1);
    if !is_signed {
        return low.unless(high.ne(0), -1);
    }
    let high = high + (z >> 63);
    low.unless(high.ne(low >> 63), extreme(high))
}

/// A count of bits from `firstbit` or `lastbit`, which give all ones for 0.
fn zeros<'c>(bits: Val<'c>, opcode: Opcode, x: Part<'c>) -> Val<'c> {
    bits.count(opcode).min(x.bits()).resize(x.val.ty())
}

/// Shifts the two as one number, by a count modulo their size, and gives the half that they leave by.
fn funnel<'c>([high, low, count]: [Part<'c>; 3], is_left: bool) -> Val<'c> {
    let bits = high.bits();
    let count = count.unsigned().resize(Type::U32);
    let count = match count.as_constant() {
        Some(constant) => count.number(constant % u64::from(bits)),
        None if bits.is_power_of_two() => count & (bits - 1),
        None => count % bits,
    };
    let rest = count.number(bits - 1) - count;
    if is_left {
        (high.val << count) | (low.unsigned() >> 1 >> rest)
    } else {
        (high.val << 1 << rest) | (low.unsigned() >> count)
    }
}

impl<'c> Importer<'c> {
    pub(super) fn integer_builtin(
        &self,
        builtin: Builtin,
        operands: &[Id],
    ) -> Result<Option<Vec<Val<'c>>>> {
        use Builtin::*;
        let is_signed = format!("{builtin:?}").starts_with("s_");
        let two = |function: fn(Val<'c>, Val<'c>, u32) -> Val<'c>| {
            self.map(operands, |[x, y]| {
                function(x.extended(is_signed), y.extended(is_signed), x.bits())
            })
        };
        let three = |function: fn([Val<'c>; 3], u32) -> Val<'c>| {
            self.map(operands, |parts: [Part; 3]| {
                function(parts.map(|it| it.extended(is_signed)), parts[0].bits())
            })
        };
        let results = match builtin {
            u_abs => self.map(operands, |[x]| x.val),
            s_abs => self.map(operands, |[x]| x.signed().abs()),
            clz => self.map(operands, |[x]| {
                zeros(x.val << (x.val.width() - x.bits()), Opcode::FirstBit, x)
            }),
            ctz => self.map(operands, |[x]| zeros(x.val, Opcode::LastBit, x)),
            popcount => self.map(operands, |[x]| {
                x.unsigned().count(Opcode::PopCount).resize(x.val.ty())
            }),
            rotate => self.map(operands, |[x, count]| funnel([x, x, count], true)),
            s_upsample | u_upsample => self.map(operands, |[high, low]| {
                regroup(&[low, high], Scalar::Integer((2 * low.bits()).min(64)))[0]
            }),
            s_min | u_min => two(|x, y, _| x.min(y)),
            s_max | u_max => two(|x, y, _| x.max(y)),
            s_abs_diff | u_abs_diff => two(|x, y, _| x.max(y) - x.min(y)),
            s_hadd | u_hadd => two(|x, y, _| (x & y) + ((x ^ y) >> 1)),
            s_rhadd | u_rhadd => two(|x, y, _| (x | y) - ((x ^ y) >> 1)),
            s_add_sat | u_add_sat => two(add_saturating),
            s_sub_sat | u_sub_sat => two(subtract_saturating),
            s_mul_hi | u_mul_hi => two(high_product),
            s_mul24 | u_mul24 => two(|x, y, _| x * y),
            s_mad24 | u_mad24 => three(|[x, y, z], _| x * y + z),
            s_mad_hi | u_mad_hi => three(|[x, y, z], bits| high_product(x, y, bits) + z),
            s_mad_sat | u_mad_sat => three(multiply_add_saturating),
            s_clamp | u_clamp => three(|[x, least, most], _| x.clamp(least, most)),
            _ => return Ok(None),
        };
        results.map(Some)
    }

    /// A function such as `llvm.sadd.sat.i32`, for which SPIR-V has no instruction. `llvm-spirv`
    /// supplies bodies for some, but its funnel shifts are undefined for a count of 0, and its test
    /// of a product for overflow is wrong.
    pub(super) fn intrinsic(&self, name: &str, operands: &[Id]) -> Result<Option<Vec<Val<'c>>>> {
        let Some(name) = name
            .strip_prefix("llvm.")
            .or(name.strip_prefix("spirv.llvm_"))
        else {
            return Ok(None);
        };
        let builtin = match Vec::from_iter(name.split(['.', '_']))[..] {
            [shift @ ("fshl" | "fshr"), _] => {
                return self
                    .map(operands, |parts| funnel(parts, shift == "fshl"))
                    .map(Some);
            }
            ["umul", "with", "overflow", _] => {
                let mut results = self.map(operands, |[x, y]| x.val * y.val)?;
                results.extend(self.map(operands, |[x, y]| product_overflows(x, y))?);
                return Ok(Some(results));
            }
            ["experimental", "noalias", ..] | ["assume" | "donothing"] => {
                return Ok(Some(Vec::new()));
            }
            // Only code that has not been optimised still asks.
            ["is", "constant", _] => return Ok(Some(vec![self.code.constant(Type::B1, 0)])),
            ["sadd", "sat", _] => Builtin::s_add_sat,
            ["uadd", "sat", _] => Builtin::u_add_sat,
            ["ssub", "sat", _] => Builtin::s_sub_sat,
            ["usub", "sat", _] => Builtin::u_sub_sat,
            _ => return Ok(None),
        };
        self.integer_builtin(builtin, operands)
    }
}
