//! Follows the packets that a queue made itself, from their submission to their end.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use axi::{Attachment, ExecutionCommand, Lease, Outcome, Report, Smmu, Statistics};
use host::Mutex;
use packet_processor::{Listener, OnFault, QueueError, Signal};

use super::launch::Resources;
use crate::error::{Error, KernelFault, Result};
use crate::monitor::Follower;

pub(crate) struct Tracker {
    /// By packet id.
    pub(crate) pending: Mutex<BTreeMap<u64, Pending>>,
    /// 0 once the queue has stopped.
    pub(crate) running: Signal,
}

/// Keeps alive what a packet points to.
pub(crate) enum Pending {
    Dispatch(Arc<DispatchState>, Resources),
    Barrier {
        _signals: Vec<Signal>,
    },
    /// A barrier packet whose timing is wanted.
    Fence(Arc<DispatchState>),
}

/// What the host knows of a dispatch.
pub(crate) struct DispatchState {
    /// Falls below 1 once the end is set.
    pub(crate) completion: Signal,
    pub(crate) finished_items: AtomicU64,
    end: OnceLock<End>,
    end_seen: AtomicBool,
}

enum End {
    Completed(Statistics),
    Cancelled,
    Faulted(Box<KernelFault>),
    Abandoned(QueueError),
}

impl DispatchState {
    pub(crate) fn new() -> Arc<Self> {
        Arc::new(Self {
            completion: Signal::new(1),
            finished_items: AtomicU64::new(0),
            end: OnceLock::new(),
            end_seen: AtomicBool::new(false),
        })
    }

    pub(crate) fn is_completed(&self) -> bool {
        matches!(self.end.get(), Some(End::Completed(_)))
    }

    /// How it went, if it has ended.
    pub(crate) fn result(&self) -> Option<Result<Statistics>> {
        let result = match self.end.get()? {
            End::Completed(statistics) => Ok(*statistics),
            End::Cancelled => Err(Error::Cancelled),
            End::Faulted(fault) => Err(Error::Fault(fault.clone())),
            End::Abandoned(error) => Err(Error::Queue(error.clone())),
        };
        self.end_seen.store(true, Ordering::Relaxed);
        Some(result)
    }
}

impl Drop for DispatchState {
    fn drop(&mut self) {
        if let Some(End::Faulted(fault)) = self.end.get()
            && !*self.end_seen.get_mut()
        {
            log::error!("a dispatch that nobody waited for: {fault}");
        }
    }
}

impl Tracker {
    pub(crate) fn new() -> Arc<Self> {
        Arc::new(Self {
            pending: Mutex::default(),
            running: Signal::new(1),
        })
    }

    /// Ends the packets from `first` on, which a stopped queue will not complete.
    fn abandon(&self, first: u64, error: &QueueError) {
        let abandoned = self.pending.lock().split_off(&first);
        for pending in abandoned.into_values() {
            if let Pending::Dispatch(state, _) | Pending::Fence(state) = pending {
                state.end.get_or_init(|| End::Abandoned(error.clone()));
                // Not 0, which would release the barriers that depend on it.
                state.completion.store(-1);
            }
        }
        self.running.store(0);
    }
}

/// The packet processor's hold on a [`Tracker`].
pub(crate) struct QueueListener {
    pub(crate) tracker: Arc<Tracker>,
    pub(crate) smmu: Arc<Smmu>,
    /// Those of the running packets, by packet id.
    pub(crate) leases: Vec<(u64, Lease)>,
    pub(crate) follower: Option<Follower>,
    pub(crate) on_error: Option<ErrorHandler>,
}

/// Hears why a queue has stopped.
pub(crate) type ErrorHandler = Box<dyn FnOnce(&QueueError) + Send>;

impl Listener for QueueListener {
    fn may_launch(&self) -> bool {
        !self.smmu.is_claimed()
    }

    fn launching(&mut self, packet_id: u64) {
        if let Some(lease) = self.smmu.begin_command() {
            self.leases.push((packet_id, lease));
        }
    }

    fn attachment(&mut self, queue: u64, command: &ExecutionCommand) -> Option<Attachment> {
        Some(self.follower.as_mut()?.begin(queue, command))
    }

    fn progressed(&mut self, packet_id: u64, work_items: u64) {
        if let Some(Pending::Dispatch(state, _)) = self.tracker.pending.lock().get(&packet_id) {
            state.finished_items.store(work_items, Ordering::Relaxed);
        }
    }

    fn finished(&mut self, packet_id: u64, report: &Report) -> OnFault {
        if let Some(follower) = &mut self.follower {
            follower.end(packet_id, report);
        }
        if let Some(index) = self.leases.iter().position(|&(id, _)| id == packet_id) {
            self.smmu.end_command(self.leases.swap_remove(index).1);
        }
        if let Some(timing) = &report.statistics.timing {
            log::info!("packet {packet_id} took {timing}");
        }
        let pending = self.tracker.pending.lock().remove(&packet_id);
        if let (Some(Pending::Fence(state)), Outcome::Completed) = (&pending, &report.outcome) {
            state.end.get_or_init(|| End::Completed(report.statistics));
        }
        let Some(Pending::Dispatch(state, resources)) = pending else {
            return OnFault::Stop;
        };
        let end = match &report.outcome {
            Outcome::Completed => End::Completed(report.statistics),
            Outcome::Cancelled => End::Cancelled,
            Outcome::Failed(fault) => End::Faulted(Box::new(KernelFault::new(fault, &resources))),
        };
        // Before the host hears of the end, so that what it allocates next lies where it did last.
        drop(resources);
        state.end.get_or_init(|| end);
        OnFault::Continue
    }

    fn failed(&mut self, error: &QueueError) {
        match self.on_error.take() {
            Some(handler) => handler(error),
            None => log::error!("{error}"),
        }
        // Earlier packets are running, and will still finish.
        let first = match error {
            QueueError::Packet { id, .. } => *id,
            _ => 0,
        };
        self.tracker.abandon(first, error);
    }
}

impl Drop for QueueListener {
    fn drop(&mut self) {
        for (_, lease) in self.leases.drain(..) {
            self.smmu.end_command(lease);
        }
        self.tracker.abandon(0, &QueueError::Inactive);
    }
}
