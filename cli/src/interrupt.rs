//! Ctrl-C while a kernel runs: says what it is waiting for, and ends the command.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};

use hsa_runtime::Runtime;
use signal_hook::consts::SIGINT;
use signal_hook::flag;

/// What a shell gives for a command that SIGINT has ended.
const STATUS: i32 = 130;

struct Flags {
    has_come: Arc<AtomicBool>,
    /// Whether the signal ends the process as it usually does.
    is_fatal: Arc<AtomicBool>,
    listeners: AtomicUsize,
}

static FLAGS: LazyLock<Flags> = LazyLock::new(|| {
    let has_come = Arc::default();
    let is_fatal = Arc::new(AtomicBool::new(true));
    // If this fails, the signal keeps its usual meaning. A second one always has that.
    _ = flag::register_conditional_default(SIGINT, Arc::clone(&is_fatal))
        .and_then(|_| flag::register_conditional_default(SIGINT, Arc::clone(&has_come)))
        .and_then(|_| flag::register(SIGINT, Arc::clone(&has_come)));
    Flags {
        has_come,
        is_fatal,
        listeners: AtomicUsize::new(0),
    }
});

/// While there is one, the signal waits for [`Self::obey`].
pub(crate) struct Listener<'a>(&'a Runtime);

impl<'a> Listener<'a> {
    pub(crate) fn new(runtime: &'a Runtime) -> Self {
        FLAGS.listeners.fetch_add(1, SeqCst);
        FLAGS.is_fatal.store(false, SeqCst);
        Self(runtime)
    }

    pub(crate) fn obey(&self) {
        if FLAGS.has_come.load(SeqCst) {
            crate::report::note(&format!("\ninterrupted\n{}", self.0.waits()));
            std::process::exit(STATUS);
        }
    }
}

impl Drop for Listener<'_> {
    fn drop(&mut self) {
        FLAGS
            .is_fatal
            .store(FLAGS.listeners.fetch_sub(1, SeqCst) == 1, SeqCst);
        self.obey();
    }
}
