//! Making images, and what they tell of themselves.

pub(crate) mod format;
pub(crate) mod transfer;

use std::sync::Arc;

use hsa_runtime::image::{Format, Geometry, ImageError, Layout};

use super::buffer::{check_flags, check_host_pointer, sub_buffer_flags};
use crate::checks::Mover;
use crate::cl::*;
use crate::device::MAX_BUFFER_BYTES;
use crate::ffi::{In, Out, Properties, create, query, unknown_query, value};
use crate::handles::{self, Handle, Object};
use crate::memory::Pointer;
use crate::objects::{Buffer, Context, HOST_ACCESS, HOST_POINTER, KERNEL_ACCESS};
use crate::status::{Failure, Result, Status, ensure};
use format::{RawFormat, geometry, raw_format, read_format};
use transfer::Elements;

/// A `cl_image_desc`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct Description {
    object_type: u32,
    /// Width, height and depth.
    sides: [usize; 3],
    layers: usize,
    row_pitch: usize,
    slice_pitch: usize,
    mip_levels: u32,
    samples: u32,
    buffer: Handle,
}

impl Description {
    /// Its layout without gaps, and that with its pitches. What the type lacks is ignored.
    fn layouts(&self, format: Format) -> Result<(Layout, Layout)> {
        let geometry =
            geometry(self.object_type).map_err(|it| it.with_status(CL_INVALID_IMAGE_DESCRIPTOR))?;
        ensure!(
            self.mip_levels == 0 && self.samples == 0,
            CL_INVALID_IMAGE_DESCRIPTOR,
            "`num_mip_levels` is {} and `num_samples` is {}, but both must be 0",
            self.mip_levels,
            self.samples
        );
        let mut size = self.sides[..geometry.dimensions()].to_vec();
        size.resize(geometry.coordinates(), self.layers);
        let tight = Layout::new(geometry, &size, format)
            .map_err(|error| CL_INVALID_IMAGE_SIZE.because(error))?;
        let has_slices = tight.slice_pitch() != 0;
        let slice_pitch = if has_slices { self.slice_pitch } else { 0 };
        match tight.with_pitches(self.row_pitch, slice_pitch) {
            Ok(given) => Ok((tight, given)),
            Err(error @ ImageError::Pitch(_)) => Err(CL_INVALID_IMAGE_DESCRIPTOR.because(error)),
            Err(error) => Err(CL_INVALID_IMAGE_SIZE.because(error)),
        }
    }
}

fn new_image(
    context: Arc<Context>,
    properties: Properties,
    flags: u64,
    format: &In<RawFormat>,
    description: Description,
    host: Pointer,
) -> Result<Handle> {
    check_flags(flags, KERNEL_ACCESS | HOST_ACCESS | HOST_POINTER)?;
    let (tight, given) = description.layouts(read_format(format)?)?;
    check_host_pointer(flags, host)?;
    if !description.buffer.is_null() || given.geometry() == Geometry::OneDBuffer {
        let image = image_in_buffer(&context, properties, flags, description.buffer, given)?;
        return Ok(handles::retain(&image));
    }
    let has_pitches = description.row_pitch != 0 || description.slice_pitch != 0;
    ensure!(
        !host.is_null() || !has_pitches,
        CL_INVALID_IMAGE_DESCRIPTOR,
        "the pitches are {} and {}, but must be 0 without `host_ptr`",
        description.row_pitch,
        description.slice_pitch
    );
    ensure!(
        tight.bytes() <= MAX_BUFFER_BYTES,
        CL_MEM_OBJECT_ALLOCATION_FAILURE,
        "the image has {} bytes, but the most is {MAX_BUFFER_BYTES}",
        tight.bytes()
    );
    let flags = if flags == 0 { CL_MEM_READ_WRITE } else { flags };
    let layout = if flags & CL_MEM_USE_HOST_PTR != 0 {
        given
    } else {
        tight
    };
    let image = Buffer::new_image(context, flags, properties, layout, host)?;
    if flags & CL_MEM_COPY_HOST_PTR != 0 {
        let source = Elements::on_host(host, given.all_rows(), "host_ptr")?;
        Elements::within(image.span, tight.all_rows(), "image")?
            .copy_from(source, &mut Mover::default())?;
    }
    Ok(handles::retain(&image))
}

fn image_in_buffer(
    context: &Arc<Context>,
    properties: Properties,
    flags: u64,
    buffer: Handle,
    layout: Layout,
) -> Result<Arc<Buffer>> {
    const NAME: &str = "image_desc->buffer";
    let geometry = layout.geometry();
    ensure!(
        matches!(geometry, Geometry::OneDBuffer | Geometry::TwoD),
        CL_INVALID_IMAGE_DESCRIPTOR,
        "`{NAME}` is not null, but a {geometry} image cannot lie in a buffer"
    );
    let suitable = || {
        let buffer = buffer.get::<Buffer>(NAME)?;
        buffer.check_not_image(NAME)?;
        context.check_same("context", &buffer.context, NAME)?;
        Ok(buffer)
    };
    let buffer = suitable().map_err(|it: Failure| it.with_status(CL_INVALID_IMAGE_DESCRIPTOR))?;
    let flags = sub_buffer_flags(flags, buffer.flags)?;
    let span = buffer.span.part(0, layout.bytes(), NAME);
    let span = span.map_err(|it| it.with_status(CL_INVALID_IMAGE_SIZE))?;
    buffer.into_image(flags, properties, span, layout)
}

