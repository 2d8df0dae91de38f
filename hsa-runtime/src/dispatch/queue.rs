//! User-mode queues.

use std::fmt;
use std::sync::Arc;

use axi::{FenceScope, Statistics};
use packet_processor::{BarrierPacket, Condition, Packet, Producers, QueueError, Ring, Signal};

use super::tracker::{DispatchState, ErrorHandler, Pending, QueueListener, Tracker};
use super::{Argument, Dispatch, Grid, Launch};
use crate::agent::Agent;
use crate::code::Kernel;
use crate::error::{Error, Result};
use crate::monitor::Follower;

const DEFAULT_QUEUE_SIZE: u32 = 256;

/// An AQL queue of one agent. Threads may share it.
///
/// A fault in a dispatch that the queue made goes to that dispatch's result, and the queue goes on.
/// A raw packet that is bad or faults stops the queue, as HSA specifies. Dropping the queue cancels
/// what is left in it.
pub struct Queue {
    raw: packet_processor::Queue,
    tracker: Arc<Tracker>,
    agent: Agent,
}

impl Agent {
    /// A new queue that any number of threads may share.
    pub fn queue(&self) -> Result<Queue> {
        self.queue_with(DEFAULT_QUEUE_SIZE, Producers::Multiple)
    }

    /// A new queue of `size` packets, a power of two, or of
    /// [`MIN_QUEUE_SIZE`](crate::aql::MIN_QUEUE_SIZE) if that is more.
    pub fn queue_with(&self, size: u32, producers: Producers) -> Result<Queue> {
        Queue::new(self.clone(), size, producers, None)
    }

    /// As [`Self::queue_with`], and calls `on_error` if a raw packet stops the queue. That happens
    /// on the packet processor's thread, so it must not block.
    pub fn queue_with_handler(
        &self,
        size: u32,
        producers: Producers,
        on_error: impl FnOnce(&QueueError) + Send + 'static,
    ) -> Result<Queue> {
        Queue::new(self.clone(), size, producers, Some(Box::new(on_error)))
    }
}

impl Queue {
    fn new(
        agent: Agent,
        size: u32,
        producers: Producers,
        on_error: Option<ErrorHandler>,
    ) -> Result<Self> {
        let tracker = Tracker::new();
        let listener = QueueListener {
            tracker: Arc::clone(&tracker),
            smmu: Arc::clone(&agent.memory.smmu),
            leases: Vec::new(),
            follower: Follower::new(
                &agent.monitor,
                &agent.memory.smmu,
                agent.index,
                agent.hardware(),
            ),
            on_error,
        };
        let raw = agent
            .processor
            .create_queue(agent.index, size, producers, listener)?;
        Ok(Self {
            raw,
            tracker,
            agent,
        })
    }

    /// The agent that runs its packets.
    pub fn agent(&self) -> &Agent {
        &self.agent
    }

    /// Runs a kernel after everything earlier in the queue, and waits for it.
    pub fn dispatch(
        &self,
        kernel: &Kernel,
        grid: impl Into<Grid>,
        arguments: &[Argument],
    ) -> Result<Statistics> {
        self.enqueue(kernel, grid, arguments)?.wait()
    }

    /// As [`Self::dispatch`], but waits only for room in the queue.
    pub fn enqueue<'a>(
        &'a self,
        kernel: &Kernel,
        grid: impl Into<Grid>,
        arguments: &[Argument<'a>],
    ) -> Result<Dispatch<'a>> {
        self.launch(kernel.prepare(grid, arguments)?)
    }

    /// Enqueues a prepared dispatch.
    pub fn launch<'a>(&'a self, mut launch: Launch<'a>) -> Result<Dispatch<'a>> {
        self.agent.memory.check_process()?;
        let kernel = &launch.resources.kernel;
        if !self.agent.memory.owns(&kernel.loaded().image) {
            return Err(Error::OtherRuntime(format!("kernel {}", kernel.name())));
        }
        launch.resources.fpu_claim = self.agent.claim_for(kernel)?;
        let state = DispatchState::new();
        let mut packet = launch.packet;
        packet.completion_signal = state.completion.handle();
        let pending = Pending::Dispatch(Arc::clone(&state), launch.resources);
        Ok(Dispatch {
            queue: &self.raw,
            packet_id: self.submit_tracked(packet.into(), pending)?,
            work_items: launch.work_items,
            state,
        })
    }

    /// Holds back later packets until each of up to five signals has been 0. Returns a signal that
    /// falls from 1 to 0 then.
    pub fn barrier_and<const N: usize>(&self, signals: [&Signal; N]) -> Result<Signal> {
        self.barrier(BarrierPacket::and(signals), &signals)
    }

    /// As [`Self::barrier_and`], but any one of the signals will do.
    pub fn barrier_or<const N: usize>(&self, signals: [&Signal; N]) -> Result<Signal> {
        self.barrier(BarrierPacket::or(signals), &signals)
    }

    /// Runs a release fence of system scope after everything earlier in the queue, and waits for it.
    /// This is plumbing for the OpenCL driver, and may change in any release.
    #[doc(hidden)]
    pub fn release_to_system(&self) -> Result<Statistics> {
        let state = DispatchState::new();
        let mut packet = BarrierPacket::and([]).completing(&state.completion);
        packet.header =
            (packet.header.with_barrier()).with_fences(FenceScope::None, FenceScope::System);
        self.submit_tracked(packet.into(), Pending::Fence(Arc::clone(&state)))?;
        self.wait_for(&state.completion)?;
        state.result().unwrap_or(Err(Error::Cancelled))
    }

    fn barrier(&self, packet: BarrierPacket, signals: &[&Signal]) -> Result<Signal> {
        let completion = Signal::new(1);
        let _signals = signals
            .iter()
            .copied()
            .chain([&completion])
            .cloned()
            .collect();
        self.submit_tracked(
            packet.completing(&completion).into(),
            Pending::Barrier { _signals },
        )?;
        Ok(completion)
    }

    fn submit_tracked(&self, packet: Packet, pending: Pending) -> Result<u64> {
        let packet_id = self.raw.reserve()?;
        let mut table = self.tracker.pending.lock();
        // Under the lock, so that a queue that stops later finds the entry and abandons it.
        self.check_running()?;
        table.insert(packet_id, pending);
        drop(table);
        self.raw.publish(packet_id, packet);
        Ok(packet_id)
    }

    /// Adds a raw packet, waiting for room if need be, and returns its index. What the packet
    /// points to is for the caller to keep alive.
    pub fn submit(&self, packet: impl Into<Packet>) -> Result<u64> {
        Ok(self.raw.submit(packet)?)
    }

    /// Waits until a signal is 0, as after a raw packet's completion, or the queue has stopped.
    pub fn wait_for(&self, signal: &Signal) -> Result<()> {
        self.agent.memory.check_process()?;
        let zero = Condition::Equal(0);
        match Signal::wait_any(&[(signal, zero), (&self.tracker.running, zero)], None) {
            Some((0, _)) => Ok(()),
            _ => self.check_running(),
        }
    }

    /// The ring buffer, its indices and its doorbell.
    pub fn ring(&self) -> &Ring {
        self.raw.ring()
    }

    /// Why it has stopped, if it has.
    pub fn error(&self) -> Option<&QueueError> {
        self.raw.error()
    }

    /// Stops the queue and abandons its packets. When this returns, none of its kernels is running.
    pub fn inactivate(&self) {
        self.raw.inactivate();
    }

    fn check_running(&self) -> Result<()> {
        self.error()
            .map_or(Ok(()), |error| Err(error.clone().into()))
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.raw.fmt(formatter)
    }
}
