//! Waiting: spin briefly, then sleep.

mod protocol;

use std::sync::LazyLock;
use std::time::{Duration, Instant};

pub(crate) use protocol::{WaitList, poll_or_sleep};

/// What the protocol is built on. The model check puts `loom`'s versions in their place.
mod sync {
    pub(super) use std::sync::atomic::{AtomicBool, fence};
    pub(super) use std::thread::{Thread, current};
    use std::time::Instant;

    pub(super) use parking_lot::Mutex;

    pub(super) fn park_until(deadline: Option<Instant>) {
        match deadline {
            Some(at) => std::thread::park_timeout(at.saturating_duration_since(Instant::now())),
            None => std::thread::park(),
        }
    }
}

/// A little longer than waking a thread takes, so that two threads that answer each other both
/// stay awake. With one processor, spinning would only keep the other thread from answering.
static SPIN_TIME: LazyLock<Duration> = LazyLock::new(|| {
    let parallel = std::thread::available_parallelism().is_ok_and(|count| count.get() > 1);
    Duration::from_micros(if parallel { 100 } else { 0 })
});

/// Polls until that finds something, for a short while.
pub(crate) fn spin<T>(deadline: Option<Instant>, mut poll: impl FnMut() -> Option<T>) -> Option<T> {
    const POLLS_PER_CLOCK_READING: usize = 32;
    let mut end = None;
    loop {
        for _ in 0..POLLS_PER_CLOCK_READING {
            if let Some(found) = poll() {
                return Some(found);
            }
            std::hint::spin_loop();
        }
        let now = Instant::now();
        if now >= *end.get_or_insert(now + *SPIN_TIME) || deadline.is_some_and(|at| now >= at) {
            return None;
        }
    }
}

/// Polls until that finds something or the time is up. Whatever can change the answer must wake
/// one of `lists`.
pub(crate) fn wait<T>(
    lists: &[&WaitList],
    timeout: Option<Duration>,
    mut poll: impl FnMut() -> Option<T>,
) -> Option<T> {
    let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
    let mut found = spin(deadline, &mut poll);
    while found.is_none() && deadline.is_none_or(|at| Instant::now() < at) {
        found = poll().or_else(|| poll_or_sleep(lists, deadline, &mut poll));
    }
    found.or_else(poll)
}
