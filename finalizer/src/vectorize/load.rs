//! Chooses between scalar loads, block loads and gathers.

use nyuzi_isa::{LANES, LINE_BYTES};

use super::memory::{Lanes, first_lane, last_lane};
use crate::ir::{Access, Heat, Op, Type, Val};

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
                    Op::BlockLoad(4),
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
    let word = match address {
        Lanes::Strided(address, 0) => {
            return b.op(Op::ScalarLoad(bytes), Type::Word, &[address, mask]);
        }
        Lanes::Strided(first, stride @ 1..=4) => {
            let words = load_lines(first, stride, 0, mask);
            words.shuffle(if stride == 4 {
                b.lane_id() + (first >> 2)
            } else {
                address.all() >> 2
            })
        }
        _ if bytes == 4 => b.op(Op::Gather, Type::Word, &[address.all(), mask]),
        _ => b.op(Op::Gather, Type::Word, &[address.all() & !3, mask]),
    };
    match bytes {
        4 => word,
        _ => (word >> (address.all() << 3)).extend_from(8 * u32::from(bytes), false),
    }
}

/// Each at its place in its line, the words that hold the lanes' addresses and the `reach` bytes
/// after the last. Together those span at most a line's length, or half of it for strides below 3.
///
/// A block load touches its line whatever the mask, so the lines are those of the first and the last
/// active lane. The first supplies the words from the place where the span begins.
fn load_lines<'b>(first: Val<'b>, stride: u32, reach: u32, mask: Val<'b>) -> Val<'b> {
    let b = mask.builder();
    let load_line = |address: Val<'b>, wanted: Val<'b>, others: Val<'b>| {
        let line = address & !(LINE_BYTES - 1);
        b.op(
            Op::BlockLoad(stride as u8),
            Type::Word,
            &[line, wanted, others, mask, first],
        )
    };
    let unwrapped_words = match stride {
        // If such a span has two lines, it ends in the low half of one and begins in the high half.
        1 | 2 => b.word(!0xff),
        _ => b.word(!0) << ((first >> 2) & 15),
    };
    let [start, end] = [first_lane(mask), last_lane(mask)].map(|lane| first + lane * stride);
    let words = load_line(end + reach, b.truth(true), b.undefined(Type::Word));
    load_line(start, unwrapped_words, words)
}

/// Consecutive bytes that several loads share: one for each lane, and then as many again.
pub(super) struct ByteRun<'b>([Val<'b>; 2]);

impl<'b> ByteRun<'b> {
    /// Each active lane needs the bytes from its own to the one `reach` further on.
    pub(super) fn load(first: Val<'b>, reach: u32, mask: Val<'b>) -> Self {
        let (words, addresses) = (
            load_lines(first, 1, reach, mask),
            Lanes::Strided(first, 1).all(),
        );
        let (index, shift) = (addresses >> 2, addresses << 3);
        Self([0, LANES as u32 / 4].map(|further| (words.shuffle(index + further) >> shift) & 0xff))
    }

    /// The byte `distance` after each lane's own.
    pub(super) fn at(&self, distance: u32) -> Val<'b> {
        let [near, far] = self.0;
        if distance == 0 {
            return near;
        }
        let source = near.builder().lane_id() + distance;
        source
            .ge(LANES as u32)
            .select(far.shuffle(source), near.shuffle(source))
    }
}

/// Joins the words that hold the first and the last byte.
fn load_misaligned<'b>(address: Lanes<'b>, bytes: u8, mask: Val<'b>) -> Val<'b> {
    let word_of = |byte: u8| load_aligned(address.map(|at| (at + u32::from(byte)) & !3), 4, mask);
    let shift = address.all() << 3;
    let joined = (word_of(0) >> shift) | ((word_of(bytes - 1) << 1) << !shift);
    joined.extend_from(8 * u32::from(bytes), false)
}
