//! Where an element lies, and where its channels lie in it.

use std::array;
use std::mem::offset_of;

use super::{Color, Image, choose_color};
use crate::image_table::{Component, Descriptor};
use crate::ir::{Access, Heat, Op, Order, Type, Val};

/// The [`size_shift`](crate::image_table::ElementFormat::size_shift) of an element of two words.
const TWO_WORDS: u32 = 3;

impl<'b> Image<'b> {
    /// An index outside the image counts as the last.
    pub(super) fn load(&self, indices: &[Val<'b>]) -> Color<'b> {
        let limit =
            |(axis, index): (usize, &Val<'b>)| index.min(self.size(axis) - 1, Order::Unsigned);
        self.load_inside(&Vec::from_iter(indices.iter().enumerate().map(limit)))
    }

    pub(super) fn load_inside(&self, indices: &[Val<'b>]) -> Color<'b> {
        let words = self.load_words(self.address(indices));
        self.decode(array::from_fn(|component| {
            (words[component] >> self.offset(component)) & self.mask(component)
        }))
    }

    /// Outside the image nothing is stored.
    pub(super) fn store(&self, indices: &[Val<'b>], color: Color<'b>) {
        let b = self.builder();
        let mut is_inside = b.truth(true);
        for (axis, index) in indices.iter().enumerate() {
            is_inside = is_inside & index.lt(self.size(axis));
        }
        b.if_then(is_inside, Heat::Hot, || {
            let channels = self.encode(color);
            let in_place = array::from_fn(|component| {
                let mask = self.component_field(component, offset_of!(Component, stored_mask));
                (channels[component] & mask) << self.offset(component)
            });
            self.store_words(self.address(indices), in_place);
        });
    }

    pub(super) fn mask(&self, component: usize) -> Val<'b> {
        self.component_field(component, offset_of!(Component, mask))
    }

    /// A shift by this counts within the component's word.
    fn offset(&self, component: usize) -> Val<'b> {
        self.component_field(component, offset_of!(Component, offset))
    }

    pub(crate) fn size_shift(&self) -> Val<'b> {
        self.field(offset_of!(Descriptor, format.size_shift))
    }

    /// The offset of an element's row, and that of the element in its row.
    fn offsets(&self, indices: &[Val<'b>]) -> (Val<'b>, Val<'b>) {
        let mut row = self.builder().word(0);
        for (axis, &index) in indices[1..].iter().enumerate() {
            row = row + index * self.field(offset_of!(Descriptor, pitches) + 4 * axis);
        }
        (row, indices[0] << self.size_shift())
    }

    /// An element's address as a kernel of the large or the small model would have it.
    pub(crate) fn kernel_address(&self, indices: &[Val<'b>], is_large: bool) -> Val<'b> {
        let (row, in_row) = self.offsets(indices);
        if !is_large {
            return self.device_address() + row + in_row;
        }
        let half = |index: usize| self.field(offset_of!(Descriptor, host_address) + 4 * index);
        half(0).pair(half(1)) + (row + in_row).pair(0)
    }

    /// An element's device address.
    fn address(&self, indices: &[Val<'b>]) -> Val<'b> {
        let direct = || self.kernel_address(indices, false);
        if self.known.is_some() {
            return direct();
        }
        let looked_up = || (self.kernel_address(indices, true)).unary(Op::Resolve(1), Type::Word);
        let is_unknown = self.device_address().eq(0);
        self.builder()
            .choose(is_unknown, Heat::Aside, looked_up, direct)
    }

    /// For each component, the word of the element that has it. Other bytes may lie above an element
    /// that is smaller.
    fn load_words(&self, address: Val<'b>) -> Color<'b> {
        let load = |address: Val<'b>, access| address.unary(Op::Load(access), Type::Word);
        let word = |index: u32| load(address + 4 * index, Access::WORD);
        let first = match self.known {
            Some(format) => load(address, Access::aligned(1 << format.size_shift.min(2))),
            None => load(address & !3, Access::WORD) >> (address << 3),
        };
        let of_two = || {
            let second = word(1);
            array::from_fn(|component| first.unless(self.offset(component).ge(32), second))
        };
        let of_four = || [first, word(1), word(2), word(3)];
        let size_shift = self.size_shift();
        choose_color(
            size_shift.lt(TWO_WORDS),
            || [first; 4],
            || choose_color(size_shift.eq(TWO_WORDS), of_two, of_four),
        )
    }

    /// Each of `in_place` has a component's bits where they lie in their word.
    fn store_words(&self, address: Val<'b>, in_place: Color<'b>) {
        let b = self.builder();
        let store = |word: u32, bytes, value| {
            b.effect(
                Op::Store(Access::aligned(bytes)),
                &[address + 4 * word, value],
            );
        };
        let join = |parts: Color<'b>| parts[0] | parts[1] | parts[2] | parts[3];
        let two = || {
            let second = join(array::from_fn(|component| {
                self.offset(component).ge(32).select(in_place[component], 0)
            }));
            let first = join(array::from_fn(|component| {
                self.offset(component).lt(32).select(in_place[component], 0)
            }));
            store(0, 4, first);
            store(1, 4, second);
        };
        let four = || {
            (0..)
                .zip(in_place)
                .for_each(|(word, it)| store(word, 4, it))
        };
        let by_size = |shift: u32, then: &dyn Fn(), otherwise: &dyn Fn()| {
            b.if_else(self.size_shift().eq(shift), Heat::Hot, then, otherwise);
        };
        let one = |bytes| store(0, bytes, join(in_place));
        by_size(2, &|| one(4), &|| {
            by_size(0, &|| one(1), &|| {
                by_size(1, &|| one(2), &|| by_size(TWO_WORDS, &two, &four));
            });
        });
    }
}
