//! One core, cycle by cycle.
//!
//! A stage holds at most one instruction, so it is a bitmap with the bit of that instruction's
//! thread. The instructions themselves stay in their thread's [`Queue`].

mod execute;
mod fetch;
mod ledger;
mod queue;
mod select;

use axi::{Counters, MemoryView, Statistics};

use super::bits::{RoundRobin, THREADS, Threads, first};
use super::io::{Device, Io, IoPort, Passage};
use super::l1::{L1, Obstacle};
use super::message::{Operation, Request, Response};
use crate::Config;
use crate::semantics::{self, Control, Event, Thread};
use ledger::Ledger;
use queue::Queue;
use select::{Heads, WritebackPort};

/// What a core can reach in a cycle.
pub(super) struct Surroundings<'a, D> {
    pub(super) now: u64,
    pub(super) view: &'a MemoryView<'a>,
    pub(super) io: &'a mut Io,
    pub(super) device: &'a mut D,
}

impl<D> Surroundings<'_, D> {
    #[inline(always)]
    fn port(&mut self, thread: u32) -> IoPort<'_, D> {
        IoPort {
            io: self.io,
            device: self.device,
            thread,
            now: self.now,
            passage: Passage::None,
        }
    }
}

#[derive(Default, PartialEq)]
struct Stages {
    /// Chosen in the last cycle, and now at the instruction cache.
    fetching: Threads,
    decoding: Threads,
    /// Enters its queue in this cycle.
    entering: Threads,
    /// Issued one, two and three cycles ago.
    issued: [Threads; 3],
    /// Rolls back in this cycle, for a memory instruction.
    replaying: Threads,
}

/// The threads that sleep, by what they wait for.
#[derive(Default)]
struct Waits {
    /// These only do not fetch.
    code: Threads,
    data: Threads,
    store: Threads,
    io: Threads,
}

pub(super) struct Core {
    /// The number of its first thread among those of all cores.
    first_thread: u32,
    existing: Threads,
    enabled: Threads,
    disabled_count: u64,
    /// The threads with enough instructions in their queues.
    stocked: Threads,
    heads: Heads,
    waits: Waits,
    stages: Stages,
    /// The thread that has rolled back in this cycle, and where it was fetching.
    rolled_back: Threads,
    squashed_pc: u32,
    /// What has stopped this cycle's instruction.
    obstacle: Option<Obstacle>,
    fetch_turns: RoundRobin,
    issue_turns: RoundRobin,
    port: WritebackPort,
    /// The first cycle that the ledger lacks. A core is not stepped while nothing in it can move.
    clock: u64,
    ledger: Ledger,
    pub(super) l1: L1,
    shared: semantics::Core,
    queues: [Queue; THREADS],
    threads: [Thread; THREADS],
}

impl Core {
    /// A core whose threads are all disabled.
    pub(super) fn new(index: u32, config: &Config) -> Self {
        let first_thread = index * config.threads;
        Self {
            first_thread,
            existing: Threads::MAX >> (Threads::BITS - config.threads),
            enabled: 0,
            disabled_count: config.threads.into(),
            stocked: 0,
            heads: Heads::default(),
            waits: Waits::default(),
            stages: Stages::default(),
            rolled_back: 0,
            squashed_pc: 0,
            obstacle: None,
            fetch_turns: RoundRobin::default(),
            issue_turns: RoundRobin::default(),
            port: WritebackPort::default(),
            clock: 0,
            ledger: Ledger::default(),
            l1: L1::new(index as u8, config.l1),
            shared: semantics::Core::new(config.fpu),
            queues: Default::default(),
            threads: std::array::from_fn(|local| Thread::new(first_thread + local as u32)),
        }
    }

    /// Runs a cycle, with the L2's response to this core if there is one. Tells whether anything
    /// can move in the next cycle without news from outside.
    #[inline(always)]
    pub(super) fn step<D: Device>(
        &mut self,
        response: Option<&Response>,
        around: &mut Surroundings<'_, D>,
    ) -> bool {
        let now = around.now;
        self.catch_up(now);
        self.clock = now + 1;
        self.ledger.idle += self.disabled_count;
        self.ledger.deliver(now, &mut self.shared);
        if let Some(response) = response {
            let accessed = self.address_in_flight();
            self.l1.expect(response, now, accessed);
        }
        let chosen = self.fetch_turns.grant(self.fetch_candidates());
        self.write_back(now);
        self.rolled_back = 0;
        if self.stages.replaying != 0 {
            self.roll_back(first(self.stages.replaying));
        }
        if self.stages.issued[2] != 0 {
            self.execute(first(self.stages.issued[2]), around);
        }
        let [youngest, middle, _] = self.stages.issued;
        self.stages.issued = [self.select(now), youngest, middle];
        self.step_front_end(chosen.map_or(0, |thread| 1 << thread), around);
        if let Some(response) = response {
            self.receive(response);
        }
        if let Some(obstacle) = self.obstacle.take() {
            self.suspend(obstacle);
        }
        self.stages != Stages::default()
            || self.fetch_candidates() | self.ready_threads() != 0
            || !self.port.is_idle()
            || self.ledger.has_events()
    }

