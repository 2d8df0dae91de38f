//! The built-in functions on floats, written once for `float` and `double`.
//!
//! Each reduces its argument and then sums a series, whose length depends on the type. Where that is
//! not precise enough, a [`pair`] of floats gives twice the bits. The common functions of `float` have
//! shorter polynomials, fitted for the least greatest relative error, and those of `double` work in
//! [`fixed`] point. Where it costs no accuracy a fitted coefficient has 11 bits, which Nyuzi loads with
//! one instruction.

mod binary;
mod exponential;
mod fixed;
mod format;
pub(crate) mod geometric;
mod inverse;
mod logarithm;
mod pair;
mod parts;
pub(crate) mod power;
pub(crate) mod relaxed;
mod special;
mod trigonometric;

use hsail::{Opcode, Type};
use spirv::OpenclStd100Op as Builtin;

use crate::code::Val;

/// A function of scalars, by the numbers of its arguments and results.
#[derive(Clone, Copy)]
pub(crate) enum Routine {
    One(for<'c> fn(Val<'c>) -> Val<'c>),
    Two(for<'c> fn(Val<'c>, Val<'c>) -> Val<'c>),
    Three(for<'c> fn(Val<'c>, Val<'c>, Val<'c>) -> Val<'c>),
    /// The second result goes to a pointer.
    OneToTwo(for<'c> fn(Val<'c>) -> [Val<'c>; 2]),
    TwoToTwo(for<'c> fn(Val<'c>, Val<'c>) -> [Val<'c>; 2]),
}

/// How a routine gets into a kernel.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Usage {
    /// In place, for any float type.
    Direct,
    /// In place; for `half`, by way of `float`.
    Widened,
    /// As `Widened`, but as a function of the library.
    Called,
    /// As `Called`, for a [`relaxed`] routine, which is short.
    Relaxed,
}

impl Routine {
    pub(crate) fn arguments(self) -> usize {
        match self {
            Self::One(_) | Self::OneToTwo(_) => 1,
            Self::Two(_) | Self::TwoToTwo(_) => 2,
            Self::Three(_) => 3,
        }
    }

    /// There must be [so many](Self::arguments) arguments.
    pub(crate) fn apply<'c>(self, x: &[Val<'c>]) -> Vec<Val<'c>> {
        match self {
            Self::One(function) => vec![function(x[0])],
            Self::Two(function) => vec![function(x[0], x[1])],
            Self::Three(function) => vec![function(x[0], x[1], x[2])],
            Self::OneToTwo(function) => function(x[0]).into(),
            Self::TwoToTwo(function) => function(x[0], x[1]).into(),
        }
    }
}

/// How a built-in is computed, if it works on each element of its floats alone. The `half_` and
/// `native_` functions here are for where there is no [`relaxed`] form.
pub(crate) fn routine(builtin: Builtin) -> Option<(Routine, Usage)> {
    let tables = [
        (direct(builtin), Usage::Direct),
        (widened(builtin), Usage::Widened),
        (called(builtin), Usage::Called),
    ];
    tables
        .into_iter()
        .find_map(|(routine, usage)| Some((routine?, usage)))
}

fn direct(builtin: Builtin) -> Option<Routine> {
    use Builtin::*;
    use Routine::*;
    Some(match builtin {
        fabs => One(|x| x.abs()),
        ceil => One(|x| x.apply(Opcode::Ceil, &[])),
        floor => One(|x| x.floor()),
        rint => One(|x| x.rint()),
        trunc => One(|x| x.trunc()),
        fract => OneToTwo(|x| [x.apply(Opcode::Fract, &[]), x.floor()]),
        sqrt | half_sqrt | native_sqrt => One(|x| x.sqrt()),
        rsqrt | half_rsqrt | native_rsqrt => One(|x| x.apply(Opcode::Nrsqrt, &[])),
        half_divide | native_divide => Two(|x, y| x / y),
        copysign => Two(|x, y| x.with_sign_of(y)),
        fmax | fmax_common => Two(|x, y| x.max(y)),
        fmin | fmin_common => Two(|x, y| x.min(y)),
        nextafter => Two(parts::next_after),
        fclamp => Three(|x, least, most| x.clamp(least, most)),
        fma => Three(|x, y, z| x.fma(y, z)),
        mad => Three(|x, y, z| x.mad(y, z)),
        _ => return None,
    })
}

