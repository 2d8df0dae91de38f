//! The code that loads a stencil's rows, mixes them, and takes taps from the mixes.

use nyuzi_isa::{LANES, LINE_BYTES};

use super::{Column, Stencil, Tap};
use crate::analysis::{Linear, weighted_sum};
use crate::ir::{Access, Heat, Type, Val, Value, Var};
use crate::vectorize::load::load;
use crate::vectorize::memory::{Lanes, first_lane, last_lane};
use crate::vectorize::span::Span;

/// From this many rows on, mixing bytes as pairs of halves saves more than unpacking them costs.
const MIN_ROWS_TO_PAIR: usize = 3;

pub(in crate::vectorize) struct Windows<'s, 'b> {
    stencil: &'s Stencil,
    mask: Val<'b>,
    /// The address at which each row's window begins.
    origins: Vec<Val<'b>>,
    /// For each column, each lane's element in a window.
    indices: Vec<Val<'b>>,
    /// If indices are clamped, the highest of them.
    extent: Option<Val<'b>>,
    /// Whether clamps have scattered the indices, so that there are no windows.
    is_scattered: Val<'b>,
    /// The first 16 elements of each mix, and the next 16.
    mixes: Vec<[Var; 2]>,
}

impl<'s, 'b> Windows<'s, 'b> {
    pub(in crate::vectorize) fn load(
        stencil: &'s Stencil,
        lanes_of: impl Fn(Value) -> Lanes<'b>,
        mask: Val<'b>,
    ) -> Self {
        let b = mask.builder();
        let in_lane_0 = |linear: &Linear| linear.compute(b, |value| lanes_of(value).form(true));
        let unset = || b.var_of(b.undefined(Type::Word));
        let columns = stencil.columns.iter();
        let mut windows = Self {
            stencil,
            mask,
            origins: stencil.rows.iter().map(in_lane_0).collect(),
            indices: columns.map(|it| b.lane_id() + it.distance).collect(),
            extent: None,
            is_scattered: b.truth(false),
            mixes: stencil.mixes.iter().map(|_| [unset(), unset()]).collect(),
        };
        if stencil.columns.iter().any(|column| column.clamp.is_some()) {
            windows.follow_clamps(|column| match &column.clamp {
                Some(clamp) => (
                    lanes_of(clamp.index).all(),
                    in_lane_0(&clamp.unclamped) - column.distance,
                ),
                None => (b.lane_id(), -b.word(column.distance)),
            });
        }
        let step = |pair: &[Linear]| in_lane_0(&pair[1].clone().minus(1, &pair[0]));
        let steps: Vec<_> = stencil.rows.windows(2).map(step).collect();
        b.if_then(!windows.is_scattered, Heat::Hot, || windows.fill(&steps));
        windows
    }

    /// Lets the windows begin at the lowest element that is needed. `place` gives a vector and a
    /// scalar, whose difference is a column's element counted from the unclamped origin.
    fn follow_clamps(&mut self, place: impl Fn(&Column) -> (Val<'b>, Val<'b>)) {
        let (b, mask) = (self.mask.builder(), self.mask);
        let places: Vec<_> = self.stencil.columns.iter().map(place).collect();
        let in_lane = |(vector, scalar): (Val<'b>, Val<'b>), lane| vector.read_lane(lane) - scalar;
        let lowest = in_lane(places[0], first_lane(mask));
        let extent = in_lane(places[places.len() - 1], last_lane(mask)) - lowest;
        let index = |&(vector, scalar): &(Val<'b>, Val<'b>)| vector - (scalar + lowest);
        self.indices = places.iter().map(index).collect();
        for origin in &mut self.origins {
            *origin = *origin + lowest * u32::from(self.stencil.bytes);
        }
        let indices = self.indices.iter();
        let strays = indices.fold(b.truth(false), |strays, index| strays | index.gt(extent));
        self.is_scattered = (strays & mask).any() | extent.ge(LANES as u32 + self.reach());
        self.extent = Some(extent);
    }

    fn reach(&self) -> u32 {
        self.stencil.columns.last().map_or(0, |last| last.distance)
    }

