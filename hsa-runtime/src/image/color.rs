//! The host's way from a colour to an element. It gives the bytes that `stimage` does.

use finalizer::image_table::Encoding;

use super::{Format, ImageError};
use crate::memory::SRGB;

const ALPHA: usize = 3;

/// Red, green, blue and alpha. A depth counts as red. An array of four converts into it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Color {
    /// For normalized and floating-point channels.
    Float([f32; 4]),
    /// For the `signed_int` channel types.
    Signed([i32; 4]),
    /// For the `unsigned_int` channel types.
    Unsigned([u32; 4]),
}

impl From<[f32; 4]> for Color {
    fn from(components: [f32; 4]) -> Self {
        Self::Float(components)
    }
}

impl From<[i32; 4]> for Color {
    fn from(components: [i32; 4]) -> Self {
        Self::Signed(components)
    }
}

impl From<[u32; 4]> for Color {
    fn from(components: [u32; 4]) -> Self {
        Self::Unsigned(components)
    }
}

impl Format {
    pub(super) fn encode(self, color: Color) -> Result<Vec<u8>, ImageError> {
        let (components, given) = match color {
            Color::Float(components) => (components.map(f32::to_bits), "f32"),
            Color::Signed(components) => (components.map(i32::cast_unsigned), "i32"),
            Color::Unsigned(components) => (components, "u32"),
        };
        let needed = match self.encoding() {
            Encoding::Signed => "i32",
            Encoding::Unsigned => "u32",
            _ => "f32",
        };
        if given != needed {
            let problem = format!("a colour of {self} is made of {needed}, not of {given}");
            return Err(ImageError::Data(problem));
        }
        Ok(self.encode_bits(components))
    }

    /// The element for a colour whose components have the type that the format reads as. This is
    /// plumbing for the C libraries, and may change in any release.
    #[doc(hidden)]
    pub fn encode_bits(self, components: [u32; 4]) -> Vec<u8> {
        let _floats = host::DefaultFloats::enter();
        let mut element = 0_u128;
        for (index, component) in self.element().components.into_iter().enumerate() {
            let encoding = match self.encoding() {
                Encoding::Srgb if index == ALPHA => Encoding::Unorm,
                encoding => encoding,
            };
            let channel = encode_channel(encoding, components[index], component.mask);
            element |= u128::from(channel & component.stored_mask) << component.offset;
        }
        element.to_le_bytes()[..self.element_bytes()].to_vec()
    }
}

/// Other bits may lie above those of `mask`. A NaN is normalized to 0.
fn encode_channel(encoding: Encoding, bits: u32, mask: u32) -> u32 {
    let float = f32::from_bits(bits);
    let largest_signed = (mask >> 1).cast_signed();
    match encoding {
        Encoding::Unorm => (float.clamp(0.0, 1.0) * mask as f32).round_ties_even() as u32,
        Encoding::Snorm => {
            let steps = float.clamp(-1.0, 1.0) * largest_signed as f32;
            (steps.round_ties_even() as i32).cast_unsigned()
        }
        Encoding::Srgb => SRGB.thresholds[1..].partition_point(|&least| least <= float) as u32,
        Encoding::Signed => (bits.cast_signed())
            .clamp(!largest_signed, largest_signed)
            .cast_unsigned(),
        Encoding::Unsigned => bits.min(mask),
        Encoding::Half => (bits >> 31) << 15 | half_magnitude(float.abs()),
        Encoding::Float => bits,
    }
}

/// The bits of the nearest `f16`.
fn half_magnitude(magnitude: f32) -> u32 {
    const INFINITY: u32 = 0x7c00;
    const FRACTION_BITS: i32 = 10;
    const LEAST_EXPONENT: i32 = -14;
    if magnitude.is_nan() {
        return INFINITY | 0x200 | ((magnitude.to_bits() >> 13) & 0x3ff);
    }
    let exponent = ((magnitude.to_bits() >> 23) as i32 - 127).max(LEAST_EXPONENT);
    let significand = f64::from(magnitude) * 2_f64.powi(FRACTION_BITS - exponent);
    // The significand's leading one, and any carry of its rounding, add to the exponent.
    let biased = ((exponent - LEAST_EXPONENT) as u32) << FRACTION_BITS;
    (biased.saturating_add(significand.round_ties_even() as u32)).min(INFINITY)
}
