//! Buffers and sub-buffers.

use super::image::format::object_type;
use crate::callbacks::Notify;
use crate::cl::*;
use crate::device::{BASE_ALIGNMENT, MAX_BUFFER_BYTES};
use crate::ffi::{In, Out, Properties, boolean, call, create, list, query, unknown_query, value};
use crate::handles::{self, Handle, Object};
use crate::memory::Pointer;
use crate::objects::{Buffer, Context, HOST_ACCESS, HOST_POINTER, KERNEL_ACCESS, flag_names};
use crate::status::{Result, Status, ensure};

/// Fails for flags that are not `allowed`, or that exclude one another.
pub(super) fn check_flags(flags: u64, allowed: u64) -> Result {
    ensure!(
        flags & !allowed == 0,
        CL_INVALID_VALUE,
        "`flags` has {}, which is not allowed here",
        flag_names(flags & !allowed)
    );
    let uses_host_memory = flags & CL_MEM_USE_HOST_PTR != 0;
    let host_pointer = if uses_host_memory { HOST_POINTER } else { 0 };
    for group in [KERNEL_ACCESS, HOST_ACCESS, host_pointer] {
        ensure!(
            (flags & group).count_ones() <= 1,
            CL_INVALID_VALUE,
            "`flags` has {}, which exclude one another",
            flag_names(flags & group)
        );
    }
    Ok(())
}

/// Fails unless there is a pointer if and only if the flags ask for one.
pub(super) fn check_host_pointer(flags: u64, host: Pointer) -> Result {
    let asking = flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR);
    if host.is_null() {
        ensure!(
            asking == 0,
            CL_INVALID_HOST_PTR,
            "`host_ptr` is null, but `flags` has {}",
            flag_names(asking)
        );
    } else {
        ensure!(
            asking != 0,
            CL_INVALID_HOST_PTR,
            "`host_ptr` is given without CL_MEM_USE_HOST_PTR or CL_MEM_COPY_HOST_PTR"
        );
    }
    Ok(())
}

fn new_buffer(
    context: Handle,
    properties: &In<u64>,
    flags: u64,
    bytes: usize,
    host: Pointer,
) -> Result<Handle> {
    let context = context.get::<Context>("context")?;
    let properties = Properties::read(properties, &[], CL_INVALID_PROPERTY)?;
    check_flags(flags, KERNEL_ACCESS | HOST_ACCESS | HOST_POINTER)?;
    ensure!(
        (1..=MAX_BUFFER_BYTES).contains(&bytes),
        CL_INVALID_BUFFER_SIZE,
        "`size` is {bytes}, but must be from 1 to {MAX_BUFFER_BYTES}"
    );
    check_host_pointer(flags, host)?;
    if let Some(room) = context.shared_bytes_from(host) {
        ensure!(
            bytes as u64 <= room,
            CL_INVALID_BUFFER_SIZE,
            "`size` is {bytes}, but clSVMAlloc has given only {room} bytes from `host_ptr` on"
        );
    }
    let flags = if flags == 0 { CL_MEM_READ_WRITE } else { flags };
    let buffer = Buffer::new(context, flags, properties, bytes, host)?;
    Ok(handles::retain(&buffer))
}

pub(crate) extern "C" fn create_buffer(
    context: Handle,
    flags: u64,
    bytes: usize,
    host: Pointer,
    status: Out<Status>,
) -> Handle {
    create("clCreateBuffer", status, || {
        new_buffer(context, &In::null(), flags, bytes, host)
    })
}

pub(crate) extern "C" fn create_buffer_with_properties(
    context: Handle,
    properties: In<u64>,
    flags: u64,
    bytes: usize,
    host: Pointer,
    status: Out<Status>,
) -> Handle {
    create("clCreateBufferWithProperties", status, || {
        new_buffer(context, &properties, flags, bytes, host)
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
            ensure!(
                is_unrestricted || own == inherited || own == CL_MEM_HOST_NO_ACCESS,
                CL_INVALID_VALUE,
                "`flags` has {}, but the parent buffer has {}",
                flag_names(own),
                flag_names(inherited)
            );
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
    create("clCreateSubBuffer", status, || {
        let parent = parent.get::<Buffer>("buffer")?;
        parent.check_not_image("buffer")?;
        ensure!(
            parent.parent().is_none(),
            CL_INVALID_MEM_OBJECT,
            "`buffer` is a sub-buffer itself"
        );
        let flags = sub_buffer_flags(flags, parent.flags)?;
        ensure!(
            create_type == CL_BUFFER_CREATE_TYPE_REGION,
            CL_INVALID_VALUE,
            "`buffer_create_type` is {create_type:#x}, not CL_BUFFER_CREATE_TYPE_REGION"
        );
        let [origin, bytes] = region.value("buffer_create_info")?;
        ensure!(bytes != 0, CL_INVALID_BUFFER_SIZE, "the region's size is 0");
        let span = parent.span.part(origin, bytes, "buffer")?;
        ensure!(
            origin.is_multiple_of(BASE_ALIGNMENT),
            CL_MISALIGNED_SUB_BUFFER_OFFSET,
            "the region's origin is {origin}, which is no multiple of {BASE_ALIGNMENT}"
        );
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
    query("clGetMemObjectInfo", room, out, size, || {
        let buffer = buffer.get::<Buffer>("memobj")?;
        let uses_host_memory = buffer.flags & CL_MEM_USE_HOST_PTR != 0;
        let host = uses_host_memory.then(|| buffer.span.start());
        let (parent, origin) = buffer.parent().unzip();
        Ok(match name {
            CL_MEM_TYPE => value(match &buffer.image {
                Some(image) => object_type(image.layout().geometry()),
                None => CL_MEM_OBJECT_BUFFER,
            }),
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
            _ => return Err(unknown_query(name)),
        })
    })
}

pub(crate) extern "C" fn set_mem_object_destructor_callback(
    buffer: Handle,
    notify: Option<Notify>,
    user_data: Pointer,
) -> Status {
    call("clSetMemObjectDestructorCallback", || {
        (buffer.get::<Buffer>("memobj")?.destructors).add(notify, buffer, user_data)
    })
}
