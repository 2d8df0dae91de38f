//! The host's end of a queue.

use std::fmt;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use axi::{Attachment, ExecutionCommand, Report};

use crate::processor::Mailbox;
use crate::scheduler::Message;
use crate::wake::{self, WaitList};
use crate::{Condition, Packet, QueueError, Ring, Signal};

/// What becomes of a queue when one of its kernels faults.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnFault {
    /// It stops and the packet never completes, as HSA specifies.
    Stop,
    /// The fault has been dealt with: the packet completes and the queue goes on.
    Continue,
}

/// Hears what becomes of a queue's packets, on the packet processor's thread. It must not block.
pub trait Listener: Send {
    /// Whether packets may launch now. It may say no only while a packet of some queue is running,
    /// since nothing else makes the packet processor ask again.
    fn may_launch(&self) -> bool {
        true
    }

    /// A packet is about to be sent to the accelerator.
    fn launching(&mut self, _packet_id: u64) {}

    /// The tools that are to follow the command of that packet, in the queue with this id.
    fn attachment(&mut self, _queue: u64, _command: &ExecutionCommand) -> Option<Attachment> {
        None
    }

    /// So many work-items of a running dispatch have finished.
    fn progressed(&mut self, _packet_id: u64, _work_items: u64) {}

    /// A packet has ended; its completion signal changes next. The answer counts after a fault.
    fn finished(&mut self, _packet_id: u64, _report: &Report) -> OnFault {
        OnFault::Stop
    }

    /// A packet has stopped the queue. This happens once at most.
    fn failed(&mut self, _error: &QueueError) {}
}

/// Listens to nothing.
impl Listener for () {}

/// What both ends of a queue see.
pub(crate) struct Shared {
    pub(crate) ring: Ring,
    pub(crate) error: OnceLock<QueueError>,
    /// Woken when the read index moves or the queue stops.
    pub(crate) producers: WaitList,
    /// 0 once the packet processor has let go of the queue.
    pub(crate) attached: Signal,
}

/// A user-mode queue of one accelerator. Dropping it [inactivates](Self::inactivate) it.
pub struct Queue {
    pub(crate) shared: Arc<Shared>,
    pub(crate) mailbox: Mailbox,
}

impl Queue {
    /// Its memory, for those who follow the AQL protocol themselves.
    pub fn ring(&self) -> &Ring {
        &self.shared.ring
    }

    /// Adds a packet, waiting for room if need be, and returns its index.
    pub fn submit(&self, packet: impl Into<Packet>) -> Result<u64, QueueError> {
        let index = self.reserve()?;
        self.publish(index, packet);
        Ok(index)
    }

    /// Takes the next index and waits until its slot is free. No later packet launches until this
    /// one is [published](Self::publish).
    pub fn reserve(&self) -> Result<u64, QueueError> {
        let ring = self.ring();
        let index = ring.write_index().fetch_add(1, Ordering::Relaxed);
        let poll = || match self.error() {
            Some(error) => Some(Err(error.clone())),
            None => (index < ring.read_index() + u64::from(ring.size())).then_some(Ok(index)),
        };
        let room = Condition::AtLeast((index + 1).saturating_sub(ring.size().into()) as i64);
        wake::wait(&[(&self.shared.producers, Some(room))], poll)
    }

    /// Fills a reserved slot and rings the doorbell.
    pub fn publish(&self, index: u64, packet: impl Into<Packet>) {
        self.ring().write(index, packet);
        self.ring().doorbell().store(index as i64);
    }

    /// Why it has stopped, if it has.
    pub fn error(&self) -> Option<&QueueError> {
        if self.mailbox.is_inherited() {
            return Some(&QueueError::Forked);
        }
        self.shared.error.get()
    }

    /// Asks for one dispatch to be cut short, or skipped when its turn comes. It still completes,
    /// and the queue goes on.
    pub fn cancel(&self, packet_id: u64) {
        let queue = self.ring().id();
        self.mailbox.send(Message::Cancel { queue, packet_id });
    }

    /// Stops the queue and abandons its packets, whose completion signals stay as they are.
    ///
    /// When this returns none of its kernels is running, unless a [`Listener`] is the caller.
    pub fn inactivate(&self) {
        self.mailbox.send(Message::Inactivate(self.ring().id()));
        if !self.mailbox.is_own_thread() && !self.mailbox.is_inherited() {
            self.shared.attached.wait(Condition::Equal(0));
        }
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.inactivate();
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        (formatter.debug_struct("Queue"))
            .field("id", &self.ring().id())
            .field("error", &self.error())
            .finish_non_exhaustive()
    }
}
