//! Loads consecutive elements at any alignment, by block accesses.
//!
//! A block load touches its line whatever the mask, so no line is loaded that lies before the first
//! byte that an active lane needs, or after the last.

use nyuzi_isa::convention::FaultSite;
use nyuzi_isa::{LANES, LINE_BYTES};

use super::memory::{Lanes, first_lane, last_lane};
use crate::ir::{Heat, LaneLayout, Op, Order, Type, Val};

/// For this many spans, it pays to test whether they have a second line.
const MIN_SPANS_TO_TEST: usize = 3;

/// The address of a line, and which of a span's it is, as a [`FaultSite::anchor`].
type Line<'b> = (Val<'b>, u16);

/// An element for each lane, `stride` bytes apart, and the `reach` bytes after the last.
#[derive(Clone, Copy)]
pub(crate) struct Span<'b> {
    first_line: Val<'b>,
    /// Only a span of more than 16 words has one.
    second_line: Option<Val<'b>>,
    last_line: Val<'b>,
    /// Lane 0's place in its line.
    pub(crate) phase: Val<'b>,
    stride: u32,
    reach: u32,
    mask: Val<'b>,
}

impl<'b> Span<'b> {
    /// `first` is lane 0's address.
    pub(crate) fn of_lanes(first: Val<'b>, stride: u32, reach: u32, mask: Val<'b>) -> Self {
        let needed = [first_lane(mask) * stride, last_lane(mask) * stride + reach];
        Self::between(first, needed, stride, reach, mask)
    }

    /// Only the elements from `first + start` to `first + end` are needed.
    pub(crate) fn between(
        first: Val<'b>,
        [start, end]: [Val<'b>; 2],
        stride: u32,
        reach: u32,
        mask: Val<'b>,
    ) -> Self {
        let line_of = |offset: Val<'b>| (first + offset) & !(LINE_BYTES - 1);
        let is_long = stride == 4 && reach > 0;
        Self {
            first_line: line_of(start),
            second_line: is_long.then(|| line_of(end.min(LINE_BYTES, Order::Unsigned))),
            last_line: line_of(end),
            phase: first & (LINE_BYTES - 1),
            stride,
            reach,
            mask,
        }
    }

    /// The like span that lies `bytes` further on, which is a whole number of lines.
    pub(crate) fn moved(self, bytes: Val<'b>) -> Self {
        Self {
            first_line: self.first_line + bytes,
            second_line: self.second_line.map(|line| line + bytes),
            last_line: self.last_line + bytes,
            ..self
        }
    }

    /// The first 16 words, each at its place in its line.
    pub(crate) fn words(&self) -> Val<'b> {
        let next = match self.second_line {
            Some(line) => (line, FaultSite::SECOND_LINE),
            None => (self.last_line, FaultSite::LAST_LINE),
        };
        self.join((self.first_line, FaultSite::FIRST_LINE), next)
    }

    /// The [words](Self::words) of spans that lie whole lines apart.
    pub(crate) fn words_of_alike(spans: &[Self]) -> Vec<Val<'b>> {
        let first = spans[0];
        let b = spans[0].mask.builder();
        if spans.len() < MIN_SPANS_TO_TEST || first.second_line.is_some() {
            return spans.iter().map(Self::words).collect();
        }
        let words: Vec<_> = spans.iter().map(|_| b.var(Type::Word)).collect();
        let load_all = |load: fn(&Self) -> Val<'b>| {
            for (&var, span) in words.iter().zip(spans) {
                b.set(var, load(span));
            }
        };
        b.if_else(
            first.last_line.eq(first.first_line),
            Heat::Hot,
            || load_all(|span| span.load_whole((span.first_line, FaultSite::FIRST_LINE))),
            || {
                load_all(|span| {
                    Self {
                        last_line: span.first_line + LINE_BYTES,
                        ..*span
                    }
                    .words()
                })
            },
        );
        words.iter().map(|&var| b.get(var)).collect()
    }

    /// The element of each lane, and the one 16 further on. `words` is what [`Self::words`] gave.
    pub(crate) fn elements(&self, words: Val<'b>) -> [Val<'b>; 2] {
        let bytes = self.stride as u8;
        let far = match self.second_line {
            Some(line) => self.join(
                (line, FaultSite::SECOND_LINE),
                (self.last_line, FaultSite::LAST_LINE),
            ),
            None => words,
        };
        let further = LANES as u32 * self.stride / 4 % LANES as u32;
        [
            self.extract(words, 0, bytes),
            self.extract(far, further, bytes),
        ]
    }

    /// For each lane, the `bytes` that lie `further` words after its address.
    pub(crate) fn extract(&self, words: Val<'b>, further: u32, bytes: u8) -> Val<'b> {
        let places = Lanes::Strided(self.phase, self.stride).all();
        let index = match self.stride {
            4 => words.builder().lane_id() + (self.phase >> 2),
            _ => places >> 2,
        };
        part_of_word(words.shuffle(index + further), places, bytes)
    }

    /// The words of one line from lane 0's place on, and the earlier ones of the next.
    fn join(&self, line: Line<'b>, next: Line<'b>) -> Val<'b> {
        let b = self.mask.builder();
        let unwrapped = match (LANES as u32 - 1) * self.stride + self.reach {
            // If such a span has two lines, it begins in the high half of one and ends in the low half.
            ..32 => b.word(!0xff),
            _ => b.word(!0) << (self.phase >> 2),
        };
        self.load(line, unwrapped, self.load_whole(next))
    }

    fn load_whole(&self, line: Line<'b>) -> Val<'b> {
        let b = self.mask.builder();
        self.load(line, b.truth(true), b.undefined(Type::Word))
    }

    fn load(&self, (line, anchor): Line<'b>, wanted: Val<'b>, others: Val<'b>) -> Val<'b> {
        let served = LaneLayout {
            stride: self.stride as u8,
            reach: self.reach as u8,
            anchor,
        };
        let args = [line, wanted, others, self.mask, self.phase];
        line.builder().op(Op::BlockLoad(served), Type::Word, &args)
    }
}

/// The `bytes` at `address`, from the word that holds them.
pub(crate) fn part_of_word<'b>(word: Val<'b>, address: Val<'b>, bytes: u8) -> Val<'b> {
    match bytes {
        4 => word,
        _ => (word >> (address << 3)).extend_from(8 * u32::from(bytes), false),
    }
}
