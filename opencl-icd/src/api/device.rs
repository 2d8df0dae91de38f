//! Devices, and what they report.

use hsa_runtime::image::{Geometry, Layout};
use nyuzi_isa::convention::{MAX_GROUP_BYTES, MAX_GROUP_ITEMS};
use nyuzi_isa::{Fpu, LANES};

use super::platform::{self, version, with_versions};
use crate::build::{self, BUILD_ID, FEATURES};
use crate::cl::*;
use crate::device::{BASE_ALIGNMENT, Device, GLOBAL_BYTES, MAX_BUFFER_BYTES, PLATFORM};
use crate::ffi::{Out, boolean, call, give_handles, list, query, text, unknown_query, value};
use crate::handles::Handle;
use crate::memory::Pointer;
use crate::status::Status;
use crate::system::System;

pub(super) const QUEUE_FLAGS: u64 =
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

const FLOATS: u64 = CL_FP_DENORM
    | CL_FP_INF_NAN
    | CL_FP_ROUND_TO_NEAREST
    | CL_FP_ROUND_TO_ZERO
    | CL_FP_ROUND_TO_INF
    | CL_FP_FMA;

const CACHE_LINE_BYTES: u32 = 64;

pub(crate) extern "C" fn get_device_ids(
    platform: Handle,
    wanted: u64,
    room: u32,
    out: Pointer,
    count: Out<u32>,
) -> Status {
    // The loader ocl-icd counts every platform's CPUs as it starts. That is no call of the program's,
    // so it is not reported.
    let counts_cpus = wanted == CL_DEVICE_TYPE_CPU && out.is_null() && !count.is_null();
    if counts_cpus && platform == PLATFORM.handle {
        count.put_if_wanted(0);
        return CL_DEVICE_NOT_FOUND;
    }
    call("clGetDeviceIDs", || {
        PLATFORM.check(platform)?;
        let found = PLATFORM.devices_of_type(wanted);
        if found
            .as_ref()
            .is_err_and(|it| it.status() == CL_DEVICE_NOT_FOUND)
        {
            give_handles(&[], "devices", room, out, count)?;
            return found.map(drop);
        }
        let handles = Vec::from_iter(found?.iter().map(|it| it.handle));
        give_handles(&handles, "devices", room, out, count)
    })
}

/// The host and the devices have one clock, which is that of events' profiles.
pub(crate) extern "C" fn get_device_and_host_timer(
    device: Handle,
    device_time: Out<u64>,
    host_time: Out<u64>,
) -> Status {
    call("clGetDeviceAndHostTimer", || {
        Device::get(device)?;
        let now = System::get()?.clock.now();
        device_time.put(now, "device_timestamp")?;
        host_time.put(now, "host_timestamp")
    })
}

pub(crate) extern "C" fn get_host_timer(device: Handle, time: Out<u64>) -> Status {
    call("clGetHostTimer", || {
        Device::get(device)?;
        time.put(System::get()?.clock.now(), "host_timestamp")
    })
}

pub(crate) extern "C" fn get_device_info(
    device: Handle,
    name: u32,
    room: usize,
    out: Pointer,
    size: Out<usize>,
) -> Status {
    query("clGetDeviceInfo", room, out, size, || {
        let device = Device::get(device)?;
        identity(device, name)
            .or_else(|| capacity(device, name))
            .or_else(|| language(device, name))
            .or_else(|| images(name))
            .or_else(|| absence(name))
            .ok_or_else(|| unknown_query(name))
    })
}

