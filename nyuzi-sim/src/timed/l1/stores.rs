//! The store buffers of a core, which model the RTL's `l1_store_queue`. Each thread has one, for a line
//! or a cache operation.
//!
//! Hazards:
//! - *A second store* merges if it is to the same line and the first has not been sent. Otherwise it
//!   rolls back, and sleeps until the L2 has acknowledged the first.
//! - *A load* of the same thread sees the buffered bytes, until the L1 has them itself.

use crate::timed::bits::{RoundRobin, THREADS, Threads};
use crate::timed::line::Patch;
use crate::timed::message::Operation;

#[derive(Clone, Copy, Default)]
struct Buffer {
    line: u32,
    operation: Operation,
    patch: Patch,
    /// The first cycle in which the L1 has these bytes itself.
    superseded_at: u64,
    /// The answer to a `store_sync`, until the instruction runs again and takes it.
    sync_result: Option<bool>,
    /// Its thread has been restarted, and wants no result.
    is_orphan: bool,
}

#[derive(Default)]
pub(in crate::timed) struct Stores {
    buffers: [Buffer; THREADS],
    /// The buffers that the L2 has not acknowledged.
    pub(in crate::timed) open: Threads,
    pub(super) unsent: Threads,
    pub(super) turns: RoundRobin,
}

impl Stores {
    /// Where the thread may put its bytes, unless its buffer is in use for something else.
    #[inline]
    pub(super) fn claim(
        &mut self,
        thread: usize,
        line: u32,
        operation: Operation,
    ) -> Option<&mut Patch> {
        let buffer = &mut self.buffers[thread];
        let bit = 1 << thread;
        if self.open & bit != 0 {
            let merges = self.unsent & bit != 0
                && buffer.line == line
                && (buffer.operation, operation) == (Operation::Store, Operation::Store);
            return merges.then_some(&mut buffer.patch);
        }
        self.open |= bit;
        self.unsent |= bit;
        buffer.line = line;
        buffer.operation = operation;
        buffer.is_orphan = false;
        buffer.patch.bytes = 0;
        buffer.superseded_at = u64::MAX;
        Some(&mut buffer.patch)
    }

    /// The bytes of a line that only this thread can see yet.
    #[inline]
    pub(super) fn own_bytes(&self, thread: usize, line: u32, now: u64) -> Option<&Patch> {
        let buffer = &self.buffers[thread];
        (buffer.line == line && now < buffer.superseded_at).then_some(&buffer.patch)
    }

    pub(super) fn send(&mut self, thread: usize) -> (Operation, u32, Patch) {
        self.unsent &= !(1 << thread);
        let buffer = &self.buffers[thread];
        (buffer.operation, buffer.line, buffer.patch)
    }

    pub(super) fn acknowledge(&mut self, thread: usize, stored: bool, now: u64) {
        self.open &= !(1 << thread);
        let buffer = &mut self.buffers[thread];
        buffer.superseded_at = now + 1;
        let has_result = buffer.operation == Operation::StoreSync && !buffer.is_orphan;
        buffer.sync_result = has_result.then_some(stored);
    }

    pub(super) fn take_sync_result(&mut self, thread: usize) -> Option<bool> {
        self.buffers[thread].sync_result.take()
    }

    /// Whether a `store_sync` has run once, and has yet to run again.
    pub(super) fn is_amid_sync(&self, thread: usize) -> bool {
        let buffer = &self.buffers[thread];
        buffer.sync_result.is_some()
            || self.open >> thread & 1 != 0 && buffer.operation == Operation::StoreSync
    }

    pub(super) fn orphan(&mut self, thread: usize) {
        let buffer = &mut self.buffers[thread];
        buffer.sync_result = None;
        buffer.is_orphan = true;
    }
}
