//! Tells the controller of a probe, one scalar write at a time.

use nyuzi_isa::convention::register;

use super::{read, write};
use crate::ir::{Heat, Val};

fn registers_of(row: u8) -> u32 {
    register::PROBE_WORDS + u32::from(row) * register::PROBE_HIGH
}

pub(super) fn send<'b>(number: u32, lanes: Val<'b>, value: Option<Val<'b>>) {
    for (row, words) in (0..).zip(value.into_iter().flat_map(Val::words)) {
        send_words(words, registers_of(row));
    }
    write(register::PROBE_LANES, lanes.ballot());
    write(register::PROBE, lanes.builder().word(number));
}

/// `args` are those of [`Op::ProbeRow`](crate::ir::Op::ProbeRow).
pub(super) fn give_row(row: u8, args: &[Val<'_>]) {
    let registers = registers_of(row);
    if let &[lane, word] = args {
        write(registers + register::PROBE_LANE, lane);
        write(registers + register::PROBE_WORD, word);
    } else {
        send_words(args[0], registers);
    }
}

pub(super) fn read_answer(row: u8, lane: Val<'_>) -> Val<'_> {
    write(registers_of(row) + register::PROBE_LANE, lane);
    read(lane.builder(), registers_of(row) + register::PROBE_WORD)
}

/// Most words are evenly spaced across the lanes, and then two writes tell them all.
fn send_words(words: Val<'_>, registers: u32) {
    let b = words.builder();
    // A row that is not given has zeros.
    if words.as_constant() == Some(0) {
        return;
    }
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
