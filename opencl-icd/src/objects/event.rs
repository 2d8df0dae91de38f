//! Events: how far a command has come, and who waits for it.

use std::sync::{Arc, Condvar, PoisonError};

use host::Mutex;
use hsa_runtime::checking::Past;

use super::{Context, Queue};
use crate::cl::*;
use crate::handles::Identity;
use crate::status::{Result, Status, ensure};

/// Is given the status that it waited for, or an error, and the time of that.
type Watcher = Box<dyn FnOnce(i32, u64) + Send>;

pub(crate) struct Event {
    pub(super) identity: Identity,
    /// A user event has none.
    pub(crate) queue: Option<Arc<Queue>>,
    pub(crate) context: Arc<Context>,
    pub(crate) command_type: u32,
    state: Mutex<State>,
    has_settled: Condvar,
}

struct State {
    /// It only falls: from `CL_QUEUED` to `CL_COMPLETE`, or to an error below that.
    status: i32,
    /// When it reached each status, by that status.
    times: [u64; 4],
    watchers: Vec<(i32, Watcher)>,
    /// Whether it has ended, and its watchers know.
    is_settled: bool,
    /// The commands that end before it does, its own included.
    past: Past,
}

impl Event {
    pub(super) fn of_command(queue: &Arc<Queue>, command_type: u32) -> Arc<Self> {
        let context = Arc::clone(&queue.context);
        Self::new(context, Some(Arc::clone(queue)), command_type, CL_QUEUED)
    }

    pub(crate) fn of_user(context: Arc<Context>) -> Arc<Self> {
        Self::new(context, None, CL_COMMAND_USER, CL_SUBMITTED)
    }

    fn new(
        context: Arc<Context>,
        queue: Option<Arc<Queue>>,
        command_type: u32,
        status: i32,
    ) -> Arc<Self> {
        let state = State {
            status,
            times: [context.system.clock.now(); 4],
            watchers: Vec::new(),
            is_settled: false,
            past: Past::default(),
        };
        Arc::new(Self {
            identity: Identity::new(),
            queue,
            context,
            command_type,
            state: Mutex::new(state),
            has_settled: Condvar::new(),
        })
    }

    /// Its status, which the program then knows.
    pub(crate) fn status(&self) -> i32 {
        let state = self.state.lock();
        if state.status <= CL_COMPLETE {
            let system = &self.context.system;
            system.clock.observe(state.time_of(CL_COMPLETE));
            system.host_order.learn(state.past);
        }
        state.status
    }

    /// The commands that end before it does. They are all known once it has ended.
    pub(crate) fn past(&self) -> Past {
        self.state.lock().past
    }

    pub(crate) fn follow(&self, earlier: Past) {
        self.state.lock().past.join(earlier);
    }

    /// When it reached a status.
    pub(crate) fn time_of(&self, status: i32) -> u64 {
        self.state.lock().time_of(status)
    }

    /// Moves on to a later status. Returns false, and does nothing, if it has ended.
    pub(crate) fn advance(&self, status: i32, time: u64) -> bool {
        let mut state = self.state.lock();
        if state.status <= CL_COMPLETE {
            return false;
        }
        state.status = status;
        state.times[status.max(CL_COMPLETE) as usize] = time;
        let due = Vec::from_iter(state.watchers.extract_if(.., |it| status <= it.0));
        drop(state);
        // A callback that ran here could wait for a command whose watcher comes after it.
        self.context.system.callbacks.takes_over(|| {
            for (awaited, watcher) in due {
                watcher(outcome(status, awaited), time);
            }
        });
        if status <= CL_COMPLETE {
            self.state.lock().is_settled = true;
            self.has_settled.notify_all();
        }
        true
    }

    /// Calls `watcher` once the event has reached or passed a status, which may be now.
    pub(crate) fn watch(&self, awaited: i32, watcher: impl FnOnce(i32, u64) + Send + 'static) {
        let mut state = self.state.lock();
        if state.status > awaited {
            return state.watchers.push((awaited, Box::new(watcher)));
        }
        let status = outcome(state.status, awaited);
        let time = state.time_of(status);
        drop(state);
        watcher(status, time);
    }

    /// Waits for its end and its callbacks, and fails if its command has.
    pub(crate) fn wait(&self) -> Result {
        if let Some(queue) = &self.queue {
            queue.worker().help(|| self.status() <= CL_COMPLETE);
        }
        let state = (self.has_settled).wait_while(self.state.lock(), |it| !it.is_settled);
        drop(state.unwrap_or_else(PoisonError::into_inner));
        self.context.system.callbacks.catch_up();
        let status = self.status();
        ensure!(
            status == CL_COMPLETE,
            CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
            "{}",
            self.how_it_failed(Status(status))
        );
        Ok(())
    }

    fn how_it_failed(&self, status: Status) -> String {
        if self.queue.is_none() {
            format!("the user event was set to {}", status.0)
        } else if status == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST {
            "the command has not run, since an event of its wait list has failed".into()
        } else {
            format!("the command has ended with {status}")
        }
    }
}

impl State {
    fn time_of(&self, status: i32) -> u64 {
        self.times[status.max(CL_COMPLETE) as usize]
    }
}

/// What a watcher of a status is told about an event that has reached or passed it.
fn outcome(status: i32, awaited: i32) -> i32 {
    if status < CL_COMPLETE {
        status
    } else {
        awaited
    }
}
