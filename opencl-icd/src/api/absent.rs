//! The answers that OpenCL 3.0 prescribes for optional features that the devices do not have:
//! pipes, sub-groups, sub-devices, device queues and sharing with graphics.
//!
//! A function here stands for several, and declares only the parameters up to the last that it needs.
//! In C's calling convention the caller removes the arguments, so it may pass more.

use crate::cl::*;
use crate::device::Device;
use crate::ffi::{Out, call, create};
use crate::handles::{Handle, Object};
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

/// No memory object is a pipe.
pub(crate) extern "C" fn no_such_memory_object() -> Status {
    CL_INVALID_MEM_OBJECT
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
}
