//! Contexts.

use crate::callbacks::Notify;
use crate::cl::*;
use crate::device::{Device, PLATFORM};
use crate::ffi::{
    In, Out, Properties, call, create, list, query, required_list, unknown_query, value,
};
use crate::handles::{self, Handle, Object};
use crate::memory::Pointer;
use crate::objects::{Context, ErrorCallback};
use crate::status::{Result, Status, ensure};

fn new_context(
    properties: &In<u64>,
    on_error: Option<ErrorCallback>,
    user_data: Pointer,
    devices: impl FnOnce() -> Result<Vec<&'static Device>>,
) -> Result<Handle> {
    let known = [CL_CONTEXT_PLATFORM, CL_CONTEXT_INTEROP_USER_SYNC];
    let properties = Properties::read(properties, &known, CL_INVALID_PROPERTY)?;
    if let Some(platform) = properties.get(CL_CONTEXT_PLATFORM) {
        ensure!(
            platform == bytemuck::cast::<_, u64>(PLATFORM.handle),
            CL_INVALID_PLATFORM,
            "CL_CONTEXT_PLATFORM is not this driver's platform"
        );
    }
    let user_sync = properties.get(CL_CONTEXT_INTEROP_USER_SYNC).unwrap_or(0);
    ensure!(
        user_sync <= 1,
        CL_INVALID_PROPERTY,
        "CL_CONTEXT_INTEROP_USER_SYNC is {user_sync}, but must be 0 or 1"
    );
    ensure!(
        on_error.is_some() || user_data.is_null(),
        CL_INVALID_VALUE,
        "`user_data` is given without `pfn_notify`"
    );
    let context = Context::new(devices()?, properties, on_error.map(|it| (it, user_data)))?;
    Ok(handles::retain(&context))
}

pub(crate) extern "C" fn create_context(
    properties: In<u64>,
    count: u32,
    devices: In<Handle>,
    on_error: Option<ErrorCallback>,
    user_data: Pointer,
    status: Out<Status>,
) -> Handle {
    let distinct = || {
        let mut distinct = Vec::new();
        for &handle in required_list(count, &devices, "devices")? {
            let device = Device::get(handle)?;
            if !distinct.contains(&device) {
                distinct.push(device);
            }
        }
        Ok(distinct)
    };
    create("clCreateContext", status, || {
        new_context(&properties, on_error, user_data, distinct)
    })
}

pub(crate) extern "C" fn create_context_from_type(
    properties: In<u64>,
    wanted: u64,
    on_error: Option<ErrorCallback>,
    user_data: Pointer,
    status: Out<Status>,
) -> Handle {
    let devices = || Ok(PLATFORM.devices_of_type(wanted)?.iter().collect());
    create("clCreateContextFromType", status, || {
        new_context(&properties, on_error, user_data, devices)
    })
}

pub(crate) extern "C" fn get_context_info(
    context: Handle,
    name: u32,
    room: usize,
    out: Pointer,
    size: Out<usize>,
) -> Status {
    query("clGetContextInfo", room, out, size, || {
        let context = context.get::<Context>("context")?;
        Ok(match name {
            CL_CONTEXT_REFERENCE_COUNT => value(context.references()),
            CL_CONTEXT_NUM_DEVICES => value(context.devices.len() as u32),
            CL_CONTEXT_DEVICES => device_handles(&context.devices),
            CL_CONTEXT_PROPERTIES => list(&context.properties.0),
            _ => return Err(unknown_query(name)),
        })
    })
}

pub(super) fn device_handles(devices: &[&Device]) -> Vec<u8> {
    list(&Vec::from_iter(devices.iter().map(|it| it.handle)))
}

pub(crate) extern "C" fn set_context_destructor_callback(
    context: Handle,
    notify: Option<Notify>,
    user_data: Pointer,
) -> Status {
    call("clSetContextDestructorCallback", || {
        (context.get::<Context>("context")?.destructors).add(notify, context, user_data)
    })
}
