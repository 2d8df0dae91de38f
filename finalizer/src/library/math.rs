//! The integer code for each [`Math`] operation, and its size.

use super::division::divide;
use super::float::{Rounded, transcendental};
use crate::ir::{Direction, FloatOp, Format, Math, Relation, Type, Val};

pub(crate) fn compute<'b>(math: Math, args: &[Val<'b>]) -> Val<'b> {
    match math {
        Math::Divide(integer) => divide(args[0], args[1], integer.is_signed).0,
        Math::Remainder(integer) => divide(args[0], args[1], integer.is_signed).1,
        Math::Float(format, op) => compute_float(format, op, args),
        Math::Relaxed(_) => compute(math.exact(), args),
        Math::RoundingFlags(format, op) => format.rounding_flags(rounded(format, op, args), false),
        Math::FlushingFlags(format, op) => format.rounding_flags(rounded(format, op, args), true),
    }
}

fn compute_float<'b>(format: Format, op: FloatOp, args: &[Val<'b>]) -> Val<'b> {
    let x = args[0];
    match op {
        FloatOp::Integral(direction) => format.round_to_integral(x, direction),
        FloatOp::Min => format.extreme(Relation::Lt, x, args[1]),
        FloatOp::Max => format.extreme(Relation::Gt, x, args[1]),
        FloatOp::Compare(relation) => format.compare(relation, x, args[1]),
        FloatOp::ReciprocalSquareRoot => format.reciprocal_square_root(x),
        FloatOp::Exp2 => transcendental::exp2(x),
        FloatOp::Log2 => transcendental::log2(x),
        FloatOp::Sine => transcendental::sine(x),
        FloatOp::Cosine => transcendental::cosine(x),
        FloatOp::ToInteger(integer, direction) => {
            format.to_integer(x, integer.bits.into(), integer.is_signed, direction)
        }
        FloatOp::Truncate => format.to_integer(x, 32, true, Direction::Zero),
        _ => rounded(format, op, args).value,
    }
}

/// The operations that round an exact result, and so may raise flags.
fn rounded<'b>(format: Format, op: FloatOp, args: &[Val<'b>]) -> Rounded<'b> {
    let x = args[0];
    match op {
        FloatOp::Add(direction) => format.add(x, args[1], direction),
        FloatOp::Subtract(direction) => format.add(x, args[1] ^ format.sign_bit(), direction),
        FloatOp::Multiply(direction) => format.multiply(x, args[1], direction),
        FloatOp::Divide(direction) => format.divide(x, args[1], direction),
        FloatOp::SquareRoot(direction) => format.square_root(x, direction),
        FloatOp::MultiplyAdd(direction) => format.multiply_add([x, args[1], args[2]], direction),
        FloatOp::Fraction(direction) => format.fractional_part(x, direction),
        FloatOp::FromFloat(source, direction) => format.convert(x, source, direction),
        FloatOp::FromInteger(source, direction) => {
            format.convert_integer(x, source.is_signed, direction)
        }
        _ => unreachable!("{op:?} rounds no exact result"),
    }
}

/// Roughly the Nyuzi instructions of [`compute`], if no argument is constant.
pub(crate) fn size(math: Math) -> usize {
    let (narrow, wide) = match math {
        Math::Divide(_) | Math::Remainder(_) => (30, 170),
        Math::Float(_, op) | Math::Relaxed(op) => float_sizes(op),
        Math::RoundingFlags(_, op) | Math::FlushingFlags(_, op) => {
            let (narrow, wide) = float_sizes(op);
            (narrow + 50, wide + 100)
        }
    };
    let is_wide = math.result_type() == Type::Wide || math.argument_types().contains(&Type::Wide);
    if is_wide { wide } else { narrow }
}

/// With words only, and with a wide argument or result.
fn float_sizes(op: FloatOp) -> (usize, usize) {
    match op {
        FloatOp::Add(_) | FloatOp::Subtract(_) => (90, 220),
        FloatOp::Multiply(_) => (90, 230),
        FloatOp::Divide(_) => (110, 350),
        FloatOp::SquareRoot(_) | FloatOp::ReciprocalSquareRoot => (100, 350),
        FloatOp::MultiplyAdd(_) => (190, 500),
        FloatOp::Fraction(_) => (130, 320),
        FloatOp::Integral(_) => (30, 80),
        FloatOp::Min | FloatOp::Max | FloatOp::Compare(_) => (15, 35),
        FloatOp::Exp2 | FloatOp::Log2 | FloatOp::Sine | FloatOp::Cosine => (130, 130),
        FloatOp::FromFloat(..) => (60, 90),
        FloatOp::FromInteger(..) => (35, 70),
        FloatOp::ToInteger(..) | FloatOp::Truncate => (35, 90),
    }
}
