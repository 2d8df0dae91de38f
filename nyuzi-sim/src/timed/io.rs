//! The I/O bus, and the wires that run between the cores and their surroundings.
//!
//! [`IoBus::Blocking`] models the RTL's `io_request_queue` and `io_interconnect`: an access is queued
//! and rolls back, and takes its answer when it runs again. [`IoBus::Pipelined`] is the paper's, in
//! which an access goes straight through unless another has the bus in that cycle.

use std::collections::VecDeque;

use nyuzi_isa::LANES;

use super::bits::{RoundRobin, Threads, members};
use super::notice::Notice;
use crate::semantics::Board;
use crate::{Config, IoBus};

/// From a queued access's turn on the bus until its thread may issue again.
const ANSWER_DELAY: u64 = 3;
/// From a `setcr` until threads have stopped or started.
const SWITCH_DELAY: u64 = 2;
const SLOTS: usize = 4;

/// What a device makes of an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reply {
    /// What a read gives. A write ignores the value.
    Done(u32),
    /// The thread sleeps until [`Processor::answer`](super::Processor::answer).
    Held,
    /// Nothing is at that address, so the thread faults.
    Refused,
}

impl From<Option<u32>> for Reply {
    fn from(value: Option<u32>) -> Self {
        value.map_or(Self::Refused, Self::Done)
    }
}

/// A word that goes over the I/O bus.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct IoAccess {
    /// Among those of all cores.
    pub(crate) thread: u32,
    pub(crate) address: u32,
    /// Absent for a read.
    pub(crate) written: Option<u32>,
}

/// Whatever is on the I/O bus.
pub(crate) trait Device {
    /// Serves an access, which comes exactly once.
    fn access(&mut self, cycle: u64, access: IoAccess) -> Reply;

    /// How many lanes a thread's wavefront has.
    fn lanes(&self, _thread: u32) -> u32 {
        LANES as u32
    }

    /// [`Processor::run`](super::Processor::run) returns before this cycle. It asks in each.
    fn deadline(&self) -> u64 {
        u64::MAX
    }
}

#[derive(Clone, Copy, Default)]
enum Progress {
    #[default]
    None,
    Queued(IoAccess),
    Held {
        since: u64,
    },
    /// The instruction takes this when it runs again.
    Answered(Option<u32>),
}

/// What happens to threads at the start of a cycle.
#[derive(Clone, Copy, Default)]
pub(super) struct Signals {
    pub(super) answered: u32,
    pub(super) resumed: u32,
    pub(super) suspended: u32,
}

pub(super) struct Io {
    kind: IoBus,
    threads_per_core: usize,
    progress: [Progress; u32::BITS as usize],
    /// For each core, its threads with a queued access.
    queues: Box<[(Threads, RoundRobin)]>,
    queueing_cores: u32,
    turns: RoundRobin,
    /// The bus carries one access a cycle.
    free_at: u64,
    /// By cycle.
    signals: [Signals; SLOTS],
    /// No signal is due after this cycle.
    quiet_at: u64,
    pub(super) interrupt_lines: u16,
    pub(super) notices: VecDeque<Notice>,
}

impl Io {
    pub(super) fn new(config: &Config) -> Self {
        Self {
            kind: config.io_bus,
            threads_per_core: config.threads as usize,
            progress: Default::default(),
            queues: vec![Default::default(); config.cores as usize].into(),
            queueing_cores: 0,
            turns: RoundRobin::default(),
            free_at: 0,
            signals: Default::default(),
            quiet_at: 0,
            interrupt_lines: 0,
            notices: VecDeque::new(),
        }
    }

    #[inline]
    pub(super) fn is_busy(&self, now: u64) -> bool {
        self.queueing_cores != 0 || now < self.quiet_at
    }

    /// Gives one queued access its turn.
    pub(super) fn step(&mut self, now: u64, device: &mut impl Device) {
        let winner = self.turns.grant(self.queueing_cores);
        for core in members(self.queueing_cores) {
            let (queued, turns) = &mut self.queues[core];
            let Some(local) = turns.grant(*queued).filter(|_| winner == Some(core)) else {
                continue;
            };
            let thread = core * self.threads_per_core + local;
            if let Progress::Queued(access) = self.abandon(thread) {
                let reply = self.carry(now, access, device);
                self.settle(now, thread, reply);
            }
        }
    }

    /// What becomes of threads as a cycle begins.
    #[inline]
    pub(super) fn take_signals(&mut self, cycle: u64) -> Option<Signals> {
        (cycle <= self.quiet_at).then(|| std::mem::take(&mut self.signals[cycle as usize % SLOTS]))
    }

