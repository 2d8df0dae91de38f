//! Tells the controller of a probe, one scalar write at a time.

use nyuzi_isa::convention::register;

use super::write;
use crate::ir::{Builder, Heat, Val};

pub(super) fn send<'b>(b: &'b Builder, number: u32, value: Option<Val<'b>>) {
    let halves = [
        register::PROBE_WORDS,
        register::PROBE_WORDS + register::PROBE_HIGH,
    ];
    for (words, registers) in value.into_iter().flat_map(Val::words).zip(halves) {
        send_words(words, registers);
    }
    write(register::PROBE_LANES, b.active().ballot());
    write(register::PROBE, b.word(number));
}

/// Most words are evenly spaced across the lanes, and then two writes tell them all.
fn send_words(words: Val<'_>, registers: u32) {
    let b = words.builder();
    let active = b.active();
    let lane = active.ballot().trailing_zeros();
    let stride = words.read_lane(lane + 1) - words.read_lane(lane);
    let first = words.read_lane(lane) - lane * stride;
    let is_uneven = (words.ne(first + b.lane_id() * stride) & active).any();
    let one_by_one = || {
        b.for_each_lane(active, |lane, _| {
            write(registers + register::PROBE_LANE, lane);
            write(registers + register::PROBE_WORD, words.read_lane(lane));
        });
    };
    b.if_else(is_uneven, Heat::Hot, one_by_one, || {
        write(registers, first);
        write(registers + register::PROBE_STRIDE, stride);
    });
}
