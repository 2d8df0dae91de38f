//! The quick forms of the functions of `float`. They are made of HSAIL's native instructions, in
//! functions that let the finalizer relax their arithmetic.

use std::f64::consts::{LN_2, LOG2_10, LOG2_E, LOG10_2};

use hsail::Opcode;
use spirv::OpenclStd100Op as Builtin;

use super::exponential::bounded;
use super::{Routine, power};
use crate::code::Val;

/// The quick form of a built-in, if its name allows one or the program `relaxes_math`.
///
/// The `half_` functions that are missing must keep their relative error where these do not.
pub(crate) fn routine(builtin: Builtin, relaxes_math: bool) -> Option<Routine> {
    use Builtin::*;
    use Routine::*;
    Some(
        match if relaxes_math {
            native(builtin)
        } else {
            builtin
        } {
            native_divide => Two(|x, y| x / y),
            native_recip | half_recip => One(|x| 1.0 / x),
            native_sqrt | half_sqrt => One(|x| x.sqrt()),
            native_rsqrt | half_rsqrt => One(|x| x.apply(Opcode::Nrsqrt, &[])),
            native_exp => One(|x| power_of_two(x * LOG2_E)),
            native_exp2 | half_exp2 => One(power_of_two),
            native_exp10 => One(|x| power_of_two(x * LOG2_10)),
            // The RTL's multiplier must not overflow.
            half_exp => One(|x| power_of_two(bounded(x, 256.0) * LOG2_E)),
            half_exp10 => One(|x| power_of_two(bounded(x, 256.0) * LOG2_10)),
            native_log | half_log => One(|x| logarithm(x) * LN_2),
            native_log2 | half_log2 => One(logarithm),
            native_log10 | half_log10 => One(|x| logarithm(x) * LOG10_2),
            native_powr => Two(size_of_power),
            native_sin => One(sine),
            native_cos => One(cosine),
            native_tan => One(|x| sine(x) / cosine(x)),
            sincos if relaxes_math => OneToTwo(|x| [sine(x), cosine(x)]),
            pow if relaxes_math => Two(|x, y| power::with_sign(size_of_power(x.abs(), y), x, y)),
            _ => return None,
        },
    )
}

fn native(builtin: Builtin) -> Builtin {
    use Builtin::*;
    match builtin {
        exp => native_exp,
        exp2 => native_exp2,
        exp10 => native_exp10,
        log => native_log,
        log2 => native_log2,
        log10 => native_log10,
        powr => native_powr,
        sin => native_sin,
        cos => native_cos,
        tan => native_tan,
        other => other,
    }
}

fn power_of_two(x: Val<'_>) -> Val<'_> {
    x.apply(Opcode::Nexp2, &[])
}

fn logarithm(x: Val<'_>) -> Val<'_> {
    x.apply(Opcode::Nlog2, &[])
}

fn size_of_power<'c>(x: Val<'c>, y: Val<'c>) -> Val<'c> {
    power_of_two(y * logarithm(x))
}

fn sine(x: Val<'_>) -> Val<'_> {
    x.apply(Opcode::Nsin, &[])
}

fn cosine(x: Val<'_>) -> Val<'_> {
    x.apply(Opcode::Ncos, &[])
}
