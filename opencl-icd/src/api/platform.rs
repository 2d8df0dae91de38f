//! The platform.

use bytemuck::{Pod, Zeroable};

use crate::build::EXTENSIONS;
use crate::cl::*;
use crate::device::PLATFORM;
use crate::ffi::{Out, call, give_handles, list, query, text, unknown_query, value};
use crate::handles::Handle;
use crate::memory::Pointer;
use crate::status::{Status, ensure};

pub(super) const NAME: &str = "nyuzi-hsa";
pub(super) const PROFILE: &str = "FULL_PROFILE";
pub(super) const VERSION: &str = concat!("OpenCL 3.0 nyuzi-hsa ", env!("CARGO_PKG_VERSION"));

/// A `cl_name_version`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct NameVersion {
    version: u32,
    name: [u8; 64],
}

/// A `cl_version`.
pub(super) fn version(major: u32, minor: u32) -> u32 {
    major << 22 | minor << 12
}

pub(super) fn with_versions<'a>(entries: impl IntoIterator<Item = (&'a str, u32)>) -> Vec<u8> {
    let entry = |(name, version): (&str, u32)| {
        let mut entry = NameVersion::zeroed();
        entry.version = version;
        entry.name[..name.len()].copy_from_slice(name.as_bytes());
        entry
    };
    list(&Vec::from_iter(entries.into_iter().map(entry)))
}

/// Those of the platform, and of each device.
fn extensions() -> impl Iterator<Item = &'static str> {
    EXTENSIONS.into_iter().chain([
        "cl_khr_create_command_queue",
        "cl_khr_icd",
        "cl_khr_image2d_from_buffer",
        "cl_khr_suggested_local_work_size",
    ])
}

pub(super) fn extension_names() -> Vec<u8> {
    text(Vec::from_iter(extensions()).join(" "))
}

pub(super) fn extensions_with_versions() -> Vec<u8> {
    with_versions(extensions().map(|name| (name, version(1, 0))))
}

pub(crate) extern "C" fn get_platform_ids(room: u32, out: Pointer, count: Out<u32>) -> Status {
    call("clGetPlatformIDs", || {
        give_handles(&[PLATFORM.handle], "platforms", room, out, count)
    })
}

pub(crate) extern "C" fn icd_get_platform_ids_khr(
    room: u32,
    out: Pointer,
    count: Out<u32>,
) -> Status {
    call("clIcdGetPlatformIDsKHR", || {
        give_handles(&[PLATFORM.handle], "platforms", room, out, count)
    })
}

pub(crate) extern "C" fn get_platform_info(
    platform: Handle,
    name: u32,
    room: usize,
    out: Pointer,
    size: Out<usize>,
) -> Status {
    query("clGetPlatformInfo", room, out, size, || {
        PLATFORM.check(platform)?;
        Ok(match name {
            CL_PLATFORM_PROFILE => text(PROFILE),
            CL_PLATFORM_VERSION => text(VERSION),
            CL_PLATFORM_NUMERIC_VERSION => value(version(3, 0)),
            CL_PLATFORM_NAME | CL_PLATFORM_VENDOR => text(NAME),
            CL_PLATFORM_EXTENSIONS => extension_names(),
            CL_PLATFORM_EXTENSIONS_WITH_VERSION => extensions_with_versions(),
            CL_PLATFORM_HOST_TIMER_RESOLUTION => value(1_u64),
            CL_PLATFORM_ICD_SUFFIX_KHR => text("NYUZI"),
            _ => return Err(unknown_query(name)),
        })
    })
}

/// The compiler is another program, which is never kept loaded.
pub(crate) extern "C" fn unload_compiler() -> Status {
    CL_SUCCESS
}

pub(crate) extern "C" fn unload_platform_compiler(platform: Handle) -> Status {
    call("clUnloadPlatformCompiler", || {
        ensure!(
            !platform.is_null(),
            CL_INVALID_PLATFORM,
            "`platform` is null"
        );
        PLATFORM.check(platform)
    })
}