    fn span(&self, origin: Val<'b>) -> Span<'b> {
        let bytes = u32::from(self.stencil.bytes);
        let reach = self.reach() * bytes;
        match self.extent {
            Some(extent) => {
                let needed = [origin.like(0), extent * bytes];
                Span::between(origin, needed, bytes, reach, self.mask)
            }
            None => Span::of_lanes(origin, bytes, reach, self.mask),
        }
    }

    /// Rows that lie whole lines apart, as those of most images do, share their indices and masks.
    fn fill(&self, steps: &[Val<'b>]) {
        let b = self.mask.builder();
        let mut strays = steps.iter().fold(b.word(0), |bits, &step| bits | step) & (LINE_BYTES - 1);
        let mut place_in_word = self.origins[0] & 3;
        if self.extent.is_none() && self.stencil.mixes.iter().any(|mix| self.can_pair(mix)) {
            // With the usual alignment, the indices that unpack pairs are the same for all wavefronts.
            let offset = self.stencil.rows[0].constant;
            strays = strays | ((self.origins[0] - offset) & 3);
            place_in_word = b.word(offset & 3);
        }
        let apart = || {
            let spans: Vec<_> = self.origins.iter().map(|&it| self.span(it)).collect();
            self.mix(&spans, None);
        };
        b.if_else(strays.ne(0), Heat::Aside, apart, || {
            let mut spans = vec![self.span(self.origins[0])];
            for (row, &step) in steps.iter().enumerate() {
                spans.push(spans[row].moved(step));
            }
            self.mix(&spans, Some(place_in_word));
        });
    }

    /// Whether a mix of bytes cannot overflow a half.
    fn can_pair(&self, weights: &[u32]) -> bool {
        let most: u64 = weights.iter().map(|&it| 255 * u64::from(it)).sum();
        let rows = weights.iter().filter(|&&weight| weight != 0).count();
        self.stencil.bytes == 1 && rows >= MIN_ROWS_TO_PAIR && most <= u16::MAX.into()
    }

    /// `place_in_word` is that of each window's first byte, if they all have the same.
    fn mix(&self, spans: &[Span<'b>], place_in_word: Option<Val<'b>>) {
        let b = self.mask.builder();
        let words: Vec<_> = spans.iter().map(Span::words).collect();
        let rows = || spans.iter().zip(words.iter().copied());
        let elements: Vec<_> = rows().map(|(span, words)| span.elements(words)).collect();
        for (weights, vars) in self.stencil.mixes.iter().zip(&self.mixes) {
            let (can_pair, weights) = (self.can_pair(weights), || weights.iter().copied());
            let halves = match place_in_word {
                Some(place) if can_pair => {
                    let pairs = rows().map(|(span, words)| pair_bytes(words, span.phase));
                    unpack_pairs(weighted_sum(b, pairs.zip(weights())), place)
                }
                _ => [0, 1]
                    .map(|half| weighted_sum(b, elements.iter().map(|it| it[half]).zip(weights()))),
            };
            for (&var, half) in vars.iter().zip(halves) {
                b.set(var, half);
            }
        }
    }

    pub(in crate::vectorize) fn sum(&self, taps: &[Tap]) -> Val<'b> {
        let b = self.mask.builder();
        b.choose(
            self.is_scattered,
            Heat::Cold,
            || weighted_sum(b, taps.iter().map(|tap| (self.gather(tap), tap.factor))),
            || weighted_sum(b, taps.iter().map(|tap| (self.pick(tap), tap.factor))),
        )
    }

    fn pick(&self, tap: &Tap) -> Val<'b> {
        let [near, far] = self.mixes[tap.mix].map(|var| self.mask.builder().get(var));
        let index = self.indices[tap.column];
        if self.extent.is_none() && self.stencil.columns[tap.column].distance == 0 {
            return near;
        }
        let is_far = index.ge(LANES as u32);
        is_far.select(far.shuffle(index), near.shuffle(index))
    }

    fn gather(&self, tap: &Tap) -> Val<'b> {
        let bytes = self.stencil.bytes;
        let access = Access {
            bytes,
            align: bytes,
        };
        let offsets = self.indices[tap.column] * u32::from(bytes);
        let element = |origin| {
            load(
                Lanes::Varying(offsets + origin),
                access,
                self.mask,
                Heat::Cold,
            )
        };
        let rows = self.origins.iter().zip(&self.stencil.mixes[tap.mix]);
        let rows = rows.filter(|&(_, &weight)| weight != 0);
        let terms = rows.map(|(&origin, &weight)| (element(origin), weight));
        weighted_sum(self.mask.builder(), terms)
    }
}

/// The window's eight words twice: their even bytes as halves, and then their odd ones.
fn pair_bytes<'b>(words: Val<'b>, phase: Val<'b>) -> Val<'b> {
    let lane = words.builder().lane_id();
    (words.shuffle((lane & 7) + (phase >> 2)) >> (lane & 8)) & 0x00ff_00ff
}

fn unpack_pairs<'b>(pairs: Val<'b>, place_in_word: Val<'b>) -> [Val<'b>; 2] {
    let byte = pairs.builder().lane_id() + place_in_word;
    let (index, shift) = ((byte >> 2) | (byte << 3), (byte & 2) << 3);
    [0, 4].map(|further| (pairs.shuffle(index + further) >> shift) & 0xffff)
}
