//! The code that loads a stencil's rows, mixes them, and takes taps from the mixes.

use nyuzi_isa::{LANES, LINE_BYTES};

use super::model::{Column, Stencil, Tap};
use super::pairs;
use crate::analysis::{Linear, weighted_sum};
use crate::ir::{Access, Heat, Op, Type, Val, Value, Var};

use crate::vectorize::memory::{Lanes, first_lane, last_lane};
use crate::vectorize::span::Span;

/// From this many rows on, mixing bytes as pairs of halves saves more than unpacking them costs.
const MIN_ROWS_TO_PAIR: usize = 3;

pub(super) struct Strips<'s, 'b> {
    stencil: &'s Stencil,
    mask: Val<'b>,
    /// The address at which the first row's strip begins, and how far each further one lies on.
    origin: Val<'b>,
    steps: Vec<Val<'b>>,
    /// For each column, each lane's element in a strip.
    indices: Vec<Val<'b>>,
    /// If indices are clamped, the highest of them.
    extent: Option<Val<'b>>,
    /// Whether clamps have scattered the indices, so that there are no strips.
    is_scattered: Val<'b>,
    /// The first 16 elements of each mix and the next 16; or, if it [stays so](Self::stays_paired), its pairs.
    mixes: Vec<[Var; 2]>,
}

impl<'s, 'b> Strips<'s, 'b> {
    pub(super) fn load(
        stencil: &'s Stencil,
        lanes_of: impl Fn(Value) -> Lanes<'b>,
        mask: Val<'b>,
    ) -> Self {
        let b = mask.builder();
        let in_lane_0 = |linear: &Linear| linear.compute(b, |value| lanes_of(value).form(true));
        let unset = || b.var_of(b.undefined(Type::Word));
        let step = |pair: &[Linear]| in_lane_0(&pair[1].clone().minus(1, &pair[0]));
        let columns = stencil.columns.iter();
        let mut strips = Self {
            stencil,
            mask,
            origin: in_lane_0(&stencil.rows[0]),
            steps: stencil.rows.windows(2).map(step).collect(),
            indices: columns.map(|it| b.lane_id() + it.distance).collect(),
            extent: None,
            is_scattered: b.truth(false),
            mixes: stencil.mixes.iter().map(|_| [unset(), unset()]).collect(),
        };
        if stencil.columns.iter().any(|column| column.clamp.is_some()) {
            strips.follow_clamps(|column| match &column.clamp {
                Some(clamp) => (
                    lanes_of(clamp.index).all(),
                    in_lane_0(&clamp.unclamped) - column.distance,
                ),
                None => (b.lane_id(), -b.word(column.distance)),
            });
        }
        b.if_then(!strips.is_scattered, Heat::Hot, || strips.fill());
        strips
    }

    /// Lets the strips begin at the lowest element that is needed. `place` gives a vector and a
    /// scalar, whose difference is a column's element counted from the unclamped origin.
    fn follow_clamps(&mut self, place: impl Fn(&Column) -> (Val<'b>, Val<'b>)) {
        let b = self.mask.builder();
        let mask = self.mask;
        let places: Vec<_> = self.stencil.columns.iter().map(place).collect();
        let in_lane = |(vector, scalar): (Val<'b>, Val<'b>), lane| vector.read_lane(lane) - scalar;
        let lowest = in_lane(places[0], first_lane(mask));
        let extent = in_lane(places[places.len() - 1], last_lane(mask)) - lowest;
        let index = |&(vector, scalar): &(Val<'b>, Val<'b>)| vector - (scalar + lowest);
        self.indices = places.iter().map(index).collect();
        self.origin = self.origin + lowest * u32::from(self.stencil.bytes);
        let indices = self.indices.iter();
        let strays = indices.fold(b.truth(false), |strays, index| strays | index.gt(extent));
        self.is_scattered = (strays & mask).any() | extent.ge(LANES as u32 + self.reach());
        self.extent = Some(extent);
    }

    fn reach(&self) -> u32 {
        self.stencil.columns.last().map_or(0, |last| last.distance)
    }

    fn origins(&self) -> Vec<Val<'b>> {
        let mut origins = vec![self.origin];
        for (row, &step) in self.steps.iter().enumerate() {
            origins.push(origins[row] + step);
        }
        origins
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
    fn fill(&self) {
        let b = self.mask.builder();
        let steps = &self.steps;
        let mut strays = steps.iter().fold(b.word(0), |bits, &step| bits | step) & (LINE_BYTES - 1);
        if (0..self.mixes.len()).any(|mix| self.stays_paired(mix)) {
            strays = strays | ((self.origin - self.stencil.rows[0].constant) & 3);
        }
        let apart = || {
            let spans = Vec::from_iter(self.origins().into_iter().map(|it| self.span(it)));
            self.mix(
                &spans,
                &Vec::from_iter(spans.iter().map(Span::words)),
                false,
            );
        };
        b.if_else(strays.ne(0), Heat::Aside, apart, || {
            let mut spans = vec![self.span(self.origin)];
            for (row, &step) in steps.iter().enumerate() {
                spans.push(spans[row].moved(step));
            }
            self.mix(&spans, &Span::words_of_alike(&spans), true);
        });
    }

