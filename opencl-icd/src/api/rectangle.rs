//! Reading, writing and copying boxes of up to three dimensions.

use std::sync::Arc;

use super::command::Command;
use crate::checks::Mover;
use crate::cl::*;
use crate::ffi::{In, Out, call};
use crate::handles::Handle;
use crate::memory::{Pointer, Span};
use crate::status::{Result, Status, ensure};

/// Bytes, rows and slices.
type Triple = [usize; 3];

/// Where the rows of a box lie, as offsets.
#[derive(Clone, Copy)]
struct Layout {
    region: Triple,
    row_pitch: usize,
    slice_pitch: usize,
    start: usize,
    end: usize,
}

/// A box that lies inside its memory.
#[derive(Clone, Copy)]
struct Rectangle {
    layout: Layout,
    memory: Span,
}

impl Layout {
    /// A pitch of 0 stands for the least. The names of the parameters begin with `side`.
    fn new(
        side: &str,
        origin: &In<Triple>,
        region: &In<Triple>,
        row_pitch: usize,
        slice_pitch: usize,
    ) -> Result<Self> {
        let origin = origin.slice(1, format_args!("{side}_origin"))?[0];
        let region = region.value("region")?;
        ensure!(
            !region.contains(&0),
            CL_INVALID_VALUE,
            "`region` is {region:?}, which is empty"
        );
        let too_far = || {
            CL_INVALID_VALUE.because(format_args!(
                "a region of {region:?} at `{side}_origin` {origin:?} reaches beyond all memory"
            ))
        };
        let pitch = |unit: &str, given: usize, least: usize| {
            ensure!(
                given == 0 || given >= least,
                CL_INVALID_VALUE,
                "`{side}_{unit}_pitch` is {given}, but a {unit} has {least} bytes"
            );
            Ok(given.max(least))
        };
        let [width, height, depth] = region;
        let row_pitch = pitch("row", row_pitch, width)?;
        let slice_bytes = height.checked_mul(row_pitch).ok_or_else(too_far)?;
        let slice_pitch = pitch("slice", slice_pitch, slice_bytes)?;
        ensure!(
            slice_pitch.is_multiple_of(row_pitch),
            CL_INVALID_VALUE,
            "`{side}_slice_pitch` is {slice_pitch}, which is no multiple of the row pitch {row_pitch}"
        );
        let offset = |[x, y, z]: Triple| {
            let rows = y.checked_mul(row_pitch)?;
            z.checked_mul(slice_pitch)?
                .checked_add(rows)?
                .checked_add(x)
        };
        let start = offset(origin).ok_or_else(too_far)?;
        let bytes = offset([width, height - 1, depth - 1]).ok_or_else(too_far)?;
        Ok(Self {
            region,
            row_pitch,
            slice_pitch,
            start,
            end: start.checked_add(bytes).ok_or_else(too_far)?,
        })
    }

    /// The memory is that of the parameter `name`.
    fn within(self, memory: Span, name: &str) -> Result<Rectangle> {
        let (end, bytes) = (self.end, memory.bytes());
        ensure!(
            end <= bytes,
            CL_INVALID_VALUE,
            "the region ends at byte {end}, but `{name}` has {bytes}"
        );
        Ok(Rectangle {
            layout: self,
            memory,
        })
    }
}

impl Rectangle {
    /// In the order of their addresses.
    fn rows(self) -> impl Iterator<Item = Span> {
        let layout = self.layout;
        let [width, height, depth] = layout.region;
        let row = move |y: usize, z: usize| {
            let offset = layout.start + z * layout.slice_pitch + y * layout.row_pitch;
            self.memory
                .part(offset, width, "region")
                .expect("it lies inside")
        };
        (0..depth).flat_map(move |z| (0..height).map(move |y| row(y, z)))
    }

    fn overlaps(self, other: Self) -> bool {
        if !self.memory.overlaps(other.memory) {
            return false;
        }
        let mut others = other.rows().peekable();
        self.rows().any(|row| {
            let ends_before = |it: &Span| it.addresses().end <= row.addresses().start;
            while others.next_if(ends_before).is_some() {}
            others.peek().is_some_and(|it| it.overlaps(row))
        })
    }
}

fn copying(target: Rectangle, source: Rectangle) -> impl FnOnce(&mut Mover) -> Result {
    move |mover| {
        for (to, from) in target.rows().zip(source.rows()) {
            mover.copy(to, from);
        }
        Ok(())
    }
}

