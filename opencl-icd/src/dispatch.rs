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
    clRetainContext: references::retain_context,
    clReleaseContext: references::release_context,
    clGetContextInfo: context::get_context_info,
    clCreateCommandQueue: queue::create_command_queue,
    clRetainCommandQueue: references::retain_command_queue,
    clReleaseCommandQueue: references::release_command_queue,
    clGetCommandQueueInfo: queue::get_command_queue_info,
    clSetCommandQueueProperty: absent::set_command_queue_property,
    clCreateBuffer: buffer::create_buffer,
    clCreateImage2D: image::create_image_2d,
    clCreateImage3D: image::create_image_3d,
    clRetainMemObject: references::retain_mem_object,
    clReleaseMemObject: references::release_mem_object,
    clGetSupportedImageFormats: image::format::get_supported_image_formats,
    clGetMemObjectInfo: buffer::get_mem_object_info,
    clGetImageInfo: image::get_image_info,
    clCreateSampler: sampler::create_sampler,
    clRetainSampler: references::retain_sampler,
    clReleaseSampler: references::release_sampler,
    clGetSamplerInfo: sampler::get_sampler_info,
    clCreateProgramWithSource: program::create_program_with_source,
    clCreateProgramWithBinary: program::create_program_with_binary,
    clRetainProgram: references::retain_program,
    clReleaseProgram: references::release_program,
    clBuildProgram: building::build_program,
    clUnloadCompiler: platform::unload_compiler,
    clGetProgramInfo: program::get_program_info,
    clGetProgramBuildInfo: program::get_program_build_info,
    clCreateKernel: kernel::create_kernel,
    clCreateKernelsInProgram: kernel::create_kernels_in_program,
    clRetainKernel: references::retain_kernel,
    clReleaseKernel: references::release_kernel,
    clSetKernelArg: argument::set_kernel_arg,
    clGetKernelInfo: kernel::get_kernel_info,
    clGetKernelWorkGroupInfo: kernel::get_kernel_work_group_info,
    clWaitForEvents: event::wait_for_events,
    clGetEventInfo: event::get_event_info,
    clRetainEvent: references::retain_event,
    clReleaseEvent: references::release_event,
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
    clEnqueueNativeKernel: absent::enqueue_native_kernel,
    clEnqueueMarker: queue::enqueue_marker,
    clEnqueueWaitForEvents: queue::enqueue_wait_for_events,
    clEnqueueBarrier: queue::enqueue_barrier,
    clGetExtensionFunctionAddress: get_extension_function_address,
    clCreateFromGLBuffer: absent::create_from_gl_buffer,
    clCreateFromGLTexture2D: absent::create_from_gl_texture_2d,
    clCreateFromGLTexture3D: absent::create_from_gl_texture_3d,
    clCreateFromGLRenderbuffer: absent::create_from_gl_renderbuffer,
    clGetGLObjectInfo: absent::get_gl_object_info,
    clGetGLTextureInfo: absent::get_gl_texture_info,
    clEnqueueAcquireGLObjects: absent::enqueue_acquire_gl_objects,
    clEnqueueReleaseGLObjects: absent::enqueue_release_gl_objects,
    clGetGLContextInfoKHR: absent::get_gl_context_info_khr,
    clGetDeviceIDsFromD3D10KHR: absent::get_device_ids_from_d3d10_khr,
    clCreateFromD3D10BufferKHR: absent::create_from_d3d10_buffer_khr,
    clCreateFromD3D10Texture2DKHR: absent::create_from_d3d10_texture_2d_khr,
    clCreateFromD3D10Texture3DKHR: absent::create_from_d3d10_texture_3d_khr,
    clEnqueueAcquireD3D10ObjectsKHR: absent::enqueue_acquire_d3d10_objects_khr,
    clEnqueueReleaseD3D10ObjectsKHR: absent::enqueue_release_d3d10_objects_khr,
    clSetEventCallback: event::set_event_callback,
    clCreateSubBuffer: buffer::create_sub_buffer,
    clSetMemObjectDestructorCallback: buffer::set_mem_object_destructor_callback,
    clCreateUserEvent: event::create_user_event,
    clSetUserEventStatus: event::set_user_event_status,
    clEnqueueReadBufferRect: rectangle::enqueue_read_buffer_rect,
    clEnqueueWriteBufferRect: rectangle::enqueue_write_buffer_rect,
    clEnqueueCopyBufferRect: rectangle::enqueue_copy_buffer_rect,
    clCreateSubDevicesEXT: absent::create_sub_devices_ext,
    clRetainDeviceEXT: references::retain_device_ext,
    clReleaseDeviceEXT: references::release_device_ext,
    clCreateEventFromGLsyncKHR: absent::create_event_from_gl_sync_khr,
    clCreateSubDevices: absent::create_sub_devices,
    clRetainDevice: references::retain_device,
    clReleaseDevice: references::release_device,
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
    clCreateFromGLTexture: absent::create_from_gl_texture,
    clGetDeviceIDsFromD3D11KHR: absent::get_device_ids_from_d3d11_khr,
    clCreateFromD3D11BufferKHR: absent::create_from_d3d11_buffer_khr,
    clCreateFromD3D11Texture2DKHR: absent::create_from_d3d11_texture_2d_khr,
    clCreateFromD3D11Texture3DKHR: absent::create_from_d3d11_texture_3d_khr,
    clCreateFromDX9MediaSurfaceKHR: absent::create_from_dx9_media_surface_khr,
    clEnqueueAcquireD3D11ObjectsKHR: absent::enqueue_acquire_d3d11_objects_khr,
    clEnqueueReleaseD3D11ObjectsKHR: absent::enqueue_release_d3d11_objects_khr,
    clGetDeviceIDsFromDX9MediaAdapterKHR: absent::get_device_ids_from_dx9_media_adapter_khr,
    clEnqueueAcquireDX9MediaSurfacesKHR: absent::enqueue_acquire_dx9_media_surfaces_khr,
    clEnqueueReleaseDX9MediaSurfacesKHR: absent::enqueue_release_dx9_media_surfaces_khr,
    clCreateFromEGLImageKHR: absent::create_from_egl_image_khr,
    clEnqueueAcquireEGLObjectsKHR: absent::enqueue_acquire_egl_objects_khr,
    clEnqueueReleaseEGLObjectsKHR: absent::enqueue_release_egl_objects_khr,
    clCreateEventFromEGLSyncKHR: absent::create_event_from_egl_sync_khr,
    clCreateCommandQueueWithProperties: queue::create_command_queue_with_properties,
    clCreatePipe: absent::create_pipe,
    clGetPipeInfo: absent::get_pipe_info,
    clSVMAlloc: svm::svm_alloc,
    clSVMFree: svm::svm_free,
    clEnqueueSVMFree: svm::enqueue_svm_free,
    clEnqueueSVMMemcpy: svm::enqueue_svm_memcpy,
    clEnqueueSVMMemFill: svm::enqueue_svm_mem_fill,
    clEnqueueSVMMap: svm::enqueue_svm_map,
    clEnqueueSVMUnmap: svm::enqueue_svm_unmap,
    clCreateSamplerWithProperties: sampler::create_sampler_with_properties,
    clSetKernelArgSVMPointer: argument::set_kernel_arg_svm_pointer,
    clSetKernelExecInfo: kernel::set_kernel_exec_info,
    clGetKernelSubGroupInfoKHR: absent::get_kernel_sub_group_info_khr,
    clCloneKernel: kernel::clone_kernel,
    clCreateProgramWithIL: program::create_program_with_il,
    clEnqueueSVMMigrateMem: svm::enqueue_svm_migrate_mem,
    clGetDeviceAndHostTimer: device::get_device_and_host_timer,
    clGetHostTimer: device::get_host_timer,
    clGetKernelSubGroupInfo: absent::get_kernel_sub_group_info,
    clSetDefaultDeviceCommandQueue: absent::set_default_device_command_queue,
    clSetProgramReleaseCallback: absent::set_program_release_callback,
    clSetProgramSpecializationConstant: program::set_program_specialization_constant,
    clCreateBufferWithProperties: buffer::create_buffer_with_properties,
    clCreateImageWithProperties: image::create_image_with_properties,
    clSetContextDestructorCallback: context::set_context_destructor_callback,
};

extern "C" fn get_extension_function_address(name: In<c_char>) -> Function {
    match name.bytes() {
        Some(b"clIcdGetPlatformIDsKHR") => platform::icd_get_platform_ids_khr as Function,
        // ocl-icd asks for this too.
        Some(b"clGetPlatformInfo") => platform::get_platform_info as Function,
        Some(b"clCreateCommandQueueWithPropertiesKHR") => {
            queue::create_command_queue_with_properties_khr as Function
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
