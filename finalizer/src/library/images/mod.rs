//! Reading, writing and sampling images, as Nyuzi has no texture unit.
//!
//! The code follows the numbers in the image's descriptor and the sampler's modes. Where those are
//! constants its branches fold, so one text gives both the routines, which serve every format, and
//! the short code for one format or one sampler.

mod conversion;
mod elements;
mod sampling;
pub(crate) mod single;

use std::array;
use std::mem::offset_of;

use hsail::Geometry;

use crate::image_table::{Component, Descriptor, ElementFormat};
use crate::ir::{Builder, Function, Heat, ImageAccess, ImageAction, Kind, Op, Routine, Type, Val};
pub(crate) use sampling::Sampler;

/// Red, green, blue and alpha.
pub(crate) type Color<'b> = [Val<'b>; 4];

/// An image whose handle has been tested.
#[derive(Clone, Copy)]
pub(crate) struct Image<'b> {
    pub(crate) descriptor: Val<'b>,
    pub(crate) geometry: Geometry,
    /// Its format, if that is known. It then has a lasting device address too.
    pub(crate) known: Option<ElementFormat>,
}

impl<'b> Image<'b> {
    fn builder(&self) -> &'b Builder {
        self.descriptor.builder()
    }

    fn field(&self, offset: usize) -> Val<'b> {
        let in_format = offset.checked_sub(offset_of!(Descriptor, format));
        match (&self.known, in_format) {
            (Some(format), Some(offset)) => {
                let bytes = &bytemuck::bytes_of(format)[offset..][..4];
                self.builder().word(bytemuck::pod_read_unaligned(bytes))
            }
            _ => (self.descriptor + offset as u32).unary(Op::ConstantLoad, Type::Word),
        }
    }

    /// The field at `offset` in a [`Component`].
    fn component_field(&self, component: usize, offset: usize) -> Val<'b> {
        let first = offset_of!(Descriptor, format.components);
        self.field(first + component * size_of::<Component>() + offset)
    }

    pub(crate) fn key(&self) -> Val<'b> {
        self.field(offset_of!(Descriptor, key))
    }

    pub(crate) fn size(&self, coordinate: usize) -> Val<'b> {
        self.field(offset_of!(Descriptor, size) + 4 * coordinate)
    }

    /// As [`ElementFormat::codes`].
    pub(crate) fn format_codes(&self) -> Val<'b> {
        self.field(offset_of!(Descriptor, format.codes))
    }

    fn device_address(&self) -> Val<'b> {
        self.field(offset_of!(Descriptor, device_address))
    }

    /// Whether `format` may be taken as [known](Self::known).
    pub(crate) fn suits(&self, format: &ElementFormat) -> Val<'b> {
        self.format_codes().eq(format.codes) & self.device_address().ne(0)
    }
}

/// Builds an access from the arguments of its call. Gives the colour, unless it is a store.
pub(crate) fn perform<'b>(
    access: ImageAccess,
    args: &[Val<'b>],
    known: Option<ElementFormat>,
) -> Option<Color<'b>> {
    let geometry = access.geometry;
    let image = Image {
        descriptor: args[0],
        geometry,
        known,
    };
    let b = image.builder();
    let (coordinates, added) = args[1..].split_at(geometry.coordinates());
    let (number, modes) = match access.action {
        ImageAction::Load => return Some(image.load(coordinates)),
        ImageAction::Store => {
            image.store(coordinates, array::from_fn(|index| added[index]));
            return None;
        }
        ImageAction::Sample(number) => (number, added[0]),
        ImageAction::SampleWith(number, modes) => (number, b.word(modes.into())),
    };
    // The code for every format is too long to repeat for each of a filter's taps.
    let load_tap = |indices: &[Val<'b>]| {
        if known.is_some() {
            return image.load_inside(indices);
        }
        let action = ImageAction::Load;
        let args = [&[image.descriptor], indices].concat();
        call(ImageAccess { action, ..access }, &args)
    };
    Some(Sampler(modes).sample(&image, coordinates, number, &load_tap))
}

/// Calls the routine of an access that gives a colour.
pub(crate) fn call<'b>(access: ImageAccess, args: &[Val<'b>]) -> Color<'b> {
    let mut results = args[0].builder().call(Routine::Image(access), args);
    array::from_fn(|_| results.next().expect("there is no end to the results"))
}

/// The body of [`Routine::Image`].
///
/// All arguments of a routine count as varying, but nearly always the lanes have one image and one
/// sampler. So it serves together the lanes that agree with the first, and reads their descriptor by
/// scalar loads, and then goes on to any others.
pub(crate) fn image_routine(access: ImageAccess) -> Function {
    let b = Builder::of_kind(Kind::Routine);
    let after_coordinates = 1 + access.geometry.coordinates();
    let (added, shared) = match access.action {
        ImageAction::Load | ImageAction::SampleWith(..) => (0, vec![0]),
        ImageAction::Store => (4, vec![0]),
        ImageAction::Sample(_) => (1, vec![0, after_coordinates]),
    };
    let mut args: Vec<_> = b.inputs().take(after_coordinates + added).collect();
    b.repeat(|| {
        let first_lane = b.active().ballot().trailing_zeros();
        let mut agrees = b.truth(true);
        for &index in &shared {
            let first = args[index].read_lane(first_lane);
            agrees = agrees & args[index].eq(first);
            args[index] = first;
        }
        b.if_then(agrees, Heat::Hot, || {
            b.set_outputs(perform(access, &args, None).into_iter().flatten());
        });
        !agrees
    });
    b.finish()
}

/// As [`Builder::choose`], for a whole colour.
fn choose_color<'b>(
    condition: Val<'b>,
    then: impl FnOnce() -> Color<'b>,
    otherwise: impl FnOnce() -> Color<'b>,
) -> Color<'b> {
    let b = condition.builder();
    let vars = [Type::Word; 4].map(|ty| b.var(ty));
    let give = |color: Color<'b>| {
        for (var, component) in vars.into_iter().zip(color) {
            b.set(var, component);
        }
    };
    b.if_else(condition, Heat::Hot, || give(then()), || give(otherwise()));
    vars.map(|var| b.get(var))
}
