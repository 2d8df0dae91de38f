//! The lines that the threads of a core wait for in one L1. It models the RTL's `l1_load_miss_queue`.

use crate::timed::bits::{RoundRobin, THREADS, Threads, members};
use crate::timed::message::Operation;

#[derive(Clone, Copy, Default)]
struct Miss {
    line: u32,
    operation: Operation,
    waiting: Threads,
}

/// One entry for each thread.
#[derive(Default)]
pub(in crate::timed) struct Misses {
    entries: [Miss; THREADS],
    open: Threads,
    pub(super) unsent: Threads,
    pub(super) turns: RoundRobin,
}

impl Misses {
    /// Asks for a line, or joins a thread that has. A `load_sync` shares with nobody.
    pub(in crate::timed) fn add(&mut self, thread: usize, line: u32, operation: Operation) {
        let shared = members(self.open).find(|&other| {
            let miss = &self.entries[other];
            miss.line == line && miss.operation == operation && operation != Operation::LoadSync
        });
        let waiting = 1 << thread;
        if let Some(other) = shared {
            self.entries[other].waiting |= waiting;
            return;
        }
        self.entries[thread] = Miss {
            line,
            operation,
            waiting,
        };
        self.open |= waiting;
        self.unsent |= waiting;
    }

    pub(super) fn send(&mut self, thread: usize) -> (Operation, u32) {
        self.unsent &= !(1 << thread);
        (self.entries[thread].operation, self.entries[thread].line)
    }

    /// Closes an entry, and gives the threads to wake.
    pub(super) fn answer(&mut self, thread: usize) -> Threads {
        self.open &= !(1 << thread);
        self.entries[thread].waiting
    }
}
