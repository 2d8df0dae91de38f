//! Borrows Ctrl-C from the program, and ends the process without its help.
#![allow(unsafe_code, reason = "the standard library has neither call")]

use std::sync::atomic::{AtomicBool, Ordering};

use crate::{Mutex, PerProcess};

static HAS_COME: AtomicBool = AtomicBool::new(false);
/// How many [`Interrupts`] there are, and the program's own action while there is any.
static BORROWED: PerProcess<Mutex<Option<(usize, libc::sigaction)>>> = PerProcess::new();

/// While there is one, `SIGINT` only sets a flag. The program's handler does not run.
pub struct Interrupts(());

extern "C" fn note(_: libc::c_int) {
    HAS_COME.store(true, Ordering::Relaxed);
}

impl Interrupts {
    /// Takes the signal over.
    pub fn borrow() -> Self {
        let mut borrowed = BORROWED.get().lock();
        let (count, _) = borrowed.get_or_insert_with(|| {
            // SAFETY: zeros are a valid action with an empty mask, both pointers are to locals, and
            // the handler only stores to an atomic.
            unsafe {
                let mut own: libc::sigaction = std::mem::zeroed();
                let mut previous = own;
                own.sa_sigaction = note as *const () as usize;
                own.sa_flags = libc::SA_RESTART;
                libc::sigaction(libc::SIGINT, &own, &mut previous);
                (0, previous)
            }
        });
        *count += 1;
        Self(())
    }

    /// Whether the signal has come since the last call.
    pub fn take(&self) -> bool {
        HAS_COME.load(Ordering::Relaxed) && HAS_COME.swap(false, Ordering::Relaxed)
    }
}

impl Drop for Interrupts {
    fn drop(&mut self) {
        let mut borrowed = BORROWED.get().lock();
        let is_last = |(count, _): &mut (usize, _)| {
            *count -= 1;
            *count == 0
        };
        if let Some((_, previous)) = borrowed.take_if(is_last) {
            // SAFETY: it is the action that the system gave, and no old one is asked for.
            unsafe { libc::sigaction(libc::SIGINT, &previous, std::ptr::null_mut()) };
        }
    }
}

/// Ends the process at once. The handlers of `exit` could wait for the thread that calls this.
pub fn exit_now(status: i32) -> ! {
    // SAFETY: a null stream means all streams, and `_exit` takes no pointer.
    unsafe {
        libc::fflush(std::ptr::null_mut());
        libc::_exit(status)
    }
}
