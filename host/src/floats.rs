//! The floating-point environment: the rounding mode, flushing to zero, traps and sticky flags.
//!
//! Rust code assumes the default one, and the emulator computes with the host's unit. A program that
//! was linked with `-ffast-math`, or that has called `fesetround`, has another.
#![allow(unsafe_code, reason = "only the C library can change the environment")]

use std::cell::Cell;
use std::ffi::c_int;
use std::marker::PhantomData;

/// Room for any system's `fenv_t`.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Environment([u8; 64]);

unsafe extern "C" {
    fn fegetenv(environment: *mut Environment) -> c_int;
    fn fesetenv(environment: *const Environment) -> c_int;
    #[cfg(target_vendor = "apple")]
    static _FE_DFL_ENV: u8;
}

thread_local! {
    /// The program's environment, while the default one is in force. It has no destructor, so it
    /// serves a thread to its very end.
    static CALLERS: Cell<Option<Environment>> = const { Cell::new(None) };
}

fn set_callers_aside() {
    #[cfg(target_vendor = "apple")]
    let default = (&raw const _FE_DFL_ENV).cast();
    #[cfg(not(target_vendor = "apple"))]
    let default = std::ptr::without_provenance(usize::MAX);
    let mut callers = Environment([0; 64]);
    // SAFETY: `callers` has room for an `fenv_t`, and `default` is the system's `FE_DFL_ENV`.
    unsafe {
        fegetenv(&raw mut callers);
        fesetenv(default);
    }
    CALLERS.set(Some(callers));
}

/// Returns false if the program's environment was in force already.
fn restore_callers() -> bool {
    let Some(callers) = CALLERS.take() else {
        return false;
    };
    // SAFETY: `fegetenv` has filled it on this thread.
    unsafe { fesetenv(&raw const callers) };
    true
}

/// Keeps this thread in the default environment until it is dropped, and then restores the
/// program's, sticky flags included. Every public function that computes with floats begins with one.
#[must_use = "dropping it restores the program's environment"]
pub struct DefaultFloats {
    is_outermost: bool,
    _stays_on_its_thread: PhantomData<*const ()>,
}

impl DefaultFloats {
    /// Inside another, this costs next to nothing.
    pub fn enter() -> Self {
        let is_outermost = CALLERS.get().is_none();
        if is_outermost {
            set_callers_aside();
        }
        Self {
            is_outermost,
            _stays_on_its_thread: PhantomData,
        }
    }
}

impl Drop for DefaultFloats {
    fn drop(&mut self) {
        if self.is_outermost {
            restore_callers();
        }
    }
}

/// Runs a callback of the program in the program's own environment, which it may change.
pub fn with_callers_floats<T>(callback: impl FnOnce() -> T) -> T {
    let was_set_aside = restore_callers();
    let result = callback();
    if was_set_aside {
        set_callers_aside();
    }
    result
}
