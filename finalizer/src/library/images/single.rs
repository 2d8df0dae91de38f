//! The single-precision arithmetic that images need. It rounds to nearest and raises no exception,
//! whatever the module says.

use crate::ir::{Direction, FloatOp, Format, Integer, Math, Order, Relation, Val};

const NEAREST: Direction = Direction::NearestEven;
const SIGN: u32 = 1 << 31;

/// From here on, all numbers are whole.
const FIRST_WHOLE: f32 = 8_388_608.0;

fn compute<'b>(op: FloatOp, args: &[Val<'b>]) -> Val<'b> {
    args[0]
        .builder()
        .math(Math::Float(Format::Single, op), args)
}

pub(super) fn constant(like: Val<'_>, number: f32) -> Val<'_> {
    like.like(number.to_bits())
}

pub(super) fn add<'b>(x: Val<'b>, y: Val<'b>) -> Val<'b> {
    compute(FloatOp::Add(NEAREST), &[x, y])
}

pub(super) fn subtract<'b>(x: Val<'b>, y: Val<'b>) -> Val<'b> {
    compute(FloatOp::Subtract(NEAREST), &[x, y])
}

pub(super) fn multiply<'b>(x: Val<'b>, y: Val<'b>) -> Val<'b> {
    compute(FloatOp::Multiply(NEAREST), &[x, y])
}

pub(super) fn magnitude(x: Val<'_>) -> Val<'_> {
    x & !SIGN
}

/// Converts a signed word.
pub(super) fn from_integer(integer: Val<'_>) -> Val<'_> {
    if let Some(bits) = integer.as_constant() {
        return constant(integer, bits as i32 as f32);
    }
    let source = Integer {
        is_signed: true,
        bits: 32,
    };
    compute(FloatOp::FromInteger(source, NEAREST), &[integer])
}

pub(crate) fn from_half(half: Val<'_>) -> Val<'_> {
    compute(FloatOp::FromFloat(Format::Half, NEAREST), &[half])
}

pub(crate) fn to_half(x: Val<'_>) -> Val<'_> {
    let op = FloatOp::FromFloat(Format::Single, NEAREST);
    x.builder().math(Math::Float(Format::Half, op), &[x])
}

/// The nearest number from 0 to `limit`, or 0 for a NaN. Such numbers are in the order of their bits.
pub(super) fn clamp(x: Val<'_>, limit: f32) -> Val<'_> {
    let is_negative_or_nan = x.gt(f32::INFINITY.to_bits());
    x.min(limit.to_bits(), Order::Unsigned)
        .unless(is_negative_or_nan, 0)
}

/// The nearest integer to a number from 0 to `mask`, which is at most 24 ones.
pub(super) fn round<'b>(x: Val<'b>, mask: Val<'b>) -> Val<'b> {
    // In the sum the lowest bit is worth 1, so the adder does the rounding.
    let first_whole = constant(x, FIRST_WHOLE);
    let sum = add(x, first_whole);
    let is_whole = mask.ge(FIRST_WHOLE as u32) & x.ge(first_whole);
    sum.unless(is_whole, x + FIRST_WHOLE as u32) & mask
}

/// The integer at or below `x`, and what is left. Beyond 2^24, `x` counts as that.
pub(super) fn split(x: Val<'_>) -> (Val<'_>, Val<'_>) {
    let limit = (2.0 * FIRST_WHOLE).to_bits();
    let x = magnitude(x).min(limit, Order::Unsigned) | (x & SIGN);
    let truncated = compute(FloatOp::Truncate, &[x]);
    let is_above = compute(
        FloatOp::Compare(Relation::Gt),
        &[from_integer(truncated), x],
    );
    let floor = truncated.unless(is_above, truncated - 1);
    (floor, subtract(x, from_integer(floor)))
}
