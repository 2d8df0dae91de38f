//! The wake-up protocol: every sleep in the system goes through here.
//!
//! A writer changes something and then looks for sleepers. A sleeper enlists and then looks for the
//! change. Each has a sequentially consistent fence between its two steps, so at least one sees the
//! other and no wake-up is lost. With nobody asleep, a writer takes no lock and makes no system call.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Instant;

use super::Condition;
use super::sync::{AtomicBool, Mutex, Thread, current, fence, park_until};

/// The threads that sleep until something changes.
#[derive(Default)]
pub(crate) struct WaitList {
    occupied: AtomicBool,
    sleepers: Mutex<Vec<Sleeper>>,
}

struct Sleeper {
    thread: Thread,
    /// None if any change concerns it.
    condition: Option<Condition>,
}

/// A list to sleep on, and what its value must come to.
pub(crate) type Interest<'a> = (&'a WaitList, Option<Condition>);

impl WaitList {
    /// To be called after a change that concerns every sleeper.
    pub(crate) fn wake(&self) {
        self.wake_chosen(|_| true);
    }

    /// To be called after each change of a value. A wake-up costs more than several dispatches, so
    /// those whom the value does not satisfy sleep on.
    pub(crate) fn wake_for(&self, value: impl Fn() -> i64) {
        self.wake_chosen(|condition| condition.holds(value()));
    }

    fn wake_chosen(&self, is_met: impl Fn(Condition) -> bool) {
        fence(SeqCst);
        if self.occupied.load(Relaxed) {
            let is_due = |sleeper: &mut Sleeper| sleeper.condition.is_none_or(&is_met);
            let due: Vec<_> = self.edit(|sleepers| sleepers.extract_if(.., is_due).collect());
            due.iter().for_each(|sleeper| sleeper.thread.unpark());
        }
    }

    fn edit<T>(&self, change: impl FnOnce(&mut Vec<Sleeper>) -> T) -> T {
        let mut sleepers = self.sleepers.lock();
        let result = change(&mut sleepers);
        self.occupied.store(!sleepers.is_empty(), Relaxed);
        result
    }
}

/// Polls once and, if that finds nothing, sleeps until one of `lists` is woken or the deadline
/// passes. It may return early, so the caller loops. A poll that parks must find something.
pub(crate) fn poll_or_sleep<T>(
    lists: &[Interest],
    deadline: Option<Instant>,
    poll: impl FnOnce() -> Option<T>,
) -> Option<T> {
    let this = current();
    for &(list, condition) in lists {
        let thread = this.clone();
        list.edit(|sleepers| sleepers.push(Sleeper { thread, condition }));
    }
    fence(SeqCst);
    let found = poll();
    if found.is_none() {
        park_until(deadline);
    }
    for (list, _) in lists {
        list.edit(|sleepers| sleepers.retain(|it| it.thread.id() != this.id()));
    }
    found
}