fn new_described_image(
    context: Handle,
    properties: &In<u64>,
    flags: u64,
    format: &In<RawFormat>,
    description: &In<Description>,
    host: Pointer,
) -> Result<Handle> {
    let context = context.get::<Context>("context")?;
    let properties = Properties::read(properties, &[], CL_INVALID_PROPERTY)?;
    read_format(format)?;
    let description = description.value("image_desc");
    let description = description.map_err(|it| it.with_status(CL_INVALID_IMAGE_DESCRIPTOR))?;
    new_image(context, properties, flags, format, description, host)
}

pub(crate) extern "C" fn create_image(
    context: Handle,
    flags: u64,
    format: In<RawFormat>,
    description: In<Description>,
    host: Pointer,
    status: Out<Status>,
) -> Handle {
    create("clCreateImage", status, || {
        new_described_image(context, &In::null(), flags, &format, &description, host)
    })
}

pub(crate) extern "C" fn create_image_with_properties(
    context: Handle,
    properties: In<u64>,
    flags: u64,
    format: In<RawFormat>,
    description: In<Description>,
    host: Pointer,
    status: Out<Status>,
) -> Handle {
    create("clCreateImageWithProperties", status, || {
        new_described_image(context, &properties, flags, &format, &description, host)
    })
}

/// The functions of OpenCL 1.1 have no description to blame for a wrong pitch.
fn new_old_image(
    context: Handle,
    flags: u64,
    format: &In<RawFormat>,
    description: Description,
    host: Pointer,
) -> Result<Handle> {
    let image = new_image(
        context.get("context")?,
        Properties::default(),
        flags,
        format,
        description,
        host,
    );
    image.map_err(|failure| match failure.status() {
        CL_INVALID_IMAGE_DESCRIPTOR => failure.with_status(CL_INVALID_IMAGE_SIZE),
        _ => failure,
    })
}

pub(crate) extern "C" fn create_image_2d(
    context: Handle,
    flags: u64,
    format: In<RawFormat>,
    width: usize,
    height: usize,
    row_pitch: usize,
    host: Pointer,
    status: Out<Status>,
) -> Handle {
    let description = Description {
        object_type: CL_MEM_OBJECT_IMAGE2D,
        sides: [width, height, 0],
        row_pitch,
        ..Description::default()
    };
    create("clCreateImage2D", status, || {
        new_old_image(context, flags, &format, description, host)
    })
}

pub(crate) extern "C" fn create_image_3d(
    context: Handle,
    flags: u64,
    format: In<RawFormat>,
    width: usize,
    height: usize,
    depth: usize,
    row_pitch: usize,
    slice_pitch: usize,
    host: Pointer,
    status: Out<Status>,
) -> Handle {
    let description = Description {
        object_type: CL_MEM_OBJECT_IMAGE3D,
        // This function takes no single slice.
        sides: [width, height, if depth == 1 { 0 } else { depth }],
        row_pitch,
        slice_pitch,
        ..Description::default()
    };
    create("clCreateImage3D", status, || {
        let image = new_old_image(context, flags, &format, description, host);
        image.map_err(|failure| match failure.status() {
            CL_INVALID_IMAGE_SIZE if depth == 1 => {
                CL_INVALID_IMAGE_SIZE.because("`image_depth` is 1, but must be at least 2")
            }
            _ => failure,
        })
    })
}

pub(crate) extern "C" fn get_image_info(
    image: Handle,
    name: u32,
    room: usize,
    out: Pointer,
    size: Out<usize>,
) -> Status {
    query("clGetImageInfo", room, out, size, || {
        let image = image.get::<Buffer>("image")?;
        let layout = image.layout("image")?;
        let (sides, layers) = layout.size().split_at(layout.geometry().dimensions());
        let or_zero = |side: Option<&usize>| value(side.copied().unwrap_or(0));
        Ok(match name {
            CL_IMAGE_FORMAT => value(raw_format(layout.format())),
            CL_IMAGE_ELEMENT_SIZE => value(layout.format().element_bytes()),
            CL_IMAGE_ROW_PITCH => value(layout.row_pitch()),
            CL_IMAGE_SLICE_PITCH => value(layout.slice_pitch()),
            CL_IMAGE_WIDTH..=CL_IMAGE_DEPTH => or_zero(sides.get((name - CL_IMAGE_WIDTH) as usize)),
            CL_IMAGE_ARRAY_SIZE => or_zero(layers.first()),
            CL_IMAGE_BUFFER => value(image.parent().map(|it| it.0.handle()).unwrap_or_default()),
            CL_IMAGE_NUM_MIP_LEVELS | CL_IMAGE_NUM_SAMPLES => value(0_u32),
            _ => return Err(unknown_query(name)),
        })
    })
}
