//! Choosing the thread that issues: the scoreboard and the writeback port.

use nyuzi_isa::{LANES, Pipe};

use super::Core;
use crate::semantics::Event;
use crate::timed::bits::{THREADS, Threads};
use crate::timed::decode::RegisterSet;

/// More than the longest latency.
const HORIZON: usize = 16;

/// Cycles from an instruction's issue until one that needs its result can issue.
#[inline(always)]
pub(super) fn latency(pipe: Pipe) -> u64 {
    match pipe {
        Pipe::Integer => 5,
        Pipe::Memory => 6,
        Pipe::Float => 9,
    }
}

/// The one way into the registers, which takes one result a cycle.
#[derive(Default)]
pub(super) struct WritebackPort {
    /// Bit n is set if the result that is due n cycles from now has been promised.
    promised: u16,
    /// By cycle, the thread and the register that become free.
    results: [(u8, RegisterSet); HORIZON],
}

impl WritebackPort {
    #[inline(always)]
    pub(super) fn is_idle(&self) -> bool {
        self.promised <= 1
    }

    #[inline(always)]
    fn is_taken_for(&self, pipe: Pipe) -> bool {
        self.promised >> latency(pipe) & 1 != 0
    }

    /// Takes the first free cycle that is at least `delay` from now, and tells its delay.
    pub(super) fn promise_from(&mut self, delay: u64) -> u64 {
        let delay = delay + u64::from((self.promised >> delay).trailing_ones());
        self.promised |= 1 << delay;
        delay
    }

    #[inline(always)]
    pub(super) fn schedule(&mut self, cycle: u64, thread: usize, register: RegisterSet) {
        self.results[cycle as usize % HORIZON] = (thread as u8, register);
    }
}

/// What is known of the next instruction of each thread.
#[derive(Default)]
pub(super) struct Heads {
    present: Threads,
    /// Those whose registers are free.
    ready: Threads,
    integer: Threads,
    memory: Threads,
}

#[inline(always)]
fn assign(threads: &mut Threads, thread: usize, value: bool) {
    *threads = *threads & !(1 << thread) | Threads::from(value) << thread;
}

impl Core {
    /// Takes note of a change in a thread's queue or scoreboard.
    #[inline(always)]
    pub(super) fn review(&mut self, thread: usize) {
        let queue = &self.queues[thread];
        let (head, present) = (queue.next_to_issue(), !queue.is_empty());
        let is_free = head.waits_for & queue.busy == 0 || queue.lane != 0;
        assign(&mut self.stocked, thread, queue.has_enough());
        assign(&mut self.heads.present, thread, present);
        assign(&mut self.heads.ready, thread, present & is_free);
        assign(&mut self.heads.integer, thread, head.pipe == Pipe::Integer);
        assign(&mut self.heads.memory, thread, head.pipe == Pipe::Memory);
    }

    /// Frees the register whose result is due.
    #[inline(always)]
    pub(super) fn write_back(&mut self, now: u64) {
        self.port.promised >>= 1;
        let (thread, register) = &mut self.port.results[now as usize % HORIZON];
        if *register != 0 {
            let (thread, register) = (usize::from(*thread) % THREADS, std::mem::take(register));
            self.queues[thread].busy &= !register;
            self.queues[thread].committed &= !register;
            self.review(thread);
        }
    }

    #[inline(always)]
    fn awake_threads(&self) -> Threads {
        self.enabled & !(self.waits.data | self.waits.store | self.waits.io)
    }

    #[inline(always)]
    pub(super) fn ready_threads(&self) -> Threads {
        self.awake_threads() & self.heads.ready
    }

    /// The enabled threads by the reason that they do not issue, given two of those sets.
    #[inline(always)]
    pub(super) fn stalls(&self, behind_port: Threads, passed_over: Threads) -> [Threads; 8] {
        let (awake, waits) = (self.awake_threads(), &self.waits);
        let empty = awake & !self.heads.present;
        [
            empty & waits.code,
            empty & !waits.code,
            self.enabled & waits.data,
            self.enabled & waits.store,
            self.enabled & waits.io,
            awake & self.heads.present & !self.heads.ready,
            behind_port,
            passed_over,
        ]
    }

    /// Issues an instruction if any can, and gives its thread.
    #[inline(always)]
    pub(super) fn select(&mut self, now: u64) -> Threads {
        let clashing = |pipe, heads| Threads::from(self.port.is_taken_for(pipe)) * heads;
        let clashes =
            clashing(Pipe::Integer, self.heads.integer) | clashing(Pipe::Memory, self.heads.memory);
        let ready = self.ready_threads();
        let winner = self.issue_turns.grant(ready & !clashes);
        let issued = winner.map_or(0, |thread| 1 << thread);
        (self.ledger).stall(self.stalls(ready & clashes, ready & !clashes & !issued));
        if let Some(thread) = winner {
            self.issue(thread % THREADS, now);
        }
        issued
    }

    #[inline(always)]
    fn issue(&mut self, thread: usize, now: u64) {
        let queue = &mut self.queues[thread];
        let head = queue.next_to_issue();
        let (writes, has_more_lanes) = (
            head.writes,
            head.goes_by_lane && usize::from(queue.lane) < LANES - 1,
        );
        self.port.promised |= 1 << latency(head.pipe);
        queue.busy |= writes;
        if has_more_lanes {
            queue.lane += 1;
        } else {
            queue.lane = 0;
            queue.finish_issue();
        }
        self.review(thread);
        self.ledger.issued += 1;
        self.ledger.announce(Event::Issued, now + 2);
    }
}
