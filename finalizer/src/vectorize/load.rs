//! Chooses between scalar loads, block loads and gathers.

use super::memory::Lanes;
use super::span::{Span, part_of_word};
use crate::ir::{Access, Heat, LaneLayout, Op, Type, Val};

/// Outside the hot path, it is not worth testing for the best case.
pub(super) fn load<'b>(address: Lanes<'b>, access: Access, mask: Val<'b>, heat: Heat) -> Val<'b> {
    let b = mask.builder();
    let anywhere = || {
        b.choose(
            address.is_misaligned(access, mask),
            Heat::Cold,
            || load_misaligned(address, access.bytes, mask),
            || load_aligned(address, access.bytes, mask),
        )
    };
    match address {
        Lanes::Strided(first, 4)
            if access.bytes == 4 && (heat == Heat::Hot || access.align > 4) =>
        {
            let whole_line = || {
                b.op(
                    Op::BlockLoad(LaneLayout::WHOLE_LINE),
                    Type::Word,
                    &[first, b.truth(true), b.undefined(Type::Word), mask, first],
                )
            };
            b.choose(
                Lanes::is_off_line(first, access),
                Heat::Aside,
                anywhere,
                whole_line,
            )
        }
        _ => anywhere(),
    }
}

fn load_aligned<'b>(address: Lanes<'b>, bytes: u8, mask: Val<'b>) -> Val<'b> {
    let b = mask.builder();
    match address {
        Lanes::Strided(address, 0) => b.op(Op::ScalarLoad(bytes), Type::Word, &[address, mask]),
        Lanes::Strided(first, stride @ 1..=4) => {
            let span = Span::of_lanes(first, stride, 0, mask);
            span.extract(span.words(), 0, bytes)
        }
        _ => {
            let all = address.all();
            let words = if bytes == 4 { all } else { all & !3 };
            part_of_word(b.op(Op::Gather, Type::Word, &[words, mask]), all, bytes)
        }
    }
}

/// Joins the words that hold the first and the last byte.
fn load_misaligned<'b>(address: Lanes<'b>, bytes: u8, mask: Val<'b>) -> Val<'b> {
    let word_of = |byte: u8| load_aligned(address.map(|at| (at + u32::from(byte)) & !3), 4, mask);
    let shift = address.all() << 3;
    let joined = (word_of(0) >> shift) | ((word_of(bytes - 1) << 1) << !shift);
    joined.extend_from(8 * u32::from(bytes), false)
}
