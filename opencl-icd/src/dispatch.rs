//! The table through which the loader calls the driver, and the symbol by which it finds that.
#![allow(
    unsafe_code,
    reason = "it exports a symbol, and shares function pointers"
)]

use std::ffi::c_char;
use std::ptr;

use crate::api::*;
use crate::device::PLATFORM;
use crate::ffi::In;
use crate::handles::Handle;
use crate::objects::{Buffer, Context, Event, Kernel, Program, Queue, Sampler};

type Function = *const ();

/// A `cl_icd_dispatch` of OpenCL 3.0. The loader calls an entry without looking, so none is null.
#[repr(transparent)]
pub(crate) struct Table([Function; 149]);

// SAFETY: it holds only the addresses of functions, and never changes.
unsafe impl Sync for Table {}

/// The names are for the reader: only the order counts.
macro_rules! table {
    ($($name:ident: $function:expr,)*) => {
        Table([$($function as Function),*])
    };
}

pub(crate) static TABLE: Table = table! {
    clGetPlatformIDs: platform::get_platform_ids,
    clGetPlatformInfo: platform::get_platform_info,
    clGetDeviceIDs: device::get_device_ids,
    clGetDeviceInfo: device::get_device_info,
    clCreateContext: context::create_context,
    clCreateContextFromType: context::create_context_from_type,
    clRetainContext: retain::<Context>,
    clReleaseContext: release::<Context>,
    clGetContextInfo: context::get_context_info,
    clCreateCommandQueue: queue::create_command_queue,
    clRetainCommandQueue: retain::<Queue>,
    clReleaseCommandQueue: release::<Queue>,
    clGetCommandQueueInfo: queue::get_command_queue_info,
    clSetCommandQueueProperty: absent::unsupported_on::<Queue>,
    clCreateBuffer: buffer::create_buffer,
    clCreateImage2D: image::create_image_2d,
    clCreateImage3D: image::create_image_3d,
    clRetainMemObject: retain::<Buffer>,
    clReleaseMemObject: release::<Buffer>,
    clGetSupportedImageFormats: image::format::get_supported_image_formats,
    clGetMemObjectInfo: buffer::get_mem_object_info,
    clGetImageInfo: image::get_image_info,
    clCreateSampler: sampler::create_sampler,
    clRetainSampler: retain::<Sampler>,
    clReleaseSampler: release::<Sampler>,
    clGetSamplerInfo: sampler::get_sampler_info,
    clCreateProgramWithSource: program::create_program_with_source,
    clCreateProgramWithBinary: program::create_program_with_binary,
    clRetainProgram: retain::<Program>,
    clReleaseProgram: release::<Program>,
    clBuildProgram: building::build_program,
    clUnloadCompiler: platform::unload_compiler,
    clGetProgramInfo: program::get_program_info,
    clGetProgramBuildInfo: program::get_program_build_info,
    clCreateKernel: kernel::create_kernel,
    clCreateKernelsInProgram: kernel::create_kernels_in_program,
    clRetainKernel: retain::<Kernel>,
    clReleaseKernel: release::<Kernel>,
    clSetKernelArg: kernel::set_kernel_arg,
    clGetKernelInfo: kernel::get_kernel_info,
    clGetKernelWorkGroupInfo: kernel::get_kernel_work_group_info,
    clWaitForEvents: event::wait_for_events,
    clGetEventInfo: event::get_event_info,
    clRetainEvent: retain::<Event>,
    clReleaseEvent: release::<Event>,
    clGetEventProfilingInfo: event::get_event_profiling_info,
    clFlush: queue::flush,
    clFinish: queue::finish,
    clEnqueueReadBuffer: transfer::enqueue_read_buffer,
    clEnqueueWriteBuffer: transfer::enqueue_write_buffer,
    clEnqueueCopyBuffer: transfer::enqueue_copy_buffer,
    clEnqueueReadImage: image::transfer::enqueue_read_image,
    clEnqueueWriteImage: image::transfer::enqueue_write_image,
    clEnqueueCopyImage: image::transfer::enqueue_copy_image,
    clEnqueueCopyImageToBuffer: image::transfer::enqueue_copy_image_to_buffer,
    clEnqueueCopyBufferToImage: image::transfer::enqueue_copy_buffer_to_image,
    clEnqueueMapBuffer: transfer::enqueue_map_buffer,
    clEnqueueMapImage: image::transfer::enqueue_map_image,
    clEnqueueUnmapMemObject: transfer::enqueue_unmap_mem_object,
    clEnqueueNDRangeKernel: launch::enqueue_nd_range_kernel,
    clEnqueueTask: launch::enqueue_task,
    clEnqueueNativeKernel: absent::unsupported_on::<Queue>,
    clEnqueueMarker: queue::enqueue_marker,
    clEnqueueWaitForEvents: queue::enqueue_wait_for_events,
    clEnqueueBarrier: queue::enqueue_barrier,
    clGetExtensionFunctionAddress: get_extension_function_address,
    clCreateFromGLBuffer: absent::create_4,
    clCreateFromGLTexture2D: absent::create_6,
    clCreateFromGLTexture3D: absent::create_6,
    clCreateFromGLRenderbuffer: absent::create_4,
    clGetGLObjectInfo: absent::unsupported,
    clGetGLTextureInfo: absent::unsupported,
    clEnqueueAcquireGLObjects: absent::unsupported_on::<Queue>,
    clEnqueueReleaseGLObjects: absent::unsupported_on::<Queue>,
    clGetGLContextInfoKHR: absent::unsupported,
    clGetDeviceIDsFromD3D10KHR: absent::unsupported,
    clCreateFromD3D10BufferKHR: absent::create_4,
    clCreateFromD3D10Texture2DKHR: absent::create_5,
    clCreateFromD3D10Texture3DKHR: absent::create_5,
    clEnqueueAcquireD3D10ObjectsKHR: absent::unsupported_on::<Queue>,
    clEnqueueReleaseD3D10ObjectsKHR: absent::unsupported_on::<Queue>,
    clSetEventCallback: event::set_event_callback,
    clCreateSubBuffer: buffer::create_sub_buffer,
    clSetMemObjectDestructorCallback: buffer::set_mem_object_destructor_callback,
    clCreateUserEvent: event::create_user_event,
    clSetUserEventStatus: event::set_user_event_status,
    clEnqueueReadBufferRect: rectangle::enqueue_read_buffer_rect,
    clEnqueueWriteBufferRect: rectangle::enqueue_write_buffer_rect,
    clEnqueueCopyBufferRect: rectangle::enqueue_copy_buffer_rect,
    clCreateSubDevicesEXT: absent::create_sub_devices,
    clRetainDeviceEXT: device::retain_or_release_device,
    clReleaseDeviceEXT: device::retain_or_release_device,
    clCreateEventFromGLsyncKHR: absent::create_3,
    clCreateSubDevices: absent::create_sub_devices,
    clRetainDevice: device::retain_or_release_device,
    clReleaseDevice: device::retain_or_release_device,
    clCreateImage: image::create_image,
    clCreateProgramWithBuiltInKernels: program::create_program_with_built_in_kernels,
    clCompileProgram: building::compile_program,
    clLinkProgram: building::link_program,
    clUnloadPlatformCompiler: platform::unload_platform_compiler,
    clGetKernelArgInfo: kernel::get_kernel_arg_info,
    clEnqueueFillBuffer: transfer::enqueue_fill_buffer,
    clEnqueueFillImage: image::transfer::enqueue_fill_image,
    clEnqueueMigrateMemObjects: transfer::enqueue_migrate_mem_objects,
    clEnqueueMarkerWithWaitList: queue::enqueue_marker_with_wait_list,
    clEnqueueBarrierWithWaitList: queue::enqueue_barrier_with_wait_list,
    clGetExtensionFunctionAddressForPlatform: get_extension_function_address_for_platform,
    clCreateFromGLTexture: absent::create_6,
    clGetDeviceIDsFromD3D11KHR: absent::unsupported,
    clCreateFromD3D11BufferKHR: absent::create_4,
    clCreateFromD3D11Texture2DKHR: absent::create_5,
    clCreateFromD3D11Texture3DKHR: absent::create_5,
    clCreateFromDX9MediaSurfaceKHR: absent::create_6,
    clEnqueueAcquireD3D11ObjectsKHR: absent::unsupported_on::<Queue>,
    clEnqueueReleaseD3D11ObjectsKHR: absent::unsupported_on::<Queue>,
    clGetDeviceIDsFromDX9MediaAdapterKHR: absent::unsupported,
    clEnqueueAcquireDX9MediaSurfacesKHR: absent::unsupported_on::<Queue>,
    clEnqueueReleaseDX9MediaSurfacesKHR: absent::unsupported_on::<Queue>,
    clCreateFromEGLImageKHR: absent::create_6,
    clEnqueueAcquireEGLObjectsKHR: absent::unsupported_on::<Queue>,
    clEnqueueReleaseEGLObjectsKHR: absent::unsupported_on::<Queue>,
    clCreateEventFromEGLSyncKHR: absent::create_4,
    clCreateCommandQueueWithProperties: queue::create_command_queue_with_properties,
    clCreatePipe: absent::create_6,
    clGetPipeInfo: absent::no_such_memory_object,
    clSVMAlloc: svm::svm_alloc,
    clSVMFree: svm::svm_free,
    clEnqueueSVMFree: svm::enqueue_svm_free,
    clEnqueueSVMMemcpy: svm::enqueue_svm_memcpy,
    clEnqueueSVMMemFill: svm::enqueue_svm_mem_fill,
    clEnqueueSVMMap: svm::enqueue_svm_map,
    clEnqueueSVMUnmap: svm::enqueue_svm_unmap,
    clCreateSamplerWithProperties: sampler::create_sampler_with_properties,
    clSetKernelArgSVMPointer: kernel::set_kernel_arg_svm_pointer,
    clSetKernelExecInfo: kernel::set_kernel_exec_info,
    clGetKernelSubGroupInfoKHR: absent::unsupported_on::<Kernel>,
    clCloneKernel: kernel::clone_kernel,
    clCreateProgramWithIL: program::create_program_with_il,
    clEnqueueSVMMigrateMem: svm::enqueue_svm_migrate_mem,
    clGetDeviceAndHostTimer: device::get_device_and_host_timer,
    clGetHostTimer: device::get_host_timer,
    clGetKernelSubGroupInfo: absent::unsupported_on::<Kernel>,
    clSetDefaultDeviceCommandQueue: absent::unsupported_on::<Context>,
    clSetProgramReleaseCallback: absent::unsupported_on::<Program>,
    clSetProgramSpecializationConstant: program::set_program_specialization_constant,
    clCreateBufferWithProperties: buffer::create_buffer_with_properties,
    clCreateImageWithProperties: image::create_image_with_properties,
    clSetContextDestructorCallback: context::set_context_destructor_callback,
};

extern "C" fn get_extension_function_address(name: In<c_char>) -> Function {
    match name.bytes() {
        Some(b"clIcdGetPlatformIDsKHR") => platform::get_platform_ids as Function,
        // ocl-icd asks for this too.
        Some(b"clGetPlatformInfo") => platform::get_platform_info as Function,
        Some(b"clCreateCommandQueueWithPropertiesKHR") => {
            queue::create_command_queue_with_properties as Function
        }
        Some(b"clGetKernelSuggestedLocalWorkSizeKHR") => {
            launch::get_kernel_suggested_local_work_size as Function
        }
        _ => ptr::null(),
    }
}

extern "C" fn get_extension_function_address_for_platform(
    platform: Handle,
    name: In<c_char>,
) -> Function {
    if platform != PLATFORM.handle {
        return ptr::null();
    }
    get_extension_function_address(name)
}

/// The only exported symbol. The table does not refer to it, as the dynamic linker would bind that
/// reference to the loader's function of the same name.
#[unsafe(export_name = "clGetExtensionFunctionAddress")]
extern "C" fn entry_point(name: In<c_char>) -> Function {
    get_extension_function_address(name)
}
