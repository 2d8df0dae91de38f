//! Shares one set of hardware threads among several commands.
//!
//! A thread without a context runs an idle loop, which reads [`EXIT`] and jumps to the answer. There
//! it joins the command that has work and the fewest threads, or else is disabled. It stays with
//! that command until it is back in the loop, to which it is sent when the command has nothing for
//! it or another command has a better claim.

use std::sync::Arc;

use axi::{MapError, Smmu, Tag};
use nyuzi_isa::LANES;
use nyuzi_isa::convention::register::{
    BARRIER, BASE, EXIT, NEXT_WAVEFRONT, OTHERS_WAITING, STILL_WAITING, YIELD,
};

use super::{Dispatch, Port, Scheduler, ThreadState, Translator};
use crate::semantics::Board;

/// With more commands than threads, a thread serves one for this many cycles before it moves on.
const TURN_CYCLES: u64 = 10_000;

/// A command whose work-items are being run.
struct Command {
    tag: Tag,
    dispatch: Dispatch,
    scheduler: Scheduler,
    /// How many threads serve it.
    threads: usize,
    /// The cycle in which a thread last joined it.
    last_joined: u64,
}

struct ThreadRecord {
    state: ThreadState,
    command: Option<Tag>,
    /// The cycle in which it joined that.
    since: u64,
    /// The lanes of its wavefront.
    lanes: u32,
}

pub(crate) struct ThreadAllocator {
    smmu: Arc<Smmu>,
    idle_loop: u32,
    commands: Vec<Command>,
    /// They keep their stacks and group segments from one dispatch to the next.
    spare_schedulers: Vec<Scheduler>,
    threads: Vec<ThreadRecord>,
    /// The first thread of every core, then the second, and so on.
    waking_order: Vec<usize>,
    /// A bitmap of threads.
    enabled: u32,
}

impl ThreadAllocator {
    /// All threads are disabled, in the loop at `idle_loop`.
    pub(crate) fn new(cores: u32, threads_per_core: u32, idle_loop: u32, smmu: Arc<Smmu>) -> Self {
        let record = |thread| ThreadRecord {
            state: ThreadState::new(thread / threads_per_core),
            command: None,
            since: 0,
            lanes: LANES as u32,
        };
        let mut waking_order = Vec::from_iter(0..(cores * threads_per_core) as usize);
        waking_order.sort_by_key(|thread| thread % threads_per_core as usize);
        Self {
            smmu,
            idle_loop,
            commands: Vec::new(),
            spare_schedulers: Vec::new(),
            threads: (0..cores * threads_per_core).map(record).collect(),
            waking_order,
            enabled: 0,
        }
    }

    pub(crate) fn add(&mut self, tag: Tag, dispatch: Dispatch) {
        let spare = self.spare_schedulers.pop();
        let mut scheduler = spare.unwrap_or_else(|| Scheduler::new(&self.smmu));
        scheduler.reset(0);
        self.commands.push(Command {
            tag,
            dispatch,
            scheduler,
            threads: 0,
            last_joined: 0,
        });
        self.wake_threads();
    }

    /// Forgets a command. Gives a bitmap of the threads that the caller must put back into the idle
    /// loop: those that it still had, or all if it was the last.
    pub(crate) fn remove(&mut self, tag: Tag) -> u32 {
        if let Some(index) = self.position(tag) {
            let mut scheduler = self.commands.remove(index).scheduler;
            scheduler.trim();
            self.spare_schedulers.push(scheduler);
        }
        let mut freed = 0;
        for (thread, record) in self.threads.iter_mut().enumerate() {
            if record.command == Some(tag) || self.commands.is_empty() {
                record.state.drop_context();
                record.command = None;
                freed |= 1 << thread;
            }
        }
        self.enabled &= !freed;
        self.wake_threads();
        freed
    }

    /// A bitmap of the threads that are to run.
    pub(crate) fn enabled(&self) -> u32 {
        self.enabled
    }

    #[inline]
    pub(crate) fn lanes(&self, thread: usize) -> u32 {
        self.threads[thread].lanes
    }

    pub(crate) fn command_of(&self, thread: usize) -> Option<Tag> {
        self.threads[thread].command
    }

    /// The absolute id of the first work-item of the thread's wavefront.
    pub(crate) fn work_item_of(&self, thread: usize) -> Option<[u32; 3]> {
        let scheduler = &self.own_command(thread)?.scheduler;
        let work = scheduler
            .context(self.threads[thread].state.context()?)
            .work
            .as_ref()?;
        Some(scheduler.identify(work).work_item(0))
    }

    /// The thread that runs a context of a command.
    pub(crate) fn thread_of(&self, tag: Tag, context: usize) -> Option<usize> {
        let runs_it =
            |it: &ThreadRecord| it.command == Some(tag) && it.state.context() == Some(context);
        self.threads.iter().position(runs_it)
    }

    pub(crate) fn scheduler(&self, tag: Tag) -> Option<&Scheduler> {
        Some(&self.commands[self.position(tag)?].scheduler)
    }

    /// A command that has no work and no threads left, or that cannot go on for lack of memory.
    pub(crate) fn ended(&self) -> Option<(Tag, Option<&MapError>)> {
        self.commands.iter().find_map(|command| {
            let shortage = command.scheduler.shortage();
            let is_done = command.threads == 0 && command.scheduler.demand(&command.dispatch) == 0;
            (is_done || shortage.is_some()).then_some((command.tag, shortage))
        })
    }

