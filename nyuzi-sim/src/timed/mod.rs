//! The timed engine: cores, caches and buses cycle by cycle, as the RTL's `nyuzi` has them.
//!
//! What an instruction does is left to [`semantics`](crate::semantics). The caches hold real data,
//! so memory sees a store only after a writeback. Each module names the parts of the RTL that it
//! models.

mod backing;
mod bits;
mod cache;
mod core;
mod decoded;
mod flush;
mod io;
mod l1;
mod l2;
mod line;
mod message;
mod notice;
mod untimed;

use std::ops::Range;

use axi::{Counters, MemoryPort, MemoryView, Statistics};
use nyuzi_isa::LINE_BYTES;

use self::core::{Core, Surroundings};
use crate::semantics::Thread;
use crate::{Config, ConfigError};
pub(crate) use backing::Backing;
use bits::{RoundRobin, members};
use flush::FlushController;
pub(crate) use flush::Maintenance;
pub(crate) use io::{Device, IoAccess, Reply};
use io::{Io, Signals};
use l2::L2;
use line::line_of;
use message::Operation;
pub(crate) use notice::Notice;

/// All cores with their caches. Threads are numbered through all cores, from 0 to at most 31.
pub(crate) struct Processor {
    now: u64,
    threads_per_core: u32,
    cores: Box<[Core]>,
    /// The cores that must be stepped in the next cycle.
    awake: u32,
    /// The cores that have a request for the L2.
    requesting: u32,
    l2_turns: RoundRobin,
    l2: L2,
    io: Io,
    flush: FlushController,
}

impl Processor {
    /// A processor at cycle 0, with empty caches and all threads disabled.
    pub(crate) fn new(config: &Config, port: Box<dyn MemoryPort>) -> Result<Self, ConfigError> {
        config.validate_timed()?;
        Ok(Self {
            now: 0,
            threads_per_core: config.threads,
            cores: (0..config.cores)
                .map(|index| Core::new(index, config))
                .collect(),
            awake: 0,
            requesting: 0,
            l2_turns: RoundRobin::default(),
            l2: L2::new(config, port),
            io: Io::new(config),
            flush: FlushController::new(),
        })
    }

    /// Takes the host memory for the caches, which must come before the first cycle.
    pub(crate) fn allocate_caches(&mut self) -> Result<(), axi::MapError> {
        self.l2.allocate()?;
        self.cores
            .iter_mut()
            .try_for_each(|core| core.l1.allocate())
    }

    /// The number of the cycle that runs next.
    pub(crate) fn now(&self) -> u64 {
        self.now
    }

    /// Runs up to cycle `until` or the device's deadline, or else until there is a notice.
    ///
    /// It gives all notices of a cycle before it goes on. Cycles in which nothing moves cost nothing.
    pub(crate) fn run(
        &mut self,
        until: u64,
        view: &MemoryView<'_>,
        device: &mut impl Device,
    ) -> Option<Notice> {
        while self.io.notices.is_empty() {
            let end = until.min(device.deadline());
            if self.awake == 0 {
                self.skip_to(self.next_event().min(end));
            }
            if self.now >= end {
                break;
            }
            self.step(view, device);
        }
        self.io.notices.pop_front()
    }

    /// The first cycle in which something can move: `u64::MAX` if it all waits for its owner.
    #[inline]
    pub(crate) fn next_event(&self) -> u64 {
        if self.awake != 0 || self.io.is_busy(self.now) {
            return self.now;
        }
        let l2 = self.l2.next_event(self.now, self.requesting != 0);
        l2.min(self.flush.next_event(self.now, &self.l2))
    }

    fn skip_to(&mut self, cycle: u64) {
        if cycle > self.now {
            for core in members(self.requesting) {
                self.cores[core].l1.wait_to_send(cycle - self.now);
            }
            self.now = cycle;
        }
    }

