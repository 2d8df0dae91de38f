//! From the bits of channels to the components of a colour, and back.

use std::array;
use std::mem::offset_of;

use super::{Color, Image, choose_color, single};
use crate::image_table::{Component, Descriptor, Encoding, SrgbTables};
use crate::ir::{Access, Op, Order, Type, Val};

const ALPHA: usize = 3;

/// In the order in which they are tested for, the commonest first.
const ENCODINGS: [Encoding; 7] = [
    Encoding::Unorm,
    Encoding::Float,
    Encoding::Unsigned,
    Encoding::Signed,
    Encoding::Half,
    Encoding::Snorm,
    Encoding::Srgb,
];

impl<'b> Image<'b> {
    /// A component that has no channel must be 0.
    pub(super) fn decode(&self, channels: Color<'b>) -> Color<'b> {
        let mut color = self.by_encoding(&ENCODINGS, &|encoding, component| {
            self.decode_channel(encoding, component, channels[component])
        });
        color[ALPHA] = color[ALPHA] | self.field(offset_of!(Descriptor, format.missing_alpha));
        color
    }

    /// Other bits may lie above those of each channel.
    pub(super) fn encode(&self, color: Color<'b>) -> Color<'b> {
        self.by_encoding(&ENCODINGS, &|encoding, component| {
            self.encode_channel(encoding, component, color[component])
        })
    }

    /// Converts each component in the way of the image's encoding, which is one of `candidates`.
    fn by_encoding(
        &self,
        candidates: &[Encoding],
        convert: &dyn Fn(Encoding, usize) -> Val<'b>,
    ) -> Color<'b> {
        let as_first = || {
            array::from_fn(|component| match self.mask(component).as_constant() {
                Some(0) => self.builder().word(0),
                _ => convert(candidates[0], component),
            })
        };
        if candidates.len() == 1 {
            return as_first();
        }
        let encoding = self.field(offset_of!(Descriptor, format.encoding));
        choose_color(encoding.eq(candidates[0] as u32), as_first, || {
            self.by_encoding(&candidates[1..], convert)
        })
    }

    fn decode_channel(&self, encoding: Encoding, component: usize, bits: Val<'b>) -> Val<'b> {
        let largest_signed = || self.mask(component) >> 1;
        let signed = || (bits ^ (largest_signed() + 1)) - (largest_signed() + 1);
        let normalize = |steps| {
            let step = self.component_field(component, offset_of!(Component, step));
            single::multiply(single::from_integer(steps), step)
        };
        match encoding {
            Encoding::Srgb if component != ALPHA => self.srgb(offset_of!(SrgbTables, values), bits),
            Encoding::Unorm | Encoding::Srgb => normalize(bits),
            Encoding::Snorm => normalize(signed().max(-largest_signed(), Order::Signed)),
            Encoding::Signed => signed(),
            Encoding::Unsigned | Encoding::Float => bits,
            Encoding::Half => single::from_half(bits),
        }
    }

    fn encode_channel(&self, encoding: Encoding, component: usize, value: Val<'b>) -> Val<'b> {
        let mask = self.mask(component);
        let steps = |value, largest| {
            let scaled = single::multiply(single::clamp(value, 1.0), single::from_integer(largest));
            single::round(scaled, largest)
        };
        match encoding {
            Encoding::Srgb if component != ALPHA => self.srgb_code(single::clamp(value, 1.0)),
            Encoding::Unorm | Encoding::Srgb => steps(value, mask),
            Encoding::Snorm => steps(single::magnitude(value), mask >> 1).negate_if(value.sign()),
            Encoding::Signed => value
                .min(mask >> 1, Order::Signed)
                .max(!(mask >> 1), Order::Signed),
            Encoding::Unsigned => value.min(mask, Order::Unsigned),
            Encoding::Float => value,
            Encoding::Half => single::to_half(value),
        }
    }

    /// An entry of the table at `offset` in the [`SrgbTables`].
    fn srgb(&self, offset: usize, code: Val<'b>) -> Val<'b> {
        let table = self.field(offset_of!(Descriptor, srgb_tables)) + offset as u32;
        (table + (code << 2)).unary(Op::Load(Access::WORD), Type::Word)
    }

    /// Finds the code of a value from 0 to 1 by binary search, which is exact and shorter than a power.
    fn srgb_code(&self, value: Val<'b>) -> Val<'b> {
        (0..8).rev().fold(value.like(0), |code, bit| {
            let higher = code | (1_u32 << bit);
            let threshold = self.srgb(offset_of!(SrgbTables, thresholds), higher);
            code.unless(value.ge(threshold), higher)
        })
    }
}
