//! What the specifications say of images, one element at a time and in double precision.

use hsa_runtime::image::{
    Addressing, ChannelOrder, ChannelType, Coordinates, Filter, Format, Geometry, Layout,
};
use hsa_runtime::{Image, Runtime, Sampler};
use rustc_apfloat::ieee::{Half, Single};
use rustc_apfloat::{Float, FloatConvert};

/// Every integer component fits a double.
pub(super) type Color = [f64; 4];

pub(super) struct Picture {
    pub(super) layout: Layout,
    pub(super) bytes: Vec<u8>,
}

/// The HSAIL type that a format reads as.
pub(super) fn component_type(format: Format) -> &'static str {
    match format.channel_type().name() {
        name if name.starts_with("signed") => "s32",
        name if name.starts_with("unsigned") => "u32",
        _ => "f32",
    }
}

/// The number that a register holds.
pub(super) fn number(format: Format, bits: u32) -> f64 {
    match component_type(format) {
        "s32" => bits.cast_signed().into(),
        "u32" => bits.into(),
        _ => f32::from_bits(bits).into(),
    }
}

/// Each channel's letter and its number of bits, from the lowest bit of the element up.
fn channels(format: Format) -> Vec<(char, u32)> {
    let bits = match format.channel_type() {
        ChannelType::UnormShort555 => return vec![('b', 5), ('g', 5), ('r', 5)],
        ChannelType::UnormShort565 => return vec![('b', 5), ('g', 6), ('r', 5)],
        ChannelType::UnormInt101010 => return vec![('b', 10), ('g', 10), ('r', 10)],
        ChannelType::HalfFloat => 16,
        ChannelType::Float => 32,
        other => other.name().split_once("_int").unwrap().1.parse().unwrap(),
    };
    let letters = match format.order() {
        ChannelOrder::Intensity | ChannelOrder::Luminance | ChannelOrder::Depth => "r",
        other => other.name().trim_matches(['s', 'x']),
    };
    letters.chars().map(|letter| (letter, bits)).collect()
}

fn follows_srgb(format: Format, letter: char) -> bool {
    format.order().name().starts_with('s') && letter != 'a'
}

fn component(letter: char) -> usize {
    "rgba".find(letter).unwrap()
}

pub(super) fn widen_half(bits: u32) -> f32 {
    let single: Single = Half::from_bits(bits.into()).convert(&mut false).value;
    f32::from_bits(single.to_bits() as u32)
}

pub(super) fn narrow_to_half(value: f32) -> u32 {
    let half: Half = Single::from_bits(value.to_bits().into())
        .convert(&mut false)
        .value;
    half.to_bits() as u32
}

fn decode(format: Format, element: &[u8]) -> Color {
    let mut rest = element
        .iter()
        .rfold(0, |all, &it| all << 8 | u128::from(it));
    let mut color = [0.0, 0.0, 0.0, 1.0];
    for (letter, bits) in channels(format) {
        let count = 2_f64.powi(bits as i32);
        let raw = (rest % (1 << bits)) as u32;
        rest >>= bits;
        let unsigned = f64::from(raw);
        let signed = if unsigned < count / 2.0 {
            unsigned
        } else {
            unsigned - count
        };
        let value = match format.channel_type().name().split('_').next().unwrap() {
            "unorm" => unsigned / (count - 1.0),
            "snorm" => (signed / (count / 2.0 - 1.0)).max(-1.0),
            "unsigned" => unsigned,
            "signed" => signed,
            "half" => widen_half(raw).into(),
            _ => f32::from_bits(raw).into(),
        };
        color[component(letter)] = match value {
            _ if !follows_srgb(format, letter) => value,
            ..=0.04045 => value / 12.92,
            _ => ((value + 0.055) / 1.055).powf(2.4),
        };
    }
    match format.order() {
        ChannelOrder::Intensity => [color[0]; 4],
        ChannelOrder::Luminance => [color[0], color[0], color[0], 1.0],
        _ => color,
    }
}

