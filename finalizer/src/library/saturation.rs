//! Integer arithmetic that stops at the ends of the range.
//!
//! Operands of 8 or 16 bits come extended to a word, in which the true result fits.

use super::bits::multiply_high;
use crate::ir::{Order, Val};

fn clamp(x: Val<'_>, bits: u32, is_signed: bool) -> Val<'_> {
    let lowest = if is_signed { -1 << (bits - 1) } else { 0 };
    x.max(lowest, Order::Signed)
        .min(lowest + (1 << bits) - 1, Order::Signed)
}

/// The end of the signed range that has the sign of `x`.
fn signed_limit(x: Val<'_>) -> Val<'_> {
    x.sign() ^ (x.ty().ones() >> 1)
}

pub(crate) fn add<'b>(x: Val<'b>, y: Val<'b>, bits: u32, is_signed: bool) -> Val<'b> {
    let sum = x + y;
    match (bits, is_signed) {
        (..32, _) => clamp(sum, bits, is_signed),
        (_, true) => sum.unless(((sum ^ x) & (sum ^ y)).lt_signed(0), signed_limit(x)),
        (_, false) => sum.unless(sum.lt(x), -1),
    }
}

pub(crate) fn subtract<'b>(x: Val<'b>, y: Val<'b>, bits: u32, is_signed: bool) -> Val<'b> {
    let rest = x - y;
    match (bits, is_signed) {
        (_, false) => rest.unless(x.lt(y), 0),
        (..32, true) => clamp(rest, bits, true),
        (_, true) => rest.unless(((rest ^ x) & (x ^ y)).lt_signed(0), signed_limit(x)),
    }
}

pub(crate) fn multiply<'b>(x: Val<'b>, y: Val<'b>, bits: u32, is_signed: bool) -> Val<'b> {
    let product = x * y;
    let high = || multiply_high(x, y, is_signed);
    match (bits, is_signed) {
        (..32, true) => clamp(product, bits, true),
        (..32, false) => product.min((1 << bits) - 1, Order::Unsigned),
        (_, true) => product.unless(high().ne(product.sign()), signed_limit(x ^ y)),
        (_, false) => product.unless(high().ne(0), -1),
    }
}
