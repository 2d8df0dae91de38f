//! Integer operations on words and wide values alike.

use crate::ir::{Op, Type, Val};

/// The high half of the product.
pub(crate) fn multiply_high<'b>(x: Val<'b>, y: Val<'b>, is_signed: bool) -> Val<'b> {
    match (x.ty(), is_signed) {
        (Type::Wide, true) => multiply_high(x, y, false) - (x.sign() & y) - (y.sign() & x),
        (Type::Wide, false) => {
            let widen = |word: Val<'b>| word.pair(0);
            let product = |x: Val<'b>, y: Val<'b>| widen(x) * widen(y);
            let first = product(x.high(), y.low()) + widen(product(x.low(), y.low()).high());
            let second = product(x.low(), y.high()) + widen(first.low());
            product(x.high(), y.high()) + widen(first.high()) + widen(second.high())
        }
        (_, true) => x.binary(Op::MulHighSigned, y),
        (_, false) => x.binary(Op::MulHighUnsigned, y),
    }
}

/// The number of set bits, as a word.
pub(crate) fn population_count(x: Val<'_>) -> Val<'_> {
    if x.ty() == Type::Wide {
        return population_count(x.low()) + population_count(x.high());
    }
    let pairs = x - ((x >> 1) & 0x5555_5555);
    let nibbles = (pairs & 0x3333_3333) + ((pairs >> 2) & 0x3333_3333);
    let bytes = (nibbles + (nibbles >> 4)) & 0x0f0f_0f0f;
    (bytes * 0x0101_0101) >> 24
}

pub(crate) fn reverse_bits(x: Val<'_>) -> Val<'_> {
    if x.ty() == Type::Wide {
        return reverse_bits(x.high()).pair(reverse_bits(x.low()));
    }
    [1, 2, 4, 8, 16].into_iter().fold(x, |x, distance: u32| {
        let lower_halves = u32::MAX / ((1 << distance) + 1);
        ((x >> distance) & lower_halves) | ((x & lower_halves) << distance)
    })
}

/// A value of the same type as `like`, with its low `count` bits set. The count wraps at the width.
pub(crate) fn low_bits<'b>(like: Val<'b>, count: Val<'b>) -> Val<'b> {
    (like.like(1) << count) - 1
}
