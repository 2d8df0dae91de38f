//! Tells the controller of a probe, one scalar write at a time.

use nyuzi_isa::convention::register;

use super::{read, write};
use crate::ir::{Heat, Val};

fn registers_of(row: u8) -> u32 {
    register::PROBE_WORDS + u32::from(row) * register::PROBE_HIGH
}

pub(super) fn send<'b>(number: Val<'b>, lanes: Val<'b>, value: &[Val<'b>]) {
    for (row, &words) in (0..).zip(value) {
        send_words(words, row);
    }
    write(register::PROBE_LANES, lanes.ballot());
    write(register::PROBE, number);
}

pub(super) fn give_word<'b>(row: u8, lane: Val<'b>, word: Val<'b>) {
    write(registers_of(row) + register::PROBE_LANE, lane);
    write(registers_of(row) + register::PROBE_WORD, word);
}

pub(super) fn read_answer(row: u8, lane: Val<'_>) -> Val<'_> {
    write(registers_of(row) + register::PROBE_LANE, lane);
    read(lane.builder(), registers_of(row) + register::PROBE_WORD)
}

/// Most words are evenly spaced across the lanes, and then two writes tell them all.
fn send_words(words: Val<'_>, row: u8) {
    let b = words.builder();
    let active = b.active();
    let lane = active.ballot().trailing_zeros();
    let stride = words.read_lane(lane + 1) - words.read_lane(lane);
    let first = words.read_lane(lane) - lane * stride;
    let is_uneven = (words.ne(first + b.lane_id() * stride) & active).any();
    let one_by_one = || {
        b.for_each_lane(active, |lane, _| {
            give_word(row, lane, words.read_lane(lane))
        })
    };
    b.if_else(is_uneven, Heat::Hot, one_by_one, || {
        write(registers_of(row), first);
        write(registers_of(row) + register::PROBE_STRIDE, stride);
    });
}
