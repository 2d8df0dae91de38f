//! Relaxed single precision: the unit as it is, and short approximations made of its instructions.
//!
//! The RTL's unit gives garbage where a result is subnormal or overflows, and its adder rounds the
//! lesser operand rather than the sum. So intermediate values stay clear of the range's ends, and
//! the operands for which they cannot are left to the general code. Polynomials are fitted for the
//! least greatest relative error.

use std::f32::consts::{FRAC_1_PI, FRAC_1_SQRT_2, LOG2_E};

use nyuzi_isa::Fpu;

use super::Attempt;
use super::short::{is_nonzero, is_outside};
use super::unit::{float, minus, plus, times};
use crate::ir::{Direction, FloatOp, Format, Op, Order, Relation, Type, Val};

const SINGLE: Format = Format::Single;
/// Adding this to a small number rounds it, and leaves that integer in the low bits.
const ROUNDER: f32 = 12_582_912.0;

/// Whether there is a relaxed form of `op`.
pub(crate) fn applies_to(op: FloatOp) -> bool {
    use FloatOp::*;
    match op {
        Add(direction)
        | Subtract(direction)
        | Multiply(direction)
        | Divide(direction)
        | SquareRoot(direction) => direction == Direction::NearestEven,
        _ => matches!(op, ReciprocalSquareRoot | Exp2 | Log2 | Sine | Cosine),
    }
}

/// Builds the relaxed form of `op`, if there is a unit.
pub(crate) fn attempt<'b>(fpu: Fpu, op: FloatOp, args: &[Val<'b>]) -> Option<Attempt<'b>> {
    let x = args[0];
    Some(match op {
        _ if fpu == Fpu::None => return None,
        FloatOp::Add(_) => Attempt::certain(plus(x, args[1])),
        FloatOp::Subtract(_) => Attempt::certain(minus(x, args[1])),
        FloatOp::Multiply(_) => Attempt::certain(times(x, args[1])),
        FloatOp::Divide(_) => divide(x, args[1]),
        FloatOp::SquareRoot(_) => square_root(x),
        FloatOp::ReciprocalSquareRoot => reciprocal_square_root(x),
        FloatOp::Exp2 if fpu == Fpu::Rtl => flushing_exp2(x),
        FloatOp::Exp2 => Attempt::certain(exp2(x)),
        FloatOp::Log2 => log2(fpu, x),
        FloatOp::Sine => wave(x, false),
        FloatOp::Cosine => wave(x, true),
        _ => return None,
    })
}

fn number(like: Val<'_>, value: f32) -> Val<'_> {
    like.like(value.to_bits())
}

/// The polynomial in `x` with these coefficients, from the constant on.
fn polynomial<'b>(x: Val<'b>, coefficients: &[f32]) -> Val<'b> {
    let terms = coefficients.iter().rev().map(|&it| number(x, it));
    let sum = terms.reduce(|sum, term| plus(times(sum, x), term));
    sum.unwrap_or(x.like(0))
}

/// The unit's estimate has 6 bits, and each of Newton's steps doubles that.
fn divide<'b>(x: Val<'b>, y: Val<'b>) -> Attempt<'b> {
    let negated = y ^ SINGLE.sign_bit();
    let mut inverse = y.unary(Op::ReciprocalEstimate, Type::Word);
    for _ in 0..2 {
        inverse = times(inverse, plus(times(negated, inverse), number(y, 2.0)));
    }
    let shortfall = plus(times(negated, inverse), number(y, 1.0));
    let inverse = plus(inverse, times(inverse, shortfall));
    let is_reciprocal = x.as_constant() == Some(SINGLE.one());
    Attempt {
        value: if is_reciprocal {
            inverse
        } else {
            times(x, inverse)
        },
        fails: is_outside(SINGLE, y, 1, 220),
    }
}

