//! Buffers and sub-buffers.

use super::image::format::object_type;
use crate::callbacks::Notify;
use crate::cl::*;
use crate::device::{BASE_ALIGNMENT, MAX_BUFFER_BYTES};
use crate::ffi::{In, Out, Properties, boolean, call, create, list, query, value};
use crate::handles::{self, Handle, Object};
use crate::memory::Pointer;
use crate::objects::{Buffer, Context, HOST_ACCESS, HOST_POINTER, KERNEL_ACCESS};
use crate::status::{Result, Status};

/// Fails for flags that are not `allowed`, or that exclude one another.
pub(super) fn check_flags(flags: u64, allowed: u64) -> Result {
    let at_most_one = |group: u64| (flags & group).count_ones() <= 1;
    let uses_host_memory = flags & CL_MEM_USE_HOST_PTR != 0;
    CL_INVALID_VALUE.unless(
        flags & !allowed == 0
            && at_most_one(KERNEL_ACCESS)
            && at_most_one(HOST_ACCESS)
            && (!uses_host_memory || at_most_one(HOST_POINTER)),
    )
}

pub(crate) extern "C" fn create_buffer(
    context: Handle,
    flags: u64,
    bytes: usize,
    host: Pointer,
    status: Out<Status>,
) -> Handle {
    create_buffer_with_properties(context, In::null(), flags, bytes, host, status)
}

pub(crate) extern "C" fn create_buffer_with_properties(
    context: Handle,
    properties: In<u64>,
    flags: u64,
    bytes: usize,
    host: Pointer,
    status: Out<Status>,
) -> Handle {
    create(status, || {
        let context = context.get::<Context>()?;
        let properties = Properties::read(&properties, &[], CL_INVALID_PROPERTY)?;
        check_flags(flags, KERNEL_ACCESS | HOST_ACCESS | HOST_POINTER)?;
        CL_INVALID_BUFFER_SIZE.unless((1..=MAX_BUFFER_BYTES).contains(&bytes))?;
        let needs_pointer = flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR) != 0;
        CL_INVALID_HOST_PTR.unless(needs_pointer != host.is_null())?;
        let room = context.shared_bytes_from(host);
        CL_INVALID_BUFFER_SIZE.unless(room.is_none_or(|room| bytes as u64 <= room))?;
        let flags = if flags == 0 { CL_MEM_READ_WRITE } else { flags };
        let buffer = Buffer::new(context, flags, properties, bytes, host)?;
        Ok(handles::retain(&buffer))
    })
}

/// A sub-buffer inherits what it leaves open, and may allow no more than its parent does.
pub(super) fn sub_buffer_flags(mut flags: u64, parent: u64) -> Result<u64> {
    check_flags(flags, KERNEL_ACCESS | HOST_ACCESS)?;
    for group in [KERNEL_ACCESS, HOST_ACCESS] {
        let inherited = parent & group;
        let own = flags & group;
        if own == 0 {
            flags |= inherited;
        } else {
            let is_unrestricted = inherited == 0 || inherited == CL_MEM_READ_WRITE;
            CL_INVALID_VALUE
                .unless(is_unrestricted || own == inherited || own == CL_MEM_HOST_NO_ACCESS)?;
        }
    }
    Ok(flags | parent & HOST_POINTER)
}

pub(crate) extern "C" fn create_sub_buffer(
    parent: Handle,
    flags: u64,
    create_type: u32,
    region: In<[usize; 2]>,
    status: Out<Status>,
) -> Handle {
    create(status, || {
        let parent = parent.get::<Buffer>()?;
        CL_INVALID_MEM_OBJECT.unless(parent.parent().is_none() && parent.image.is_none())?;
        let flags = sub_buffer_flags(flags, parent.flags)?;
        CL_INVALID_VALUE.unless(create_type == CL_BUFFER_CREATE_TYPE_REGION)?;
        let [origin, bytes] = region.slice(1)?[0];
        CL_INVALID_BUFFER_SIZE.unless(bytes != 0)?;
        let span = parent.span.part(origin, bytes)?;
        CL_MISALIGNED_SUB_BUFFER_OFFSET.unless(origin.is_multiple_of(BASE_ALIGNMENT))?;
        Ok(handles::retain(&parent.sub_buffer(flags, origin, span)))
    })
}

pub(crate) extern "C" fn get_mem_object_info(
    buffer: Handle,
    name: u32,
    room: usize,
    out: Pointer,
    size: Out<usize>,
) -> Status {
    query(room, out, size, || {
        let buffer = buffer.get::<Buffer>()?;
        let uses_host_memory = buffer.flags & CL_MEM_USE_HOST_PTR != 0;
        let host = uses_host_memory.then(|| buffer.span.start());
        let (parent, origin) = buffer.parent().unzip();
        Ok(match name {
            CL_MEM_TYPE => value(
                buffer
                    .layout()
                    .map_or(CL_MEM_OBJECT_BUFFER, |it| object_type(it.geometry())),
            ),
            CL_MEM_FLAGS => value(buffer.flags),
            CL_MEM_SIZE => value(buffer.span.bytes()),
            CL_MEM_HOST_PTR => value(host.unwrap_or_default()),
            CL_MEM_MAP_COUNT => value(buffer.mappings.lock().len() as u32),
            CL_MEM_REFERENCE_COUNT => value(buffer.references()),
            CL_MEM_CONTEXT => value(buffer.context.handle()),
            CL_MEM_ASSOCIATED_MEMOBJECT => value(parent.map(Buffer::handle).unwrap_or_default()),
            CL_MEM_OFFSET => value(origin.unwrap_or(0)),
            CL_MEM_USES_SVM_POINTER => {
                boolean(host.is_some_and(|it| buffer.context.shared_bytes_from(it).is_some()))
            }
            CL_MEM_PROPERTIES => list(&buffer.properties.0),
            _ => return Err(CL_INVALID_VALUE),
        })
    })
}

pub(crate) extern "C" fn set_mem_object_destructor_callback(
    buffer: Handle,
    notify: Option<Notify>,
    user_data: Pointer,
) -> Status {
    call(|| (buffer.get::<Buffer>()?.destructors).add(notify, buffer, user_data))
}
