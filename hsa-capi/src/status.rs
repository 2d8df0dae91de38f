//! `hsa_status_t`.

use std::fmt::Display;

use capi_support::{StatusCode, complain};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
#[must_use]
pub(crate) struct Status(pub(crate) u32);

pub(crate) type Result<T = ()> = std::result::Result<T, Status>;

macro_rules! statuses {
    ($($prefix:literal { $($name:ident = $value:literal, $meaning:literal;)* })*) => {
        impl Status {
            $($(pub(crate) const $name: Self = Self($value);)*)*

            /// Its name and meaning, with a terminator.
            pub(crate) fn text(self) -> Option<&'static str> {
                match self {
                    $($(Self::$name => {
                        Some(concat!($prefix, stringify!($name), ": ", $meaning, "\0"))
                    })*)*
                    _ => None,
                }
            }
        }
    };
}

statuses! {
    "HSA_STATUS_" {
        SUCCESS = 0x0, "the call succeeded";
        INFO_BREAK = 0x1, "a callback ended the iteration early";
        ERROR = 0x1000, "an error occurred";
    }
    "HSA_STATUS_ERROR_" {
        INVALID_ARGUMENT = 0x1001, "an argument is null or out of range";
        INVALID_QUEUE_CREATION = 0x1002, "the agent has no such queues";
        INVALID_ALLOCATION = 0x1003, "that much memory cannot be had there";
        INVALID_AGENT = 0x1004, "there is no such agent";
        INVALID_REGION = 0x1005, "there is no such region";
        INVALID_SIGNAL = 0x1006, "there is no such signal";
        INVALID_QUEUE = 0x1007, "there is no such queue";
        OUT_OF_RESOURCES = 0x1008, "a resource has run out";
        INVALID_PACKET_FORMAT = 0x1009, "a packet is malformed";
        RESOURCE_FREE = 0x100a, "a resource could not be freed";
        NOT_INITIALIZED = 0x100b, "hsa_init has not been called";
        REFCOUNT_OVERFLOW = 0x100c, "hsa_init was called too often";
        INCOMPATIBLE_ARGUMENTS = 0x100d, "the arguments do not fit together";
        INVALID_INDEX = 0x100e, "an index is out of range";
        INVALID_ISA = 0x100f, "there is no such ISA";
        INVALID_CODE_OBJECT = 0x1010, "the code object is not valid";
        INVALID_EXECUTABLE = 0x1011, "there is no such executable";
        FROZEN_EXECUTABLE = 0x1012, "the executable is frozen";
        INVALID_SYMBOL_NAME = 0x1013, "no symbol has that name";
        VARIABLE_ALREADY_DEFINED = 0x1014, "a variable is defined twice";
        VARIABLE_UNDEFINED = 0x1015, "a variable is not defined";
        EXCEPTION = 0x1016, "a kernel faulted";
        INVALID_ISA_NAME = 0x1017, "no ISA has that name";
        INVALID_CODE_SYMBOL = 0x1018, "there is no such code symbol";
        INVALID_EXECUTABLE_SYMBOL = 0x1019, "there is no such symbol";
        INVALID_FILE = 0x1020, "the file cannot be read";
        INVALID_CODE_OBJECT_READER = 0x1021, "there is no such reader";
        INVALID_CACHE = 0x1022, "there is no such cache";
        INVALID_WAVEFRONT = 0x1023, "there is no such wavefront";
        INVALID_SIGNAL_GROUP = 0x1024, "there is no such signal group";
        INVALID_RUNTIME_STATE = 0x1025, "the runtime is in the wrong state";
        FATAL = 0x1026, "the runtime cannot go on";
    }
    "HSA_EXT_STATUS_ERROR_" {
        INVALID_PROGRAM = 0x2000, "there is no such program";
        INVALID_MODULE = 0x2001, "the module is not valid BRIG";
        INCOMPATIBLE_MODULE = 0x2002, "the module does not suit the program";
        MODULE_ALREADY_INCLUDED = 0x2003, "the program has that module";
        SYMBOL_MISMATCH = 0x2004, "modules disagree on a symbol";
        FINALIZATION_FAILED = 0x2005, "the program cannot be compiled";
        DIRECTIVE_MISMATCH = 0x2006, "control directives disagree";
        IMAGE_FORMAT_UNSUPPORTED = 0x3000, "the format is not supported";
        IMAGE_SIZE_UNSUPPORTED = 0x3001, "the size is not supported";
        IMAGE_PITCH_UNSUPPORTED = 0x3002, "the pitch is not supported";
        SAMPLER_DESCRIPTOR_UNSUPPORTED = 0x3003, "no such sampler is supported";
    }
}

impl Status {
    pub(crate) fn into_result(self) -> Result {
        self.unless(self == Self::SUCCESS)
    }

    /// Fails with this status unless the condition holds.
    pub(crate) fn unless(self, holds: bool) -> Result {
        if holds { Ok(()) } else { Err(self) }
    }

    /// Tells the user what a status cannot.
    pub(crate) fn because(self, reason: impl Display) -> Self {
        complain(reason);
        self
    }
}

impl StatusCode for Status {
    const BAD_POINTER: Self = Self::INVALID_ARGUMENT;
    const INTERNAL_ERROR: Self = Self::ERROR;
}