    /// Accounts for the cycles up to `now` in which it was not stepped.
    #[inline(always)]
    fn catch_up(&mut self, now: u64) {
        if self.clock != now {
            let cycles = now - std::mem::replace(&mut self.clock, now);
            self.ledger.stall_for(self.stalls(0, 0), cycles);
            self.ledger.idle += self.disabled_count * cycles;
        }
    }

    /// Discards a thread's younger work, and has it fetched afresh from where it has got to.
    #[inline]
    fn roll_back(&mut self, local: usize) {
        let (others, stages) = (!(1 << local), &mut self.stages);
        stages.decoding &= others;
        stages.entering &= others;
        stages.replaying &= others;
        stages.issued = stages.issued.map(|stage| stage & others);
        self.rolled_back |= !others;
        self.squashed_pc = self.queues[local].fetch_pc;
        self.queues[local].roll_back(self.threads[local].pc, self.threads[local].subcycle);
        self.review(local);
    }

    fn suspend(&mut self, obstacle: Obstacle) {
        match obstacle {
            Obstacle::NearMiss => {}
            Obstacle::Miss => self.waits.data |= self.stages.replaying,
            Obstacle::StoreBuffer => self.waits.store |= self.stages.replaying,
            Obstacle::Io => self.waits.io |= self.stages.replaying,
        }
    }

    fn receive(&mut self, response: &Response) {
        let waiting = match response.header.operation {
            Operation::Fetch => &mut self.waits.code,
            Operation::Load | Operation::LoadSync => &mut self.waits.data,
            _ => &mut self.waits.store,
        };
        *waiting &= !self.l1.receive(response);
    }

    /// Hands the L2 a request. The core must be stepped in this cycle.
    #[inline]
    pub(super) fn send(&mut self, now: u64) -> Option<Request> {
        let request = self.l1.send()?;
        if request.header.operation == Operation::Store {
            self.ledger.announce(Event::Store, now + 1);
        }
        Some(request)
    }

    fn own(&self, threads: u32) -> Threads {
        (threads >> self.first_thread) as Threads & self.existing
    }

    fn set_enabled(&mut self, enabled: Threads) {
        self.enabled = enabled;
        self.disabled_count = (self.existing & !enabled).count_ones().into();
    }

    /// Its enabled threads, in a bitmap of all cores.
    pub(super) fn enabled_threads(&self) -> u32 {
        u32::from(self.enabled) << self.first_thread
    }

    /// Its threads whose stores the L2 has yet to acknowledge, in a bitmap of all cores.
    pub(super) fn buffered_stores(&self) -> u32 {
        u32::from(self.l1.stores.open) << self.first_thread
    }

    /// Acts on signals before a cycle, and tells whether any was for this core.
    pub(super) fn signal(&mut self, now: u64, signals: super::io::Signals) -> bool {
        let [answered, resumed, suspended] =
            [signals.answered, signals.resumed, signals.suspended].map(|all| self.own(all));
        if answered | resumed | suspended == 0 {
            return false;
        }
        self.catch_up(now);
        self.waits.io &= !answered;
        self.set_enabled((self.enabled | resumed) & !suspended);
        true
    }

    pub(super) fn thread(&self, local: usize) -> &Thread {
        &self.threads[local]
    }

    /// Sends a thread to `pc` before a cycle. It still waits for what it has asked of the L2.
    pub(super) fn restart(&mut self, now: u64, local: usize, pc: u32) {
        self.catch_up(now);
        let thread = &mut self.threads[local];
        (thread.pc, thread.subcycle) = (pc, 0);
        thread.control = Control::new(thread.control.id());
        self.roll_back(local);
        self.stages.fetching &= !(1 << local);
        self.waits.io &= !(1 << local);
        self.l1.abandon_sync(local);
    }

    pub(super) fn latch_interrupts(&mut self, lines: u16) {
        for thread in &mut self.threads {
            thread.control.latch_edges(lines);
        }
    }

    /// Forgets whose turn it is.
    pub(super) fn reset_turns(&mut self) {
        (self.fetch_turns, self.issue_turns) = Default::default();
        self.l1.reset_turns();
    }

    pub(super) fn counters(&mut self, now: u64) -> Counters {
        self.catch_up(now);
        self.ledger.counters()
    }

    pub(super) fn statistics(&self) -> Statistics {
        self.ledger.statistics
    }
}
