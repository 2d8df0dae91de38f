//! One core, cycle by cycle, as the RTL's `core` has it.
//!
//! | Module | The RTL's stages |
//! |---|---|
//! | [`fetch`] | `ifetch_tag_stage`, `ifetch_data_stage` |
//! | [`decode`] | `instruction_decode_stage` |
//! | [`select`] | `thread_select_stage` |
//! | [`execute`] | `operand_fetch_stage`, and the integer, memory and float pipes |
//! | [`writeback`] | `writeback_stage` |
//!
//! The other modules hold the state that these share. A thread's number within its core is `local`.

mod activity;
mod counters;
mod decode;
mod execute;
mod fetch;
mod port;
mod queue;
mod readiness;
mod select;
mod stages;
mod units;
mod writeback;

use axi::{Counters, MemoryView, Statistics};

use super::bits::{RoundRobin, Sets, THREADS, Threads, first};
use super::io::{BusUse, Device, Io, IoPort};
use super::l1::{L1, Obstacle};
use super::message::{Operation, Request, Response};
use crate::Config;
use crate::semantics::{self, Control, Event, Thread};
use counters::CoreCounters;
use fetch::FetchFlags;
use port::WritebackPort;
use queue::Queue;
use readiness::Readiness;
use stages::{Stage, Stages};
use units::Units;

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
            bus_use: BusUse::None,
        }
    }
}

/// What a thread may sleep for, in the order of the first [`counters::STALLS`].
#[derive(Clone, Copy)]
enum Wait {
    /// This one only stops its fetching.
    Code,
    Data,
    Store,
    Io,
}

