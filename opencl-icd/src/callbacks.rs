//! Calls the program's callbacks. A device's worker never does, since one may wait for that device.

use std::cell::OnceCell;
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
    static DELEGATE: OnceCell<Sender<Callback>> = const { OnceCell::new() };
}

/// Starts a thread that runs the callbacks that it is sent, in order.
pub(crate) fn start_thread() -> io::Result<Sender<Callback>> {
    let (sender, receiver) = mpsc::channel::<Callback>();
    host::spawn("cl-callbacks", move || receiver.iter().for_each(|it| it()))?;
    Ok(sender)
}

/// Has another thread run the calling thread's callbacks from now on.
pub(crate) fn delegate_to(thread: Sender<Callback>) {
    DELEGATE.with(|delegate| _ = delegate.set(thread));
}

/// Runs a callback, now or soon. No lock may be held.
pub(crate) fn run(callback: impl FnOnce() + Send + 'static) {
    match DELEGATE.try_with(|it| it.get().cloned()) {
        Ok(Some(thread)) => _ = thread.send(Box::new(callback)),
        _ => host::with_callers_floats(callback),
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
