//! Calls the program's callbacks. A thread that runs a device's job never does, since one may wait for that device.

use std::cell::Cell;
use std::io;
use std::sync::mpsc::{self, Sender};

use host::Mutex;

use crate::cl::CL_INVALID_VALUE;
use crate::handles::Handle;
use crate::memory::Pointer;
use crate::status::Result;

pub(crate) type Callback = Box<dyn FnOnce() + Send>;

/// A function that is told about an object.
pub(crate) type Notify = extern "C" fn(object: Handle, user_data: Pointer);

thread_local! {
    static DELEGATE: Cell<Option<&'static CallbackThread>> = const { Cell::new(None) };
}

/// A thread that runs the callbacks that it is sent, in order.
pub(crate) struct CallbackThread(Sender<Callback>);

impl CallbackThread {
    /// It lasts until the exit.
    pub(crate) fn start() -> io::Result<&'static Self> {
        let (sender, receiver) = mpsc::channel::<Callback>();
        host::spawn("cl-callbacks", move || receiver.iter().for_each(|it| it()))?;
        Ok(Box::leak(Box::new(Self(sender))))
    }

    /// Calls `work`, and runs the callbacks that become due in it.
    pub(crate) fn takes_over(&'static self, work: impl FnOnce()) {
        let outer = DELEGATE.replace(Some(self));
        work();
        DELEGATE.set(outer);
    }
}

/// Runs a callback, now or soon. No lock may be held.
pub(crate) fn run(callback: impl FnOnce() + Send + 'static) {
    match DELEGATE.get() {
        Some(CallbackThread(sender)) => _ = sender.send(Box::new(callback)),
        None => host::with_callers_floats(callback),
    }
}

/// The callbacks for an object's end. They run when this is dropped, the latest first.
#[derive(Default)]
pub(crate) struct Destructors(Mutex<Vec<Callback>>);

impl Destructors {
    pub(crate) fn add(&self, notify: Option<Notify>, object: Handle, user_data: Pointer) -> Result {
        let notify = notify.ok_or(CL_INVALID_VALUE)?;
        (self.0.lock()).push(Box::new(move || notify(object, user_data)));
        Ok(())
    }
}

impl Drop for Destructors {
    fn drop(&mut self) {
        self.0.get_mut().drain(..).rev().for_each(run);
    }
}
