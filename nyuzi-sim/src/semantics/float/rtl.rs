//! The floating-point unit of the Nyuzi RTL, with all of its departures from IEEE 754.

use std::cmp::Ordering;

use super::{BIAS, FloatUnit, INFINITY, NAN, SIGN, exponent, truncate};

const FRACTION: u32 = 0x007f_ffff;
/// The exponent at which a significand is an integer.
const INTEGER_EXPONENT: u32 = BIAS + 23;

/// Gives the hardware's results bit for bit.
pub(crate) struct Rtl;

fn magnitude(value: u32) -> u32 {
    value & !SIGN
}

fn significand(value: u32) -> u32 {
    value & FRACTION | u32::from(exponent(value) != 0) << 23
}

fn is_nan(value: u32) -> bool {
    magnitude(value) > INFINITY
}

fn is_infinite(value: u32) -> bool {
    magnitude(value) == INFINITY
}

/// Exponent and fraction wrap, as the hardware's fields do.
fn pack(sign: u32, exponent: u32, fraction: u32) -> u32 {
    sign | (exponent & 0xff) << 23 | fraction & FRACTION
}

/// `value >> shift`, rounded to nearest; a tie rounds up if the result plus `partner` is odd.
fn shift_rounding(value: u64, shift: u32, partner: u32) -> u32 {
    let kept = (value >> shift) as u32;
    let twice_lost = (value & ((1 << shift) - 1)) << 1;
    let tie_break = u64::from((kept ^ partner) & 1);
    kept + u32::from(twice_lost + tie_break > 1 << shift)
}

/// The adder's last stages. Only a sum of like signs is rounded, and the rounding never carries.
fn normalize(sign: u32, exponent: u32, sum: u32, rounds: bool) -> u32 {
    if sum == 0 || exponent == 0 {
        return if sum & FRACTION == 0 {
            0
        } else {
            pack(sign, 0, sum)
        };
    }
    let zeros = sum.leading_zeros();
    let normal = sum << zeros;
    let exponent = (exponent + 8).wrapping_sub(zeros) & 0xff;
    if exponent == 0xff {
        return sign | INFINITY;
    }
    let round_up = rounds && normal & 0x180 == 0x180;
    pack(sign, exponent, (normal >> 8) + u32::from(round_up))
}

impl FloatUnit for Rtl {
    fn add(a: u32, b: u32) -> u32 {
        if is_nan(a) || is_nan(b) || is_infinite(a) && a ^ b == SIGN {
            return NAN;
        }
        let (large, small) = if magnitude(a) >= magnitude(b) {
            (a, b)
        } else {
            (b, a)
        };
        if is_infinite(large) {
            return large;
        }
        // The smaller operand is rounded before the addition instead of the sum after it.
        let shift = (exponent(large) - exponent(small)).min(27);
        let aligned = shift_rounding(significand(small).into(), shift, large);
        let like_signs = (a ^ b) & SIGN == 0;
        let sum = if like_signs {
            significand(large) + aligned
        } else {
            significand(large).wrapping_sub(aligned)
        };
        normalize(large & SIGN, exponent(large), sum, like_signs)
    }

    fn multiply(a: u32, b: u32) -> u32 {
        let sign = (a ^ b) & SIGN;
        let Some(scale) = (exponent(a) + exponent(b)).checked_sub(BIAS) else {
            return 0;
        };
        let infinite = is_infinite(a) || is_infinite(b);
        if is_nan(a) || is_nan(b) || infinite && (a == 0 || b == 0) {
            return NAN;
        }
        if infinite || scale > 0xff {
            return sign | INFINITY;
        }
        let product = u64::from(significand(a)) * u64::from(significand(b));
        let overflowed = product >> 47 != 0;
        let rounded = shift_rounding(product, 23 + u32::from(overflowed), 0);
        if product >> 46 == 0 {
            return pack(sign, 0, rounded);
        }
        let carried = overflowed || rounded >> 24 != 0;
        pack(sign, scale + u32::from(carried), rounded)
    }

    fn from_integer(value: u32) -> u32 {
        let sign = value & SIGN;
        normalize(
            sign,
            INTEGER_EXPONENT,
            (value as i32).unsigned_abs(),
            sign == 0,
        )
    }

    fn to_integer(value: u32) -> u32 {
        truncate(value, 32)
    }

    fn reciprocal(value: u32) -> u32 {
        let sign = value & SIGN;
        match exponent(value) {
            _ if is_nan(value) => NAN,
            0xff => sign,
            0 => sign | INFINITY,
            exponent => {
                let index = value >> 17 & 63;
                let exponent = (253 + u32::from(index == 0)).wrapping_sub(exponent);
                pack(sign, exponent, (8192 / (64 + index)) << 17)
            }
        }
    }

    fn rank(value: u32) -> impl PartialOrd {
        Rank(value)
    }
}

/// Orders by sign and magnitude, so that -0 is less than +0.
struct Rank(u32);

impl PartialEq for Rank {
    fn eq(&self, other: &Self) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl PartialOrd for Rank {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        let ordered = !is_nan(self.0) && !is_nan(other.0);
        ordered.then(|| f32::from_bits(self.0).total_cmp(&f32::from_bits(other.0)))
    }
}
