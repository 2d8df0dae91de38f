//! The two floating-point units. Values are the bits of single-precision numbers.

mod ieee;
mod rtl;

pub(crate) use ieee::{ESTIMATE_BITS, Ieee};
pub(crate) use rtl::Rtl;

const SIGN: u32 = 1 << 31;
const BIAS: u32 = 127;
const INFINITY: u32 = 0x7f80_0000;
pub(crate) const NAN: u32 = 0x7fff_ffff;

/// What differs between the units.
pub(crate) trait FloatUnit {
    fn add(a: u32, b: u32) -> u32;
    fn multiply(a: u32, b: u32) -> u32;
    fn from_integer(value: u32) -> u32;
    fn to_integer(value: u32) -> u32;
    fn reciprocal(value: u32) -> u32;
    /// A stand-in for `value` that compares as this unit compares it.
    fn rank(value: u32) -> impl PartialOrd;

    #[inline(always)]
    fn subtract(a: u32, b: u32) -> u32 {
        Self::add(a, b ^ SIGN)
    }
}

#[inline(always)]
fn exponent(value: u32) -> u32 {
    value >> 23 & 0xff
}

/// Rounds towards zero and keeps 32 bits. A magnitude of `2^limit` or more gives `0x8000_0000`.
///
/// Unlike Rust's saturating cast, this becomes vector code.
#[inline(always)]
fn truncate(value: u32, limit: u32) -> u32 {
    let power = exponent(value).wrapping_sub(BIAS);
    let magnitude = (value << 8 | SIGN).wrapping_shr(!power);
    if exponent(value) >= BIAS + limit {
        SIGN
    } else if exponent(value) < BIAS {
        0
    } else if value & SIGN == 0 {
        magnitude
    } else {
        magnitude.wrapping_neg()
    }
}
