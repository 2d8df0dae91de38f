//! A device's AQL queue, and the fences that its caches need.
//!
//! In timed mode a fence of system scope empties the caches, which may take longer than a kernel.
//! Only commands reach a buffer that is not mapped. So kernels on such buffers leave their results
//! in the caches, until a command of the host looks at memory.

use hsa_runtime::aql::FenceScope;
use hsa_runtime::{Launch, Queue, Result, Timing};

pub(crate) struct AqlQueue {
    queue: Queue,
    /// Whether the caches may hold what memory lacks.
    is_dirty: bool,
    /// Whether memory may hold what the caches lack.
    is_stale: bool,
    /// The simulated time at which the device's last command has ended.
    pub(crate) free_at: u64,
}

/// Who may reach a kernel's memory without a command of this device.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sharing {
    Nobody,
    /// The host, or another device.
    Others,
}

impl AqlQueue {
    pub(crate) fn new(queue: Queue) -> Self {
        Self {
            queue,
            is_dirty: false,
            is_stale: true,
            free_at: 0,
        }
    }

    /// Runs a kernel to its end. In timed mode this gives its timing.
    pub(crate) fn dispatch(&mut self, launch: Launch, sharing: Sharing) -> Result<Option<Timing>> {
        let is_shared = sharing == Sharing::Others;
        let acquire = system_scope_if(is_shared || self.is_stale);
        let launch = launch.with_fences(acquire, system_scope_if(is_shared));
        let outcome = self.queue.launch(launch).and_then(|it| it.wait());
        // After a failure it is not known which fences have run.
        self.is_dirty = !is_shared || outcome.is_err();
        self.is_stale = is_shared || outcome.is_err();
        Ok(outcome?.timing)
    }

    /// Lets the host read buffers. If that takes simulated time, this gives it.
    pub(crate) fn before_host_access(&mut self) -> Result<Option<Timing>> {
        if !self.is_dirty {
            return Ok(None);
        }
        let statistics = self.queue.release_to_system()?;
        self.is_dirty = false;
        Ok(statistics.timing)
    }

    /// Has the next kernel see what the host writes.
    pub(crate) fn note_host_write(&mut self) {
        self.is_stale = true;
    }
}

fn system_scope_if(is_needed: bool) -> FenceScope {
    if is_needed {
        FenceScope::System
    } else {
        FenceScope::Agent
    }
}
