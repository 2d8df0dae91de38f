//! What the queues are doing, or waiting for, at one moment.

use axi::{ExecutionCommand, Fault, Survey};
use crossbeam::channel;

use crate::processor::Mailbox;
use crate::scheduler::Message;

/// Looks into a packet processor from any thread but its own, without keeping it alive.
#[derive(Clone)]
pub struct Inspector(pub(crate) Mailbox);

impl Inspector {
    /// The queues that have packets.
    pub fn standings(&self) -> Vec<QueueStanding> {
        let (asker, answer) = channel::bounded(1);
        self.0.send(Message::Inspect(asker));
        answer.recv().unwrap_or_default()
    }

    /// Ends a packet that runs, or that is next in its queue, as if it had faulted.
    pub fn fail(&self, queue: u64, packet_id: u64, fault: Fault) {
        self.0.send(Message::Fail {
            queue,
            packet_id,
            fault,
        });
    }
}

/// A queue that has packets.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct QueueStanding {
    /// The position of its accelerator.
    pub accelerator: usize,
    /// Its id.
    pub id: u64,
    /// Its packets that the accelerator has.
    pub running: Vec<RunningPacket>,
    /// The index of its next packet, and why that has not launched.
    pub next: Option<(u64, Obstacle)>,
    /// How many packets have been reserved after that one.
    pub backlog: u64,
}

/// A packet that an accelerator is working on.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RunningPacket {
    /// What was sent for it.
    pub command: ExecutionCommand,
    /// What the accelerator tells of it.
    pub survey: Survey,
}

/// Why a packet has not launched.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Obstacle {
    /// Its slot has been reserved, but its header is not written.
    Unwritten,
    /// It has the barrier bit, or follows a barrier packet.
    EarlierPackets,
    /// It is a barrier-AND packet. These are the handles and values of the signals that are not 0.
    AllSignals(Vec<(u64, i64)>),
    /// It is a barrier-OR packet, and none of these signals is 0.
    AnySignal(Vec<(u64, i64)>),
    /// The accelerator can take no more commands now.
    Accelerator,
}
