//! Putting a thread to sleep.

use std::sync::{Condvar, PoisonError};
use std::time::Instant;

use host::Mutex;

/// Serves one sleep. `std::thread::park` would need the thread's own storage, which is gone when
/// its last destructors run, and those may wait for a signal too.
#[derive(Default)]
pub(super) struct Parker {
    is_woken: Mutex<bool>,
    condvar: Condvar,
}

impl Parker {
    pub(super) fn unpark(&self) {
        *self.is_woken.lock() = true;
        self.condvar.notify_one();
    }

    /// Returns once [`Self::unpark`] has been called, or the deadline has passed.
    pub(super) fn park_until(&self, deadline: Option<Instant>) {
        let is_woken = self.is_woken.lock();
        let sleeps_on = |is_woken: &mut bool| !*is_woken;
        match deadline {
            Some(deadline) => {
                let timeout = deadline.saturating_duration_since(Instant::now());
                let outcome = self
                    .condvar
                    .wait_timeout_while(is_woken, timeout, sleeps_on);
                drop(outcome.unwrap_or_else(PoisonError::into_inner));
            }
            None => {
                let outcome = self.condvar.wait_while(is_woken, sleeps_on);
                drop(outcome.unwrap_or_else(PoisonError::into_inner));
            }
        }
    }
}
