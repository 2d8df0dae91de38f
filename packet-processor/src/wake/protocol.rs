//! The wake-up protocol: every sleep in the system goes through here.
//!
//! A writer changes something and then looks for sleepers. A sleeper enlists and then looks for the
//! change. Each has a sequentially consistent fence between its two steps, so at least one sees the
//! other and no wake-up is lost. With nobody asleep, a writer takes no lock and makes no system call.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Instant;

use super::sync::{AtomicBool, Mutex, Thread, current, fence, park_until};

/// The threads that sleep until something changes.
#[derive(Default)]
pub(crate) struct WaitList {
    occupied: AtomicBool,
    sleepers: Mutex<Vec<Thread>>,
}

impl WaitList {
    /// To be called after each change.
    pub(crate) fn wake(&self) {
        fence(SeqCst);
        if self.occupied.load(Relaxed) {
            self.edit(std::mem::take).iter().for_each(Thread::unpark);
        }
    }

    fn edit<T>(&self, change: impl FnOnce(&mut Vec<Thread>) -> T) -> T {
        let mut sleepers = self.sleepers.lock();
        let result = change(&mut sleepers);
        self.occupied.store(!sleepers.is_empty(), Relaxed);
        result
    }
}

/// Polls once and, if that finds nothing, sleeps until one of `lists` is woken or the deadline
/// passes. It may return early, so the caller loops. A poll that parks must find something.
pub(crate) fn poll_or_sleep<T>(
    lists: &[&WaitList],
    deadline: Option<Instant>,
    poll: impl FnOnce() -> Option<T>,
) -> Option<T> {
    let this = current();
    for list in lists {
        list.edit(|sleepers| sleepers.push(this.clone()));
    }
    fence(SeqCst);
    let found = poll();
    if found.is_none() {
        park_until(deadline);
    }
    for list in lists {
        list.edit(|sleepers| sleepers.retain(|thread| thread.id() != this.id()));
    }
    found
}
