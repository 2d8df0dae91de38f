//! Chooses between scalar stores, block stores and scatters.
//!
//! Masks are per word and other work-items may own the neighbouring bytes, so a word is stored only
//! when all of it is written.

use nyuzi_isa::{LANES, LINE_BYTES};

use super::memory::{Lanes, last_lane};
use crate::ir::{Access, Heat, Op, Type, Val};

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
        Lanes::Strided(first, 4) if bytes == 4 => {
            store_run(first, value.all(), 4, mask.ballot(), mask)
        }
        Lanes::Strided(first, stride) if stride == u32::from(bytes) => {
            let has_part_words = ((first & 3) | (!mask).ballot()).ne(0);
            b.if_else(has_part_words, Heat::Aside, one_by_one, || {
                let words = b.word((1 << (LANES as u32 * stride / 4)) - 1);
                store_run(first, pack(value.all(), stride), stride, words, mask);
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

/// Stores the consecutive `words` from `first` on, in up to two lines. Each word is in the lane of
/// the first work-item that it belongs to.
fn store_run<'b>(first: Val<'b>, value: Val<'b>, stride: u32, words: Val<'b>, mask: Val<'b>) {
    let b = mask.builder();
    let start = (first >> 2) & 15;
    let in_place = value.shuffle((b.lane_id() - start) * (4 / stride));
    let (line, words) = (first & !(LINE_BYTES - 1), words << start);
    let store_line = |line: Val<'b>, words: Val<'b>| {
        b.op(
            Op::BlockStore(stride as u8),
            Type::Void,
            &[line, words, in_place, mask, first],
        );
    };
    if stride == 4 {
        let low = words & 0xffff;
        b.if_then(low.ne(0), Heat::Hot, || store_line(line, low));
    } else {
        store_line(line, words);
    }
    let high = words >> 16;
    let heat = if stride == 4 { Heat::Hot } else { Heat::Aside };
    b.if_then(high.ne(0), heat, || store_line(line + LINE_BYTES, high));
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
