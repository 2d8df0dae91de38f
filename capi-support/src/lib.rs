//! What any C library over `hsa-runtime` needs: C's pointers, handles, memory, the frame of a call, the
//! runtime's start and the end of the process. It knows no API's status codes or objects.
//!
//! This crate is internal to nyuzi-hsa, and its interface is not stable.
#![doc(hidden)]

pub mod ending;
pub mod ffi;
pub mod handles;
pub mod memory;
pub mod startup;

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// The status codes of a C API.
pub trait StatusCode: Copy {
    /// The answer to a null or misaligned pointer.
    const BAD_POINTER: Self;
    /// The answer to a panic.
    const INTERNAL_ERROR: Self;
}

/// Runs the body of an exported function. It keeps the program's floating-point state from the
/// body, and a panic from the program.
pub fn guard<T, S: StatusCode>(body: impl FnOnce() -> Result<T, S>) -> Result<T, S> {
    let _floats = host::DefaultFloats::enter();
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|_| {
        complain("the call failed through a fault in the library");
        Err(S::INTERNAL_ERROR)
    })
}

/// Tells the user what a status code cannot.
pub fn complain(reason: impl Display) {
    host::print_error(&format!("nyuzi-hsa: {reason}\n"));
}
