//! Thread selection, which models the RTL's `thread_select_stage`.
//!
//! In each cycle it issues one instruction, from the next thread in round-robin order that has one
//! in its FIFO and meets no hazard. A gather or scatter issues once for each of its 16 lanes. It
//! also puts threads to sleep and wakes them, and counts why each thread has not issued.
//!
//! Hazards:
//! - *Registers.* Nothing is forwarded. Issuing marks the destination busy in the thread's
//!   scoreboard until writeback, and an instruction waits while a source or its destination is busy.
//! - *The writeback port.* The pipes differ in length, so an instruction waits if its result would
//!   arrive in the same cycle as that of an earlier one in a longer pipe.
//! - *Memory.* A thread that has rolled back for a data miss, a full store buffer or the I/O bus
//!   sleeps until the answer comes. An instruction miss stops only its fetching.
//!
//! Threads are handled all at once, as bitmaps.

use nyuzi_isa::{LANES, Pipe};

use super::{Core, Wait};
use crate::semantics::Event;
use crate::timed::bits::{Sets, THREADS, Threads};

impl Core {
    /// Issues an instruction if any can, and gives its thread.
    #[inline(always)]
    pub(super) fn select(&mut self, now: u64) -> Threads {
        let ready = self.ready_threads();
        // No pipe is longer than the float pipe, so that always finds the port free.
        let blocked = |pipe| self.port.blocks(pipe) & self.readiness.bound_for(pipe);
        let behind_port = ready & (blocked(Pipe::Integer) | blocked(Pipe::Memory));
        self.counters.count_stalls(self.stalls(behind_port));
        let Some(thread) = self.issue_turns.grant(ready ^ behind_port) else {
            return 0;
        };
        // The remainder changes nothing, but spares the bounds checks.
        let thread = thread % THREADS;
        self.issue(thread, now);
        1 << thread
    }

    /// The threads that could issue if the writeback port allowed it.
    #[inline(always)]
    pub(super) fn ready_threads(&self) -> Threads {
        self.may_issue & self.readiness.has_instruction() & self.readiness.operands_ready()
    }

    #[inline(always)]
    fn issue(&mut self, thread: usize, now: u64) {
        let queue = &mut self.queues[thread];
        let instruction = queue.next_to_issue();
        let writes = instruction.writes();
        let has_more_lanes = instruction.goes_by_lane && usize::from(queue.lane) < LANES - 1;
        self.port.reserve(instruction.pipe);
        queue.busy |= writes;
        if has_more_lanes {
            queue.lane += 1;
        } else {
            queue.lane = 0;
            queue.finish_issue();
        }
        self.readiness.update(thread, queue);
        self.counters.issued += 1;
        self.counters.schedule(Event::Issued, now + 2);
    }

    /// Sorts the enabled threads by what holds them up, in the order of
    /// [`STALLS`](super::counters::STALLS).
    #[inline(always)]
    pub(super) fn stalls(&self, behind_port: Threads) -> Sets {
        let ready = self.ready_threads();
        let has_instruction = self.may_issue & self.readiness.has_instruction();
        let empty = self.may_issue ^ has_instruction;
        let instruction_miss = empty & self.waits.get(Wait::Code as u32);
        let refilling = empty ^ instruction_miss;
        let dependence = has_instruction ^ ready;
        let contending = ready ^ behind_port;
        // The zeros are data misses, the store buffer and I/O, whose threads are all in `asleep`.
        let awake = [
            instruction_miss,
            0,
            0,
            0,
            refilling,
            dependence,
            behind_port,
            contending,
        ];
        self.asleep | Sets::new(awake)
    }

    pub(super) fn sleep(&mut self, wait: Wait, threads: Threads) {
        self.waits = self.waits | Sets::only(wait as u32, threads);
        self.update_runnable();
    }

    pub(super) fn wake(&mut self, wait: Wait, threads: Threads) {
        self.waits = self.waits & !Sets::only(wait as u32, threads);
        self.update_runnable();
    }

    /// Takes note of a change in which threads are enabled or waiting.
    pub(super) fn update_runnable(&mut self) {
        let waiting = |wait: Wait| self.waits.get(wait as u32);
        self.may_fetch = self.enabled & !waiting(Wait::Code);
        self.may_issue =
            self.enabled & !(waiting(Wait::Data) | waiting(Wait::Store) | waiting(Wait::Io));
        let without_code = self.waits & !Sets::only(Wait::Code as u32, Threads::MAX);
        self.asleep = without_code & Sets::everywhere(self.enabled);
    }
}
