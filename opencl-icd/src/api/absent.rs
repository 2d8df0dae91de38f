//! The answers that OpenCL 3.0 prescribes for optional features that the devices do not have:
//! images, samplers, pipes, sub-groups, sub-devices, device queues and sharing with graphics.
//!
//! A function here stands for several, and declares only the parameters up to the last that it needs.
//! In C's calling convention the caller removes the arguments, so it may pass more.

use crate::cl::*;
use crate::device::Device;
use crate::ffi::{Out, call, create, put_if_wanted};
use crate::handles::{Handle, Object};
use crate::memory::Pointer;
use crate::objects::Context;
use crate::status::Status;

/// An integer or a pointer.
type Unused = usize;

pub(crate) extern "C" fn unsupported() -> Status {
    CL_INVALID_OPERATION
}

pub(crate) extern "C" fn unsupported_on<T: Object>(object: Handle) -> Status {
    call(|| object.get::<T>().and(Err(CL_INVALID_OPERATION)))
}

/// No way to partition a device is valid.
pub(crate) extern "C" fn create_sub_devices(device: Handle) -> Status {
    call(|| Device::get(device).and(Err(CL_INVALID_VALUE)))
}

pub(crate) extern "C" fn no_such_sampler() -> Status {
    CL_INVALID_SAMPLER
}

/// No memory object is an image or a pipe.
pub(crate) extern "C" fn no_such_memory_object() -> Status {
    CL_INVALID_MEM_OBJECT
}

pub(crate) extern "C" fn get_supported_image_formats(
    context: Handle,
    _flags: u64,
    _image_type: u32,
    room: u32,
    formats: Pointer,
    count: Out<u32>,
) -> Status {
    call(|| {
        context.get::<Context>()?;
        CL_INVALID_VALUE.unless(room != 0 || formats.is_null())?;
        put_if_wanted(&count, 0);
        Ok(())
    })
}

/// Functions that would create something, by the number of their parameters.
macro_rules! creators {
    ($($name:ident($first:ty $(, $unused:ty)*);)*) => {$(
        pub(crate) extern "C" fn $name(first: Handle, $(_: $unused,)* status: Out<Status>) -> Handle {
            create(status, || first.get::<$first>().and(Err(CL_INVALID_OPERATION)))
        }
    )*};
}

creators! {
    create_3(Context, Unused);
    create_4(Context, Unused, Unused);
    create_5(Context, Unused, Unused, Unused);
    create_6(Context, Unused, Unused, Unused, Unused);
    create_7(Context, Unused, Unused, Unused, Unused, Unused);
    create_8(Context, Unused, Unused, Unused, Unused, Unused, Unused);
    create_10(Context, Unused, Unused, Unused, Unused, Unused, Unused, Unused, Unused);
    enqueue_map_image(
        crate::objects::Queue,
        Unused, Unused, Unused, Unused, Unused, Unused, Unused, Unused, Unused, Unused
    );
}
