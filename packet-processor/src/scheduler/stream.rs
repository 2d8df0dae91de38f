//! The packet processor's end of a queue, and AQL's rules for the order of its packets.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use axi::{Attachment, ExecutionCommand, Fault, Limits, Outcome, Report};

use crate::queue::Shared;
use crate::{
    BarrierPacket, KernelDispatchPacket, Listener, Obstacle, OnFault, Packet, PacketError,
    PacketType, QueueError, Signal,
};

pub(crate) struct Stream {
    shared: Arc<Shared>,
    listener: Box<dyn Listener>,
    /// The index of the next packet to launch.
    cursor: u64,
    /// The ring's read index, up to which the slots have been given back.
    released: u64,
    /// The packet at the cursor, once it has been read and found good.
    head: Option<Head>,
    /// How many packets have been launched and have not finished.
    running: u32,
    /// Whether a barrier packet is among them.
    fencing: bool,
    /// Packets that were cancelled before their launch.
    skipped: BTreeSet<u64>,
    inactive: bool,
}

struct Head {
    command: ExecutionCommand,
    barrier_bit: bool,
    dependencies: Option<Dependencies>,
    completion: Option<Signal>,
}

/// What a barrier packet still waits to see at 0.
enum Dependencies {
    All(Vec<Signal>),
    Any(Vec<Signal>),
}

/// A packet that an accelerator is working on.
pub(super) struct Launched {
    pub(super) id: u64,
    is_barrier: bool,
    completion: Option<Signal>,
}

impl Launched {
    pub(super) fn has_signal(&self) -> bool {
        self.completion.is_some()
    }
}

impl Stream {
    pub(crate) fn new(shared: Arc<Shared>, listener: Box<dyn Listener>) -> Self {
        Self {
            shared,
            listener,
            cursor: 0,
            released: 0,
            head: None,
            running: 0,
            fencing: false,
            skipped: BTreeSet::new(),
            inactive: false,
        }
    }

    pub(super) fn id(&self) -> u64 {
        self.shared.ring.id()
    }

    pub(super) fn is_idle(&self) -> bool {
        self.running == 0
    }

    /// Whether nothing more will ever happen in it.
    pub(super) fn is_spent(&self) -> bool {
        self.inactive && self.is_idle()
    }

    pub(super) fn awaited(&self) -> impl Iterator<Item = &Signal> {
        let dependencies = self.head.iter().flat_map(|head| &head.dependencies);
        let signals = dependencies.flat_map(|(Dependencies::All(on) | Dependencies::Any(on))| on);
        signals.chain([self.shared.ring.doorbell()])
    }

    /// Reads the next packet if it is wanted and there. Returns whether it did.
    pub(super) fn fetch(&mut self, limits: &Limits) -> bool {
        // A whole turn on, the slot still has the packet that has just been launched from it.
        if self.cursor - self.released == self.shared.ring.size().into() {
            self.release_slots();
        }
        if self.head.is_some() || self.shared.error.get().is_some() {
            return false;
        }
        let Some(packet) = self.shared.ring.peek(self.cursor) else {
            return false;
        };
        match Head::decode(packet, limits) {
            Ok(head) => self.head = Some(head),
            // A bad packet, too, keeps its place: behind a barrier it has not been reached yet.
            Err(_) if self.must_wait(packet.header().has_barrier()) => return false,
            Err(error) => self.fail(self.cursor, error),
        }
        true
    }

    fn must_wait(&self, barrier_bit: bool) -> bool {
        self.fencing || barrier_bit && !self.is_idle()
    }

    /// Takes the fetched packet if it may launch now. Its slot must be
    /// [released](Self::release_slots) before its kernel runs.
    pub(super) fn launch(&mut self) -> Option<(ExecutionCommand, Launched)> {
        if self.must_wait(self.head.as_ref()?.barrier_bit) || !self.listener.may_launch() {
            return None;
        }
        let ready = |head: &mut Head| head.dependencies.as_mut().is_none_or(Dependencies::are_met);
        let mut head = self.head.take_if(ready)?;
        let launched = Launched {
            id: self.cursor,
            is_barrier: head.dependencies.is_some(),
            completion: head.completion,
        };
        head.command.packet_id = launched.id;
        self.listener.launching(launched.id);
        self.running += 1;
        self.fencing = launched.is_barrier;
        self.cursor += 1;
        Some((head.command, launched))
    }

    /// Gives the slots of all launched packets back to the producers. They keep reading the index,
    /// so each change of it costs both sides a cache miss.
    pub(super) fn release_slots(&mut self) {
        if self.released < self.cursor {
            self.shared.ring.release(self.released..self.cursor);
            self.released = self.cursor;
            self.shared.producers.wake_for(|| self.cursor as i64);
        }
    }

    pub(super) fn attachment(&mut self, command: &ExecutionCommand) -> Option<Attachment> {
        self.listener.attachment(self.shared.ring.id(), command)
    }