/// Within 5e-6. Negating and halving the bits of a number does about that to its logarithm.
fn rough_reciprocal_root(x: Val<'_>) -> Val<'_> {
    let half = times(x, number(x, -0.5));
    (0..2).fold(x.like(0x5f37_5a86) - (x >> 1), |r, _| {
        times(r, plus(times(times(half, r), r), number(x, 1.5)))
    })
}

fn has_no_usual_root(x: Val<'_>) -> Val<'_> {
    (x - (2 << 23)).ge(253 << 23)
}

fn square_root(x: Val<'_>) -> Attempt<'_> {
    let inverse = rough_reciprocal_root(x);
    let root = times(x, inverse);
    let shortfall = polynomial(times(root, inverse), &[0.5, -0.5]);
    Attempt {
        value: plus(root, times(root, shortfall)),
        fails: has_no_usual_root(x) & is_nonzero(SINGLE, x),
    }
}

fn reciprocal_square_root(x: Val<'_>) -> Attempt<'_> {
    let inverse = rough_reciprocal_root(x);
    let half = times(x, number(x, -0.5));
    let shortfall = plus(times(times(half, inverse), inverse), number(x, 0.5));
    Attempt {
        value: plus(inverse, times(inverse, shortfall)),
        fails: has_no_usual_root(x),
    }
}

/// 2^f for f up to 1/2 in size, and the sum of `x` and `rounder`, whose rounding leaves that f.
fn power_of_rest(x: Val<'_>, rounder: f32) -> (Val<'_>, Val<'_>) {
    #[rustfmt::skip]
    #[expect(clippy::approx_constant, reason = "the fit is better without ln 2 itself")]
    const POWER: [f32; 6] = [
        1.0, 0.693_147, 0.240_222_47, 0.055_507_187, 0.009_671_317, 0.001_326_561,
    ];
    let sum = plus(x, number(x, rounder));
    let rest = minus(x, minus(sum, number(x, rounder)));
    (polynomial(rest, &POWER), sum)
}

fn compares(x: Val<'_>, relation: Relation, limit: f32) -> Val<'_> {
    x.compare(relation, Order::Float, number(x, limit))
}

/// Scaling in two steps gives subnormal results and infinity too.
fn exp2(x: Val<'_>) -> Val<'_> {
    let bounded = x
        .unless(compares(x, Relation::Gt, 160.0), number(x, 160.0))
        .unless(compares(x, Relation::Lt, -160.0), number(x, -160.0));
    // Each half of the sum's low bits has an exponent's bias.
    let (power, sum) = power_of_rest(bounded, ROUNDER + 254.0);
    let half = sum >> 1;
    times(times(power, half << 23), (sum - half) << 23)
}

/// The RTL's multiplier cannot do that, so this adds to the exponent.
fn flushing_exp2(x: Val<'_>) -> Attempt<'_> {
    // Subtracting a greater number would lose the last bit of one just below a power of 2.
    let whole = x.unary(Op::FloatToInt, Type::Word);
    let (power, sum) = power_of_rest(minus(x, float(whole)), ROUNDER);
    Attempt {
        value: (power + ((sum + whole) << 23)).unless(compares(x, Relation::Lt, -126.0), 0),
        fails: !compares(x, Relation::Lt, 128.0),
    }
}

fn log2(fpu: Fpu, x: Val<'_>) -> Attempt<'_> {
    #[rustfmt::skip]
    const SLOPE: [f32; 9] = [
        LOG2_E, -0.721_347_3, 0.480_910_84, -0.360_709_37, 0.287_908_6, -0.238_891_6, 0.215_698_24,
        -0.207_275_39, 0.125_854_49,
    ];
    // x is 2^exponent × fraction, and that is from √½ to √2.
    let exponent = (x - FRAC_1_SQRT_2.to_bits()).sar(23);
    let fraction = x - (exponent << 23);
    let excess = if fpu == Fpu::Rtl {
        // Its subtraction would lose the last bit of a fraction below 1.
        let steps = fraction - SINGLE.one();
        let steps = steps.unless(steps.gt_signed(0), steps << 1);
        times(float(steps), number(x, f32::EPSILON / 2.0))
    } else {
        minus(fraction, number(x, 1.0))
    };
    Attempt {
        value: plus(times(polynomial(excess, &SLOPE), excess), float(exponent)),
        fails: (x - (1 << 23)).ge(254 << 23),
    }
}

/// The sine, or the cosine, as the sine of what is left after the nearest zero.
fn wave(x: Val<'_>, is_cosine: bool) -> Attempt<'_> {
    /// These add up to π. The first has few bits, so that its multiples are exact.
    const PI_IN_PARTS: [f32; 2] = [3.140_625, 9.676_536e-4];
    const SINE: [f32; 4] = [-0.166_666_6, 0.008_333_063, -1.980_901_1e-4, 2.603_978e-6];
    let shifted = |it, by| {
        if is_cosine {
            plus(it, number(x, by))
        } else {
            it
        }
    };
    let sum = plus(
        shifted(times(x, number(x, FRAC_1_PI)), 0.5),
        number(x, ROUNDER),
    );
    let halves = shifted(minus(sum, number(x, ROUNDER)), -0.5);
    let rest = (PI_IN_PARTS.iter()).fold(x, |rest, &it| minus(rest, times(halves, number(x, it))));
    let square = times(rest, rest);
    let sine = plus(rest, times(times(rest, square), polynomial(square, &SINE)));
    Attempt {
        value: sine ^ (sum << 31),
        fails: SINGLE.magnitude(x).ge(32_768_f32.to_bits()),
    }
}
