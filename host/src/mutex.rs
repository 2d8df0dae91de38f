//! A lock that does not hang the child of a `fork`.

use std::fmt;
pub use std::sync::MutexGuard;
use std::sync::{PoisonError, TryLockError};
use std::time::{Duration, Instant};

use crate::fork::{FORKED, Process};

/// After this long, whoever holds an inherited lock is taken to be a thread of the parent.
const PATIENCE: Duration = Duration::from_secs(2);

/// The standard library's lock, without poisoning.
///
/// `parking_lot` will not do: its global table of sleeping threads is stale after a fork, which can
/// hang even the child's own locks.
pub struct Mutex<T> {
    process: Process,
    inner: std::sync::Mutex<T>,
}

impl<T> Mutex<T> {
    /// An unlocked one.
    pub fn new(value: T) -> Self {
        Self {
            process: Process::current(),
            inner: std::sync::Mutex::new(value),
        }
    }

    /// Waits for the lock.
    ///
    /// # Panics
    /// If a thread of the parent process held it at the fork, so that it would never come free.
    #[inline]
    pub fn lock(&self) -> MutexGuard<'_, T> {
        if self.process.is_parent() {
            return self.lock_inherited();
        }
        self.inner.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// For destructors, which leave the parent's state alone in the child of a `fork`.
    pub fn lock_unless_inherited(&self) -> Option<MutexGuard<'_, T>> {
        (!self.process.is_parent()).then(|| self.lock())
    }

    #[cold]
    fn lock_inherited(&self) -> MutexGuard<'_, T> {
        let start = Instant::now();
        loop {
            match self.inner.try_lock() {
                Ok(guard) => return guard,
                Err(TryLockError::Poisoned(error)) => return error.into_inner(),
                Err(TryLockError::WouldBlock) => std::thread::yield_now(),
            }
            assert!(start.elapsed() < PATIENCE, "this object {FORKED}");
        }
    }

    /// The value, which nobody else can be using.
    pub fn get_mut(&mut self) -> &mut T {
        self.inner.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T: Default> Default for Mutex<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T: fmt::Debug> fmt::Debug for Mutex<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.fmt(formatter)
    }
}
