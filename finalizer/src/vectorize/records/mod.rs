//! Accesses to consecutive *records*, such as `double`, `float4` or a struct: each lane has a few
//! words, and the next lane's follow. The lines that hold them are moved whole, and shuffles sort
//! their words into fields.

mod find;

use nyuzi_isa::convention::FaultSite;
use nyuzi_isa::{LANES, LINE_BYTES};

use crate::ir::{Heat, LaneLayout, Op, Type, Val};
pub(super) use find::{Record, find_records};

const WORDS_IN_LINE: u32 = LANES as u32;
const ALL_WORDS: u32 = (1 << WORDS_IN_LINE) - 1;

/// The records of a wavefront. They take as many lines as one has words, and one more if `first` does
/// not begin a line.
#[derive(Clone, Copy)]
pub(super) struct Records<'b> {
    /// Lane 0's address, a multiple of 4.
    pub(super) first: Val<'b>,
    pub(super) words: u32,
    pub(super) mask: Val<'b>,
}

impl<'b> Records<'b> {
    /// The words with these indices, of which one is 0. All lanes must be active.
    pub(super) fn load(self, fields: &[u32]) -> Vec<Val<'b>> {
        let b = self.first.builder();
        let reach = 4 * fields.iter().copied().fold(0, u32::max);
        let load_line = |line: Val<'b>| {
            let args = [
                line,
                b.truth(true),
                b.undefined(Type::Word),
                self.mask,
                self.first,
            ];
            b.op(Op::BlockLoad(self.layout(reach)), Type::Word, &args)
        };
        let mut lines: Vec<_> = (0..self.words).map(|it| load_line(self.line(it))).collect();
        if self.phase().as_constant() != Some(0) {
            // The line after those, unless nothing in it is needed.
            let last = self.first + (4 * self.words * (WORDS_IN_LINE - 1) + reach);
            lines.push(load_line(last & !(LINE_BYTES - 1)));
            let from_phase = self.words_from_phase();
            let join = |pair: &[Val<'b>]| from_phase.select(pair[0], pair[1]);
            lines = lines.windows(2).map(join).collect();
        }
        let field = |&field: &u32| {
            let place = b.lane_id() * self.words + self.phase() + field;
            let mut result = b.undefined(Type::Word);
            for (index, line) in (0..).zip(&lines) {
                let is_in_line = |lane| (lane * self.words + field) / WORDS_IN_LINE >= index;
                result = self.lanes(is_in_line).select(line.shuffle(place), result);
            }
            result
        };
        fields.iter().map(field).collect()
    }

    /// Stores each value to the word with its index.
    pub(super) fn store(self, fields: &[(u32, Val<'b>)]) {
        let b = self.first.builder();
        let reach = 4 * fields.iter().map(|field| field.0).fold(0, u32::max);
        let from_phase = self.words_from_phase();
        let nothing = (b.undefined(Type::Word), b.word(0));
        let mut before = nothing;
        for index in 0..=self.words {
            let (value, words) = match index < self.words {
                true => self.sixteen_words(index, fields),
                false => nothing,
            };
            let now = (
                value.shuffle(b.lane_id() - self.phase()),
                words << self.phase(),
            );
            let written = (now.1 | before.1 >> WORDS_IN_LINE) & ALL_WORDS;
            b.if_then(written.ne(0), Heat::Hot, || {
                let value = from_phase.select(now.0, before.0);
                let args = [self.line(index), written, value, self.mask, self.first];
                b.effect(Op::BlockStore(self.layout(reach)), &args);
            });
            before = now;
        }
    }

    /// The `index`th 16 words of the records, and a bit for each of them that is to be written.
    fn sixteen_words(self, index: u32, fields: &[(u32, Val<'b>)]) -> (Val<'b>, Val<'b>) {
        let b = self.first.builder();
        let start = WORDS_IN_LINE * index;
        // This divides any number below 256 exactly.
        let owner = ((b.lane_id() + start) * (1u32 << 16).div_ceil(self.words)) >> 16;
        let mut merged = b.undefined(Type::Word);
        for &(field, value) in fields {
            let has_field = self.lanes(|lane| (start + lane) % self.words == field);
            merged = has_field.select(value.shuffle(owner), merged);
        }
        let is_stored = |lane| fields.iter().any(|it| it.0 == (start + lane) % self.words);
        let is_active = self.mask.to_number(Type::Word).shuffle(owner).ne(0);
        (merged, (is_active & self.lanes(is_stored)).ballot())
    }

    fn line(self, index: u32) -> Val<'b> {
        (self.first & !(LINE_BYTES - 1)) + index * LINE_BYTES
    }

    /// Lane 0's place in its line, in words.
    fn phase(self) -> Val<'b> {
        (self.first & (LINE_BYTES - 1)) >> 2
    }

    fn words_from_phase(self) -> Val<'b> {
        ((self.first.like(ALL_WORDS) << self.phase()) & ALL_WORDS).lane_mask()
    }

    fn lanes(self, is_chosen: impl Fn(u32) -> bool) -> Val<'b> {
        let chosen = (0..WORDS_IN_LINE).filter(|&lane| is_chosen(lane));
        self.first
            .like(chosen.map(|lane| 1u32 << lane).sum::<u32>())
            .lane_mask()
    }

    fn layout(self, reach: u32) -> LaneLayout {
        LaneLayout {
            stride: 4 * self.words as u8,
            reach: reach as u8,
            anchor: FaultSite::WHOLE_ADDRESS,
        }
    }
}
