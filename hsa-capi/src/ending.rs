//! Writes profiles and sets the exit status when a program ends, whether it has shut down or not.

use std::io::Write;
use std::sync::Once;

use hsa_runtime::{Finding, Runtime};
use parking_lot::Mutex;

/// What has been found in all runtimes that have ended.
static FINDINGS: Mutex<Vec<Finding>> = Mutex::new(Vec::new());

/// Has the process's exit call [`conclude`] for a runtime that is still there.
pub(crate) fn watch_exit() {
    static ONCE: Once = Once::new();
    // SAFETY: `at_exit` is a function that cannot unwind, and the C library runs it before this
    // library is unloaded.
    ONCE.call_once(|| _ = unsafe { libc::atexit(at_exit) });
}

pub(crate) fn conclude(runtime: &Runtime) {
    FINDINGS.lock().extend(runtime.conclude());
}

extern "C" fn at_exit() {
    if let Some(system) = crate::system::current() {
        conclude(&system.runtime);
    }
    if let Some(summary) = Finding::summary(&FINDINGS.lock()) {
        _ = writeln!(std::io::stderr(), "nyuzi-hsa: {summary}");
        // SAFETY: a null stream means all streams. Only `_exit` can change the status by now.
        unsafe {
            libc::fflush(std::ptr::null_mut());
            libc::_exit(libc::EXIT_FAILURE);
        }
    }
}
