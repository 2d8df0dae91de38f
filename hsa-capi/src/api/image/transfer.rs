//! Copying and clearing regions of images. The host does it, as images are its own memory.

use hsa_runtime::image::{ChannelOrder, Format};

use super::require_support;
use crate::ffi::{Handle, In, Memory};
use crate::objects::image::{Dim3, copy_rows};
use crate::status::Status;
use crate::system::call;

/// `hsa_ext_image_region_t`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Region {
    offset: Dim3,
    range: Dim3,
}

pub(super) fn functions() -> [*const (); 4] {
    [
        hsa_ext_image_copy::hsa_ext_image_copy as _,
        hsa_ext_image_import::hsa_ext_image_import as _,
        hsa_ext_image_export::hsa_ext_image_export as _,
        hsa_ext_image_clear::hsa_ext_image_clear as _,
    ]
}

/// Whether they are the same, but for one of them following the sRGB curve.
fn formats_match(a: Format, b: Format) -> bool {
    let linear = |format: Format| match format.order() {
        ChannelOrder::Srgba => ChannelOrder::Rgba,
        ChannelOrder::Sbgra => ChannelOrder::Bgra,
        order => order,
    };
    (linear(a), a.channel_type()) == (linear(b), b.channel_type())
}

export!(
    fn hsa_ext_image_copy(
        agent: Handle,
        from: Handle,
        from_offset: In<Dim3>,
        to: Handle,
        to_offset: In<Dim3>,
        range: In<Dim3>,
    ) -> Status {
        call(|system| {
            require_support(system, agent)?;
            let (from, to) = (system.images.get(from)?, system.images.get(to)?);
            let (_, source) = from.region(from_offset.value()?, range.value()?)?;
            let (_, target) = to.region(to_offset.value()?, range.value()?)?;
            let [given, needed] = [&from, &to].map(|it| it.layout().format());
            if !formats_match(given, needed) {
                let problem = format!("an image of {given} cannot be copied to one of {needed}");
                return Err(Status::INVALID_ARGUMENT.because(problem));
            }
            copy_rows((to.data, target), (from.data, source))
        })
    }

    fn hsa_ext_image_import(
        agent: Handle,
        from: Memory,
        row_pitch: usize,
        slice_pitch: usize,
        to: Handle,
        region: In<Region>,
    ) -> Status {
        call(|system| {
            require_support(system, agent)?;
            let (image, Region { offset, range }) = (system.images.get(to)?, region.value()?);
            let (size, target) = image.region(offset, range)?;
            let source = image.layout().rows_in_memory(size, row_pitch, slice_pitch);
            copy_rows((image.data, target), (from, source))
        })
    }

    fn hsa_ext_image_export(
        agent: Handle,
        from: Handle,
        to: Memory,
        row_pitch: usize,
        slice_pitch: usize,
        region: In<Region>,
    ) -> Status {
        call(|system| {
            require_support(system, agent)?;
            let (image, Region { offset, range }) = (system.images.get(from)?, region.value()?);
            let (size, source) = image.region(offset, range)?;
            let target = image.layout().rows_in_memory(size, row_pitch, slice_pitch);
            copy_rows((to, target), (image.data, source))
        })
    }

    fn hsa_ext_image_clear(
        agent: Handle,
        image: Handle,
        color: In<u32>,
        region: In<Region>,
    ) -> Status {
        call(|system| {
            require_support(system, agent)?;
            let (image, Region { offset, range }) = (system.images.get(image)?, region.value()?);
            let layout = image.layout();
            let given = color.slice(if layout.geometry().is_depth() { 1 } else { 4 })?;
            let components = std::array::from_fn(|index| given.get(index).copied().unwrap_or(0));
            let (_, rows) = image.region(offset, range)?;
            image.fill(rows, &layout.format().encode_bits(components))
        })
    }
);
