//! Reading, writing, copying, filling and mapping images.

use std::sync::Arc;

use hsa_runtime::image::{Layout, Rows};

use crate::api::command::Command;
use crate::api::transfer::map;
use crate::checks::Mover;
use crate::cl::*;
use crate::ffi::{In, Out, call, create};
use crate::handles::Handle;
use crate::memory::{Pointer, Span};
use crate::objects::Buffer;
use crate::status::{Result, Status, ensure};

/// Along each of an image's coordinates.
type Triple = [usize; 3];

/// A box of elements that lies inside its memory.
#[derive(Clone, Copy)]
pub(super) struct Elements {
    memory: Span,
    rows: Rows,
}

/// A part of an image, as a command names it.
struct Region {
    image: Arc<Buffer>,
    layout: Layout,
    origin: Triple,
    size: Triple,
    elements: Elements,
}

/// The parameters that give a region's image and its origin.
type Names = [&'static str; 2];

const ONLY: Names = ["image", "origin"];
const SOURCE: Names = ["src_image", "src_origin"];
const TARGET: Names = ["dst_image", "dst_origin"];

fn end_of(rows: Rows, name: &str) -> Result<usize> {
    rows.end().ok_or_else(|| {
        CL_INVALID_VALUE.because(format_args!(
            "the region in `{name}` reaches beyond all memory"
        ))
    })
}

impl Elements {
    /// The memory is that of the parameter `name`.
    pub(super) fn within(memory: Span, rows: Rows, name: &str) -> Result<Self> {
        let (end, bytes) = (end_of(rows, name)?, memory.bytes());
        ensure!(
            end <= bytes,
            CL_INVALID_VALUE,
            "the region ends at byte {end}, but `{name}` has {bytes}"
        );
        Ok(Self { memory, rows })
    }

    pub(super) fn on_host(host: Pointer, rows: Rows, name: &str) -> Result<Self> {
        Self::within(host.span(end_of(rows, name)?, name)?, rows, name)
    }

    fn spans(self) -> impl Iterator<Item = Result<Span>> {
        let Self { memory, rows } = self;
        rows.offsets()
            .map(move |offset| memory.part(offset, rows.row_bytes, "image"))
    }

    pub(super) fn copy_from(self, source: Self, mover: &mut Mover) -> Result {
        for (to, from) in self.spans().zip(source.spans()) {
            mover.copy(to?, from?);
        }
        Ok(())
    }
}

impl Region {
    fn new(
        command: &Command,
        image: Handle,
        origin: &In<Triple>,
        size: &In<Triple>,
        [image_name, origin_name]: Names,
    ) -> Result<Self> {
        let image = command.memory_object(image, image_name)?;
        let layout = *image.layout(image_name)?;
        let (origin, size) = (origin.value(origin_name)?, size.value("region")?);
        ensure!(
            !size.contains(&0),
            CL_INVALID_VALUE,
            "`region` is {size:?}, which is empty"
        );
        let rows = layout
            .rows(origin, size)
            .map_err(|error| CL_INVALID_VALUE.because(format_args!("`{image_name}`: {error}")))?;
        Ok(Self {
            elements: Elements::within(image.span, rows, image_name)?,
            image,
            layout,
            origin,
            size,
        })
    }

    /// As many elements in the program's memory. A pitch of 0 stands for the least.
    fn on_host(&self, host: Pointer, row_pitch: usize, slice_pitch: usize) -> Result<Elements> {
        let rows = self
            .layout
            .rows_in_memory(self.size, row_pitch, slice_pitch);
        let has_slices = self.layout.slice_pitch() != 0;
        let least_slice = self.layout.rows_in_memory(self.size, row_pitch, 0);
        let least_slice = least_slice.pitches[0].max(least_slice.pitches[1]);
        ensure!(
            row_pitch == 0 || row_pitch >= rows.row_bytes,
            CL_INVALID_VALUE,
            "the row pitch is {row_pitch}, but a row has {} bytes",
            rows.row_bytes
        );
        ensure!(
            !has_slices || slice_pitch == 0 || slice_pitch >= least_slice,
            CL_INVALID_VALUE,
            "the slice pitch is {slice_pitch}, but a slice has {least_slice} bytes"
        );
        Elements::on_host(host, rows, "ptr")
    }

    /// As many elements in a buffer, without gaps.
    fn in_buffer(&self, buffer: &Buffer, start: usize, name: &str) -> Result<Elements> {
        let rows = self.layout.rows_in_memory(self.size, 0, 0);
        Elements::within(buffer.span, Rows { start, ..rows }, name)
    }

    /// Both must have one size.
    fn overlaps(&self, other: &Self) -> bool {
        let meet = |axis: usize| self.origin[axis].abs_diff(other.origin[axis]) < self.size[axis];
        Arc::ptr_eq(&self.image, &other.image) && (0..3).all(meet)
    }
}

pub(crate) extern "C" fn enqueue_read_image(
    queue: Handle,
    image: Handle,
    is_blocking: u32,
    origin: In<Triple>,
    size: In<Triple>,
    row_pitch: usize,
    slice_pitch: usize,
    host: Pointer,
    waits: u32,
    wait_list: In<Handle>,
    event: Out<Handle>,
) -> Status {
    call("clEnqueueReadImage", || {
        let command = Command::new(queue, waits, &wait_list, event)?.blocking(is_blocking);
        let region = Region::new(&command, image, &origin, &size, ONLY)?;
        let (to, from) = (
            region.on_host(host, row_pitch, slice_pitch)?,
            region.elements,
        );
        region.image.check_host_reads()?;
        command.enqueue_on_host(CL_COMMAND_READ_IMAGE, [region.image], move |mover| {
            to.copy_from(from, mover)
        })
    })
}

pub(crate) extern "C" fn enqueue_write_image(
    queue: Handle,
    image: Handle,
    is_blocking: u32,
    origin: In<Triple>,
    size: In<Triple>,
    row_pitch: usize,
    slice_pitch: usize,
    host: Pointer,
    waits: u32,
    wait_list: In<Handle>,
    event: Out<Handle>,
) -> Status {
    call("clEnqueueWriteImage", || {
        let command = Command::new(queue, waits, &wait_list, event)?.blocking(is_blocking);
        let region = Region::new(&command, image, &origin, &size, ONLY)?;
        let (to, from) = (
            region.elements,
            region.on_host(host, row_pitch, slice_pitch)?,
        );
        region.image.check_host_writes()?;
        command.enqueue_on_host(CL_COMMAND_WRITE_IMAGE, [region.image], move |mover| {
            to.copy_from(from, mover)
        })
    })
}

pub(crate) extern "C" fn enqueue_copy_image(
    queue: Handle,
    source: Handle,
    target: Handle,
    source_origin: In<Triple>,
    target_origin: In<Triple>,
    size: In<Triple>,
    waits: u32,
    wait_list: In<Handle>,
    event: Out<Handle>,
) -> Status {
    call("clEnqueueCopyImage", || {
        let command = Command::new(queue, waits, &wait_list, event)?;
        let source = Region::new(&command, source, &source_origin, &size, SOURCE)?;
        let target = Region::new(&command, target, &target_origin, &size, TARGET)?;
        ensure!(
            source.layout.format() == target.layout.format(),
            CL_IMAGE_FORMAT_MISMATCH,
            "`src_image` is {}, but `dst_image` is {}",
            source.layout.format(),
            target.layout.format()
        );
        ensure!(
            !source.overlaps(&target),
            CL_MEM_COPY_OVERLAP,
            "the regions of {:?} at {:?} and at {:?} overlap",
            source.size,
            source.origin,
            target.origin
        );
        let (to, from) = (target.elements, source.elements);
        let images = [source.image, target.image];
        command.enqueue_on_host(CL_COMMAND_COPY_IMAGE, images, move |mover| {
            to.copy_from(from, mover)
        })
    })
}

pub(crate) extern "C" fn enqueue_copy_image_to_buffer(
    queue: Handle,
    image: Handle,
    buffer: Handle,
    origin: In<Triple>,
    size: In<Triple>,
    offset: usize,
    waits: u32,
    wait_list: In<Handle>,
    event: Out<Handle>,
) -> Status {
    call("clEnqueueCopyImageToBuffer", || {
        let command = Command::new(queue, waits, &wait_list, event)?;
        let buffer = command.buffer(buffer, "dst_buffer")?;
        let region = Region::new(&command, image, &origin, &size, SOURCE)?;
        let (to, from) = (
            region.in_buffer(&buffer, offset, "dst_buffer")?,
            region.elements,
        );
        let work = move |mover: &mut Mover| to.copy_from(from, mover);
        command.enqueue_on_host(
            CL_COMMAND_COPY_IMAGE_TO_BUFFER,
            [region.image, buffer],
            work,
        )
    })
}

pub(crate) extern "C" fn enqueue_copy_buffer_to_image(
    queue: Handle,
    buffer: Handle,
    image: Handle,
    offset: usize,
    origin: In<Triple>,
    size: In<Triple>,
    waits: u32,
    wait_list: In<Handle>,
    event: Out<Handle>,
) -> Status {
    call("clEnqueueCopyBufferToImage", || {
        let command = Command::new(queue, waits, &wait_list, event)?;
        let buffer = command.buffer(buffer, "src_buffer")?;
        let region = Region::new(&command, image, &origin, &size, TARGET)?;
        let (to, from) = (
            region.elements,
            region.in_buffer(&buffer, offset, "src_buffer")?,
        );
        let work = move |mover: &mut Mover| to.copy_from(from, mover);
        command.enqueue_on_host(
            CL_COMMAND_COPY_BUFFER_TO_IMAGE,
            [region.image, buffer],
            work,
        )
    })
}

pub(crate) extern "C" fn enqueue_fill_image(
    queue: Handle,
    image: Handle,
    color: In<[u32; 4]>,
    origin: In<Triple>,
    size: In<Triple>,
    waits: u32,
    wait_list: In<Handle>,
    event: Out<Handle>,
) -> Status {
    call("clEnqueueFillImage", || {
        let command = Command::new(queue, waits, &wait_list, event)?;
        let region = Region::new(&command, image, &origin, &size, ONLY)?;
        let element = region
            .layout
            .format()
            .encode_bits(color.value("fill_color")?);
        let elements = region.elements;
        let work = move |mover: &mut Mover| {
            elements
                .spans()
                .try_for_each(|row| row.map(|it| mover.fill(it, &element)))
        };
        command.enqueue_on_host(CL_COMMAND_FILL_IMAGE, [region.image], work)
    })
}

pub(crate) extern "C" fn enqueue_map_image(
    queue: Handle,
    image: Handle,
    is_blocking: u32,
    flags: u64,
    origin: In<Triple>,
    size: In<Triple>,
    row_pitch: Out<usize>,
    slice_pitch: Out<usize>,
    waits: u32,
    wait_list: In<Handle>,
    event: Out<Handle>,
    status: Out<Status>,
) -> Pointer {
    create("clEnqueueMapImage", status, || {
        let command = Command::new(queue, waits, &wait_list, event)?.blocking(is_blocking);
        let Region {
            image,
            layout,
            elements,
            ..
        } = Region::new(&command, image, &origin, &size, ONLY)?;
        ensure!(
            layout.slice_pitch() == 0 || !slice_pitch.is_null(),
            CL_INVALID_VALUE,
            "`image_slice_pitch` is null, but the image has slices"
        );
        row_pitch.put(layout.row_pitch(), "image_row_pitch")?;
        slice_pitch.put_if_wanted(layout.slice_pitch());
        let mapped = image.span.part(elements.rows.start, 0, "image")?.start();
        let has_checks = image.context.system.runtime.checker().is_some();
        let rows = elements
            .spans()
            .take_while(|_| has_checks)
            .collect::<Result<_>>()?;
        map(command, CL_COMMAND_MAP_IMAGE, image, flags, (mapped, rows))
    })
}