fn widened(builtin: Builtin) -> Option<Routine> {
    use Builtin::*;
    use Routine::*;
    Some(match builtin {
        half_recip | native_recip => One(|x| 1.0 / x),
        degrees => One(|x| x * 1.0_f64.to_degrees()),
        radians => One(|x| x * 1.0_f64.to_radians()),
        sign => One(|x| {
            x.number(1.0)
                .with_sign_of(x)
                .unless(x.is_zero(), x)
                .unless(x.is_nan(), 0.0)
        }),
        round => One(parts::round),
        ilogb => One(parts::integer_exponent),
        logb => One(parts::exponent),
        step => Two(|edge, x| x.number(1.0).unless(x.lt(edge), 0.0)),
        fdim => Two(|x, y| (x - y).unless(x.le(y), 0.0)),
        maxmag => Two(|x, y| {
            x.max(y)
                .unless(x.abs().gt(y.abs()), x)
                .unless(y.abs().gt(x.abs()), y)
        }),
        minmag => Two(|x, y| {
            x.min(y)
                .unless(x.abs().lt(y.abs()), x)
                .unless(y.abs().lt(x.abs()), y)
        }),
        ldexp => Two(|x, n| parts::ldexp(x, n.view(Type::S32))),
        mix => Three(|x, y, share| (y - x).mad(share, x)),
        smoothstep => Three(|low, high, x| {
            let t = ((x - low) / (high - low)).clamp(0.0, 1.0);
            t * t * (3.0 - (t + t))
        }),
        frexp => OneToTwo(parts::frexp),
        modf => OneToTwo(parts::modf),
        _ => return None,
    })
}

fn called(builtin: Builtin) -> Option<Routine> {
    use Builtin::*;
    use Routine::*;
    Some(match builtin {
        exp | half_exp | native_exp => One(exponential::exp),
        exp2 | half_exp2 | native_exp2 => One(exponential::exp2),
        exp10 | half_exp10 | native_exp10 => One(exponential::exp10),
        expm1 => One(exponential::expm1),
        sinh => One(exponential::sinh),
        cosh => One(exponential::cosh),
        tanh => One(exponential::tanh),
        log | half_log | native_log => One(logarithm::log),
        log2 | half_log2 | native_log2 => One(logarithm::log2),
        log10 | half_log10 | native_log10 => One(logarithm::log10),
        log1p => One(logarithm::log1p),
        asinh => One(logarithm::asinh),
        acosh => One(logarithm::acosh),
        atanh => One(logarithm::atanh),
        pow => Two(power::pow),
        pown => Two(power::pown),
        powr | half_powr | native_powr => Two(power::powr),
        rootn => Two(power::rootn),
        cbrt => One(power::cbrt),
        hypot => Two(geometric::hypot),
        sin | half_sin | native_sin => One(trigonometric::sin),
        cos | half_cos | native_cos => One(trigonometric::cos),
        tan | half_tan | native_tan => One(trigonometric::tan),
        sincos => OneToTwo(trigonometric::sincos),
        sinpi => One(|x| trigonometric::sincospi(x)[0]),
        cospi => One(|x| trigonometric::sincospi(x)[1]),
        tanpi => One(trigonometric::tanpi),
        asin => One(inverse::asin),
        acos => One(inverse::acos),
        atan => One(inverse::atan),
        atan2 => Two(inverse::atan2),
        asinpi => One(inverse::asinpi),
        acospi => One(inverse::acospi),
        atanpi => One(|x| inverse::atan2pi(x, x.number(1.0))),
        atan2pi => Two(inverse::atan2pi),
        erf => One(special::erf),
        erfc => One(special::erfc),
        tgamma => One(special::tgamma),
        lgamma => One(|x| special::lgamma(x)[0]),
        lgamma_r => OneToTwo(special::lgamma),
        fmod => Two(parts::fmod),
        remainder => Two(|x, y| parts::remquo(x, y)[0]),
        remquo => TwoToTwo(parts::remquo),
        _ => return None,
    })
}

/// The polynomial in `x` with these coefficients, from the constant on.
fn polynomial(x: Val<'_>, coefficients: impl DoubleEndedIterator<Item = f64>) -> Val<'_> {
    let terms = coefficients.rev().map(|coefficient| x.number(coefficient));
    terms
        .reduce(|sum, term| sum.mad(x, term))
        .unwrap_or(x.number(0.0))
}

fn fitted<'c>(x: Val<'c>, coefficients: &[f64]) -> Val<'c> {
    polynomial(x, coefficients.iter().copied())
}

fn factorial(n: i32) -> f64 {
    (1..=n).map(f64::from).product()
}

/// (-1)^k
fn alternating(k: i32) -> f64 {
    if k % 2 == 0 { 1.0 } else { -1.0 }
}
