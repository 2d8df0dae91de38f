//! From OpenCL C to SPIR-V, and from that to an executable on a device.

mod binary;
mod cache;
mod executable;
mod options;
mod source;

use std::sync::LazyLock;

use crate::device::PLATFORM;
pub(crate) use binary::{Binary, Kind};
pub(crate) use executable::Executable;
pub(crate) use options::{Options, Step};
pub(crate) use source::{Header, compile};

/// The linker's hash of this library, in hexadecimal.
pub(crate) static BUILD_ID: LazyLock<String> = LazyLock::new(|| {
    let bytes = buildid::build_id().unwrap_or_default();
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
});

/// Those of the language, which the compiler has turned on.
pub(crate) const EXTENSIONS: [&str; 10] = [
    "cl_khr_3d_image_writes",
    "cl_khr_byte_addressable_store",
    "cl_khr_fp16",
    "cl_khr_fp64",
    "cl_khr_global_int32_base_atomics",
    "cl_khr_global_int32_extended_atomics",
    "cl_khr_int64_base_atomics",
    "cl_khr_int64_extended_atomics",
    "cl_khr_local_int32_base_atomics",
    "cl_khr_local_int32_extended_atomics",
];

/// The optional features of OpenCL C 3.0 that devices have.
pub(crate) const FEATURES: [&str; 4] = [
    "__opencl_c_3d_image_writes",
    "__opencl_c_fp64",
    "__opencl_c_images",
    "__opencl_c_int64",
];

/// Whether source is compiled without optimisation, so that the checks see what it says.
pub(crate) fn is_for_checks() -> bool {
    PLATFORM.instruments.needs_source()
}
