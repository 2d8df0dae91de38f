//! OpenCL's error codes, whose values are in `cl`.

use std::fmt::Display;

use crate::cl::{CL_INVALID_VALUE, CL_OUT_OF_HOST_MEMORY};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Status(pub(crate) i32);

pub(crate) type Result<T = (), E = Status> = std::result::Result<T, E>;

impl Status {
    /// Fails with this status unless a condition holds.
    pub(crate) fn unless(self, holds: bool) -> Result {
        if holds { Ok(()) } else { Err(self) }
    }

    /// Prints what the code cannot say.
    pub(crate) fn because(self, reason: impl Display) -> Self {
        capi_support::complain(reason);
        self
    }
}

impl capi_support::StatusCode for Status {
    const BAD_POINTER: Self = CL_INVALID_VALUE;
    const INTERNAL_ERROR: Self = CL_OUT_OF_HOST_MEMORY;
}
