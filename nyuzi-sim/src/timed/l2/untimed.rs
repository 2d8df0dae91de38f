//! What the simulation does to the L2 for its own ends. No hardware does it, so it takes no time.

use axi::MemoryView;
use axi::unstable::Snapshot;

use super::{L2, Line};
use crate::timed::Backing;
use crate::timed::line::Patch;

impl L2 {
    /// Visits each line that it holds, with its address.
    fn for_each_line(&mut self, mut visit: impl FnMut(u32, &mut Line, &mut Backing)) {
        for set in 0..self.lines.set_count() {
            for slot in self.lines.slots(set) {
                if let Some(address) = self.lines.line(slot) {
                    visit(address, &mut self.lines[slot], &mut self.backing);
                }
            }
        }
    }

    /// Gives memory all that has been stored. The lines stay dirty, so their writebacks still take
    /// their time, but write nothing.
    pub(in crate::timed) fn write_through(&mut self, view: &MemoryView<'_>) {
        self.for_each_line(|address, line, backing| {
            backing.write(view, address, &line.patch);
            line.patch.bytes = 0;
        });
    }

    /// Lets others change memory, after a [write through](Self::write_through).
    pub(in crate::timed) fn outdate(&mut self) {
        self.for_each_line(|_, line, _| line.is_outdated = true);
    }

    /// Has the effect of a release, after a [write through](Self::write_through).
    pub(in crate::timed) fn mark_clean(&mut self) {
        self.for_each_line(|_, line, _| line.is_dirty = false);
    }

    /// Notes which lines it holds, and the contents of those that memory does not have yet.
    pub(in crate::timed) fn save(&mut self, snapshot: &mut Snapshot, view: &MemoryView<'_>) {
        self.for_each_line(|address, line, _| {
            snapshot.cached.push((address, line.is_dirty));
            if line.patch.bytes != 0 {
                let mut words = Patch::read(view, address).words;
                line.patch.cover(&mut words);
                snapshot.lines.insert(address, words);
            }
        });
    }

    /// Takes a snapshot for its memory, and as many of that one's lines as it has room for.
    pub(in crate::timed) fn restore(&mut self, snapshot: &Snapshot) {
        self.backing = Backing::Private(snapshot.lines.clone());
        for &(address, is_dirty) in &snapshot.cached {
            let slot = self.lines.choose_victim(address);
            *self.lines.install(slot, address) = Line {
                patch: Patch::default(),
                is_dirty,
                is_outdated: true,
            };
        }
    }
}
