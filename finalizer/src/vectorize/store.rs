//! Chooses between scalar stores, block stores and scatters.
//!
//! Masks are per word and other work-items may own the neighbouring bytes, so a word is stored only
//! when all of it is written.

use nyuzi_isa::{LANES, LINE_BYTES};

use super::memory::{Lanes, last_lane};
use crate::ir::{Access, Heat, LaneLayout, Op, Type, Val};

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
                let args = [first, mask, value.all(), mask, first];
                b.effect(Op::BlockStore(LaneLayout::WHOLE_LINE), &args);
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
    match address {
        Lanes::Strided(address, 0) => {
            let value = value.in_lane(last_lane(mask));
            b.op(Op::ScalarStore(bytes), Type::Void, &[address, value, mask]);
        }
        Lanes::Strided(first, stride) if stride == u32::from(bytes) => {
            let run = Run {
                first,
                stride,
                mask,
            };
            match bytes {
                4 => run.store(first, mask.ballot(), |index| value.all().shuffle(index)),
                _ => {
                    let value = value.all().extend_from(8 * stride, false);
                    run.store_packed(value, || {
                        store_in_pieces(address, Lanes::Varying(value), bytes, bytes, mask)
                    });
                }
            }
        }
        _ if bytes == 4 => {
            b.op(Op::Scatter, Type::Void, &[address.all(), value.all(), mask]);
        }
        _ => store_in_pieces(address, value, bytes, bytes, mask),
    }
}

/// The lanes of `mask`, whose data follow one another in memory from lane 0's at `first`.
#[derive(Clone, Copy)]
struct Run<'b> {
    first: Val<'b>,
    stride: u32,
    mask: Val<'b>,
}

impl<'b> Run<'b> {
    fn store_line(self, line: Val<'b>, words: Val<'b>, value: Val<'b>) {
        let served = LaneLayout::at_stride(self.stride);
        let args = [line, words, value, self.mask, self.first];
        line.builder().op(Op::BlockStore(served), Type::Void, &args);
    }

    /// Stores some of the 16 `words` from `address` on, in up to two lines. `word_at` gives for each
    /// lane the word whose index, modulo 16, is in that lane.
    fn store(self, address: Val<'b>, words: Val<'b>, word_at: impl FnOnce(Val<'b>) -> Val<'b>) {
        let b = address.builder();
        let start = (address & (LINE_BYTES - 1)) >> 2;
        let in_place = word_at(b.lane_id() - start);
        let line = address & !(LINE_BYTES - 1);
        let words = words << start;
        for (line, words) in [(line, words & 0xffff), (line + LINE_BYTES, words >> 16)] {
            b.if_then(words.ne(0), Heat::Hot, || {
                self.store_line(line, words, in_place)
            });
        }
    }

    /// Stores bytes or halves, which have nothing above them, as words if they fill whole ones.
    fn store_packed(self, value: Val<'b>, one_by_one: impl FnOnce()) {
        let b = value.builder();
        let first = self.first;
        let bytes = self.stride;
        let lane = b.lane_id();
        let length = LANES as u32 * bytes;
        let mut halves = value << (lane * (8 * bytes));
        if bytes == 1 {
            halves = halves | halves.shuffle(lane ^ 1);
        }
        let word_at = |index: Val<'b>| {
            let low = index * (4 / bytes);
            halves.shuffle(low) | halves.shuffle(low + 2 / bytes)
        };
        let words = b.word((1 << (length / 4)) - 1);
        let is_ragged = |size: u32| ((first & (size - 1)) | (!self.mask).ballot()).ne(0);
        let anywhere = || {
            let in_words = || self.store(first, words, word_at);
            b.if_else(is_ragged(4), Heat::Hot, one_by_one, in_words);
        };
        // At a multiple of its length a run lies in one line, and one pattern fits every place there.
        b.if_else(is_ragged(length), Heat::Aside, anywhere, || {
            let start = (first & (LINE_BYTES - 1)) >> 2;
            self.store_line(first & !(LINE_BYTES - 1), words << start, word_at(lane));
        });
    }
}

pub(super) fn store_in_pieces<'b>(
    address: Lanes<'b>,
    value: Lanes<'b>,
    bytes: u8,
    piece: u8,
    mask: Val<'b>,
) {
    mask.builder().for_each_lane(mask, |lane, lanes| {
        let address = address.in_lane(lane);
        let value = value.in_lane(lane);
        for offset in (0..u32::from(bytes)).step_by(piece.into()) {
            let args = [address + offset, value >> (8 * offset), lanes];
            mask.builder().op(Op::ScalarStore(piece), Type::Void, &args);
        }
    });
}
