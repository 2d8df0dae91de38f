//! Telling the child of a `fork` from its parent.
//!
//! The child has a copy of all memory but only one thread. So nothing serves an inherited queue, and
//! a lock that another thread held stays locked. What is inherited is therefore refused and leaked.
#![allow(
    unsafe_code,
    reason = "a fork handler, and a value that is replaced without a lock"
)]

use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32};

/// Why something inherited is refused, as the end of a sentence about it.
pub const FORKED: &str = "belongs to the parent process, whose threads do not survive `fork`";

/// Grows in each child, and never changes otherwise.
static GENERATION: AtomicU32 = AtomicU32::new(0);

extern "C" fn in_child() {
    GENERATION.fetch_add(1, Relaxed);
}

/// The process in which something was made. Unlike a process id, it costs no system call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Process(u32);

impl Process {
    /// This process.
    pub fn current() -> Self {
        // A `Once` would stay locked if a fork came in the middle. Two handlers do no harm.
        static HAS_HANDLER: AtomicBool = AtomicBool::new(false);
        if !HAS_HANDLER.load(Acquire) {
            // SAFETY: the handler only changes an atomic, which is allowed after a fork.
            unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
            HAS_HANDLER.store(true, Release);
        }
        Self(GENERATION.load(Relaxed))
    }

    /// Whether it is an ancestor of this process, rather than this process itself.
    pub fn is_parent(self) -> bool {
        self.0 != GENERATION.load(Relaxed)
    }

    /// Whether this process is the child of one that had used the library.
    pub fn has_forked() -> bool {
        GENERATION.load(Relaxed) != 0
    }
}

/// A global value that starts afresh in the child of a `fork`.
pub struct PerProcess<T> {
    /// Null, or a box that is never freed.
    slot: AtomicPtr<(Process, T)>,
    _shares: PhantomData<T>,
}

impl<T: Default> PerProcess<T> {
    /// The value is made when it is first needed.
    #[allow(clippy::new_without_default, reason = "it is only for statics")]
    pub const fn new() -> Self {
        Self {
            slot: AtomicPtr::new(ptr::null_mut()),
            _shares: PhantomData,
        }
    }

    /// This process's value.
    pub fn get(&'static self) -> &'static T {
        loop {
            let seen = self.slot.load(Acquire);
            // SAFETY: the slot holds null or a box that is never freed, nor borrowed mutably.
            if let Some((process, value)) = unsafe { seen.as_ref() }
                && !process.is_parent()
            {
                return value;
            }
            // If another thread is quicker, this empty value is leaked.
            let fresh = Box::into_raw(Box::new((Process::current(), T::default())));
            _ = self.slot.compare_exchange(seen, fresh, AcqRel, Acquire);
        }
    }
}
