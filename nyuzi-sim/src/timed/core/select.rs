//! Choosing the thread that issues: the scoreboard and the writeback port.

use nyuzi_isa::{LANES, Pipe};

use super::{Core, Wait};
use crate::semantics::Event;
use crate::timed::bits::{Sets, THREADS, Threads};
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

    /// All threads if a result of this pipe would find the port taken, and else none.
    #[inline(always)]
    fn bars(&self, pipe: Pipe) -> Threads {
        ((self.promised >> latency(pipe) & 1) as Threads).wrapping_neg()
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

/// What is known of each thread's queue and its next instruction. The first sets are by pipe.
#[derive(Default)]
pub(super) struct Heads(Sets);

impl Heads {
    const PRESENT: u32 = 3;
    /// Its registers are free.
    const FREE: u32 = 4;
    /// The thread has enough instructions.
    const STOCKED: u32 = 5;

    #[inline(always)]
    pub(super) fn stocked(&self) -> Threads {
        self.0.get(Self::STOCKED)
    }
}

impl Core {
    /// Takes note of a change in a thread's queue or scoreboard.
    #[inline(always)]
    pub(super) fn review(&mut self, thread: usize) {
        let queue = &self.queues[thread];
        let head = queue.next_to_issue();
        let is_free = (head.waits_for & queue.busy == 0) | (queue.lane != 0);
        let facts = Sets::one(head.pipe as u32, 1)
            | Sets::one(Heads::PRESENT, (!queue.is_empty()).into())
            | Sets::one(Heads::FREE, is_free.into())
            | Sets::one(Heads::STOCKED, queue.has_enough().into());
        let Heads(Sets(heads)) = &mut self.heads;
        *heads = *heads & !(Sets::ALL << thread) | facts << thread;
    }

    /// Frees the register whose result is due.
    #[inline(always)]
    pub(super) fn write_back(&mut self, now: u64) {
        self.port.promised >>= 1;
        let (thread, register) = &mut self.port.results[now as usize % HORIZON];
        let (thread, register) = (usize::from(*thread) % THREADS, std::mem::take(register));
        let queue = &mut self.queues[thread];
        queue.busy &= !register;
        queue.committed &= !register;
        let is_free = queue.next_to_issue().waits_for & queue.busy == 0;
        self.heads.0.0 |= Sets::one(Heads::FREE, is_free.into()) << thread;
    }

    #[inline(always)]
    pub(super) fn ready_threads(&self) -> Threads {
        self.may_issue & self.heads.0.get(Heads::PRESENT) & self.heads.0.get(Heads::FREE)
    }

    /// The enabled threads by what they are doing, given those that the writeback port holds back.
    #[inline(always)]
    pub(super) fn stalls(&self, behind_port: Threads) -> Sets {
        let present = self.may_issue & self.heads.0.get(Heads::PRESENT);
        let (empty, ready) = (self.may_issue ^ present, self.ready_threads());
        let without_code = empty & self.waits.get(Wait::Code as u32);
        let awake = [
            without_code,
            0,
            0,
            0,
            empty ^ without_code,
            present ^ ready,
            behind_port,
            ready ^ behind_port,
        ];
        Sets(self.asleep.0 | u64::from_le_bytes(awake))
    }

    /// Issues an instruction if any can, and gives its thread.
    #[inline(always)]
    pub(super) fn select(&mut self, now: u64) -> Threads {
        let barred = |pipe| self.port.bars(pipe) & self.heads.0.get(pipe as u32);
        let ready = self.ready_threads();
        let behind_port = ready & (barred(Pipe::Integer) | barred(Pipe::Memory));
        self.ledger.stall(self.stalls(behind_port));
        let Some(thread) = self.issue_turns.grant(ready ^ behind_port) else {
            return 0;
        };
        self.issue(thread % THREADS, now);
        1 << (thread % THREADS)
    }

    #[inline(always)]
    fn issue(&mut self, thread: usize, now: u64) {
        let queue = &mut self.queues[thread];
        let head = queue.next_to_issue();
        let (writes, has_more_lanes) = (
            head.writes(),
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