    /// Its next packet with what holds that up, and how many come after it.
    pub(super) fn waiting(&self) -> (Option<(u64, Obstacle)>, u64) {
        let reserved = self.shared.ring.write_index().load(Ordering::Relaxed);
        let reserved = reserved.saturating_sub(self.cursor);
        let values =
            |signals: &[Signal]| signals.iter().map(|it| (it.handle(), it.load())).collect();
        let obstacle = match &self.head {
            None if reserved == 0 || self.shared.error.get().is_some() => return (None, 0),
            None if self.shared.ring.peek(self.cursor).is_none() => Obstacle::Unwritten,
            Some(head) if !self.must_wait(head.barrier_bit) => match &head.dependencies {
                Some(Dependencies::All(signals)) if !signals.is_empty() => {
                    Obstacle::AllSignals(values(signals))
                }
                Some(Dependencies::Any(signals)) => Obstacle::AnySignal(values(signals)),
                _ => Obstacle::Accelerator,
            },
            _ => Obstacle::EarlierPackets,
        };
        (Some((self.cursor, obstacle)), reserved.saturating_sub(1))
    }

    pub(super) fn fail_next(&mut self, packet_id: u64, fault: &Fault) {
        if packet_id == self.cursor {
            self.fail(packet_id, PacketError::Fault(fault.clone()));
        }
    }

    pub(super) fn skip(&mut self, packet_id: u64) {
        if packet_id >= self.cursor {
            self.skipped.insert(packet_id);
        }
    }

    pub(super) fn take_skip(&mut self, packet_id: u64) -> bool {
        self.skipped.remove(&packet_id)
    }

    pub(super) fn progressed(&mut self, packet_id: u64, work_items: u64) {
        self.listener.progressed(packet_id, work_items);
    }

    pub(super) fn finish(&mut self, packet: Launched, report: &Report) {
        self.running -= 1;
        self.fencing &= !packet.is_barrier;
        if self.inactive {
            return;
        }
        match (self.listener.finished(packet.id, report), &report.outcome) {
            (OnFault::Stop, Outcome::Failed(fault)) => {
                self.fail(packet.id, PacketError::Fault(fault.clone()));
            }
            _ => {
                if let Some(signal) = packet.completion {
                    signal.subtract(1);
                }
            }
        }
    }

    pub(super) fn inactivate(&mut self) {
        self.inactive = true;
        self.stop(QueueError::Inactive);
    }

    fn fail(&mut self, id: u64, error: PacketError) {
        let error = QueueError::Packet { id, error };
        if self.stop(error.clone()) {
            self.listener.failed(&error);
        }
    }

    /// Launches nothing more. Returns false if it had stopped already.
    fn stop(&mut self, error: QueueError) -> bool {
        self.head = None;
        let first = self.shared.error.set(error).is_ok();
        self.shared.producers.wake();
        first
    }
}

/// This also runs if the thread panics, so nobody waits for it for ever.
impl Drop for Stream {
    fn drop(&mut self) {
        self.inactivate();
        self.listener = Box::new(());
        self.shared.attached.store(0);
    }
}

impl Head {
    fn decode(packet: Packet, limits: &Limits) -> Result<Self, PacketError> {
        let header = packet.header();
        let dispatch: KernelDispatchPacket = bytemuck::cast(packet);
        let barrier = |kind: fn(Vec<Signal>) -> Dependencies| {
            let handles = bytemuck::cast::<_, BarrierPacket>(packet).dependencies;
            let signals = handles
                .into_iter()
                .filter_map(|handle| signal(handle).transpose());
            let dependencies = kind(signals.collect::<Result<_, _>>()?);
            Ok((header.fence_command()?, Some(dependencies)))
        };
        let (command, dependencies) = match header.packet_type() {
            PacketType::KERNEL_DISPATCH => (dispatch.command(limits)?, None),
            PacketType::BARRIER_AND => barrier(Dependencies::All)?,
            PacketType::BARRIER_OR => barrier(Dependencies::Any)?,
            PacketType(other) => return Err(PacketError::Type(other)),
        };
        Ok(Self {
            command,
            barrier_bit: header.has_barrier(),
            dependencies,
            // Every type of packet has it in the same place.
            completion: signal(dispatch.completion_signal)?,
        })
    }
}

fn signal(handle: u64) -> Result<Option<Signal>, PacketError> {
    let look_up = || Signal::from_handle(handle).ok_or(PacketError::Signal(handle));
    (handle != 0).then(look_up).transpose()
}

impl Dependencies {
    /// A signal that has once been seen at 0 stays satisfied.
    fn are_met(&mut self) -> bool {
        match self {
            Self::All(signals) => {
                signals.retain(|signal| signal.load() != 0);
                signals.is_empty()
            }
            Self::Any(signals) => signals.iter().any(|signal| signal.load() == 0),
        }
    }
}
