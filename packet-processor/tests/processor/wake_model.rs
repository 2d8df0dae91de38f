//! Checks the wake-up protocol's own source with `loom`, up to two preemptions deep. A lost wake-up
//! shows as a deadlock.

#[path = "../../src/wake/condition.rs"]
#[allow(dead_code, reason = "one kind of condition is enough here")]
#[allow(unreachable_pub, reason = "it is public in the library")]
mod condition;
#[path = "../../src/wake/protocol.rs"]
mod protocol;

use std::sync::Arc;

use condition::Condition;
use loom::sync::atomic::{AtomicU32, Ordering};
use protocol::{Registration, WaitList, poll_or_sleep};

mod sync {
    pub(super) use loom::sync::atomic::{AtomicBool, fence};
    use loom::sync::{Condvar, MutexGuard};

    #[derive(Default)]
    pub(super) struct Mutex<T>(loom::sync::Mutex<T>);

    impl<T> Mutex<T> {
        pub(super) fn lock(&self) -> MutexGuard<'_, T> {
            self.0.lock().unwrap()
        }
    }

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

        pub(super) fn park_until(&self, _deadline: Option<std::time::Instant>) {
            let mut is_woken = self.is_woken.lock();
            while !*is_woken {
                is_woken = self.condvar.wait(is_woken).unwrap();
            }
        }
    }
}

/// A signal's value, a slot's header with its doorbell, or a read index.
#[derive(Default)]
struct Watched {
    value: AtomicU32,
    waiters: WaitList,
}

impl Watched {
    fn increment(&self) {
        let add = || self.value.fetch_add(1, Ordering::Relaxed);
        self.waiters.change(add, || self.load());
    }

    fn load(&self) -> i64 {
        self.value.load(Ordering::Relaxed).into()
    }

    /// Sleeps until `condition` holds, or else `stopped` has changed.
    fn sleep_until(&self, condition: Condition, stopped: &Self) {
        let poll = || (condition.holds(self.load()) || stopped.load() != 0).then_some(());
        while poll_or_sleep(&[(&self.waiters, Some(condition))], poll).is_none() {}
    }
}

/// Sleeps until the values add up to `total`.
fn await_total(watched: &[&Watched], total: u32) {
    let lists: Vec<_> = watched.iter().map(|each| (&each.waiters, None)).collect();
    let sum = || {
        watched
            .iter()
            .map(|each| each.value.load(Ordering::Relaxed))
            .sum::<u32>()
    };
    while poll_or_sleep(&lists, || (sum() == total).then_some(())).is_none() {}
}

/// Runs each role on a thread of its own, and requires all to end.
fn model(roles: &'static [fn(&[Watched; 2])]) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(2);
    builder.check(|| {
        let shared = Arc::<[Watched; 2]>::default();
        let spawn = |role: &'static fn(&[Watched; 2])| {
            let shared = Arc::clone(&shared);
            loom::thread::spawn(move || role(&shared))
        };
        let threads: Vec<_> = roles[1..].iter().map(spawn).collect();
        roles[0](&shared);
        threads
            .into_iter()
            .for_each(|thread| thread.join().unwrap());
    });
}

#[test]
fn a_sleeper_hears_two_doorbells() {
    model(&[
        |[a, b]| await_total(&[a, b], 2),
        |[a, _]| a.increment(),
        |[_, b]| b.increment(),
    ]);
}

#[test]
fn two_sleepers_hear_one_signal() {
    model(&[
        |[a, _]| a.increment(),
        |[a, _]| await_total(&[a], 1),
        |[a, _]| await_total(&[a], 1),
    ]);
}

#[test]
fn a_producer_and_the_processor_wake_each_other_in_turn() {
    model(&[
        |[written, read]| {
            for count in 1..=2 {
                written.increment();
                await_total(&[read], count);
            }
        },
        |[written, read]| {
            for count in 1..=2 {
                await_total(&[written], count);
                read.increment();
            }
        },
    ]);
}

#[test]
fn a_sleeper_hears_the_change_that_meets_its_condition() {
    model(&[
        |[signal, never]| signal.sleep_until(Condition::AtLeast(2), never),
        |[signal, _]| signal.increment(),
        |[signal, _]| signal.increment(),
    ]);
}

#[test]
fn producers_hear_their_own_slot_come_free_or_the_queue_stop() {
    model(&[
        |[read, stopped]| {
            read.increment();
            stopped.value.store(1, Ordering::Relaxed);
            read.waiters.wake();
        },
        |[read, stopped]| read.sleep_until(Condition::AtLeast(1), stopped),
        |[read, stopped]| read.sleep_until(Condition::AtLeast(2), stopped),
    ]);
}

#[test]
fn a_waiter_gets_a_value_that_another_writer_undoes_at_once() {
    model(&[
        |[signal, start]| {
            let lists = [(&signal.waiters, Some(Condition::Equal(1)))];
            let registration = Registration::new(&lists);
            start.value.store(1, Ordering::Release);
            start.waiters.wake();
            registration.park_until(None);
            assert_eq!(registration.met(), Some((0, 1)));
        },
        increment_after_start,
        increment_after_start,
    ]);
}

fn increment_after_start([signal, start]: &[Watched; 2]) {
    await_total(&[start], 1);
    sync::fence(Ordering::Acquire);
    signal.increment();
}