pub(super) struct Core {
    /// The number of its first thread among those of all cores.
    first_thread: u32,
    existing: Threads,
    enabled: Threads,
    disabled_count: u64,
    /// The threads that have either of these on, or had before their last change. Their fetches take
    /// the slow path.
    interrupts_or_mmu: Threads,
    fetch_flags: [FetchFlags; THREADS],
    readiness: Readiness,
    /// A set for each [`Wait`].
    waits: Sets,
    /// The enabled threads that do not wait for code.
    may_fetch: Threads,
    /// The enabled threads that wait for nothing, or only for code.
    may_issue: Threads,
    /// `waits` without disabled threads, and with no set for code.
    asleep: Sets,
    stages: Stages,
    /// The thread that has rolled back in this cycle, and where it was fetching.
    rolled_back: Threads,
    squashed_pc: u32,
    /// The thread whose fetch has missed the cache in this cycle.
    missed: Threads,
    /// What has stopped this cycle's instruction.
    obstacle: Option<Obstacle>,
    fetch_turns: RoundRobin,
    issue_turns: RoundRobin,
    port: WritebackPort,
    units: Units,
    /// The first cycle that is not counted yet. A core is not stepped while nothing in it can move.
    clock: u64,
    counters: CoreCounters,
    pub(super) l1: L1,
    /// The TLBs and performance counters, which all its threads share.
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
            interrupts_or_mmu: 0,
            fetch_flags: [FetchFlags::AT_RESET; THREADS],
            readiness: Readiness::default(),
            waits: Sets::default(),
            may_fetch: 0,
            may_issue: 0,
            asleep: Sets::default(),
            stages: Stages::default(),
            rolled_back: 0,
            squashed_pc: 0,
            missed: 0,
            obstacle: None,
            fetch_turns: RoundRobin::default(),
            issue_turns: RoundRobin::default(),
            port: WritebackPort::default(),
            units: Units::new(&config.units),
            clock: 0,
            counters: CoreCounters::default(),
            l1: L1::new(index as u8, config),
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
        self.counters.idle += self.disabled_count;
        self.counters.deliver(now, &mut self.shared);
        if let Some(response) = response {
            let accessed = self.address_in_flight(around.view);
            self.l1.expect(response, now, accessed);
        }
        // Choosing a thread and taking an interrupt go by the state at the start of the cycle.
        let candidates = self.fetch_candidates();
        if self.stages.at(Stage::Decode) & self.interrupts_or_mmu != 0 {
            self.check_interrupts(first(self.stages.at(Stage::Decode)), around);
        }
        // The rest goes from the last stage to the first, so that a rollback squashes younger work.
        self.write_back(now);
        self.rolled_back = 0;
        if self.stages.at(Stage::MemoryRollback) != 0 {
            self.roll_back(first(self.stages.at(Stage::MemoryRollback)));
        }
        if self.stages.at(Stage::Execute) != 0 {
            self.execute(first(self.stages.at(Stage::Execute)), around);
        }
        let chosen = self.choose_fetch(candidates);
        let issued = self.select(now);
        if self.stages.at(Stage::Enqueue) != 0 {
            self.enqueue(first(self.stages.at(Stage::Enqueue)));
        }
        let fetched = self.step_fetch(now, around.view);
        // A thread that has rolled back or missed was chosen for an address that it no longer wants.
        let missed = std::mem::take(&mut self.missed);
        self.stages
            .advance(chosen & !(self.rolled_back | missed), fetched, issued);
        if let Some(response) = response {
            self.receive(response);
        }
        if let Some(obstacle) = self.obstacle {
            self.sleep_on(obstacle);
        }
        !self.stages.is_empty()
            || self.fetch_candidates() | self.ready_threads() != 0
            || !self.port.is_idle()
            || self.units.are_busy()
            || self.counters.has_events()
    }

    /// Accounts for the cycles up to `now` in which it was not stepped.
    #[inline(always)]
    fn catch_up(&mut self, now: u64) {
        if self.clock != now {
            let cycles = now - std::mem::replace(&mut self.clock, now);
            self.counters.count_stalls_for(self.stalls(0), cycles);
            self.counters.idle += self.disabled_count * cycles;
        }
    }

    /// Lets the L1 take a response, and wakes the threads that waited for it.
    fn receive(&mut self, response: &Response) {
        let wait = match response.header.operation {
            Operation::Fetch => Wait::Code,
            Operation::Load | Operation::LoadSync => Wait::Data,
            _ => Wait::Store,
        };
        let woken = self.l1.receive(response);
        self.wake(wait, woken);
    }

    /// Hands the L2 a request. The core must be stepped in this cycle.
    #[inline]
    pub(super) fn send(&mut self, now: u64) -> Option<Request> {
        let request = self.l1.send()?;
        if request.header.operation == Operation::Store {
            self.counters.schedule(Event::Store, now + 1);
        }
        Some(request)
    }

    fn own(&self, threads: u32) -> Threads {
        (threads >> self.first_thread) as Threads & self.existing
    }

    fn set_enabled(&mut self, enabled: Threads) {
        self.enabled = enabled;
        self.disabled_count = (self.existing & !enabled).count_ones().into();
        self.update_runnable();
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
        self.wake(Wait::Io, answered);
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
        thread.pc = pc;
        thread.subcycle = 0;
        thread.control = Control::new(thread.control.id());
        self.update_flags(local, now);
        self.roll_back(local);
        self.stages.cancel_fetch(local);
        self.wake(Wait::Io, 1 << local);
        self.l1.abandon_sync(local);
    }

    pub(super) fn latch_interrupts(&mut self, lines: u16) {
        for thread in &mut self.threads {
            thread.control.latch_edges(lines);
        }
    }

    /// Resets its arbiters.
    pub(super) fn reset_turns(&mut self) {
        (self.fetch_turns, self.issue_turns) = Default::default();
        self.l1.reset_turns();
    }

    pub(super) fn counters(&mut self, now: u64) -> Counters {
        self.catch_up(now);
        self.counters.totals()
    }

    pub(super) fn statistics(&self) -> Statistics {
        self.counters.statistics
    }
}
