//! The wake-up protocol: every sleep in the system goes through here.
//!
//! A writer changes something and then looks for waiters. A waiter registers and then looks for the
//! change. Each has a sequentially consistent fence between its two steps, so at least one sees the
//! other and no wake-up is lost. With nobody waiting, a writer takes no lock and makes no system call.
//!
//! A value may be changed again before its waiter runs. So the writer hands over the value that met
//! the condition, and a short pulse still ends the wait.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Instant;

use super::Condition;
use super::sync::{AtomicBool, Mutex, Parker, fence};

/// The threads that wait until something changes.
#[derive(Default)]
pub(crate) struct WaitList {
    occupied: AtomicBool,
    entries: Mutex<Vec<Entry>>,
}

struct Entry {
    waiter: Arc<Waiter>,
    /// Which of the waiter's lists this is.
    position: usize,
    /// None if any change concerns it.
    condition: Option<Condition>,
}

#[derive(Default)]
struct Waiter {
    parker: Parker,
    /// The position of the first list whose value met its condition, and that value.
    met: Mutex<Option<(usize, i64)>>,
}

/// A list to wait on, and what its value must come to.
pub(crate) type Interest<'a> = (&'a WaitList, Option<Condition>);

impl WaitList {
    /// To be called after a change that concerns every waiter.
    pub(crate) fn wake(&self) {
        if self.has_waiters() {
            unpark(self.edit(std::mem::take));
        }
    }

    /// To be called after each change of a value. A wake-up costs more than several dispatches, so
    /// those whom the value does not satisfy sleep on.
    pub(crate) fn wake_for(&self, value: impl FnOnce() -> i64) {
        if self.has_waiters() {
            // Read under the lock, or it could be older than a wait that has just begun.
            unpark(self.edit(|entries| take_satisfied(entries, value())));
        }
    }

    /// Changes a value by `write` and then does as [`Self::wake_for`]. While anybody waits, writers
    /// take turns, so that none undoes a change before it has been looked at.
    pub(crate) fn change<T>(&self, write: impl FnOnce() -> T, value: impl FnOnce() -> i64) -> T {
        if !self.occupied.load(Relaxed) {
            let result = write();
            self.wake_for(value);
            return result;
        }
        let (result, satisfied) = self.edit(|entries| {
            let result = write();
            (result, take_satisfied(entries, value()))
        });
        unpark(satisfied);
        result
    }

    fn has_waiters(&self) -> bool {
        fence(SeqCst);
        self.occupied.load(Relaxed)
    }

    fn edit<T>(&self, change: impl FnOnce(&mut Vec<Entry>) -> T) -> T {
        let mut entries = self.entries.lock();
        let result = change(&mut entries);
        self.occupied.store(!entries.is_empty(), Relaxed);
        result
    }
}

/// Takes out the entries that `value` satisfies, and hands it to their waiters.
fn take_satisfied(entries: &mut Vec<Entry>, value: i64) -> Vec<Entry> {
    let is_satisfied = |entry: &Entry| entry.condition.is_none_or(|it| it.holds(value));
    // So it goes for each packet but the last of those that share a completion signal.
    if !entries.iter().any(is_satisfied) {
        return Vec::new();
    }
    let satisfied: Vec<_> = entries.extract_if(.., |it| is_satisfied(it)).collect();
    for entry in satisfied.iter().filter(|it| it.condition.is_some()) {
        entry
            .waiter
            .met
            .lock()
            .get_or_insert((entry.position, value));
    }
    satisfied
}

fn unpark(entries: Vec<Entry>) {
    entries
        .iter()
        .for_each(|entry| entry.waiter.parker.unpark());
}

/// A thread's entries in some lists. It must poll once after making this, before it parks.
pub(crate) struct Registration<'a> {
    lists: &'a [Interest<'a>],
    waiter: Arc<Waiter>,
}

impl<'a> Registration<'a> {
    pub(crate) fn new(lists: &'a [Interest<'a>]) -> Self {
        let waiter = Arc::new(Waiter::default());
        for (position, &(list, condition)) in lists.iter().enumerate() {
            let entry = Entry {
                waiter: Arc::clone(&waiter),
                position,
                condition,
            };
            list.edit(|entries| entries.push(entry));
        }
        fence(SeqCst);
        Self { lists, waiter }
    }

    /// The position of a list whose value has met its condition since, and that value.
    pub(crate) fn met(&self) -> Option<(usize, i64)> {
        *self.waiter.met.lock()
    }

    /// Sleeps until one of its lists has been woken, or the deadline has passed.
    pub(crate) fn park_until(&self, deadline: Option<Instant>) {
        self.waiter.parker.park_until(deadline);
    }
}

impl Drop for Registration<'_> {
    fn drop(&mut self) {
        for (list, _) in self.lists {
            list.edit(|entries| entries.retain(|it| !Arc::ptr_eq(&it.waiter, &self.waiter)));
        }
    }
}

/// Polls once and, if that finds nothing, sleeps until one of `lists` is woken. The caller loops.
pub(crate) fn poll_or_sleep<T>(lists: &[Interest], poll: impl FnOnce() -> Option<T>) -> Option<T> {
    let registration = Registration::new(lists);
    let found = poll();
    if found.is_none() {
        registration.park_until(None);
    }
    found
}
