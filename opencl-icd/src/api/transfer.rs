//! Reading, writing, copying, filling and mapping buffers.

use std::sync::Arc;

use super::command::Command;
use crate::checks::Mover;
use crate::cl::*;
use crate::device::BASE_ALIGNMENT;
use crate::ffi::{In, Out, call, create, required_list};
use crate::handles::Handle;
use crate::memory::{Pointer, Span};
use crate::objects::{Buffer, Mapping};
use crate::status::{Result, Status, ensure};

/// The work of copying one span to another that is as long.
pub(super) fn copying(target: Span, source: Span) -> impl FnOnce(&mut Mover) -> Result {
    move |mover| {
        mover.copy(target, source);
        Ok(())
    }
}

/// The work of filling a span with a pattern, which is copied now.
pub(super) fn filling(
    target: Span,
    pattern: Pointer,
    pattern_bytes: usize,
) -> Result<impl FnOnce(&mut Mover) -> Result> {
    let is_a_types_size = pattern_bytes.is_power_of_two() && pattern_bytes <= BASE_ALIGNMENT;
    ensure!(
        is_a_types_size,
        CL_INVALID_VALUE,
        "`pattern_size` is {pattern_bytes}, but must be a power of two up to {BASE_ALIGNMENT}"
    );
    ensure!(
        target.bytes().is_multiple_of(pattern_bytes),
        CL_INVALID_VALUE,
        "`size` is {}, which is no multiple of the pattern's {pattern_bytes} bytes",
        target.bytes()
    );
    let pattern = pattern.span(pattern_bytes, "pattern")?.to_vec();
    Ok(move |mover: &mut Mover| {
        mover.fill(target, &pattern);
        Ok(())
    })
}

pub(super) fn check_map_flags(flags: u64) -> Result {
    let is_plain = flags & !(CL_MAP_READ | CL_MAP_WRITE) == 0;
    ensure!(
        is_plain || flags == CL_MAP_WRITE_INVALIDATE_REGION,
        CL_INVALID_VALUE,
        "the map flags {flags:#x} have unknown bits, or CL_MAP_WRITE_INVALIDATE_REGION with others"
    );
    Ok(())
}

/// Fails unless the host may do with a buffer or an image what the flags say.
fn check_mapping(buffer: &Buffer, flags: u64) -> Result {
    check_map_flags(flags)?;
    if flags & CL_MAP_READ != 0 {
        buffer.check_host_reads()?;
    }
    if flags & !CL_MAP_READ != 0 {
        buffer.check_host_writes()?;
    }
    Ok(())
}

/// Enqueues a map of a buffer or an image. It gives `start`, which lets the host reach `rows`.
pub(super) fn map(
    command: Command,
    command_type: u32,
    buffer: Arc<Buffer>,
    flags: u64,
    (start, rows): (Pointer, Vec<Span>),
) -> Result<Pointer> {
    check_mapping(&buffer, flags)?;
    let mapping = buffer.new_mapping(start, rows, flags != CL_MAP_READ);
    let work = noting(&mapping, false);
    command.enqueue_on_host(command_type, [Arc::clone(&buffer)], work)?;
    buffer.mappings.lock().push(mapping);
    Ok(start)
}

/// The work of a map or of its end, which only the checks have.
fn noting(mapping: &Mapping, is_end: bool) -> impl FnOnce(&mut Mover) -> Result + use<> {
    let (rows, is_for_writing) = (mapping.rows.clone(), mapping.is_for_writing);
    move |mover| {
        for row in rows {
            mover.map(row.addresses(), is_for_writing, is_end);
        }
        Ok(())
    }
}

pub(super) fn check_migration_flags(flags: u64) -> Result {
    let known = CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
    ensure!(
        flags & !known == 0,
        CL_INVALID_VALUE,
        "`flags` has the unknown bits {:#x}",
        flags & !known
    );
    Ok(())
}

pub(crate) extern "C" fn enqueue_read_buffer(
    queue: Handle,
    buffer: Handle,
    is_blocking: u32,
    offset: usize,
    bytes: usize,
    host: Pointer,
    waits: u32,
    wait_list: In<Handle>,
    event: Out<Handle>,
) -> Status {
    call("clEnqueueReadBuffer", || {
        let command = Command::new(queue, waits, &wait_list, event)?.blocking(is_blocking);
        let buffer = command.buffer(buffer, "buffer")?;
        let work = copying(
            host.span(bytes, "ptr")?,
            buffer.span.part(offset, bytes, "buffer")?,
        );
        buffer.check_host_reads()?;
        command.enqueue_on_host(CL_COMMAND_READ_BUFFER, [buffer], work)
    })
}

