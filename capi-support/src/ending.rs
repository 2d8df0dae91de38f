//! Writes profiles and sets the exit status when a program ends, whether it has shut down or not.
#![allow(
    unsafe_code,
    reason = "only the C library knows when the process exits"
)]

use std::sync::OnceLock;

use host::{Mutex, PerProcess};
use hsa_runtime::{Finding, Runtime};

use crate::startup::{News, tell_launch};

/// What has been found in all runtimes that have ended. A forked child does not answer for its parent's.
static FINDINGS: PerProcess<Mutex<Vec<Finding>>> = PerProcess::new();

static CONCLUDE_REMAINING: OnceLock<fn()> = OnceLock::new();

/// Has the process's exit call `conclude_remaining`, which must [`conclude`] each runtime that is
/// still there. The process then fails if the checks have found anything. Only the first call counts.
pub fn watch_exit(conclude_remaining: fn()) {
    if CONCLUDE_REMAINING.set(conclude_remaining).is_ok() {
        // SAFETY: `at_exit` is a function that cannot unwind, and the C library runs it before this
        // library is unloaded.
        unsafe { libc::atexit(at_exit) };
    }
}

/// Writes the profile of a runtime that is ending, and keeps its findings.
pub fn conclude(runtime: &Runtime) {
    FINDINGS.get().lock().extend(runtime.conclude());
}

extern "C" fn at_exit() {
    let _floats = host::DefaultFloats::enter();
    if let Some(conclude_remaining) = CONCLUDE_REMAINING.get() {
        conclude_remaining();
    }
    if let Some(summary) = Finding::summary(&FINDINGS.get().lock()) {
        crate::complain(summary);
        tell_launch(News::Found);
        // SAFETY: a null stream means all streams. Only `_exit` can change the status by now.
        unsafe {
            libc::fflush(std::ptr::null_mut());
            libc::_exit(libc::EXIT_FAILURE);
        }
    }
}
