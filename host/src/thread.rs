//! The one way to start a thread.
//!
//! A new thread inherits its creator's floating-point environment and signal mask. Ours get the
//! default environment, and block POSIX signals so that those go to the program's own threads.
#![allow(unsafe_code, reason = "only the C library can change a signal mask")]

use std::os::unix::thread::JoinHandleExt;
use std::thread::{Builder, JoinHandle, Scope, ScopedJoinHandle};
use std::{io, mem, ptr};

use crate::floats::DefaultFloats;

/// Signals that a thread raises by its own instructions. Blocking one would skip its handler.
const SYNCHRONOUS_SIGNALS: [libc::c_int; 6] = [
    libc::SIGBUS,
    libc::SIGFPE,
    libc::SIGILL,
    libc::SIGSEGV,
    libc::SIGSYS,
    libc::SIGTRAP,
];

/// Starts a thread with this name.
pub fn spawn<T: Send + 'static>(
    name: &str,
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<JoinHandle<T>> {
    let _blocked = BlockedSignals::new();
    Builder::new().name(name.into()).spawn(|| run(work))
}

/// As [`spawn`], for a thread that ends with `scope`.
pub fn spawn_scoped<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    name: &str,
    work: impl FnOnce() -> T + Send + 'scope,
) -> io::Result<ScopedJoinHandle<'scope, T>> {
    let _blocked = BlockedSignals::new();
    let builder = Builder::new().name(name.into());
    builder.spawn_scoped(scope, || run(work))
}

fn run<T>(work: impl FnOnce() -> T) -> T {
    let _floats = DefaultFloats::enter();
    work()
}

/// Blocks signals in the creating thread, so that the new one is never open to them.
struct BlockedSignals {
    previous: libc::sigset_t,
}

impl BlockedSignals {
    fn new() -> Self {
        // SAFETY: any bits are a valid `sigset_t`, and each call gets pointers to live ones.
        unsafe {
            let mut blocked = mem::zeroed();
            libc::sigfillset(&raw mut blocked);
            for signal in SYNCHRONOUS_SIGNALS {
                libc::sigdelset(&raw mut blocked, signal);
            }
            let mut previous = mem::zeroed();
            libc::pthread_sigmask(libc::SIG_SETMASK, &raw const blocked, &raw mut previous);
            Self { previous }
        }
    }
}

impl Drop for BlockedSignals {
    fn drop(&mut self) {
        // SAFETY: the mask is the one that this thread had.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.previous, ptr::null_mut()) };
    }
}

/// Tells living threads apart. Unlike `std::thread::current`, it works in a thread's last destructors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ThreadId(usize);

impl ThreadId {
    /// That of the calling thread.
    pub fn current() -> Self {
        // SAFETY: it has no preconditions.
        Self(unsafe { libc::pthread_self() } as usize)
    }

    /// That of another thread.
    pub fn of<T>(thread: &JoinHandle<T>) -> Self {
        Self(thread.as_pthread_t() as usize)
    }
}
