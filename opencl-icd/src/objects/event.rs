//! Events: how far a command has come, and who waits for it.

use std::ops::Range;
use std::sync::{Arc, Condvar, PoisonError};

use host::Mutex;

use super::{Context, Queue};
use crate::cl::*;
use crate::handles::Identity;
use crate::status::Result;

/// Is given the status that it waited for, or an error.
type Watcher = Box<dyn FnOnce(i32) + Send>;

pub(crate) struct Event {
    pub(super) identity: Identity,
    /// A user event has none.
    pub(crate) queue: Option<Arc<Queue>>,
    pub(crate) context: Arc<Context>,
    pub(crate) command_type: u32,
    state: Mutex<State>,
    has_ended: Condvar,
}

struct State {
    /// It only falls: from `CL_QUEUED` to `CL_COMPLETE`, or to an error below that.
    status: i32,
    /// When it reached each status, by that status.
    times: [u64; 4],
    watchers: Vec<(i32, Watcher)>,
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
        };
        Arc::new(Self {
            identity: Identity::new(),
            queue,
            context,
            command_type,
            state: Mutex::new(state),
            has_ended: Condvar::new(),
        })
    }

    pub(crate) fn status(&self) -> i32 {
        self.state.lock().status
    }

    /// When it reached a status.
    pub(crate) fn time_of(&self, status: i32) -> u64 {
        self.state.lock().times[status as usize]
    }

    /// Moves on to a later status. Returns false, and does nothing, if it has ended.
    pub(crate) fn advance(&self, status: i32) -> bool {
        self.advance_at(status, self.context.system.clock.now())
    }

    /// Completes a command that ran at these simulated times.
    pub(super) fn complete_at(&self, times: Range<u64>) {
        self.state.lock().times[CL_RUNNING as usize] = times.start;
        self.advance_at(CL_COMPLETE, times.end);
    }

    fn advance_at(&self, status: i32, time: u64) -> bool {
        let mut state = self.state.lock();
        if state.status <= CL_COMPLETE {
            return false;
        }
        state.status = status;
        state.times[status.max(CL_COMPLETE) as usize] = time;
        let due = Vec::from_iter(state.watchers.extract_if(.., |it| status <= it.0));
        drop(state);
        if status <= CL_COMPLETE {
            self.has_ended.notify_all();
        }
        for (awaited, watcher) in due {
            watcher(if status < CL_COMPLETE {
                status
            } else {
                awaited
            });
        }
        true
    }

    /// Calls `watcher` once the event has reached or passed a status, which may be now.
    pub(crate) fn watch(&self, awaited: i32, watcher: impl FnOnce(i32) + Send + 'static) {
        let mut state = self.state.lock();
        let status = state.status;
        if status > awaited {
            return state.watchers.push((awaited, Box::new(watcher)));
        }
        drop(state);
        watcher(if status < CL_COMPLETE {
            status
        } else {
            awaited
        });
    }

    /// Waits for its end, and fails if its command has.
    pub(crate) fn wait(&self) -> Result {
        if let Some(queue) = &self.queue {
            queue.worker().help(|| self.status() <= CL_COMPLETE);
        }
        let state = (self.has_ended).wait_while(self.state.lock(), |it| it.status > CL_COMPLETE);
        let status = state.unwrap_or_else(PoisonError::into_inner).status;
        CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST.unless(status == CL_COMPLETE)
    }
}
