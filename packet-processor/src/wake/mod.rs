//! Waiting: spin briefly, then sleep.

mod condition;
mod protocol;

use std::cell::Cell;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

pub use condition::Condition;
use protocol::Interest;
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

thread_local! {
    /// How many of this thread's spins in a row have found nothing.
    static MISSES: Cell<u8> = const { Cell::new(0) };
}

/// Polls until that finds something, for a short while.
///
/// On a busy machine the thread that would answer may be waiting for this very processor. So each
/// miss halves the next spin, down to a few microseconds, until a spin pays or the count wraps.
pub(crate) fn spin<T>(deadline: Option<Instant>, mut poll: impl FnMut() -> Option<T>) -> Option<T> {
    const POLLS_PER_CLOCK_READING: usize = 32;
    const MAX_HALVINGS: u8 = 5;
    if let Some(found) = poll() {
        return Some(found);
    }
    let misses = MISSES.get();
    let end = Instant::now() + *SPIN_TIME / (1 << misses.min(MAX_HALVINGS));
    let end = deadline.map_or(end, |deadline| deadline.min(end));
    while Instant::now() < end {
        for _ in 0..POLLS_PER_CLOCK_READING {
            std::hint::spin_loop();
            if let Some(found) = poll() {
                MISSES.set(0);
                return Some(found);
            }
        }
    }
    MISSES.set(misses.wrapping_add(1));
    None
}

/// Goes on polling for as long as `value` keeps changing from `last`, which shows that whoever will
/// answer is running. Polls are sparse, as each takes the value's cache line from that thread.
pub(crate) fn follow<T>(
    deadline: Option<Instant>,
    mut last: i64,
    value: impl Fn() -> i64,
    mut poll: impl FnMut() -> Option<T>,
) -> Option<T> {
    const PAUSES_PER_POLL: usize = 64;
    let mut end = Instant::now();
    loop {
        let (found, now) = (poll(), Instant::now());
        if std::mem::replace(&mut last, value()) != last {
            end = now + *SPIN_TIME;
        }
        if found.is_some() {
            MISSES.set(0);
        }
        if found.is_some() || now >= deadline.map_or(end, |deadline| deadline.min(end)) {
            return found;
        }
        (0..PAUSES_PER_POLL).for_each(|_| std::hint::spin_loop());
    }
}

/// Polls until that finds something or the time is up. Whatever can change the answer must wake
/// one of `lists`.
pub(crate) fn wait<T>(
    lists: &[Interest],
    timeout: Option<Duration>,
    mut poll: impl FnMut() -> Option<T>,
) -> Option<T> {
    let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
    spin(deadline, &mut poll).or_else(|| sleep(lists, deadline, poll))
}

/// As [`wait`], without spinning first.
pub(crate) fn sleep<T>(
    lists: &[Interest],
    deadline: Option<Instant>,
    mut poll: impl FnMut() -> Option<T>,
) -> Option<T> {
    let mut found = None;
    while found.is_none() && deadline.is_none_or(|at| Instant::now() < at) {
        found = poll().or_else(|| poll_or_sleep(lists, deadline, &mut poll));
    }
    found.or_else(poll)
}
