//! Chooses between scalar loads, block loads and gathers.

use nyuzi_isa::LINE_BYTES;

use super::memory::{Lanes, first_lane, last_lane};
use crate::ir::{Access, Heat, Op, Type, Val};

pub(super) fn load<'b>(address: Lanes<'b>, access: Access, mask: Val<'b>) -> Val<'b> {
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
        Lanes::Strided(first, 4) if access.bytes == 4 => {
            let whole_line = || {
                b.op(
                    Op::BlockLoad(4),
                    Type::Word,
                    &[first, b.truth(true), b.undefined(Type::Word), mask, first],
                )
            };
            b.choose(
                (first & (LINE_BYTES - 1)).ne(0),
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
    let word = match address {
        Lanes::Strided(address, 0) => {
            return b.op(Op::ScalarLoad(bytes), Type::Word, &[address, mask]);
        }
        Lanes::Strided(first, stride @ 1..=4) => load_neighbours(first, stride, mask),
        _ if bytes == 4 => b.op(Op::Gather, Type::Word, &[address.all(), mask]),
        _ => b.op(Op::Gather, Type::Word, &[address.all() & !3, mask]),
    };
    match bytes {
        4 => word,
        _ => (word >> (address.all() << 3)).extend_from(8 * u32::from(bytes), false),
    }
}

/// The word that holds each lane's address, where the addresses span at most two lines.
///
/// A block load touches its line whatever the mask, so the lines are those of the first and the last
/// active lane. The second supplies the words before the place where the first one's begin.
fn load_neighbours<'b>(first: Val<'b>, stride: u32, mask: Val<'b>) -> Val<'b> {
    let b = mask.builder();
    let address = Lanes::Strided(first, stride);
    let load_line = |lane: Val<'b>, wanted: Val<'b>, others: Val<'b>| {
        let line = address.in_lane(lane) & !(LINE_BYTES - 1);
        b.op(
            Op::BlockLoad(stride as u8),
            Type::Word,
            &[line, wanted, others, mask, first],
        )
    };
    let wrapped_words = match stride {
        // Half a line or less: whatever wraps lies in the low half, and the rest in the high one.
        1 | 2 => b.word(0xff),
        _ => (b.word(1) << ((first >> 2) & 15)) - 1,
    };
    let words = load_line(first_lane(mask), b.truth(true), b.undefined(Type::Word));
    let words = load_line(last_lane(mask), wrapped_words, words);
    match stride {
        4 => words.shuffle(b.lane_id() + (first >> 2)),
        _ => words.shuffle(address.all() >> 2),
    }
}

/// Joins the words that hold the first and the last byte.
fn load_misaligned<'b>(address: Lanes<'b>, bytes: u8, mask: Val<'b>) -> Val<'b> {
    let word_of = |byte: u8| load_aligned(address.map(|at| (at + u32::from(byte)) & !3), 4, mask);
    let shift = address.all() << 3;
    let joined = (word_of(0) >> shift) | ((word_of(bytes - 1) << 1) << !shift);
    joined.extend_from(8 * u32::from(bytes), false)
}
