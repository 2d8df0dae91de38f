//! HSA signals.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::wake::{self, Condition, WaitList};

/// Every living signal by its handle. Packets may hold any bits, so handles are looked up here
/// and never followed.
static SIGNALS: Mutex<BTreeMap<u64, Weak<Cell>>> = Mutex::new(BTreeMap::new());

thread_local! {
    /// The signals that this thread last looked up, which spares it the lock. A weak reference
    /// keeps the address from being reused.
    static RECENT: RefCell<[Weak<Cell>; 16]> = const { RefCell::new([const { Weak::new() }; 16]) };
}

/// A 64-bit value that host threads and packet processors can change and wait for.
///
/// Clones are the same signal. Loads acquire and changes release.
#[derive(Clone)]
pub struct Signal(Arc<Cell>);

/// Has a cache line to itself, with the value first.
#[repr(C, align(64))]
struct Cell {
    value: AtomicI64,
    waiters: WaitList,
}

impl Signal {
    /// A signal with this value.
    pub fn new(value: i64) -> Self {
        let signal = Self(Arc::new(Cell {
            value: value.into(),
            waiters: WaitList::default(),
        }));
        SIGNALS
            .lock()
            .insert(signal.handle(), Arc::downgrade(&signal.0));
        signal
    }

    /// What stands for it in a packet: the address of its value. The signal must be kept alive
    /// until the packet processor has read that packet.
    pub fn handle(&self) -> u64 {
        Arc::as_ptr(&self.0).expose_provenance() as u64
    }

    /// The living signal with this handle.
    pub fn from_handle(handle: u64) -> Option<Self> {
        let look_up = || SIGNALS.lock().get(&handle).cloned();
        let recall = |recent: &RefCell<[Weak<Cell>; 16]>| {
            let hash = handle.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 60;
            let entry = &mut recent.borrow_mut()[hash as usize];
            if entry.as_ptr().addr() as u64 != handle {
                *entry = look_up()?;
            }
            entry.upgrade()
        };
        // A thread's own storage is gone while it exits.
        let found = RECENT.try_with(recall);
        found.unwrap_or_else(|_| look_up()?.upgrade()).map(Self)
    }

    /// Its value.
    pub fn load(&self) -> i64 {
        self.0.value.load(Ordering::Acquire)
    }

    /// Sets its value.
    pub fn store(&self, value: i64) {
        self.update(|atomic| atomic.store(value, Ordering::Release));
    }

    /// Sets its value without waking anybody.
    pub fn store_silently(&self, value: i64) {
        self.0.value.store(value, Ordering::Release);
    }

    /// Adds to its value, wrapping, and returns the old one.
    pub fn add(&self, amount: i64) -> i64 {
        self.update(|atomic| atomic.fetch_add(amount, Ordering::AcqRel))
    }

    /// Subtracts from its value, wrapping, and returns the old one.
    pub fn subtract(&self, amount: i64) -> i64 {
        self.update(|atomic| atomic.fetch_sub(amount, Ordering::AcqRel))
    }

    /// Applies any atomic operation, in any memory order, and then wakes those that it satisfies.
    ///
    /// ```
    /// # use std::sync::atomic::Ordering;
    /// let signal = packet_processor::Signal::new(0b110);
    /// signal.update(|value| value.fetch_xor(0b011, Ordering::Relaxed));
    /// assert_eq!(signal.load(), 0b101);
    /// ```
    pub fn update<T>(&self, operation: impl FnOnce(&AtomicI64) -> T) -> T {
        let result = operation(&self.0.value);
        self.wake_waiters();
        result
    }

    /// The [`axi::SignalUpdater`] through which kernels reach signals.
    pub fn update_by_handle(handle: u64, change: &dyn Fn(u64) -> Option<u64>) -> Option<u64> {
        let signal = Self::from_handle(handle)?;
        let change = |old: i64| change(old as u64).map(|new| new as i64);
        let outcome = signal
            .0
            .value
            .fetch_update(Ordering::SeqCst, Ordering::SeqCst, change);
        if outcome.is_ok() {
            signal.wake_waiters();
        }
        Some(outcome.unwrap_or_else(|old| old) as u64)
    }

    /// Waits until the condition holds, and returns the value that met it.
    pub fn wait(&self, condition: Condition) -> i64 {
        loop {
            if let Some(value) = self.wait_timeout(condition, Duration::MAX) {
                return value;
            }
        }
    }

    /// As [`Self::wait`], but gives up after `timeout`.
    pub fn wait_timeout(&self, condition: Condition, timeout: Duration) -> Option<i64> {
        let poll = || self.meets(condition);
        let lists = [(self.waiters(), Some(condition))];
        poll().or_else(|| wake::wait(&lists, Some(timeout), poll))
    }

    /// As [`Self::wait_timeout`], but stays awake for as long as the value keeps changing.
    pub fn wait_actively(&self, condition: Condition, timeout: Duration) -> Option<i64> {
        let first = self.load();
        if condition.holds(first) {
            return Some(first);
        }
        let (deadline, poll) = (Instant::now().checked_add(timeout), || {
            self.meets(condition)
        });
        wake::spin(deadline, poll)
            .or_else(|| wake::follow(deadline, first, || self.load(), poll))
            .or_else(|| wake::sleep(&[(self.waiters(), Some(condition))], deadline, poll))
    }

    /// Waits until one of several signals meets its condition, and returns its position and value.
    pub fn wait_any(
        conditions: &[(&Self, Condition)],
        timeout: Option<Duration>,
    ) -> Option<(usize, i64)> {
        let lists: Vec<_> = conditions
            .iter()
            .map(|&(signal, condition)| (signal.waiters(), Some(condition)))
            .collect();
        wake::wait(&lists, timeout, || {
            let mut all = conditions.iter().enumerate();
            all.find_map(|(index, (signal, condition))| Some((index, signal.meets(*condition)?)))
        })
    }

    fn wake_waiters(&self) {
        self.0.waiters.wake_for(|| self.load());
    }

    fn meets(&self, condition: Condition) -> Option<i64> {
        Some(self.load()).filter(|&value| condition.holds(value))
    }

    pub(crate) fn waiters(&self) -> &WaitList {
        &self.0.waiters
    }
}

impl fmt::Debug for Signal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Signal").field(&self.load()).finish()
    }
}

impl Drop for Cell {
    fn drop(&mut self) {
        SIGNALS
            .lock()
            .remove(&(std::ptr::from_mut(self).addr() as u64));
    }
}
