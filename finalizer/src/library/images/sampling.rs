//! From a sampler's coordinates to elements, and the blending of those.

use std::array;
use std::mem::offset_of;

use hsail::Addressing;

use super::{Color, Image, choose_color, single};
use crate::image_table::{ADDRESSING_SHIFT, Descriptor, LINEAR_SHIFT, NORMALIZED_SHIFT};
use crate::ir::{Heat, Number, Order, Val};

/// A sampler's [modes](crate::image_table::modes).
#[derive(Clone, Copy)]
pub(crate) struct Sampler<'b>(pub(crate) Val<'b>);

/// Gives the element at indices that lie inside the image.
type LoadTap<'a, 'b> = &'a dyn Fn(&[Val<'b>]) -> Color<'b>;

/// A place along one coordinate.
#[derive(Clone, Copy)]
struct Tap<'b> {
    /// It lies inside the image.
    index: Val<'b>,
    /// Whether the border colour stands in for the element.
    is_border: Val<'b>,
}

impl<'b> Sampler<'b> {
    // These three give the codes that BRIG has.
    pub(crate) fn coordinates(self) -> Val<'b> {
        (self.0 >> NORMALIZED_SHIFT) & 1
    }

    pub(crate) fn filter(self) -> Val<'b> {
        (self.0 >> LINEAR_SHIFT) & 1
    }

    pub(crate) fn addressing(self) -> Val<'b> {
        self.0 >> ADDRESSING_SHIFT
    }

    pub(crate) fn has(self, addressing: Addressing) -> Val<'b> {
        self.addressing().eq(u32::from(addressing.code()))
    }

    /// `load_tap` serves the linear filter. Integer coordinates are neither scaled nor filtered.
    pub(super) fn sample(
        self,
        image: &Image<'b>,
        coordinates: &[Val<'b>],
        number: Number,
        load_tap: LoadTap<'_, 'b>,
    ) -> Color<'b> {
        let (coordinates, layer) = coordinates.split_at(image.geometry.dimensions());
        let layers = || image.size(coordinates.len());
        let layer = layer.first().map(|&it| layer_tap(it, number, layers()));
        let nearest = |tap: &dyn Fn(usize) -> Tap<'b>| {
            let taps = Vec::from_iter((0..coordinates.len()).map(tap).chain(layer));
            color_at(image, &taps, &|indices| image.load_inside(indices))
        };
        if number != Number::Float {
            return nearest(&|axis| self.clamp(coordinates[axis], image.size(axis)));
        }
        let scale = |(axis, &coordinate)| self.in_elements(coordinate, image.size(axis));
        let places = Vec::from_iter(coordinates.iter().enumerate().map(scale));
        choose_color(
            self.filter().eq(0),
            || nearest(&|axis| self.tap(single::split(places[axis]).0, image.size(axis))),
            || self.blend(image, &places, layer.as_slice(), load_tap),
        )
    }

    /// The first and the last index along one coordinate that count for a sample, before any addressing.
    pub(crate) fn reach(self, coordinate: Val<'b>, number: Number, size: Val<'b>) -> [Val<'b>; 2] {
        if number != Number::Float {
            return [coordinate; 2];
        }
        let place = self.in_elements(coordinate, size);
        let (first, weight) = between_centres(place);
        let blended = [
            first,
            first.unless(single::magnitude(weight).ne(0), first + 1),
        ];
        blended.map(|index| index.unless(self.filter().eq(0), single::split(place).0))
    }

    /// A coordinate in the unit of one element. If the image repeats, it is from 0 to `size`.
    fn in_elements(self, coordinate: Val<'b>, size: Val<'b>) -> Val<'b> {
        let b = size.builder();
        let is_mirrored = self.has(Addressing::MirroredRepeat);
        let in_tile = || {
            let coordinate = coordinate.unless(is_mirrored, single::magnitude(coordinate));
            let (tile, fraction) = single::split(coordinate);
            let reflected = single::subtract(single::constant(fraction, 1.0), fraction);
            fraction.unless(is_mirrored & (tile & 1).ne(0), reflected)
        };
        let scaled = || {
            let repeats = is_mirrored | self.has(Addressing::Repeat);
            let normalized = b.choose(repeats, Heat::Hot, in_tile, || coordinate);
            single::multiply(normalized, single::from_integer(size))
        };
        b.choose(self.coordinates().ne(0), Heat::Hot, scaled, || coordinate)
    }

    /// If the image repeats, `index` must be from -1 to `size`.
    fn tap(self, index: Val<'b>, size: Val<'b>) -> Tap<'b> {
        let repeats = self.has(Addressing::Repeat);
        let wrapped = index
            .unless(repeats & index.eq(size), 0)
            .unless(repeats & index.lt_signed(0), size - 1);
        self.clamp(wrapped, size)
    }

    /// Where the addressing is undefined it clamps too, so that no read leaves the image.
    fn clamp(self, index: Val<'b>, size: Val<'b>) -> Tap<'b> {
        Tap {
            index: index.max(0, Order::Signed).min(size - 1, Order::Signed),
            is_border: self.has(Addressing::ClampToBorder) & index.ge(size),
        }
    }

    /// Blends along the last of `places`. The taps of the coordinates after that are `chosen`.
    fn blend(
        self,
        image: &Image<'b>,
        places: &[Val<'b>],
        chosen: &[Tap<'b>],
        load_tap: LoadTap<'_, 'b>,
    ) -> Color<'b> {
        let Some((&place, earlier)) = places.split_last() else {
            return color_at(image, chosen, load_tap);
        };
        let (index, weight) = between_centres(place);
        let [first, second] = [index, index + 1].map(|index| {
            let tap = self.tap(index, image.size(earlier.len()));
            self.blend(image, earlier, &[&[tap], chosen].concat(), load_tap)
        });
        array::from_fn(|component| mix(first[component], second[component], weight))
    }
}

