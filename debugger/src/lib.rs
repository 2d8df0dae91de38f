//! Stops a kernel at the lines of its source, and takes commands as gdb does.
//!
//! It listens to probes, as the checker does. A stop is simply an event that takes long: the commands
//! are read on the thread that runs the kernel, so all wavefronts stand still meanwhile.
//!
//! ```text
//! program      what is known before a dispatch: lines, variables and their types
//! dispatch     what the events have told: where each work-item is, and its private memory
//! stops        breakpoints, watches and steps, which decide whether an event is a stop
//! commands     what the user may ask there, through `console`
//! expression   parses and evaluates what `print` is given, and `value` shows the result
//! ```
//!
//! This crate is internal to nyuzi-hsa, and its interface is not stable.
#![doc(hidden)]

mod commands;
mod console;
mod dispatch;
mod expression;
mod program;
mod scope;
mod stops;
mod value;

use std::sync::Arc;

use axi::unstable::Rows;
use axi::{Event, ExecutionCommand, Fault, Smmu};
use host::{Interrupts, Mutex};

use commands::Stop;
use console::Console;
use dispatch::{Dispatch, Item};
pub use program::Program;
use stops::Stops;

/// What lasts from one dispatch to the next.
pub struct Debugger {
    smmu: Arc<Smmu>,
    user: Mutex<User>,
}

/// What the user has asked for, and the way to ask for more.
#[derive(Default)]
struct User {
    console: Console,
    stops: Stops,
    /// Whether the input has ended, so that kernels run on.
    is_detached: bool,
    /// Whether there has been a finding or a fault, which `quit` tells by its exit status.
    has_seen_mistake: bool,
}

/// Debugs one dispatch.
pub struct Session {
    debugger: Arc<Debugger>,
    dispatch: Mutex<Dispatch>,
    interrupts: Mutex<Option<Interrupts>>,
}

impl Debugger {
    /// One that stops before the first line of the first kernel.
    pub fn new(smmu: Arc<Smmu>) -> Arc<Self> {
        let user = Mutex::default();
        Arc::new(Self { smmu, user })
    }

    /// Notes that a kernel of `program` is about to start. The ids of its events' work-items begin at
    /// `global_offset`.
    pub fn begin(
        self: &Arc<Self>,
        program: Arc<Program>,
        command: &ExecutionCommand,
        global_offset: [u32; 3],
    ) -> Session {
        self.user.lock().stops.begin_dispatch(&program);
        let is_attached = !self.user.lock().is_detached;
        Session {
            debugger: Arc::clone(self),
            dispatch: Mutex::new(Dispatch::new(
                program,
                Arc::clone(&self.smmu),
                command,
                global_offset,
            )),
            interrupts: Mutex::new(is_attached.then(Interrupts::borrow)),
        }
    }
}

impl Session {
    /// Hears an event, and stops if the user has asked for that, or if the checks have just had a
    /// `finding` in a work-item.
    pub fn observe(&self, event: &Event<'_>, rows: &Rows, finding: Option<[u32; 3]>) {
        let user = &mut *self.debugger.user.lock();
        if user.is_detached {
            return;
        }
        let dispatch = &mut *self.dispatch.lock();
        let change = dispatch.follow(event, rows);
        let mut stop = user.stops.judge(dispatch, event, &change);
        if let Some(item) = finding {
            user.has_seen_mistake = true;
            stop = Some((Item(item), "Stopped at this finding".into()));
        } else if change.is_line() && self.is_interrupted() {
            let item = dispatch.preferred_item(event, event.lanes);
            stop = stop.or(Some((item, "Interrupted".into())));
        }
        if let Some((item, reason)) = stop {
            self.stop(user, dispatch, item, &reason);
        }
    }

    /// Notes that the dispatch has ended, and stops if that is through a fault.
    pub fn end(&self, fault: Option<&Fault>) {
        let user = &mut *self.debugger.user.lock();
        let dispatch = &mut *self.dispatch.lock();
        if let Some(fault) = fault.filter(|_| !user.is_detached) {
            user.has_seen_mistake = true;
            dispatch.has_failed = true;
            let item = fault
                .work_item
                .map(|id| Item([0, 1, 2].map(|axis| id[axis] + dispatch.global_offset[axis])))
                .filter(|&it| dispatch.lane(it).is_some());
            if let Some(item) = item.or(dispatch.latest_item()) {
                self.stop(user, dispatch, item, &format!("Fault: {}", fault.cause));
            }
        }
        user.stops.end_dispatch(dispatch);
        self.interrupts.lock().take();
    }

    fn is_interrupted(&self) -> bool {
        self.interrupts
            .lock()
            .as_ref()
            .is_some_and(Interrupts::take)
    }

    fn stop(&self, user: &mut User, dispatch: &mut Dispatch, item: Item, reason: &str) {
        let _floats = host::DefaultFloats::enter();
        Stop::new(user, dispatch, item).take_commands(reason);
        // A Ctrl-C at the prompt is not meant for the kernel.
        self.is_interrupted();
        if user.is_detached {
            self.interrupts.lock().take();
        }
    }
}