fn identity(device: &Device, name: u32) -> Option<Vec<u8>> {
    Some(match name {
        CL_DEVICE_TYPE => value(CL_DEVICE_TYPE_GPU),
        CL_DEVICE_NAME => text(format!("nyuzi{}", device.index)),
        CL_DEVICE_VENDOR => text(platform::NAME),
        CL_DEVICE_VENDOR_ID => value(0_u32),
        CL_DEVICE_PLATFORM => value(PLATFORM.handle),
        CL_DEVICE_PROFILE => text(platform::PROFILE),
        CL_DEVICE_VERSION => text(platform::VERSION),
        CL_DEVICE_NUMERIC_VERSION => value(version(3, 0)),
        CL_DRIVER_VERSION => text(driver_version(device)),
        // The form is prescribed, and this one names no version of the suite.
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => text("v0000-01-01-00"),
        CL_DEVICE_EXTENSIONS => platform::extension_names(),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => platform::extensions_with_versions(),
        CL_DEVICE_REFERENCE_COUNT => value(1_u32),
        CL_DEVICE_AVAILABLE
        | CL_DEVICE_COMPILER_AVAILABLE
        | CL_DEVICE_LINKER_AVAILABLE
        | CL_DEVICE_ENDIAN_LITTLE
        | CL_DEVICE_HOST_UNIFIED_MEMORY
        | CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => boolean(true),
        CL_DEVICE_EXECUTION_CAPABILITIES => value(CL_EXEC_KERNEL),
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => value(QUEUE_FLAGS),
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => value(1_usize),
        CL_DEVICE_SVM_CAPABILITIES => value(
            CL_DEVICE_SVM_COARSE_GRAIN_BUFFER
                | CL_DEVICE_SVM_FINE_GRAIN_BUFFER
                | CL_DEVICE_SVM_FINE_GRAIN_SYSTEM,
        ),
        _ => return None,
    })
}

/// Programs keep binaries under this, so it names all that a binary depends on.
fn driver_version(device: &Device) -> String {
    let fpu = format!("{:?}", device.hardware.fpu).to_lowercase();
    let checks = if build::is_for_checks() {
        ", for checks"
    } else {
        ""
    };
    let release = env!("CARGO_PKG_VERSION");
    // Programs keep binaries by this version, and these options change what is in them.
    let options = match PLATFORM.build_options.as_str() {
        "" => String::new(),
        options => format!(", with {options}"),
    };
    format!(
        "{release} (build {:.12}, fpu {fpu}{checks}{options})",
        *BUILD_ID
    )
}

fn capacity(device: &Device, name: u32) -> Option<Vec<u8>> {
    let hardware = &device.hardware;
    let group_items = MAX_GROUP_ITEMS as usize;
    Some(match name {
        CL_DEVICE_MAX_COMPUTE_UNITS => value(hardware.cores),
        CL_DEVICE_MAX_CLOCK_FREQUENCY => value(hardware.clock_mhz.round() as u32),
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => value(3_u32),
        CL_DEVICE_MAX_WORK_ITEM_SIZES => list(&[group_items; 3]),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => value(group_items),
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => value(LANES),
        CL_DEVICE_ADDRESS_BITS => value(64_u32),
        CL_DEVICE_GLOBAL_MEM_SIZE => value(GLOBAL_BYTES as u64),
        CL_DEVICE_MAX_MEM_ALLOC_SIZE | CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => {
            value(MAX_BUFFER_BYTES as u64)
        }
        CL_DEVICE_MAX_CONSTANT_ARGS => value(64_u32),
        CL_DEVICE_MAX_PARAMETER_SIZE => value(4096_usize),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => value(8 * BASE_ALIGNMENT as u32),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => value(BASE_ALIGNMENT as u32),
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => value(CL_READ_WRITE_CACHE),
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => value(CACHE_LINE_BYTES),
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => value(u64::from(hardware.l2_kib) << 10),
        CL_DEVICE_LOCAL_MEM_TYPE => value(CL_GLOBAL),
        CL_DEVICE_LOCAL_MEM_SIZE => value(u64::from(MAX_GROUP_BYTES)),
        CL_DEVICE_PRINTF_BUFFER_SIZE => value(1_usize << 20),
        _ => return None,
    })
}

