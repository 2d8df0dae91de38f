//! The formats and the types of images.

use hsa_runtime::image::{ChannelOrder, Format, Geometry};
use opencl::unstable::{CHANNEL_ORDERS, CHANNEL_TYPES};

use crate::api::buffer::check_flags;
use crate::cl::*;
use crate::ffi::{In, Out, call, list};
use crate::handles::Handle;
use crate::memory::Pointer;
use crate::objects::{Context, HOST_ACCESS, HOST_POINTER, KERNEL_ACCESS, enumerated};
use crate::status::{Failure, Result, Status, ensure};

/// A `cl_image_format`: the channel order and the channel type.
pub(crate) type RawFormat = [u32; 2];

/// From `CL_MEM_OBJECT_IMAGE2D` on.
const GEOMETRIES: [Geometry; 6] = [
    Geometry::TwoD,
    Geometry::ThreeD,
    Geometry::TwoDArray,
    Geometry::OneD,
    Geometry::OneDArray,
    Geometry::OneDBuffer,
];

pub(super) fn geometry(object_type: u32) -> Result<Geometry> {
    enumerated(
        &GEOMETRIES,
        CL_MEM_OBJECT_IMAGE2D,
        object_type,
        "image type",
    )
    .copied()
}

pub(crate) fn object_type(geometry: Geometry) -> u32 {
    code(&GEOMETRIES, CL_MEM_OBJECT_IMAGE2D, geometry)
}

fn code<T: PartialEq>(values: &[T], first: u32, value: T) -> u32 {
    let place = values.iter().position(|it| *it == value);
    first + place.expect("OpenCL has a number for each") as u32
}

/// Depth images are not offered. Nor are the orders for which programs disagree with HSA on the size of
/// an element.
fn is_offered(format: &Format) -> bool {
    use ChannelOrder::{Depth, Rgbx, Rgx, Rx, Srgb, Srgbx};
    !matches!(format.order(), Depth | Rx | Rgx | Rgbx | Srgb | Srgbx)
}

pub(super) fn raw_format(format: Format) -> RawFormat {
    [
        code(&CHANNEL_ORDERS, CL_R, format.order()),
        code(&CHANNEL_TYPES, CL_SNORM_INT8, format.channel_type()),
    ]
}

pub(super) fn read_format(raw: &In<RawFormat>) -> Result<Format> {
    let read = || {
        let [order, channel_type] = raw.value("image_format")?;
        let order = *enumerated(&CHANNEL_ORDERS, CL_R, order, "channel order")?;
        Ok((
            order,
            *enumerated(&CHANNEL_TYPES, CL_SNORM_INT8, channel_type, "channel type")?,
        ))
    };
    let (order, channel_type) =
        read().map_err(|it: Failure| it.with_status(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR))?;
    let format = Format::new(order, channel_type);
    let format = format.map_err(|error| CL_IMAGE_FORMAT_NOT_SUPPORTED.because(error))?;
    ensure!(
        is_offered(&format),
        CL_IMAGE_FORMAT_NOT_SUPPORTED,
        "the devices do not support the format {format}"
    );
    Ok(format)
}

pub(crate) extern "C" fn get_supported_image_formats(
    context: Handle,
    flags: u64,
    image_type: u32,
    room: u32,
    out: Pointer,
    count: Out<u32>,
) -> Status {
    call("clGetSupportedImageFormats", || {
        context.get::<Context>("context")?;
        let known = KERNEL_ACCESS | HOST_ACCESS | HOST_POINTER | CL_MEM_KERNEL_READ_AND_WRITE;
        check_flags(flags, known)?;
        geometry(image_type)?;
        ensure!(
            room != 0 || out.is_null(),
            CL_INVALID_VALUE,
            "`image_formats` is not null, but `num_entries` is 0"
        );
        // No kernel can both read and write one image.
        let is_possible = flags & CL_MEM_KERNEL_READ_AND_WRITE == 0;
        let offered = Format::all().filter(|it| is_possible && is_offered(it));
        let formats = Vec::from_iter(offered.map(raw_format));
        if !out.is_null() {
            let given = list(&formats[..formats.len().min(room as usize)]);
            out.span(given.len(), "image_formats")?.write(&given);
        }
        count.put_if_wanted(formats.len() as u32);
        Ok(())
    })
}
