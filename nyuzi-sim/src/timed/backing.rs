//! Where the L2's lines come from and go to.

use std::collections::HashMap;
use std::sync::Arc;

use axi::MemoryView;
use axi::unstable::Snapshot;
use host::Mutex;

use super::line::Patch;
use crate::semantics::Lanes;

#[derive(Default)]
pub(crate) enum Backing {
    #[default]
    Memory,
    /// Memory too, but each line is saved before its first change.
    Saving(Arc<Mutex<Snapshot>>),
    /// These lines stand in for memory's, and take all writes. Memory is only read.
    Private(HashMap<u32, Lanes>),
}

impl Backing {
    pub(crate) fn read(&self, view: &MemoryView<'_>, line: u32) -> Lanes {
        match self {
            Self::Private(lines) if let Some(&words) = lines.get(&line) => words,
            _ => Patch::read(view, line).words,
        }
    }

    pub(super) fn write(&mut self, view: &MemoryView<'_>, line: u32, patch: &Patch) {
        if patch.bytes == 0 {
            return;
        }
        if let Some(words) = self.prepare_change(view, line) {
            patch.cover(words);
        } else {
            patch.write(view, line);
        }
    }

    /// Comes before any change of a line. Gives the words to change, if not those in memory.
    pub(crate) fn prepare_change(
        &mut self,
        view: &MemoryView<'_>,
        line: u32,
    ) -> Option<&mut Lanes> {
        let from_memory = || Patch::read(view, line).words;
        match self {
            Self::Memory => None,
            Self::Saving(snapshot) => {
                snapshot
                    .lock()
                    .lines
                    .entry(line)
                    .or_insert_with(from_memory);
                None
            }
            Self::Private(lines) => Some(lines.entry(line).or_insert_with(from_memory)),
        }
    }

    /// Gives up on a snapshot, as something has happened that it cannot hold.
    pub(crate) fn spoil(&mut self) {
        if let Self::Saving(snapshot) = self {
            snapshot.lock().is_whole = false;
            *self = Self::Memory;
        }
    }
}
