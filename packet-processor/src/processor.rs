//! The packet processor's thread, as the host sees it.

use std::sync::{Arc, OnceLock};
use std::thread::JoinHandle;
use std::time::Duration;

use axi::{Accelerator, Clock, Interconnect, Limits, Time};
use crossbeam::channel::{self, Sender};
use host::{Process, ThreadId};

use crate::queue::Shared;
use crate::scheduler::{Message, Replacement, Scheduler, Stream, Timeline};
use crate::wake::WaitList;
use crate::{Listener, MAX_QUEUE_SIZE, MIN_QUEUE_SIZE, Producers, Queue, Ring, Signal};

/// Serves the queues of several accelerators on a thread of its own, which sleeps when idle.
///
/// Dropping it inactivates all its queues.
pub struct PacketProcessor {
    mailbox: Mailbox,
    /// Those of each accelerator.
    limits: Vec<Limits>,
    thread: Option<JoinHandle<()>>,
}

/// Why a queue could not be made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CreateQueueError {
    /// The size is not allowed.
    #[error("a queue's size is a power of two up to {MAX_QUEUE_SIZE}, not {0}")]
    Size(u32),
    /// The accelerator does not exist.
    #[error("there is no accelerator {0}")]
    Accelerator(usize),
    /// The packet processor was started before a `fork`, and this is the child.
    #[error("the packet processor {}", host::FORKED)]
    Forked,
}

/// Why an accelerator was not replaced.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ReplaceError {
    /// Packets have been checked against the old one's limits, and the new one's differ.
    #[error("the new one has other limits")]
    Limits,
    /// Its commands did not end in time.
    #[error("packets were still running after {0:?}")]
    Busy(Duration),
    /// The packet processor was started before a `fork`, and this is the child.
    #[error("it {}", host::FORKED)]
    Forked,
}

impl PacketProcessor {
    /// Starts the thread. Accelerators are known by their position.
    pub fn start(accelerators: Vec<Box<dyn Accelerator>>) -> std::io::Result<Self> {
        Self::spawn(accelerators, None)
    }

    /// As [`Self::start`], but keeps one simulated time for the accelerators and itself. It runs
    /// on `clock`, as does AXI-Lite, and reaches packets and signals through `interconnect`.
    pub fn start_timed(
        accelerators: Vec<Box<dyn Accelerator>>,
        interconnect: Interconnect,
        clock: Clock,
    ) -> std::io::Result<Self> {
        Self::spawn(accelerators, Some(Timeline::new(interconnect, clock)))
    }

    fn spawn(
        accelerators: Vec<Box<dyn Accelerator>>,
        timeline: Option<Timeline>,
    ) -> std::io::Result<Self> {
        let limits = accelerators.iter().map(|each| each.limits()).collect();
        let (sender, receiver) = channel::unbounded();
        let mail_waiters = Arc::new(WaitList::default());
        let scheduler = Scheduler::new(accelerators, timeline, receiver, Arc::clone(&mail_waiters));
        let thread = host::spawn("packet processor", || scheduler.run())?;
        Ok(Self {
            mailbox: Mailbox {
                sender,
                mail_waiters,
                thread: ThreadId::of(&thread),
                process: Process::current(),
            },
            limits,
            thread: Some(thread),
        })
    }

    /// A way to see what its queues are waiting for.
    pub fn inspector(&self) -> crate::Inspector {
        crate::Inspector(self.mailbox.clone())
    }

    /// Makes a queue of `size` packets, or [`MIN_QUEUE_SIZE`] if that is more, for an accelerator.
    pub fn create_queue(
        &self,
        accelerator: usize,
        size: u32,
        producers: Producers,
        listener: impl Listener + 'static,
    ) -> Result<Queue, CreateQueueError> {
        if self.mailbox.is_inherited() {
            return Err(CreateQueueError::Forked);
        }
        if accelerator >= self.limits.len() {
            return Err(CreateQueueError::Accelerator(accelerator));
        }
        if !size.is_power_of_two() || size > MAX_QUEUE_SIZE {
            return Err(CreateQueueError::Size(size));
        }
        let shared = Arc::new(Shared {
            ring: Ring::new(size.max(MIN_QUEUE_SIZE), producers),
            error: OnceLock::new(),
            producers: WaitList::default(),
            attached: Signal::new(1),
        });
        let stream = Box::new(Stream::new(Arc::clone(&shared), Box::new(listener)));
        let mailbox = self.mailbox.clone();
        mailbox.send(Message::Attach {
            accelerator,
            stream,
        });
        Ok(Queue { shared, mailbox })
    }

    /// Holds an accelerator's packets, waits up to `patience` for the running ones, and puts `new`
    /// in its place. In a timed system, packets launch again after `outage`.
    ///
    /// Calls for the same accelerator must take turns, and a [`Listener`] must not make one.
    ///
    /// # Panics
    /// If there is no such accelerator.
    pub fn replace(
        &self,
        accelerator: usize,
        new: Box<dyn Accelerator>,
        outage: Time,
        patience: Duration,
    ) -> Result<(), ReplaceError> {
        if self.mailbox.is_inherited() {
            return Err(ReplaceError::Forked);
        }
        if new.limits() != self.limits[accelerator] {
            return Err(ReplaceError::Limits);
        }
        let (installed, old) = channel::bounded(1);
        let set_replacement = |replacement| {
            self.mailbox.send(Message::Replace {
                accelerator,
                replacement,
            })
        };
        set_replacement(Some(Replacement {
            accelerator: new,
            outage,
            installed,
        }));
        let old = old.recv_timeout(patience).or_else(|_| {
            // It may be installed before this arrives.
            set_replacement(None);
            old.recv()
        });
        old.map(drop).or(Err(ReplaceError::Busy(patience)))
    }
}

impl Drop for PacketProcessor {
    fn drop(&mut self) {
        if self.mailbox.is_inherited() {
            // There is no thread to join or to detach.
            return std::mem::forget(self.thread.take());
        }
        self.mailbox.send(Message::ShutDown);
        let thread = self.thread.take().filter(|_| !self.mailbox.is_own_thread());
        if thread.is_some_and(|thread| thread.join().is_err()) {
            log::error!("the packet processor's thread panicked");
        }
    }
}

/// Carries what does not go through a ring buffer to the packet processor's thread.
#[derive(Clone)]
pub(crate) struct Mailbox {
    sender: Sender<Message>,
    mail_waiters: Arc<WaitList>,
    thread: ThreadId,
    process: Process,
}

impl Mailbox {
    pub(crate) fn send(&self, message: Message) {
        // If the thread has ended, so have all its queues, and nothing is left to do.
        if !self.is_inherited() && self.sender.send(message).is_ok() {
            self.mail_waiters.wake();
        }
    }

    pub(crate) fn is_own_thread(&self) -> bool {
        ThreadId::current() == self.thread
    }

    /// Whether this is the child of a `fork`, which does not have the thread.
    pub(crate) fn is_inherited(&self) -> bool {
        self.process.is_parent()
    }
}
