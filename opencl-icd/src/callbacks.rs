//! Calls the program's callbacks. A thread that runs a device's job never does, since one may wait for that device.

use std::cell::Cell;
use std::io;
use std::sync::mpsc::{self, Sender};
use std::sync::{Condvar, PoisonError};
use std::time::Duration;

use host::Mutex;

use crate::cl::CL_INVALID_VALUE;
use crate::handles::Handle;
use crate::memory::Pointer;
use crate::status::Result;

pub(crate) type Callback = Box<dyn FnOnce() + Send>;

/// A function that is told about an object.
pub(crate) type Notify = extern "C" fn(object: Handle, user_data: Pointer);

/// How long a call waits for callbacks. One may be waiting for a lock that the caller holds.
const PATIENCE: Duration = Duration::from_secs(1);

thread_local! {
    static DELEGATE: Cell<Option<&'static CallbackThread>> = const { Cell::new(None) };
    static IS_CALLBACK_THREAD: Cell<bool> = const { Cell::new(false) };
}

/// A thread that runs the callbacks that it is sent, in order.
pub(crate) struct CallbackThread {
    sender: Sender<Callback>,
    progress: Mutex<Progress>,
    has_progressed: Condvar,
}

#[derive(Default)]
struct Progress {
    sent: u64,
    done: u64,
    /// Whether somebody has waited in vain for the callback that is running.
    is_stuck: bool,
}

impl CallbackThread {
    /// It lasts until the exit.
    pub(crate) fn start() -> io::Result<&'static Self> {
        let (sender, receiver) = mpsc::channel::<Callback>();
        let thread: &Self = Box::leak(Box::new(Self {
            sender,
            progress: Mutex::default(),
            has_progressed: Condvar::new(),
        }));
        host::spawn("cl-callbacks", move || {
            IS_CALLBACK_THREAD.set(true);
            for callback in receiver {
                callback();
                let mut progress = thread.progress.lock();
                progress.done += 1;
                progress.is_stuck = false;
                thread.has_progressed.notify_all();
            }
        })?;
        Ok(thread)
    }

    fn send(&self, callback: Callback) {
        let mut progress = self.progress.lock();
        progress.sent += 1;
        _ = self.sender.send(callback);
    }

    /// Calls `work`, and runs the callbacks that become due in it.
    pub(crate) fn takes_over(&'static self, work: impl FnOnce()) {
        let outer = DELEGATE.replace(Some(self));
        work();
        DELEGATE.set(outer);
    }

    /// Waits for the callbacks that are due. OpenCL lets them come late, but programs look at what
    /// they have done, or free their data, as soon as a wait returns.
    pub(crate) fn catch_up(&self) {
        if IS_CALLBACK_THREAD.get() {
            return;
        }
        let progress = self.progress.lock();
        let goal = progress.sent;
        let is_behind = |it: &mut Progress| it.done < goal && !it.is_stuck;
        let outcome = self
            .has_progressed
            .wait_timeout_while(progress, PATIENCE, is_behind);
        let (mut progress, wait) = outcome.unwrap_or_else(PoisonError::into_inner);
        progress.is_stuck |= wait.timed_out();
    }
}

/// Runs a callback, now or soon. No lock may be held.
pub(crate) fn run(callback: impl FnOnce() + Send + 'static) {
    match DELEGATE.get() {
        Some(thread) => thread.send(Box::new(callback)),
        None => host::with_callers_floats(callback),
    }
}

/// The callbacks for an object's end. They run when this is dropped, the latest first.
#[derive(Default)]
pub(crate) struct Destructors(Mutex<Vec<Callback>>);

impl Destructors {
    pub(crate) fn add(&self, notify: Option<Notify>, object: Handle, user_data: Pointer) -> Result {
        let notify = notify.ok_or_else(|| CL_INVALID_VALUE.because("`pfn_notify` is null"))?;
        (self.0.lock()).push(Box::new(move || notify(object, user_data)));
        Ok(())
    }
}

impl Drop for Destructors {
    fn drop(&mut self) {
        self.0.get_mut().drain(..).rev().for_each(run);
    }
}
