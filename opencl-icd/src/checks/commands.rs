//! Tells the checker what each command accesses, and which others it had to wait for.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use host::Mutex;
use hsa_runtime::Checker;
use hsa_runtime::checking::{Command, Footprint, Past};

use crate::memory::Span;
use crate::objects::Buffer;

/// What the program knows to have ended. Its threads count as one, as their locks cannot be seen.
#[derive(Default)]
pub(crate) struct HostOrder {
    known: Mutex<Past>,
    last_number: AtomicU64,
}

impl HostOrder {
    /// Notes that the program has learned of the end of these commands.
    pub(crate) fn learn(&self, ended: Past) {
        self.known.lock().join(ended);
    }

    pub(crate) fn known(&self) -> Past {
        *self.known.lock()
    }

    pub(crate) fn next_number(&self) -> u64 {
        self.last_number.fetch_add(1, Ordering::Relaxed) + 1
    }
}

/// A running command's place among the others.
#[derive(Clone, Copy)]
pub(crate) struct Standing {
    pub(crate) number: u64,
    pub(crate) past: Past,
}

impl Standing {
    /// Has the command compared with the others, now that it has run.
    pub(crate) fn report(self, checker: &Checker, name: String, footprint: Footprint) {
        checker.note_command(Command {
            number: self.number,
            name,
            past: self.past,
            footprint,
        });
    }
}

/// Copies and fills memory for a command of the host, and notes what that does to its buffers.
#[derive(Default)]
pub(crate) struct Mover<'a> {
    checker: Option<&'a Checker>,
    buffers: &'a [Arc<Buffer>],
    footprint: Footprint,
    /// A map is no access by a device, so it may overlap other maps.
    is_map: bool,
}

impl<'a> Mover<'a> {
    pub(crate) fn new(checker: Option<&'a Checker>, buffers: &'a [Arc<Buffer>]) -> Self {
        Self {
            checker,
            buffers,
            ..Self::default()
        }
    }

    /// Whether the checks are on, and memory is in one of the command's buffers. The program's own
    /// memory may well be another buffer that it has mapped.
    fn is_watched(&self, addresses: &Range<u64>) -> bool {
        let holds = |it: &Arc<Buffer>| it.span.addresses().contains(&addresses.start);
        self.checker.is_some() && self.buffers.iter().any(holds)
    }

    pub(crate) fn copy(&mut self, target: Span, source: Span) {
        target.copy_from(source);
        let [target, source] = [target, source].map(Span::addresses);
        // With `CL_MEM_USE_HOST_PTR`, a buffer may be read into its own memory.
        if target == source {
            return;
        }
        if !self.is_watched(&source) {
            return self.note_write(target);
        }
        self.footprint.add(source.clone(), false);
        if let Some(checker) = self.checker.filter(|_| self.is_watched(&target)) {
            checker.note_copy(target.start, source);
            self.footprint.add(target, true);
        }
    }

    pub(crate) fn fill(&mut self, target: Span, pattern: &[u8]) {
        target.fill(pattern);
        self.note_write(target.addresses());
    }

    fn note_write(&mut self, addresses: Range<u64>) {
        if let Some(checker) = self.checker.filter(|_| self.is_watched(&addresses)) {
            checker.mark_written(addresses.clone(), true);
            self.footprint.add(addresses, true);
        }
    }

    /// The host gets a pointer, or gives it back. What it may write there counts as written.
    pub(crate) fn map(&mut self, addresses: Range<u64>, is_for_writing: bool, is_end: bool) {
        let Some(checker) = self.checker else {
            return;
        };
        self.is_map = true;
        if is_end {
            checker.note_unmap(addresses.clone(), is_for_writing);
        } else {
            checker.note_map(addresses.clone(), is_for_writing);
        }
        if is_for_writing {
            self.note_write(addresses);
        } else if !is_end {
            self.footprint.add(addresses, false);
        }
    }

    /// The command of the API function with this name has ended.
    pub(crate) fn finish(self, name: &str, standing: Standing) {
        if let Some(checker) = self.checker {
            if !self.is_map {
                checker.check_mappings(name, &self.footprint);
            }
            standing.report(checker, name.into(), self.footprint);
        }
    }
}