    fn carry(&mut self, now: u64, access: IoAccess, device: &mut impl Device) -> Reply {
        self.free_at = now + 1;
        device.access(now, access)
    }

    fn settle(&mut self, now: u64, thread: usize, reply: Reply) {
        self.progress[thread] = Progress::Held { since: now };
        match reply {
            Reply::Done(value) => self.answer(now, thread, Some(value)),
            Reply::Refused => self.answer(now, thread, None),
            Reply::Held => self.notices.push_back(Notice::Held {
                thread: thread as u32,
            }),
        }
    }

    pub(super) fn answer(&mut self, now: u64, thread: usize, value: Option<u32>) {
        if let Progress::Held { since } = self.progress[thread] {
            self.progress[thread] = Progress::Answered(value);
            self.signals_at((now + 1).max(since + ANSWER_DELAY))
                .answered |= 1 << thread;
        }
    }

    fn signals_at(&mut self, cycle: u64) -> &mut Signals {
        self.quiet_at = self.quiet_at.max(cycle);
        &mut self.signals[cycle as usize % SLOTS]
    }

    /// Whether a `setcr` that suspends the thread has executed, but has yet to take effect.
    pub(super) fn is_suspending(&self, thread: u32) -> bool {
        (self.signals.iter()).any(|signals| signals.suspended >> thread & 1 != 0)
    }

    /// Whether the thread is between the two runs of an access.
    pub(super) fn is_amid_access(&self, thread: usize) -> bool {
        !matches!(self.progress[thread], Progress::None)
    }

    /// Forgets a thread's access, however far it has got.
    pub(super) fn forget(&mut self, thread: usize) {
        self.abandon(thread);
        for signals in &mut self.signals {
            signals.answered &= !(1 << thread);
        }
    }

    fn abandon(&mut self, thread: usize) -> Progress {
        let core = thread / self.threads_per_core;
        let (queued, _) = &mut self.queues[core];
        *queued &= !(1 << (thread % self.threads_per_core));
        self.queueing_cores &= !(u32::from(*queued == 0) << core);
        std::mem::take(&mut self.progress[thread])
    }

    fn queue(&mut self, access: IoAccess) {
        let thread = access.thread as usize;
        let core = thread / self.threads_per_core;
        self.progress[thread] = Progress::Queued(access);
        self.queues[core].0 |= 1 << (thread % self.threads_per_core);
        self.queueing_cores |= 1 << core;
    }

    /// Resets its arbiters.
    pub(super) fn reset_turns(&mut self) {
        self.turns = RoundRobin::default();
        for (_, turns) in &mut self.queues {
            *turns = RoundRobin::default();
        }
    }
}

/// How an instruction's use of the bus went.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum BusUse {
    /// It has not used the bus in this cycle.
    None,
    /// It has gone straight into the pipelined bus.
    Direct,
    /// It must sleep, and run again.
    Blocked,
}

/// The bus and the wires as one instruction finds them.
pub(super) struct IoPort<'a, D> {
    pub(super) io: &'a mut Io,
    pub(super) device: &'a mut D,
    pub(super) thread: u32,
    pub(super) now: u64,
    pub(super) bus_use: BusUse,
}

impl<D: Device> IoPort<'_, D> {
    fn access(&mut self, address: u32, written: Option<u32>) -> Option<u32> {
        let io = &mut *self.io;
        let thread = self.thread;
        if let Progress::Answered(value) = std::mem::take(&mut io.progress[thread as usize]) {
            return value;
        }
        let access = IoAccess {
            thread,
            address,
            written,
        };
        if io.kind == IoBus::Blocking || self.now < io.free_at {
            io.queue(access);
        } else {
            match io.carry(self.now, access, self.device) {
                Reply::Done(value) => {
                    self.bus_use = BusUse::Direct;
                    return Some(value);
                }
                Reply::Refused => return None,
                Reply::Held => io.settle(self.now, thread as usize, Reply::Held),
            }
        }
        self.bus_use = BusUse::Blocked;
        None
    }
}

impl<D: Device> Board for IoPort<'_, D> {
    fn read(&mut self, address: u32) -> Option<u32> {
        self.access(address, None)
    }

    fn write(&mut self, address: u32, value: u32) -> Option<()> {
        self.access(address, Some(value)).map(drop)
    }

    fn interrupt_lines(&self) -> u16 {
        self.io.interrupt_lines
    }

    fn enable_threads(&mut self, threads: u32, enabled: bool) {
        let signals = self.io.signals_at(self.now + SWITCH_DELAY);
        if enabled {
            signals.resumed |= threads;
        } else {
            signals.suspended |= threads;
        }
    }
}
