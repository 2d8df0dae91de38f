//! What the simulation does to an idle processor's caches for its own ends, in no time.

use std::sync::Arc;

use axi::MemoryView;
use axi::unstable::Snapshot;
use host::Mutex;

use super::{Backing, Processor};

impl Processor {
    pub(crate) fn backing(&mut self) -> &mut Backing {
        &mut self.l2.backing
    }

    /// Gives memory all that has been stored, and leaves the time for that to a later writeback.
    pub(crate) fn write_through(&mut self, view: &MemoryView<'_>) {
        self.l2.write_through(view);
    }

    /// Does that, and lets others change memory. The L2 keeps its lines, so that it stays warm.
    pub(crate) fn share_memory(&mut self, view: &MemoryView<'_>) {
        self.l2.write_through(view);
        self.l2.outdate();
        self.cores.iter_mut().for_each(|core| core.l1.clear_data());
    }

    /// Has the effect of a release, and of an acquire too if `empties`. Memory must be
    /// [shared](Self::share_memory).
    pub(crate) fn pass_fence(&mut self, empties: bool, view: &MemoryView<'_>) {
        self.l2.mark_clean();
        if empties {
            self.l2.clear(self.now, view);
            self.cores.iter_mut().for_each(|core| core.l1.clear());
        }
    }

    /// From now on, keeps in `snapshot` what it changes.
    pub(crate) fn start_saving(&mut self, snapshot: Arc<Mutex<Snapshot>>, view: &MemoryView<'_>) {
        self.l2.save(&mut snapshot.lock(), view);
        self.l2.backing = Backing::Saving(snapshot);
    }

    /// From now on, works on a copy of `snapshot` and writes no memory.
    pub(crate) fn restore(&mut self, snapshot: &Snapshot) {
        self.l2.restore(snapshot);
    }
}