    #[inline(always)]
    fn step(&mut self, view: &MemoryView<'_>, device: &mut impl Device) {
        let now = self.now;
        if self.io.is_busy(now) {
            self.io.step(now, device);
        }
        let mut is_open = self.l2.step(now, view);
        if is_open && self.flush.is_busy() {
            is_open = !(self.flush).take_turn(now, &mut self.l2, self.requesting != 0, view);
        }
        if self.requesting != 0 {
            self.arbitrate(is_open, view);
        }
        self.step_cores(view, device);
        if self.flush.is_busy() {
            let notices = &mut self.io.notices;
            (self.flush).step(now, &mut self.l2, &mut self.cores, view, notices);
        }
        self.now += 1;
        if let Some(signals) = self.io.take_signals(self.now) {
            self.signal(signals);
            if signals.suspended != 0 && self.enabled_threads() == 0 {
                self.io.notices.push_back(Notice::Halted);
            }
        }
    }

    /// Lets one core into the L2 if that can take a request, as `l2_cache_arb_stage` does.
    fn arbitrate(&mut self, is_open: bool, view: &MemoryView<'_>) {
        let winner = (self.l2_turns).grant(if is_open { self.requesting } else { 0 });
        for index in members(self.requesting) {
            let core = &mut self.cores[index];
            if winner != Some(index) {
                core.l1.wait_to_send(1);
            } else if let Some(request) = core.send(self.now) {
                self.l2.accept(self.now, &request, view);
                self.awake |= 1 << index;
            }
        }
    }

    /// Steps the cores that are awake or get a response, and has the others snoop that.
    #[inline(always)]
    fn step_cores<D: Device>(&mut self, view: &MemoryView<'_>, device: &mut D) {
        let response = self.l2.take_response(self.now);
        let addressee = response.map_or(0, |response| 1 << response.header.core);
        // A fetch that meets its line's invalidation tries again, whichever core has asked for that.
        if let Some(response) = response.filter(|it| it.header.operation == Operation::DropCode) {
            for core in &mut self.cores {
                core.l1.arriving.code = Some(response.header.line);
            }
        }
        let mut around = Surroundings {
            now: self.now,
            view,
            io: &mut self.io,
            device,
        };
        for index in members(std::mem::take(&mut self.awake) | addressee) {
            let core = &mut self.cores[index];
            let own = response.filter(|_| addressee == 1 << index);
            self.awake |= u32::from(core.step(own, &mut around)) << index;
            self.requesting &= !(1 << index);
            self.requesting |= u32::from(core.l1.has_requests()) << index;
        }
        let Some(response) = response.filter(|it| it.header.operation.is_buffered()) else {
            return;
        };
        let header = response.header;
        (self.flush)
            .note_store(u32::from(header.core) * self.threads_per_core + u32::from(header.thread));
        if header.operation != Operation::Flush {
            for (index, core) in self.cores.iter_mut().enumerate() {
                if addressee != 1 << index {
                    core.l1.snoop(response);
                }
            }
        }
    }

    fn signal(&mut self, signals: Signals) {
        for (index, core) in self.cores.iter_mut().enumerate() {
            self.awake |= u32::from(core.signal(self.now, signals)) << index;
        }
    }

    /// The core of a thread, and the thread's number there.
    fn locate(&self, thread: u32) -> (usize, usize) {
        let per_core = self.threads_per_core;
        ((thread / per_core) as usize, (thread % per_core) as usize)
    }

    /// Starts or stops the threads of a bitmap. One that stops finishes what it has issued.
    pub(crate) fn enable_threads(&mut self, threads: u32, enabled: bool) {
        let (resumed, suspended) = if enabled { (threads, 0) } else { (0, threads) };
        self.signal(Signals {
            answered: 0,
            resumed,
            suspended,
        });
    }

    pub(crate) fn enabled_threads(&self) -> u32 {
        self.cores.iter().map(Core::enabled_threads).sum()
    }

