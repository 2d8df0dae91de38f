//! IEEE 754 arithmetic, by the host.

use super::{FloatUnit, NAN, truncate};

/// The bits that a reciprocal estimate keeps: sign, exponent and six of the fraction.
pub(crate) const ESTIMATE_BITS: u32 = 0xfffe_0000;

/// Rounds to nearest even, keeps subnormals and has a single NaN.
pub(crate) struct Ieee;

#[inline(always)]
fn canonical(value: f32) -> u32 {
    if value.is_nan() { NAN } else { value.to_bits() }
}

impl FloatUnit for Ieee {
    #[inline(always)]
    fn add(a: u32, b: u32) -> u32 {
        canonical(f32::from_bits(a) + f32::from_bits(b))
    }

    #[inline(always)]
    fn multiply(a: u32, b: u32) -> u32 {
        canonical(f32::from_bits(a) * f32::from_bits(b))
    }

    #[inline(always)]
    fn from_integer(value: u32) -> u32 {
        (value as i32 as f32).to_bits()
    }

    #[inline(always)]
    fn to_integer(value: u32) -> u32 {
        truncate(value, 31)
    }

    #[inline(always)]
    fn reciprocal(value: u32) -> u32 {
        let estimate = 1.0 / f32::from_bits(value & ESTIMATE_BITS);
        if f32::from_bits(value).is_nan() {
            NAN
        } else {
            estimate.to_bits() & ESTIMATE_BITS
        }
    }

    #[inline(always)]
    fn rank(value: u32) -> impl PartialOrd {
        f32::from_bits(value)
    }
}
