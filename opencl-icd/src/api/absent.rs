//! The answers that OpenCL 3.0 prescribes for optional features that the devices do not have:
//! pipes, sub-groups, sub-devices, device queues and sharing with graphics.
//!
//! A function here declares only the parameters up to the last that it needs.
//! In C's calling convention the caller removes the arguments, so it may pass more.

use crate::cl::*;
use crate::device::Device;
use crate::ffi::{Out, call, create};
use crate::handles::Handle;
use crate::objects::{Context, Kernel, Program, Queue};
use crate::status::{Result, Status};

/// An integer or a pointer.
type Unused = usize;

const CHANGING_QUEUES: &str = "changing a queue's properties";
const DESTRUCTORS: &str = "destructors of a program's variables";
const DEVICE_QUEUES: &str = "queues on the device";
const DIRECT3D: &str = "sharing with Direct3D";
const EGL: &str = "sharing with EGL";
const NATIVE_KERNELS: &str = "native kernels";
const OPENGL: &str = "sharing with OpenGL";
const PIPES: &str = "pipes";
const SUB_GROUPS: &str = "sub-groups";

fn refuse<T>(status: Status, feature: &str) -> Result<T> {
    Err(status.because(format_args!("the devices do not support {feature}")))
}

/// No way to partition a device is valid.
fn partition(device: Handle) -> Result {
    Device::get(device)?;
    refuse(CL_INVALID_VALUE, "sub-devices")
}

pub(crate) extern "C" fn create_sub_devices(device: Handle) -> Status {
    call("clCreateSubDevices", || partition(device))
}

pub(crate) extern "C" fn create_sub_devices_ext(device: Handle) -> Status {
    call("clCreateSubDevicesEXT", || partition(device))
}

/// No memory object is a pipe.
pub(crate) extern "C" fn get_pipe_info() -> Status {
    call("clGetPipeInfo", || refuse(CL_INVALID_MEM_OBJECT, PIPES))
}

/// Functions that look at no argument.
macro_rules! unsupported {
    ($($name:ident: $function:literal, $feature:ident;)*) => {$(
        pub(crate) extern "C" fn $name() -> Status {
            call($function, || refuse(CL_INVALID_OPERATION, $feature))
        }
    )*};
}

unsupported! {
    get_gl_object_info: "clGetGLObjectInfo", OPENGL;
    get_gl_texture_info: "clGetGLTextureInfo", OPENGL;
    get_gl_context_info_khr: "clGetGLContextInfoKHR", OPENGL;
    get_device_ids_from_d3d10_khr: "clGetDeviceIDsFromD3D10KHR", DIRECT3D;
    get_device_ids_from_d3d11_khr: "clGetDeviceIDsFromD3D11KHR", DIRECT3D;
    get_device_ids_from_dx9_media_adapter_khr: "clGetDeviceIDsFromDX9MediaAdapterKHR", DIRECT3D;
}

/// Functions that check their first argument.
macro_rules! unsupported_on {
    ($($name:ident($first:ident: $object:ty): $function:literal, $feature:ident;)*) => {$(
        pub(crate) extern "C" fn $name($first: Handle) -> Status {
            call($function, || {
                $first.get::<$object>(stringify!($first))?;
                refuse(CL_INVALID_OPERATION, $feature)
            })
        }
    )*};
}

