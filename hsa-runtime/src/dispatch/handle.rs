//! A dispatch on its way.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use axi::Statistics;
use packet_processor::{Condition, QueueError, Signal};

use super::tracker::DispatchState;
use crate::error::{Error, Result};

/// A dispatch that has been put into a queue. Dropping it lets the kernel run on.
#[must_use = "only waiting for a dispatch shows whether it failed"]
pub struct Dispatch<'a> {
    pub(crate) queue: &'a packet_processor::Queue,
    pub(crate) packet_id: u64,
    pub(crate) work_items: u64,
    pub(crate) state: Arc<DispatchState>,
}

/// How far a dispatch has come, in work-items.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// Those known to have finished.
    pub finished: u64,
    /// Those in the grid.
    pub total: u64,
}

impl Dispatch<'_> {
    /// Waits for its end.
    pub fn wait(self) -> Result<Statistics> {
        loop {
            if let Some(result) = self.wait_timeout(Duration::MAX) {
                return result;
            }
        }
    }

    /// Waits for its end, or returns `None` after `timeout`. It may be called again.
    pub fn wait_timeout(&self, timeout: Duration) -> Option<Result<Statistics>> {
        if self.queue.error() == Some(&QueueError::Forked) {
            return self.state.result().or(Some(Err(Error::Forked)));
        }
        self.state
            .completion
            .wait_timeout(Condition::Less(1), timeout);
        self.state.result()
    }

    /// How far it has come.
    pub fn progress(&self) -> Progress {
        let total = self.work_items;
        let finished = if self.state.is_completed() {
            total
        } else {
            self.state.finished_items.load(Ordering::Relaxed)
        };
        Progress { finished, total }
    }

    /// Asks for it to be cut short, or skipped when its turn comes. Unless it finishes first, it
    /// ends with [`Error::Cancelled`]. The queue goes on.
    pub fn cancel(&self) {
        self.queue.cancel(self.packet_id);
    }

    /// The signal that falls from 1 to 0 when it ends, in success or not, for barriers to depend
    /// on. It becomes negative if the queue stops first. Only the runtime should change it.
    pub fn completion_signal(&self) -> &Signal {
        &self.state.completion
    }
}

impl fmt::Debug for Dispatch<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        (formatter.debug_struct("Dispatch"))
            .field("packet_id", &self.packet_id)
            .field("progress", &self.progress())
            .finish_non_exhaustive()
    }
}
