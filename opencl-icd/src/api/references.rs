//! Retaining and releasing.

use crate::device::Device;
use crate::ffi::call;
use crate::handles::{self, Handle, Object};
use crate::objects::{Buffer, Context, Event, Kernel, Program, Queue, Sampler};
use crate::status::{Result, Status};

fn retain<T: Object>(object: Handle, name: &str) -> Result {
    handles::retain(&object.get::<T>(name)?);
    Ok(())
}

fn release<T: Object>(object: Handle, name: &str) -> Result {
    handles::release(&object.get::<T>(name)?)
}

/// Each has its name in C, its body, and the name of its parameter.
macro_rules! on_objects {
    ($($name:ident: $function:literal, $body:expr, $parameter:literal;)*) => {$(
        pub(crate) extern "C" fn $name(object: Handle) -> Status {
            call($function, || $body(object, $parameter))
        }
    )*};
}

on_objects! {
    retain_context: "clRetainContext", retain::<Context>, "context";
    release_context: "clReleaseContext", release::<Context>, "context";
    retain_command_queue: "clRetainCommandQueue", retain::<Queue>, "command_queue";
    release_command_queue: "clReleaseCommandQueue", release::<Queue>, "command_queue";
    retain_mem_object: "clRetainMemObject", retain::<Buffer>, "memobj";
    release_mem_object: "clReleaseMemObject", release::<Buffer>, "memobj";
    retain_sampler: "clRetainSampler", retain::<Sampler>, "sampler";
    release_sampler: "clReleaseSampler", release::<Sampler>, "sampler";
    retain_program: "clRetainProgram", retain::<Program>, "program";
    release_program: "clReleaseProgram", release::<Program>, "program";
    retain_kernel: "clRetainKernel", retain::<Kernel>, "kernel";
    release_kernel: "clReleaseKernel", release::<Kernel>, "kernel";
    retain_event: "clRetainEvent", retain::<Event>, "event";
    release_event: "clReleaseEvent", release::<Event>, "event";
}

/// Root devices have no reference count.
macro_rules! on_devices {
    ($($name:ident: $function:literal;)*) => {$(
        pub(crate) extern "C" fn $name(device: Handle) -> Status {
            call($function, || Device::get(device).map(drop))
        }
    )*};
}

on_devices! {
    retain_device: "clRetainDevice";
    release_device: "clReleaseDevice";
    retain_device_ext: "clRetainDeviceEXT";
    release_device_ext: "clReleaseDeviceEXT";
}