pub(super) fn encode(format: Format, color: Color) -> Vec<u8> {
    let mut element = 0_u128;
    for (letter, bits) in channels(format).into_iter().rev() {
        let count = 2_f64.powi(bits as i32);
        let value = match color[component(letter)] {
            value if !follows_srgb(format, letter) => value,
            value @ ..0.0031308 => value * 12.92,
            value => 1.055 * value.powf(1.0 / 2.4) - 0.055,
        };
        // The product is a single, as in OpenCL's `convert_uchar_sat_rte(x * 255.0f)`.
        let steps = |least: f64, largest: f64| {
            ((value.clamp(least, 1.0) * largest) as f32).round_ties_even() as i64
        };
        let raw = match format.channel_type().name().split('_').next().unwrap() {
            "unorm" => steps(0.0, count - 1.0),
            "snorm" => steps(-1.0, count / 2.0 - 1.0),
            "unsigned" => value.min(count - 1.0) as i64,
            "signed" => value.clamp(-count / 2.0, count / 2.0 - 1.0) as i64,
            "half" => narrow_to_half(value as f32).into(),
            _ => (value as f32).to_bits().into(),
        };
        element = element << bits | raw.rem_euclid(1 << bits) as u128;
    }
    element.to_le_bytes()[..format.element_bytes()].to_vec()
}

impl Picture {
    pub(super) fn random(random: &mut fastrand::Rng, layout: Layout) -> Self {
        let bytes = (0..layout.bytes()).map(|_| random.u8(..)).collect();
        Self { layout, bytes }
    }

    pub(super) fn upload(&self, runtime: &Runtime) -> Image<u8> {
        let buffer = runtime.buffer_from(&self.bytes).unwrap();
        runtime.image_in(buffer, self.layout).unwrap()
    }

    /// The bytes of the element at a place inside.
    pub(super) fn element(&self, place: &[i64]) -> std::ops::Range<usize> {
        let layout = self.layout;
        let size = layout.format().element_bytes();
        let pitches = match layout.geometry() {
            Geometry::OneDArray => [size, layout.slice_pitch(), 0],
            _ => [size, layout.row_pitch(), layout.slice_pitch()],
        };
        let parts = place.iter().zip(pitches);
        let start: usize = parts.map(|(&index, pitch)| index as usize * pitch).sum();
        start..start + size
    }

    pub(super) fn contains(&self, place: &[i64]) -> bool {
        let mut sides = place.iter().zip(self.layout.size());
        sides.all(|(index, &side)| (0..side as i64).contains(index))
    }

    /// Outside, the border colour.
    pub(super) fn load(&self, place: &[i64]) -> Color {
        let format = self.layout.format();
        if self.contains(place) {
            return decode(format, &self.bytes[self.element(place)]);
        }
        let is_opaque = ["r", "rg", "rgb", "srgb", "luminance"].contains(&format.order().name());
        [0.0, 0.0, 0.0, is_opaque.into()]
    }

    pub(super) fn sample(&self, sampler: Sampler, coordinates: &[f64]) -> Color {
        // Each place that counts, with its weight.
        let mut taps = vec![(Vec::new(), 1.0)];
        for (axis, (&at, &side)) in coordinates.iter().zip(self.layout.size()).enumerate() {
            let side = side as i64;
            let along = if axis < self.layout.geometry().dimensions() {
                taps_along(sampler, at, side)
            } else {
                vec![((at.round_ties_even() as i64).clamp(0, side - 1), 1.0)]
            };
            let extend = |(place, weight): &(Vec<i64>, f64)| {
                let with = |&(index, part)| ([&place[..], &[index]].concat(), weight * part);
                Vec::from_iter(along.iter().map(with))
            };
            taps = taps.iter().flat_map(extend).collect();
        }
        let weighted = |component: usize| {
            let parts = taps.iter();
            parts
                .map(|(place, weight)| weight * self.load(place)[component])
                .sum()
        };
        std::array::from_fn(weighted)
    }
}

fn taps_along(sampler: Sampler, coordinate: f64, side: i64) -> Vec<(i64, f64)> {
    let at = match sampler.coordinates() {
        Coordinates::Normalized => coordinate * side as f64,
        Coordinates::Unnormalized => coordinate,
    };
    let address = |at: f64| {
        let index = at.floor() as i64;
        let in_pair = index.rem_euclid(2 * side);
        match sampler.addressing() {
            Addressing::Undefined | Addressing::ClampToEdge => index.clamp(0, side - 1),
            Addressing::ClampToBorder => index,
            Addressing::Repeat => index.rem_euclid(side),
            Addressing::MirroredRepeat => in_pair.min(2 * side - 1 - in_pair),
        }
    };
    let weight = (at - 0.5).rem_euclid(1.0);
    match sampler.filter() {
        Filter::Nearest => vec![(address(at), 1.0)],
        Filter::Linear => vec![
            (address(at - 0.5), 1.0 - weight),
            (address(at + 0.5), weight),
        ],
    }
}