/// `(1 - weight) * first + weight * second`
fn mix<'b>(first: Val<'b>, second: Val<'b>, weight: Val<'b>) -> Val<'b> {
    let rise = single::subtract(second, first);
    // In this form equal values stay as they are, so that an opaque image stays opaque.
    let by_rise = || single::add(first, single::multiply(weight, rise));
    let by_shares = || {
        let rest = single::subtract(single::constant(weight, 1.0), weight);
        let sum = single::add(
            single::multiply(rest, first),
            single::multiply(weight, second),
        );
        sum.unless(single::magnitude(weight).eq(0), first)
    };
    let has_no_rise = single::magnitude(rise).ge(f32::INFINITY.to_bits());
    first
        .builder()
        .choose(has_no_rise, Heat::Cold, by_shares, by_rise)
}

/// The element whose centre is at or before a place, and the weight of the next.
fn between_centres(place: Val<'_>) -> (Val<'_>, Val<'_>) {
    single::split(single::subtract(place, single::constant(place, 0.5)))
}

/// The nearest layer of an array, whatever the sampler.
fn layer_tap<'b>(coordinate: Val<'b>, number: Number, layers: Val<'b>) -> Tap<'b> {
    const BEYOND_ALL_LAYERS: u16 = u16::MAX;
    let index = match number {
        Number::Float => single::round(
            single::clamp(coordinate, BEYOND_ALL_LAYERS.into()),
            layers.like(u32::from(BEYOND_ALL_LAYERS)),
        ),
        _ => coordinate.max(0, Order::Signed),
    };
    Tap {
        index: index.min(layers - 1, Order::Signed),
        is_border: layers.builder().truth(false),
    }
}

fn color_at<'b>(image: &Image<'b>, taps: &[Tap<'b>], load_tap: LoadTap<'_, 'b>) -> Color<'b> {
    let b = image.builder();
    let color = load_tap(&Vec::from_iter(taps.iter().map(|tap| tap.index)));
    let is_border = (taps.iter()).fold(b.truth(false), |any, tap| any | tap.is_border);
    let zero = b.word(0);
    let alpha = image.field(offset_of!(Descriptor, format.border_alpha));
    let border = [zero, zero, zero, alpha];
    array::from_fn(|component| color[component].unless(is_border, border[component]))
}
