//! Chooses between scalar stores, block stores and scatters.
//!
//! Masks are per word and other work-items may own the neighbouring bytes, so a word is stored only
//! when all of it is written.

use nyuzi_isa::{LANES, LINE_BYTES};

use super::memory::{Lanes, last_lane};
use crate::ir::{Access, Heat, Op, Type, Val};
use crate::library::division::divide;

pub(super) fn store<'b>(address: Lanes<'b>, value: Lanes<'b>, access: Access, mask: Val<'b>) {
    let b = mask.builder();
    let anywhere = || {
        b.if_else(
            address.is_misaligned(access, mask),
            Heat::Cold,
            || store_in_pieces(address, value, access.bytes, 1, mask),
            || store_aligned(address, value, access.bytes, mask),
        );
    };
    match address {
        Lanes::Strided(first, 4) if access.bytes == 4 => {
            let whole_line = || {
                b.op(
                    Op::BlockStore(4),
                    Type::Void,
                    &[first, mask, value.all(), mask, first],
                );
            };
            b.if_else(
                Lanes::is_off_line(first, access),
                Heat::Aside,
                anywhere,
                whole_line,
            );
        }
        _ => anywhere(),
    }
}

fn store_aligned<'b>(address: Lanes<'b>, value: Lanes<'b>, bytes: u8, mask: Val<'b>) {
    let b = mask.builder();
    let one_by_one = || store_in_pieces(address, value, bytes, bytes, mask);
    match address {
        Lanes::Strided(address, 0) => {
            let value = value.in_lane(last_lane(mask));
            b.op(Op::ScalarStore(bytes), Type::Void, &[address, value, mask]);
        }
        Lanes::Strided(first, 4) if bytes == 4 => Run {
            first,
            stride: 4,
            mask,
        }
        .store(first, value.all(), 1, mask.ballot()),
        Lanes::Strided(first, stride) if stride == u32::from(bytes) => {
            let has_part_words = ((first & 3) | (!mask).ballot()).ne(0);
            b.if_else(has_part_words, Heat::Aside, one_by_one, || {
                let words = b.word((1 << (LANES as u32 * stride / 4)) - 1);
                Run {
                    first,
                    stride,
                    mask,
                }
                .store(first, pack(value.all(), stride), 4 / stride, words);
            });
        }
        _ if bytes == 4 => {
            b.op(Op::Scatter, Type::Void, &[address.all(), value.all(), mask]);
        }
        _ => one_by_one(),
    }
}

/// Gathers the bytes or halves of each word in the lane of the first of them.
fn pack(value: Val<'_>, bytes: u32) -> Val<'_> {
    let lane = value.builder().lane_id();
    let mut packed = value.extend_from(8 * bytes, false);
    for distance in [1, 2].into_iter().filter(|distance| distance * bytes < 4) {
        packed = packed | (packed.shuffle(lane + distance) << (8 * bytes * distance));
    }
    packed
}

/// Stores a record of several words for each lane, where the records follow one another.
pub(super) fn store_records<'b>(
    first: Val<'b>,
    words: &[Lanes<'b>],
    access: Access,
    mask: Val<'b>,
) {
    let (b, count) = (mask.builder(), words.len() as u32);
    let run = Run {
        first,
        stride: 4 * count,
        mask,
    };
    let address = |word: u32| Lanes::Strided(first + 4 * word, run.stride);
    let misaligned = || {
        (0..)
            .zip(words)
            .for_each(|(index, &word)| store_in_pieces(address(index), word, 4, 1, mask))
    };
    b.if_else(
        address(0).is_misaligned(access, mask),
        Heat::Cold,
        misaligned,
        || {
            for line in 0..count {
                let (owner, part) = divide(b.lane_id() + LANES as u32 * line, b.word(count), false);
                let merge = |merged: Val<'b>, (index, word): (u32, &Lanes<'b>)| {
                    merged.unless(part.eq(index), word.all().shuffle(owner))
                };
                let merged = (0..).zip(words).fold(b.undefined(Type::Word), merge);
                let is_written = mask.to_number(Type::Word).shuffle(owner).ne(0);
                run.store(first + LINE_BYTES * line, merged, 1, is_written.ballot());
            }
        },
    );
}

/// The lanes of `mask`, whose data follow one another in memory from lane 0's at `first`.
#[derive(Clone, Copy)]
struct Run<'b> {
    first: Val<'b>,
    stride: u32,
    mask: Val<'b>,
}

impl<'b> Run<'b> {
    /// Stores some of the 16 `words` from `address` on, in up to two lines. They lie `spacing` lanes
    /// apart in `value`; if that is more than 1, the first is among those stored.
    fn store(self, address: Val<'b>, value: Val<'b>, spacing: u32, words: Val<'b>) {
        let b = address.builder();
        let start = (address >> 2) & 15;
        let in_place = value.shuffle((b.lane_id() - start) * spacing);
        let (line, words) = (address & !(LINE_BYTES - 1), words << start);
        let store_line = |line: Val<'b>, words: Val<'b>| {
            b.op(
                Op::BlockStore(self.stride as u8),
                Type::Void,
                &[line, words, in_place, self.mask, self.first],
            );
        };
        if spacing == 1 {
            let low = words & 0xffff;
            b.if_then(low.ne(0), Heat::Hot, || store_line(line, low));
        } else {
            store_line(line, words);
        }
        let high = words >> 16;
        let heat = if spacing == 1 { Heat::Hot } else { Heat::Aside };
        b.if_then(high.ne(0), heat, || store_line(line + LINE_BYTES, high));
    }
}

fn store_in_pieces<'b>(address: Lanes<'b>, value: Lanes<'b>, bytes: u8, piece: u8, mask: Val<'b>) {
    mask.builder().for_each_lane(mask, |lane, lanes| {
        let (address, value) = (address.in_lane(lane), value.in_lane(lane));
        for offset in (0..u32::from(bytes)).step_by(piece.into()) {
            let args = [address + offset, value >> (8 * offset), lanes];
            mask.builder().op(Op::ScalarStore(piece), Type::Void, &args);
        }
    });
}
