//! All that the SMMU keeps under its lock.
//!
//! | File | Its job |
//! |---|---|
//! | `owned` | Allocates and frees the SMMU's own memory |
//! | `loans` | The windows that are opened on demand, and the indexes into them |
//! | `placement` | Chooses, opens and closes those windows |
//! | `holds` | Keeps a window in its place while a command knows its addresses |
//! | `paging` | Fills their entries in the page table, and reviews them for each command |

mod holds;
mod loans;
mod owned;
mod paging;
mod placement;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::epochs::Epochs;
use super::linux::{HostMap, PageProber};
use super::page_table::PageTable;
use super::ranges::FreeRanges;
use super::reservation::Reservations;
use super::watch::UnmapWatch;
use super::window::IO_BASE;
use holds::Commands;
pub(super) use holds::PinSet;
use loans::Loans;
use owned::{Garbage, Slabs};
pub use placement::Miss;
pub(super) use placement::Need;

pub(super) struct State {
    table: Arc<PageTable>,
    /// Device addresses.
    pub(super) free: FreeRanges,
    pub(super) reservations: Reservations,
    slabs: Slabs,
    loans: Loans,
    pub(super) commands: Commands,
    /// How many [`PinSet`]s have each window, by its device address.
    pin_counts: BTreeMap<u32, u32>,
    /// The footprints of allocations that were freed while pinned, by their starts.
    freed_while_pinned: BTreeMap<u32, Range<u32>>,
    epochs: Epochs<Garbage>,
    /// One for each accelerator that has caches.
    pub(super) watches: Vec<UnmapWatch>,
    /// None unless the process is shared.
    pub(super) process: Option<Process>,
}

/// The means to learn of the host program's memory.
pub(super) struct Process {
    pub(super) map: HostMap,
    pub(super) prober: PageProber,
}

impl State {
    pub(super) fn new(table: Arc<PageTable>, first_window: u32) -> Self {
        Self {
            table,
            free: FreeRanges::new(first_window..IO_BASE),
            reservations: Reservations::default(),
            slabs: Slabs::default(),
            loans: Loans::default(),
            commands: Commands::default(),
            pin_counts: BTreeMap::new(),
            freed_while_pinned: BTreeMap::new(),
            epochs: Epochs::new(),
            watches: Vec::new(),
            process: None,
        }
    }

    pub(super) fn open_view(&mut self) -> u64 {
        self.epochs.open_view()
    }

    pub(super) fn close_view(&mut self, epoch: u64) {
        self.epochs.close_view(epoch);
        self.reclaim();
    }

    /// Has all caches drop their lines of some device addresses.
    fn tell_caches(&mut self, devices: Range<u32>) {
        self.watches.retain(|watch| watch.note(&devices));
    }

    fn refresh_host_map(&mut self) {
        if let Some(process) = &mut self.process {
            process.map.refresh();
        }
    }
}