pub(crate) extern "C" fn enqueue_write_buffer(
    queue: Handle,
    buffer: Handle,
    is_blocking: u32,
    offset: usize,
    bytes: usize,
    host: Pointer,
    waits: u32,
    wait_list: In<Handle>,
    event: Out<Handle>,
) -> Status {
    call("clEnqueueWriteBuffer", || {
        let command = Command::new(queue, waits, &wait_list, event)?.blocking(is_blocking);
        let buffer = command.buffer(buffer, "buffer")?;
        let work = copying(
            buffer.span.part(offset, bytes, "buffer")?,
            host.span(bytes, "ptr")?,
        );
        buffer.check_host_writes()?;
        command.enqueue_on_host(CL_COMMAND_WRITE_BUFFER, [buffer], work)
    })
}

pub(crate) extern "C" fn enqueue_copy_buffer(
    queue: Handle,
    source: Handle,
    target: Handle,
    source_offset: usize,
    target_offset: usize,
    bytes: usize,
    waits: u32,
    wait_list: In<Handle>,
    event: Out<Handle>,
) -> Status {
    call("clEnqueueCopyBuffer", || {
        let command = Command::new(queue, waits, &wait_list, event)?;
        let source = command.buffer(source, "src_buffer")?;
        let target = command.buffer(target, "dst_buffer")?;
        let from = source.span.part(source_offset, bytes, "src_buffer")?;
        let to = target.span.part(target_offset, bytes, "dst_buffer")?;
        ensure!(
            !from.overlaps(to),
            CL_MEM_COPY_OVERLAP,
            "the {bytes} bytes at `src_offset` {source_offset} and those at `dst_offset` {target_offset} overlap"
        );
        command.enqueue_on_host(CL_COMMAND_COPY_BUFFER, [source, target], copying(to, from))
    })
}

pub(crate) extern "C" fn enqueue_fill_buffer(
    queue: Handle,
    buffer: Handle,
    pattern: Pointer,
    pattern_bytes: usize,
    offset: usize,
    bytes: usize,
    waits: u32,
    wait_list: In<Handle>,
    event: Out<Handle>,
) -> Status {
    call("clEnqueueFillBuffer", || {
        let command = Command::new(queue, waits, &wait_list, event)?;
        let buffer = command.buffer(buffer, "buffer")?;
        let work = filling(
            buffer.span.part(offset, bytes, "buffer")?,
            pattern,
            pattern_bytes,
        )?;
        ensure!(
            offset.is_multiple_of(pattern_bytes),
            CL_INVALID_VALUE,
            "`offset` is {offset}, which is no multiple of the pattern's {pattern_bytes} bytes"
        );
        command.enqueue_on_host(CL_COMMAND_FILL_BUFFER, [buffer], work)
    })
}

pub(crate) extern "C" fn enqueue_map_buffer(
    queue: Handle,
    buffer: Handle,
    is_blocking: u32,
    flags: u64,
    offset: usize,
    bytes: usize,
    waits: u32,
    wait_list: In<Handle>,
    event: Out<Handle>,
    status: Out<Status>,
) -> Pointer {
    create("clEnqueueMapBuffer", status, || {
        let command = Command::new(queue, waits, &wait_list, event)?.blocking(is_blocking);
        let buffer = command.buffer(buffer, "buffer")?;
        ensure!(bytes != 0, CL_INVALID_VALUE, "`size` is 0");
        let mapped = buffer.span.part(offset, bytes, "buffer")?;
        map(
            command,
            CL_COMMAND_MAP_BUFFER,
            buffer,
            flags,
            (mapped.start(), vec![mapped]),
        )
    })
}

pub(crate) extern "C" fn enqueue_unmap_mem_object(
    queue: Handle,
    buffer: Handle,
    mapped: Pointer,
    waits: u32,
    wait_list: In<Handle>,
    event: Out<Handle>,
) -> Status {
    call("clEnqueueUnmapMemObject", || {
        let command = Command::new(queue, waits, &wait_list, event)?;
        let buffer = command.memory_object(buffer, "memobj")?;
        let mut mappings = buffer.mappings.lock();
        let position = mappings.iter().rposition(|it| it.start == mapped);
        let position = position.ok_or_else(|| {
            CL_INVALID_VALUE
                .because("`mapped_ptr` is not from a map of `memobj`, or has been unmapped")
        })?;
        let work = noting(&mappings.swap_remove(position), true);
        drop(mappings);
        command.enqueue_on_host(CL_COMMAND_UNMAP_MEM_OBJECT, [buffer], work)
    })
}

/// All devices share one memory, so nothing moves.
pub(crate) extern "C" fn enqueue_migrate_mem_objects(
    queue: Handle,
    count: u32,
    buffers: In<Handle>,
    flags: u64,
    waits: u32,
    wait_list: In<Handle>,
    event: Out<Handle>,
) -> Status {
    call("clEnqueueMigrateMemObjects", || {
        let command = Command::new(queue, waits, &wait_list, event)?;
        let buffers = required_list(count, &buffers, "mem_objects")?;
        for (index, &buffer) in buffers.iter().enumerate() {
            command.memory_object(buffer, format_args!("mem_objects[{index}]"))?;
        }
        check_migration_flags(flags)?;
        command.enqueue_idle(CL_COMMAND_MIGRATE_MEM_OBJECTS)
    })
}
