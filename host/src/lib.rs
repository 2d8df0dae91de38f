//! What a library needs to be a good guest in someone else's process.
//!
//! The program around us may have changed its floating-point state, may wait for POSIX signals and
//! may fork. This crate is internal to nyuzi-hsa, and its interface is not stable.
#![doc(hidden)]

mod floats;
mod fork;
mod interrupt;
mod mutex;
mod thread;

use std::fs::File;
use std::io::Write;
use std::os::fd::AsFd;

pub use floats::{DefaultFloats, with_callers_floats};
pub use fork::{FORKED, PerProcess, Process};
pub use interrupt::{Interrupts, exit_now};
pub use mutex::{Mutex, MutexGuard};
pub use thread::{ThreadId, spawn, spawn_scoped};

/// Writes to standard error in one piece, if anybody listens.
///
/// It goes around the standard library's lock, which stays locked in the child of a `fork` if
/// another thread was printing.
pub fn print_error(text: &str) {
    let mut stream = std::io::stderr();
    _ = match stream.as_fd().try_clone_to_owned() {
        Ok(descriptor) => File::from(descriptor).write_all(text.as_bytes()),
        Err(_) => stream.write_all(text.as_bytes()),
    };
}
