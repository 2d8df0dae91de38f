//! HSA signals.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use host::{Mutex, PerProcess, Process};

use crate::wake::{self, Condition, Registration, WaitList};

/// Every living signal by its handle. Packets may hold any bits, so handles are looked up here
/// and never followed.
static SIGNALS: PerProcess<Mutex<BTreeMap<u64, Weak<Cell>>>> = PerProcess::new();

thread_local! {
    /// The signals that this thread last looked up, which spares it the lock. A weak reference
    /// keeps the address from being reused.
    static RECENT: RefCell<[Weak<Cell>; 16]> = const { RefCell::new([const { Weak::new() }; 16]) };
}

/// A 64-bit value that host threads and packet processors can change and wait for.
///
/// Clones are the same signal. Loads acquire and changes release. A wait ends if its condition holds
/// at any moment, even if the value changes again at once.
///
/// No packet changes a signal that the child of a `fork` has inherited. So there its handle leads
/// nowhere, and a wait that has no timeout panics rather than hang.
#[derive(Clone)]
pub struct Signal(Arc<Cell>);

/// Has a cache line to itself, with the value first.
#[repr(C, align(64))]
struct Cell {
    value: AtomicI64,
    waiters: WaitList,
    process: Process,
}

impl Signal {
    /// A signal with this value.
    pub fn new(value: i64) -> Self {
        let signal = Self(Arc::new(Cell {
            value: value.into(),
            waiters: WaitList::default(),
            process: Process::current(),
        }));
        SIGNALS
            .get()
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
        let look_up = || SIGNALS.get().lock().get(&handle).cloned();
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
        let cell = found.unwrap_or_else(|_| look_up()?.upgrade())?;
        (!cell.process.is_parent()).then_some(Self(cell))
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
    /// The operation must not block, nor use the signal in another way.
    ///
    /// ```
    /// # use std::sync::atomic::Ordering;
    /// let signal = packet_processor::Signal::new(0b110);
    /// signal.update(|value| value.fetch_xor(0b011, Ordering::Relaxed));
    /// assert_eq!(signal.load(), 0b101);
    /// ```
    pub fn update<T>(&self, operation: impl FnOnce(&AtomicI64) -> T) -> T {
        self.waiters()
            .change(|| operation(&self.0.value), || self.load())
    }

    /// The [`axi::SignalUpdater`] through which kernels reach signals.
    pub fn update_by_handle(handle: u64, change: &dyn Fn(u64) -> Option<u64>) -> Option<u64> {
        let signal = Self::from_handle(handle)?;
        let change = |old: i64| change(old as u64).map(|new| new as i64);
        // A mere load must wake nobody.
        let seen = signal.0.value.load(Ordering::SeqCst);
        if change(seen).is_none() {
            return Some(seen as u64);
        }
        let outcome =
            signal.update(|it| it.fetch_update(Ordering::SeqCst, Ordering::SeqCst, change));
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
        let (_, value) = Self::wait_any(&[(self, condition)], Some(timeout))?;
        Some(value)
    }

    /// As [`Self::wait_timeout`], but stays awake for as long as the value keeps changing.
    pub fn wait_actively(&self, condition: Condition, timeout: Duration) -> Option<i64> {
        let (_, value) = Self::wait_for(&[(self, condition)], Some(timeout), Some(self))?;
        Some(value)
    }

    /// Waits until one of several signals meets its condition, and returns its position and value.
    pub fn wait_any(
        conditions: &[(&Self, Condition)],
        timeout: Option<Duration>,
    ) -> Option<(usize, i64)> {
        Self::wait_for(conditions, timeout, None)
    }

    /// Spins briefly, stays awake while `followed` keeps changing, and then sleeps.
    fn wait_for(
        conditions: &[(&Self, Condition)],
        timeout: Option<Duration>,
        followed: Option<&Self>,
    ) -> Option<(usize, i64)> {
        let poll = || {
            let mut all = conditions.iter().enumerate();
            all.find_map(|(index, (signal, condition))| Some((index, signal.meets(*condition)?)))
        };
        if let Some(found) = poll() {
            return Some(found);
        }
        let first_value = followed.map_or(0, Self::load);
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let is_inherited = conditions.iter().any(|(it, _)| it.0.process.is_parent());
        assert!(
            deadline.is_some() || !is_inherited,
            "the signal {}",
            host::FORKED
        );

        // Registering would slow a quick answer down. A pulse that this short spin misses might as
        // well have come before the call.
        if let Some(found) = wake::spin(deadline, poll) {
            return Some(found);
        }
        let lists: Vec<_> = conditions
            .iter()
            .map(|&(signal, condition)| (signal.waiters(), Some(condition)))
            .collect();
        let registration = Registration::new(&lists);
        let poll = || registration.met().or_else(poll);
        let found = match followed {
            Some(signal) => wake::follow(deadline, first_value, || signal.load(), poll),
            None => poll(),
        };
        found.or_else(|| {
            registration.park_until(deadline);
            poll()
        })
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
            .get()
            .lock()
            .remove(&(std::ptr::from_mut(self).addr() as u64));
    }
}