unsupported_on! {
    set_command_queue_property(command_queue: Queue): "clSetCommandQueueProperty", CHANGING_QUEUES;
    enqueue_native_kernel(command_queue: Queue): "clEnqueueNativeKernel", NATIVE_KERNELS;
    enqueue_acquire_gl_objects(command_queue: Queue): "clEnqueueAcquireGLObjects", OPENGL;
    enqueue_release_gl_objects(command_queue: Queue): "clEnqueueReleaseGLObjects", OPENGL;
    enqueue_acquire_d3d10_objects_khr(command_queue: Queue): "clEnqueueAcquireD3D10ObjectsKHR", DIRECT3D;
    enqueue_release_d3d10_objects_khr(command_queue: Queue): "clEnqueueReleaseD3D10ObjectsKHR", DIRECT3D;
    enqueue_acquire_d3d11_objects_khr(command_queue: Queue): "clEnqueueAcquireD3D11ObjectsKHR", DIRECT3D;
    enqueue_release_d3d11_objects_khr(command_queue: Queue): "clEnqueueReleaseD3D11ObjectsKHR", DIRECT3D;
    enqueue_acquire_dx9_media_surfaces_khr(command_queue: Queue): "clEnqueueAcquireDX9MediaSurfacesKHR", DIRECT3D;
    enqueue_release_dx9_media_surfaces_khr(command_queue: Queue): "clEnqueueReleaseDX9MediaSurfacesKHR", DIRECT3D;
    enqueue_acquire_egl_objects_khr(command_queue: Queue): "clEnqueueAcquireEGLObjectsKHR", EGL;
    enqueue_release_egl_objects_khr(command_queue: Queue): "clEnqueueReleaseEGLObjectsKHR", EGL;
    get_kernel_sub_group_info_khr(kernel: Kernel): "clGetKernelSubGroupInfoKHR", SUB_GROUPS;
    get_kernel_sub_group_info(kernel: Kernel): "clGetKernelSubGroupInfo", SUB_GROUPS;
    set_default_device_command_queue(context: Context): "clSetDefaultDeviceCommandQueue", DEVICE_QUEUES;
    set_program_release_callback(program: Program): "clSetProgramReleaseCallback", DESTRUCTORS;
}

/// Functions that would create something, with their parameters between the context and the status.
macro_rules! creators {
    ($($name:ident($($unused:ty),*): $function:literal, $feature:ident;)*) => {$(
        pub(crate) extern "C" fn $name(context: Handle, $(_: $unused,)* status: Out<Status>) -> Handle {
            create($function, status, || {
                context.get::<Context>("context")?;
                refuse(CL_INVALID_OPERATION, $feature)
            })
        }
    )*};
}

creators! {
    create_from_gl_buffer(Unused, Unused): "clCreateFromGLBuffer", OPENGL;
    create_from_gl_texture_2d(Unused, Unused, Unused, Unused): "clCreateFromGLTexture2D", OPENGL;
    create_from_gl_texture_3d(Unused, Unused, Unused, Unused): "clCreateFromGLTexture3D", OPENGL;
    create_from_gl_renderbuffer(Unused, Unused): "clCreateFromGLRenderbuffer", OPENGL;
    create_from_d3d10_buffer_khr(Unused, Unused): "clCreateFromD3D10BufferKHR", DIRECT3D;
    create_from_d3d10_texture_2d_khr(Unused, Unused, Unused): "clCreateFromD3D10Texture2DKHR", DIRECT3D;
    create_from_d3d10_texture_3d_khr(Unused, Unused, Unused): "clCreateFromD3D10Texture3DKHR", DIRECT3D;
    create_event_from_gl_sync_khr(Unused): "clCreateEventFromGLsyncKHR", OPENGL;
    create_from_gl_texture(Unused, Unused, Unused, Unused): "clCreateFromGLTexture", OPENGL;
    create_from_d3d11_buffer_khr(Unused, Unused): "clCreateFromD3D11BufferKHR", DIRECT3D;
    create_from_d3d11_texture_2d_khr(Unused, Unused, Unused): "clCreateFromD3D11Texture2DKHR", DIRECT3D;
    create_from_d3d11_texture_3d_khr(Unused, Unused, Unused): "clCreateFromD3D11Texture3DKHR", DIRECT3D;
    create_from_dx9_media_surface_khr(Unused, Unused, Unused, Unused): "clCreateFromDX9MediaSurfaceKHR", DIRECT3D;
    create_from_egl_image_khr(Unused, Unused, Unused, Unused): "clCreateFromEGLImageKHR", EGL;
    create_event_from_egl_sync_khr(Unused, Unused): "clCreateEventFromEGLSyncKHR", EGL;
    create_pipe(Unused, Unused, Unused, Unused): "clCreatePipe", PIPES;
}
