//! Waiting: spin briefly, then sleep.

mod condition;
mod parker;
mod protocol;

use std::cell::Cell;
use std::time::{Duration, Instant};

pub use condition::Condition;
use host::PerProcess;
use protocol::Interest;
pub(crate) use protocol::{Registration, WaitList, poll_or_sleep};

/// What the protocol is built on. The model check puts `loom`'s versions in their place.
mod sync {
    pub(super) use std::sync::atomic::{AtomicBool, fence};

    pub(super) use host::Mutex;

    pub(super) use super::parker::Parker;
}

/// A little longer than waking a thread takes, so that two threads that answer each other both
/// stay awake. With one processor, spinning would only keep the other thread from answering.
fn spin_time() -> Duration {
    // Unlike a `LazyLock`, this cannot be left half made by a fork.
    static SPIN_TIME: PerProcess<SpinTime> = PerProcess::new();
    SPIN_TIME.get().0
}

struct SpinTime(Duration);

impl Default for SpinTime {
    fn default() -> Self {
        let parallel = std::thread::available_parallelism().is_ok_and(|count| count.get() > 1);
        Self(Duration::from_micros(if parallel { 100 } else { 0 }))
    }
}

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
    let end = Instant::now() + spin_time() / (1 << misses.min(MAX_HALVINGS));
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
        let found = poll();
        let now = Instant::now();
        if std::mem::replace(&mut last, value()) != last {
            end = now + spin_time();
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

/// Polls until that finds something. Whatever can change the answer must wake one of `lists`.
pub(crate) fn wait<T>(lists: &[Interest], mut poll: impl FnMut() -> Option<T>) -> T {
    let mut found = spin(None, &mut poll);
    loop {
        if let Some(found) = found {
            return found;
        }
        found = poll_or_sleep(lists, &mut poll).or_else(&mut poll);
    }
}
