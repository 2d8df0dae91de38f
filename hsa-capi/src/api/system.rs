//! Starting, stopping and asking about the system.

use std::ffi::c_char;

use super::extension;
use crate::ffi::{Attribute, Out, required};
use crate::objects::isa;
use crate::status::Status;
use crate::system::{self, VERSION, call, guard};

export!(
    fn hsa_init() -> Status {
        guard(system::retain)
    }

    fn hsa_shut_down() -> Status {
        guard(system::release)
    }

    fn hsa_status_string(status: Status, text: Out<*const c_char>) -> Status {
        call(|_| text.put(required(status.text())?.as_ptr().cast()))
    }

    fn hsa_system_get_info(attribute: u32, value: Attribute) -> Status {
        const VERSION_MAJOR: u32 = 0;
        const VERSION_MINOR: u32 = 1;
        const TIMESTAMP: u32 = 2;
        const TIMESTAMP_FREQUENCY: u32 = 3;
        const SIGNAL_MAX_WAIT: u32 = 4;
        const ENDIANNESS: u32 = 5;
        const MACHINE_MODEL: u32 = 6;
        const EXTENSIONS: u32 = 7;
        call(|_| match attribute {
            VERSION_MAJOR => value.set(VERSION[0]),
            VERSION_MINOR => value.set(VERSION[1]),
            TIMESTAMP => value.set(axi::timestamp()),
            TIMESTAMP_FREQUENCY => value.set(axi::TIMESTAMP_HERTZ),
            SIGNAL_MAX_WAIT => value.set(u64::MAX),
            ENDIANNESS => value.set(u32::from(cfg!(target_endian = "big"))),
            MACHINE_MODEL => value.set(isa::LARGE_MODEL),
            EXTENSIONS => value.set_bytes(&extension::mask(true)),
            _ => Err(Status::INVALID_ARGUMENT),
        })
    }
);