    /// The most that an element of a mix can be, if it is one of bytes that is worth making in pairs.
    fn highest_half(&self, mix: usize) -> Option<u16> {
        let weights = &self.stencil.mixes[mix];
        let highest: u64 = weights.iter().map(|&it| 255 * u64::from(it)).sum();
        let rows = weights.iter().filter(|&&weight| weight != 0).count();
        let pays = self.stencil.bytes == 1 && rows >= MIN_ROWS_TO_PAIR;
        highest.try_into().ok().filter(|_| pays)
    }

    /// Without clamps, taps come straight from the pairs, by indices that all wavefronts share.
    fn stays_paired(&self, mix: usize) -> bool {
        self.extent.is_none() && self.highest_half(mix).is_some()
    }

    /// The byte that pairs which stay so begin with: that of a wavefront which begins at a word.
    fn first_paired_byte(&self) -> u32 {
        self.stencil.rows[0].constant % 4
    }

    fn mix(&self, spans: &[Span<'b>], words: &[Val<'b>], are_alike: bool) {
        let b = self.mask.builder();
        let rows = || spans.iter().zip(words.iter().copied());
        let elements: Vec<_> = rows().map(|(span, words)| span.elements(words)).collect();
        for (mix, &[first, second]) in self.mixes.iter().enumerate() {
            let weights = || self.stencil.mixes[mix].iter().copied();
            let paired = || {
                let rows = rows().map(|(span, words)| pairs::from_words(words, span.phase));
                weighted_sum(b, rows.zip(weights()))
            };
            let plain =
                |half: usize| weighted_sum(b, elements.iter().map(|it| it[half]).zip(weights()));
            let [near, far] = match (self.stays_paired(mix), are_alike) {
                (true, true) => [paired(); 2],
                (true, false) => {
                    let strip = [0, 1].map(plain);
                    let half_at =
                        |byte: Val<'b>| element_at(strip, byte - self.first_paired_byte());
                    [pairs::from_halves(b.lane_id(), half_at); 2]
                }
                (false, true) if self.highest_half(mix).is_some() => {
                    let paired = paired();
                    let byte = b.lane_id() + (self.origin & 3);
                    [0, 4].map(|words| pairs::half_at(paired, byte, words) & 0xffff)
                }
                (false, _) => [0, 1].map(plain),
            };
            b.set(first, near);
            b.set(second, far);
        }
    }

    pub(super) fn sum(&self, taps: &[Tap]) -> Val<'b> {
        let b = self.mask.builder();
        b.choose(
            self.is_scattered,
            Heat::Cold,
            || weighted_sum(b, taps.iter().map(|tap| (self.gather(tap), tap.factor))),
            || self.sum_of_picks(taps),
        )
    }

    /// If the sum fits a half, what lies above the halves is cut off once, at the end.
    fn sum_of_picks(&self, taps: &[Tap]) -> Val<'b> {
        let range = taps.iter().try_fold([0, 0], |[lowest, highest], tap| {
            let half = self
                .highest_half(tap.mix)
                .filter(|_| self.stays_paired(tap.mix))?;
            let extreme = i64::from(half) * i64::from(tap.factor as i32);
            Some([lowest + extreme.min(0), highest + extreme.max(0)])
        });
        let is_signed = match range {
            Some([0, 0..=0xffff]) => Some(false),
            Some([-0x8000..=0, 0..=0x7fff]) => Some(true),
            _ => None,
        };
        let term = |tap: &Tap| {
            if self.stays_paired(tap.mix) && is_signed.is_none() {
                (self.pick(tap) & 0xffff, tap.factor)
            } else {
                (self.pick(tap), tap.factor)
            }
        };
        let sum = weighted_sum(self.mask.builder(), taps.iter().map(term));
        is_signed.map_or(sum, |is_signed| sum.extend_from(16, is_signed))
    }

    fn pick(&self, tap: &Tap) -> Val<'b> {
        let strip = self.mixes[tap.mix].map(|var| self.mask.builder().get(var));
        let index = self.indices[tap.column];
        if self.stays_paired(tap.mix) {
            pairs::half_at(strip[0], index + self.first_paired_byte(), 0)
        } else if self.extent.is_none() && self.stencil.columns[tap.column].distance == 0 {
            strip[0]
        } else {
            element_at(strip, index)
        }
    }

    fn gather(&self, tap: &Tap) -> Val<'b> {
        let bytes = self.stencil.bytes;
        let access = Access::aligned(bytes);
        let offsets = self.indices[tap.column] * u32::from(bytes);
        let element = |origin: Val<'b>| (offsets + origin).unary(Op::Load(access), Type::Word);
        let rows = self.origins().into_iter().zip(&self.stencil.mixes[tap.mix]);
        let rows = rows.filter(|&(_, &weight)| weight != 0);
        let terms = rows.map(|(origin, &weight)| (element(origin), weight));
        weighted_sum(self.mask.builder(), terms)
    }
}

fn element_at<'b>([near, far]: [Val<'b>; 2], index: Val<'b>) -> Val<'b> {
    let is_far = index.ge(LANES as u32);
    is_far.select(far.shuffle(index), near.shuffle(index))
}