    /// Sends a thread to `pc` with its control registers as after reset. It keeps its other
    /// registers, and stays enabled or disabled. An I/O access of its own is forgotten.
    pub(crate) fn restart(&mut self, thread: u32, pc: u32) {
        let (core, local) = self.locate(thread);
        self.cores[core].restart(self.now, local, pc);
        self.io.forget(thread as usize);
        self.awake |= 1 << core;
    }

    pub(crate) fn thread(&self, thread: u32) -> &Thread {
        let (core, local) = self.locate(thread);
        self.cores[core].thread(local)
    }

    pub(crate) fn threads_per_core(&self) -> u32 {
        self.threads_per_core
    }

    /// What a thread did in the last cycle, and at which instruction.
    pub(crate) fn activity(&self, thread: u32) -> (axi::Activity, u32) {
        let (core, local) = self.locate(thread);
        self.cores[core].activity(local, self.now)
    }

    /// Ends a held access, with `None` if the thread is to fault.
    pub(crate) fn answer(&mut self, thread: u32, value: Option<u32>) {
        self.io.answer(self.now, thread as usize, value);
    }

    /// Queues work for the flush controller, which reports [`Notice::Maintained`] with the tag.
    pub(crate) fn maintain(&mut self, maintenance: Maintenance, tag: u64) {
        self.flush.request(maintenance, tag);
    }

    /// Sets the levels of the interrupt lines, and has threads latch those that rise.
    pub(crate) fn set_interrupt_lines(&mut self, lines: u16) {
        let rising = lines & !std::mem::replace(&mut self.io.interrupt_lines, lines);
        for core in &mut self.cores {
            core.latch_interrupts(rising);
        }
    }

    /// Returns every arbiter to its state after reset, so that what an idle processor does next
    /// takes the same time whatever came before.
    pub(crate) fn reset_turns(&mut self) {
        self.l2_turns = RoundRobin::default();
        self.io.reset_turns();
        self.cores.iter_mut().for_each(Core::reset_turns);
    }

    /// Writes back and drops the lines of some bytes at once, so that memory may be changed there.
    pub(crate) fn release(&mut self, bytes: Range<u32>, view: &MemoryView<'_>) {
        let lines = line_of(bytes.start)..bytes.end;
        self.l2.evict(self.now, &lines, view);
        for core in &mut self.cores {
            core.l1.drop_lines(&lines);
        }
    }

    /// Drops the lines of some bytes at once, with whatever has been stored to them.
    pub(crate) fn discard(&mut self, bytes: Range<u32>, view: &MemoryView<'_>) {
        self.l2.discard(&(line_of(bytes.start)..bytes.end));
        self.release(bytes, view);
    }

    /// Lays the L2's dirty bytes over a copy of memory from `address` on.
    pub(crate) fn add_unwritten(&self, address: u32, copy: &mut [u8]) {
        let end = address + copy.len() as u32;
        for line in (line_of(address)..end).step_by(LINE_BYTES as usize) {
            let Some(patch) = self.l2.unwritten(line) else {
                continue;
            };
            for at in line.max(address)..end.min(line + LINE_BYTES) {
                if patch.bytes >> (at - line) & 1 != 0 {
                    let words = bytemuck::bytes_of(&patch.words);
                    copy[(at - address) as usize] = words[(at - line) as usize];
                }
            }
        }
    }

    /// Events since cycle 0. Each cycle of each thread counts once.
    pub(crate) fn counters(&mut self) -> Counters {
        let mut counters = Counters::default();
        self.l2.count(&mut counters);
        for core in &mut self.cores {
            counters += core.counters(self.now);
        }
        counters
    }

    /// The instructions that have completed since cycle 0, a gather or scatter counting once.
    pub(crate) fn statistics(&self) -> Statistics {
        let mut statistics = Statistics::default();
        for core in &self.cores {
            statistics += core.statistics();
        }
        statistics
    }
}