    /// The registers of the thread's command, if it has one.
    pub(crate) fn port<'a, 'view>(
        &'a mut self,
        thread: usize,
        translator: &'a mut Translator<'view>,
    ) -> Option<Port<'a, 'view>> {
        let index = self.position(self.threads[thread].command?)?;
        let command = &mut self.commands[index];
        Some(Port {
            dispatch: &command.dispatch,
            scheduler: &mut command.scheduler,
            translator,
            state: &mut self.threads[thread].state,
        })
    }

    /// Serves a thread's read of a register. Afterwards other threads may be enabled.
    pub(crate) fn read(
        &mut self,
        thread: usize,
        address: u32,
        cycle: u64,
        translator: &mut Translator<'_>,
    ) -> Option<u32> {
        let value = match address.wrapping_sub(BASE) {
            EXIT if !self.threads[thread].state.has_context() => {
                self.rejoin(thread, cycle, translator)
            }
            offset @ (EXIT | BARRIER | YIELD) => {
                self.port(thread, translator)?.leave(offset)?;
                self.go_on(thread, cycle, translator)
            }
            NEXT_WAVEFRONT if self.is_wanted_elsewhere(thread, cycle) => {
                self.port(thread, translator)?.finish_wavefront()?;
                0
            }
            NEXT_WAVEFRONT => self.port(thread, translator)?.read(address)?,
            OTHERS_WAITING | STILL_WAITING => {
                let own = self.port(thread, translator)?.read(address)?;
                return Some(own | u32::from(self.is_wanted_elsewhere(thread, cycle)));
            }
            _ => return self.port(thread, translator)?.read(address),
        };
        if let Some(port) = self.port(thread, translator) {
            self.threads[thread].lanes = port.wavefront_lanes();
        }
        self.wake_threads();
        Some(value)
    }

    fn position(&self, tag: Tag) -> Option<usize> {
        self.commands.iter().position(|command| command.tag == tag)
    }

    fn own_command(&self, thread: usize) -> Option<&Command> {
        Some(&self.commands[self.position(self.threads[thread].command?)?])
    }

    /// How many more threads a command could use. A context that has no wavefront is about to ask
    /// for one.
    fn unmet_demand(&self, command: &Command) -> u64 {
        let own_threads =
            (self.threads.iter()).filter(|record| record.command == Some(command.tag));
        let asking = own_threads.filter(|record| record.state.lacks_wavefront(&command.scheduler));
        let demand = command.scheduler.demand(&command.dispatch);
        demand.saturating_sub(asking.count() as u64)
    }

    fn is_wanted_elsewhere(&self, thread: usize, cycle: u64) -> bool {
        let Some(own) = self.own_command(thread) else {
            return false;
        };
        let has_had_its_turn = cycle - self.threads[thread].since >= TURN_CYCLES;
        let has_claim = |other: &&Command| {
            other.threads + 1 < own.threads || other.threads == 0 && has_had_its_turn
        };
        (self.commands.iter().filter(has_claim)).any(|other| self.unmet_demand(other) > 0)
    }

    /// Where a thread that has left its context goes next.
    fn go_on(&mut self, thread: usize, cycle: u64, translator: &mut Translator<'_>) -> u32 {
        let has_work = (self.own_command(thread)).is_some_and(|own| self.unmet_demand(own) > 0);
        if has_work && !self.is_wanted_elsewhere(thread, cycle) {
            self.assign(thread, translator)
        } else {
            self.idle_loop
        }
    }

    /// Answers a thread in the idle loop.
    fn rejoin(&mut self, thread: usize, cycle: u64, translator: &mut Translator<'_>) -> u32 {
        if let Some(index) =
            (self.threads[thread].command.take()).and_then(|tag| self.position(tag))
        {
            self.commands[index].threads -= 1;
        }
        let open =
            (0..self.commands.len()).filter(|&index| self.unmet_demand(&self.commands[index]) > 0);
        let neediest = open.min_by_key(|&index| {
            (
                self.commands[index].threads,
                self.commands[index].last_joined,
            )
        });
        let record = &mut self.threads[thread];
        let Some(command) = neediest.map(|index| &mut self.commands[index]) else {
            self.enabled &= !(1 << thread);
            return self.idle_loop;
        };
        command.threads += 1;
        command.last_joined = cycle;
        record.command = Some(command.tag);
        record.since = cycle;
        self.assign(thread, translator)
    }

    fn assign(&mut self, thread: usize, translator: &mut Translator<'_>) -> u32 {
        let address = self
            .port(thread, translator)
            .and_then(|mut port| port.try_assign());
        address.unwrap_or(self.idle_loop)
    }

    /// Enables a thread for each unit of demand that no thread on its way to the idle loop will meet.
    fn wake_threads(&mut self) {
        let enabled = self.enabled;
        if enabled.count_ones() as usize == self.threads.len() {
            return;
        }
        let is_enabled = |thread: usize| enabled >> thread & 1 != 0;
        let is_free =
            |&thread: &usize| is_enabled(thread) && !self.threads[thread].state.has_context();
        let free = (0..self.threads.len()).filter(is_free).count() as u64;
        let demand: u64 = self.commands.iter().map(|it| self.unmet_demand(it)).sum();
        let disabled = self
            .waking_order
            .iter()
            .filter(|&&thread| !is_enabled(thread));
        for thread in disabled.take(demand.saturating_sub(free) as usize) {
            self.enabled |= 1 << thread;
        }
    }
}
