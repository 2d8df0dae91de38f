//! Which extensions there are: the finalizer and images.

use std::ffi::{CStr, c_char};

use super::{image, program};
use crate::ffi::{Attribute, Handle, Out, required};
use crate::status::{Result, Status};
use crate::system::{System, call};

const FINALIZER: u16 = 0;
const IMAGES: u16 = 1;

/// The standard extensions, by number.
const NAMES: [&CStr; 4] = [
    c"HSA_EXTENSION_FINALIZER",
    c"HSA_EXTENSION_IMAGES",
    c"HSA_EXTENSION_PERFORMANCE_COUNTERS",
    c"HSA_EXTENSION_PROFILING_EVENTS",
];

/// Programs built with AMD's headers ask for these, and must hear "no" rather than an error.
const AMD_EXTENSIONS: [u16; 4] = [4, 0x200, 0x201, 0x202];

/// A bit for each extension, set if it is supported.
pub(crate) fn mask(has_images: bool) -> [u8; 128] {
    let mut mask = [0; 128];
    mask[0] = 1 << FINALIZER | u8::from(has_images) << IMAGES;
    mask
}

fn is_supported(extension: u16, major: u16, minor: u16) -> Result<bool> {
    let is_known = usize::from(extension) < NAMES.len() || AMD_EXTENSIONS.contains(&extension);
    Status::INVALID_ARGUMENT.unless(is_known)?;
    Ok(matches!(extension, FINALIZER | IMAGES) && (major, minor) == (1, 0))
}

fn agent_supports(system: &System, agent: Handle, extension: u16) -> Result<bool> {
    match extension {
        IMAGES => image::is_supported(system, agent),
        _ => Ok(system.kernel_agent(agent)?.is_some()),
    }
}

fn tell_major(is_supported: bool, minor: &Out<u16>, result: &Out<bool>) -> Result {
    minor.check()?;
    result.put(is_supported)?;
    if is_supported { minor.put(0) } else { Ok(()) }
}

/// Without `room`, the table is that of just this version.
fn fill_table(extension: u16, version: [u16; 2], room: Option<usize>, table: &Attribute) -> Result {
    table.check()?;
    Status::INVALID_ARGUMENT.unless(is_supported(extension, version[0], version[1])?)?;
    let functions = match (extension, room) {
        (IMAGES, None) => &image::function_table()[..image::FUNCTIONS_OF_1_0],
        (IMAGES, Some(_)) => &image::function_table(),
        _ => &program::function_table(),
    };
    let bytes: &[u8] = bytemuck::cast_slice(functions);
    table.set_bytes(&bytes[..bytes.len().min(room.unwrap_or(usize::MAX))])
}

export!(
    fn hsa_extension_get_name(extension: u16, name: Out<*const c_char>) -> Status {
        call(|_| name.put(required(NAMES.get(usize::from(extension)))?.as_ptr()))
    }

    fn hsa_system_extension_supported(
        extension: u16,
        major: u16,
        minor: u16,
        result: Out<bool>,
    ) -> Status {
        call(|_| result.put(is_supported(extension, major, minor)?))
    }

    fn hsa_system_major_extension_supported(
        extension: u16,
        major: u16,
        minor: Out<u16>,
        result: Out<bool>,
    ) -> Status {
        call(|_| tell_major(is_supported(extension, major, 0)?, &minor, &result))
    }

    fn hsa_agent_extension_supported(
        extension: u16,
        agent: Handle,
        major: u16,
        minor: u16,
        result: Out<bool>,
    ) -> Status {
        call(|system| {
            let suits_agent = agent_supports(system, agent, extension)?;
            result.put(is_supported(extension, major, minor)? && suits_agent)
        })
    }

    fn hsa_agent_major_extension_supported(
        extension: u16,
        agent: Handle,
        major: u16,
        minor: Out<u16>,
        result: Out<bool>,
    ) -> Status {
        call(|system| {
            let suits_agent = agent_supports(system, agent, extension)?;
            tell_major(
                is_supported(extension, major, 0)? && suits_agent,
                &minor,
                &result,
            )
        })
    }

    fn hsa_system_get_extension_table(
        extension: u16,
        major: u16,
        minor: u16,
        table: Attribute,
    ) -> Status {
        call(|_| fill_table(extension, [major, minor], None, &table))
    }

    fn hsa_system_get_major_extension_table(
        extension: u16,
        major: u16,
        room: usize,
        table: Attribute,
    ) -> Status {
        call(|_| fill_table(extension, [major, 0], Some(room), &table))
    }
);