pub(crate) extern "C" fn enqueue_read_buffer_rect(
    queue: Handle,
    buffer: Handle,
    is_blocking: u32,
    buffer_origin: In<Triple>,
    host_origin: In<Triple>,
    region: In<Triple>,
    buffer_row_pitch: usize,
    buffer_slice_pitch: usize,
    host_row_pitch: usize,
    host_slice_pitch: usize,
    host: Pointer,
    waits: u32,
    wait_list: In<Handle>,
    event: Out<Handle>,
) -> Status {
    call("clEnqueueReadBufferRect", || {
        let command = Command::new(queue, waits, &wait_list, event)?.blocking(is_blocking);
        let buffer = command.buffer(buffer, "buffer")?;
        let in_buffer = Layout::new(
            "buffer",
            &buffer_origin,
            &region,
            buffer_row_pitch,
            buffer_slice_pitch,
        )?;
        let in_buffer = in_buffer.within(buffer.span, "buffer")?;
        let on_host = Layout::new(
            "host",
            &host_origin,
            &region,
            host_row_pitch,
            host_slice_pitch,
        )?;
        let on_host = on_host.within(host.span(on_host.end, "ptr")?, "ptr")?;
        buffer.check_host_reads()?;
        command.enqueue_on_host(
            CL_COMMAND_READ_BUFFER_RECT,
            [buffer],
            copying(on_host, in_buffer),
        )
    })
}

pub(crate) extern "C" fn enqueue_write_buffer_rect(
    queue: Handle,
    buffer: Handle,
    is_blocking: u32,
    buffer_origin: In<Triple>,
    host_origin: In<Triple>,
    region: In<Triple>,
    buffer_row_pitch: usize,
    buffer_slice_pitch: usize,
    host_row_pitch: usize,
    host_slice_pitch: usize,
    host: Pointer,
    waits: u32,
    wait_list: In<Handle>,
    event: Out<Handle>,
) -> Status {
    call("clEnqueueWriteBufferRect", || {
        let command = Command::new(queue, waits, &wait_list, event)?.blocking(is_blocking);
        let buffer = command.buffer(buffer, "buffer")?;
        let in_buffer = Layout::new(
            "buffer",
            &buffer_origin,
            &region,
            buffer_row_pitch,
            buffer_slice_pitch,
        )?;
        let in_buffer = in_buffer.within(buffer.span, "buffer")?;
        let on_host = Layout::new(
            "host",
            &host_origin,
            &region,
            host_row_pitch,
            host_slice_pitch,
        )?;
        let on_host = on_host.within(host.span(on_host.end, "ptr")?, "ptr")?;
        buffer.check_host_writes()?;
        command.enqueue_on_host(
            CL_COMMAND_WRITE_BUFFER_RECT,
            [buffer],
            copying(in_buffer, on_host),
        )
    })
}

pub(crate) extern "C" fn enqueue_copy_buffer_rect(
    queue: Handle,
    source: Handle,
    target: Handle,
    source_origin: In<Triple>,
    target_origin: In<Triple>,
    region: In<Triple>,
    source_row_pitch: usize,
    source_slice_pitch: usize,
    target_row_pitch: usize,
    target_slice_pitch: usize,
    waits: u32,
    wait_list: In<Handle>,
    event: Out<Handle>,
) -> Status {
    call("clEnqueueCopyBufferRect", || {
        let command = Command::new(queue, waits, &wait_list, event)?;
        let source = command.buffer(source, "src_buffer")?;
        let target = command.buffer(target, "dst_buffer")?;
        let from = Layout::new(
            "src",
            &source_origin,
            &region,
            source_row_pitch,
            source_slice_pitch,
        )?;
        let to = Layout::new(
            "dst",
            &target_origin,
            &region,
            target_row_pitch,
            target_slice_pitch,
        )?;
        let shares_a_pitch = from.row_pitch == to.row_pitch || from.slice_pitch == to.slice_pitch;
        ensure!(
            shares_a_pitch || !Arc::ptr_eq(&source, &target),
            CL_INVALID_VALUE,
            "a copy within one buffer has different row pitches, {} and {}, and slice pitches, {} and {}",
            from.row_pitch,
            to.row_pitch,
            from.slice_pitch,
            to.slice_pitch
        );
        let from = from.within(source.span, "src_buffer")?;
        let to = to.within(target.span, "dst_buffer")?;
        ensure!(
            !from.overlaps(to),
            CL_MEM_COPY_OVERLAP,
            "the regions of {:?} at the offsets {} and {} overlap",
            from.layout.region,
            from.layout.start,
            to.layout.start
        );
        command.enqueue_on_host(
            CL_COMMAND_COPY_BUFFER_RECT,
            [source, target],
            copying(to, from),
        )
    })
}