fn language(device: &Device, name: u32) -> Option<Vec<u8>> {
    Some(match name {
        // This older query must name the last version that has no optional features.
        CL_DEVICE_OPENCL_C_VERSION => text("OpenCL C 1.2 "),
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => {
            let versions = [version(1, 0), version(1, 1), version(1, 2), version(3, 0)];
            with_versions(versions.map(|it| ("OpenCL C", it)))
        }
        CL_DEVICE_OPENCL_C_FEATURES => with_versions(FEATURES.map(|it| (it, version(3, 0)))),
        CL_DEVICE_IL_VERSION => text("SPIR-V_1.0"),
        CL_DEVICE_ILS_WITH_VERSION => with_versions([("SPIR-V", version(1, 0))]),
        CL_DEVICE_SINGLE_FP_CONFIG => {
            let is_soft = device.hardware.fpu == Fpu::None;
            let soft = if is_soft { CL_FP_SOFT_FLOAT } else { 0 };
            value(FLOATS | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT | soft)
        }
        CL_DEVICE_DOUBLE_FP_CONFIG | CL_DEVICE_HALF_FP_CONFIG => value(FLOATS | CL_FP_SOFT_FLOAT),
        // The lanes of the machine's vectors belong to the work-items.
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR..=CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR..=CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => value(1_u32),
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => {
            value(CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP)
        }
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => value(
            CL_DEVICE_ATOMIC_ORDER_RELAXED
                | CL_DEVICE_ATOMIC_ORDER_ACQ_REL
                | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP,
        ),
        // 0 stands for the natural alignment.
        CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => value(0_u32),
        _ => return None,
    })
}

fn images(name: u32) -> Option<Vec<u8>> {
    let side = |geometry, axis: u32| value(Layout::max_size(geometry)[axis as usize]);
    Some(match name {
        CL_DEVICE_IMAGE_SUPPORT => boolean(true),
        // Only the room for arguments limits these.
        CL_DEVICE_MAX_READ_IMAGE_ARGS | CL_DEVICE_MAX_WRITE_IMAGE_ARGS | CL_DEVICE_MAX_SAMPLERS => {
            value(128_u32)
        }
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => value(1_u32),
        CL_DEVICE_IMAGE2D_MAX_WIDTH..CL_DEVICE_IMAGE3D_MAX_WIDTH => {
            side(Geometry::TwoD, name - CL_DEVICE_IMAGE2D_MAX_WIDTH)
        }
        CL_DEVICE_IMAGE3D_MAX_WIDTH..=CL_DEVICE_IMAGE3D_MAX_DEPTH => {
            side(Geometry::ThreeD, name - CL_DEVICE_IMAGE3D_MAX_WIDTH)
        }
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => side(Geometry::OneDBuffer, 0),
        CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => side(Geometry::OneDArray, 1),
        _ => return None,
    })
}

/// What says that an optional feature is not there, by the type of the answer.
fn absence(name: u32) -> Option<Vec<u8>> {
    Some(match name {
        CL_DEVICE_ERROR_CORRECTION_SUPPORT
        | CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS
        | CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT
        | CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT
        | CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT
        | CL_DEVICE_PIPE_SUPPORT => boolean(false),
        CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS
        | CL_DEVICE_MAX_PIPE_ARGS
        | CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS
        | CL_DEVICE_PIPE_MAX_PACKET_SIZE
        | CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE
        | CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE
        | CL_DEVICE_MAX_ON_DEVICE_QUEUES
        | CL_DEVICE_MAX_ON_DEVICE_EVENTS
        | CL_DEVICE_MAX_NUM_SUB_GROUPS
        | CL_DEVICE_PARTITION_MAX_SUB_DEVICES => value(0_u32),
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE
        | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE
        | CL_DEVICE_PARENT_DEVICE
        | CL_DEVICE_PARTITION_PROPERTIES => value(0_usize),
        CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES
        | CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES
        | CL_DEVICE_PARTITION_AFFINITY_DOMAIN => value(0_u64),
        CL_DEVICE_BUILT_IN_KERNELS => text(""),
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION | CL_DEVICE_PARTITION_TYPE => Vec::new(),
        _ => return None,
    })
}
