//! The system MMU: windows of the device's 4 GiB onto host memory.
//!
//! | Memory | Its window | Its entries in the page table |
//! |---|---|---|
//! | An [`Allocation`] | From its start to its end | All, at once |
//! | A [`Block`] | That of its slab, opened by a lookup | Filled by page faults |
//! | The program's own | Onto a run of mappings, opened by a lookup | Filled by page faults, and reviewed for each command |
//!
//! Three rules keep the host safe and the device right:
//!
//! - The page table has only pages that the host could touch itself.
//! - The SMMU's own memory is not unmapped while a [`MemoryView`] may reach it.
//! - A window keeps its device addresses while a command that has looked it up runs. See [`Pins`].

mod allocation;
mod block;
mod copy;
mod epochs;
mod linux;
mod page_table;
mod pins;
mod ranges;
mod reservation;
mod state;
#[cfg(test)]
mod tests;
mod view;
mod watch;
mod window;

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use host::Mutex;

pub use allocation::Allocation;
pub use block::Block;
use linux::{HostMap, PageProber};
use page_table::PageTable;
pub use page_table::{PAGE_BYTES, PAGE_COUNT, Permissions};
pub use pins::Pins;
use reservation::Owner;
pub use state::Miss;
use state::{Need, Process, State};
pub use view::{BusError, MemoryView};
pub use watch::UnmapWatch;
use window::FIRST_WINDOW;
pub use window::{IO_BASE, MapError, Translation, Window};

/// Atomically replaces the value of the signal with a handle by what a function makes of it, if that
/// gives anything. Gives the old value, or nothing if there is no such signal.
pub type SignalUpdater = fn(u64, &dyn Fn(u64) -> Option<u64>) -> Option<u64>;

/// Stands for a running command, from [`Smmu::begin_command`] to [`Smmu::end_command`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Lease(u64);

/// Translates the device's 32-bit addresses to host memory.
///
/// A device address equals its host address modulo [`PAGE_BYTES`]. Each allocation takes the lowest
/// free addresses, so they repeat from run to run.
///
/// The device touches memory only through a [`MemoryView`]. Freeing an allocation takes effect in
/// the page table at once and never waits, but neither the memory nor its device addresses are reused
/// until every view opened before has been dropped. So memory may be freed while a kernel runs.
pub struct Smmu {
    itself: Weak<Self>,
    table: Arc<PageTable>,
    state: Mutex<State>,
    code_generation: AtomicU64,
    shares_process: AtomicBool,
    trusts_release_scopes: AtomicBool,
    /// A copy of the state's, since every launch asks.
    is_claimed: AtomicBool,
    signal_updater: OnceLock<SignalUpdater>,
}

impl Smmu {
    /// An address space with nothing mapped.
    ///
    /// # Panics
    /// If [`Self::try_new`] would fail.
    pub fn new() -> Arc<Self> {
        Self::try_new().expect("no memory for the page table")
    }

    /// As [`Self::new`], unless the host cannot reserve 8 MiB of address space for the page table.
    pub fn try_new() -> Result<Arc<Self>, MapError> {
        Self::starting_at(FIRST_WINDOW)
    }

    fn starting_at(first_window: u32) -> Result<Arc<Self>, MapError> {
        let refusal = |error| MapError::Host(PageTable::BYTES as u64, error);
        let table = Arc::new(PageTable::new().map_err(refusal)?);
        Ok(Arc::new_cyclic(|itself| Self {
            itself: Weak::clone(itself),
            state: Mutex::new(State::new(Arc::clone(&table), first_window)),
            table,
            code_generation: AtomicU64::new(0),
            shares_process: AtomicBool::new(false),
            trusts_release_scopes: AtomicBool::new(false),
            is_claimed: AtomicBool::new(false),
            signal_updater: OnceLock::new(),
        }))
    }

    /// Lets accelerators reach signals. Only the first call counts.
    pub fn connect_signals(&self, updater: SignalUpdater) {
        self.signal_updater.get_or_init(|| updater);
    }

    /// Changes a signal as the connected [`SignalUpdater`] does.
    pub fn update_signal(&self, handle: u64, change: &dyn Fn(u64) -> Option<u64>) -> Option<u64> {
        self.signal_updater.get()?(handle, change)
    }

    /// Zeroed memory at device address 0 of a new address space, for a bare-metal program.
    pub fn bare_metal(bytes: usize) -> Result<Allocation, MapError> {
        Self::starting_at(0)?.allocate(bytes, Permissions::ALL)
    }

    /// Maps fresh zeroed memory that begins on a page. The host commits it as it is touched.
    pub fn allocate(
        self: &Arc<Self>,
        bytes: usize,
        permissions: Permissions,
    ) -> Result<Allocation, MapError> {
        Allocation::new(self, bytes, permissions, 0)
    }

    /// Writable memory between two margins of so many pages, in which the device reads zeros. This
    /// is plumbing between this workspace's crates, and may change in any release.
    #[doc(hidden)]
    pub fn allocate_with_margins(
        self: &Arc<Self>,
        bytes: usize,
        pages: u8,
    ) -> Result<Allocation, MapError> {
        Allocation::new(self, bytes, Permissions::READ_WRITE, pages)
    }

    /// Opens a view for a slice of work. Holding one for long delays the freeing of memory.
    pub fn view(&self) -> MemoryView<'_> {
        MemoryView::new(self, self.state.lock().open_view())
    }

    /// Finds a host address, opening a window for it if the [process is shared](Self::share_process).
    ///
    /// The answer may be kept for as long as a view that was opened before the call. Such a window
    /// stays open until all commands that are running have ended.
    pub fn lookup(&self, host: u64) -> Option<Translation> {
        let window = self.state.lock().lookup(host, Need::Bytes(1), None);
        Some(window.ok()?.translation(host))
    }

    /// Whether the program's memory at `host` can be read. A [lookup](Self::lookup) then fails only
    /// for want of device addresses.
    pub fn could_borrow(&self, host: u64) -> bool {
        self.state.lock().could_lend(host)
    }

    /// The device address of a byte of an [`Allocation`], which lasts as long as that does.
    pub fn allocated_address(&self, host: u64) -> Option<u32> {
        match self.state.lock().reservations.owner(host) {
            Owner::Allocation(window) => Some(window.device_address(host)),
            Owner::Lender(..) | Owner::Nobody => None,
        }
    }

    /// Changes whenever executable memory is unmapped, which outdates decoded instructions.
    /// Reading it after opening each view is enough.
    pub fn code_generation(&self) -> u64 {
        self.code_generation.load(Ordering::Acquire)
    }

    /// Tells of every window that is unmapped from now on, for a cache to drop its lines.
    pub fn watch_unmapping(&self) -> UnmapWatch {
        let watch = UnmapWatch::new();
        self.state.lock().watches.push(watch.share());
        watch
    }

    /// Lets the device reach all memory of this process, as far as the process itself may.
    ///
    /// # Safety
    /// The device may then read and write any of it at any time. All commands must run between
    /// [`Self::begin_command`] and [`Self::end_command`], and memory that a command touches must
    /// not be unmapped or protected while it runs.
    #[allow(unsafe_code)]
    pub unsafe fn share_process(&self) -> std::io::Result<()> {
        let process = Process {
            map: HostMap::open()?,
            prober: PageProber::open(),
        };
        self.state.lock().process.get_or_insert(process);
        self.shares_process.store(true, Ordering::Relaxed);
        Ok(())
    }

    /// Whether the [process is shared](Self::share_process).
    pub fn shares_process(&self) -> bool {
        self.shares_process.load(Ordering::Relaxed)
    }

    /// Lets lines of allocations stay dirty after a command, although the process is shared. This
    /// is plumbing between this workspace's crates, and may change in any release.
    #[doc(hidden)]
    pub fn trust_release_scopes(&self) {
        self.trusts_release_scopes.store(true, Ordering::Relaxed);
    }

    /// Whether [`Self::trust_release_scopes`] has been called.
    #[doc(hidden)]
    pub fn trusts_release_scopes(&self) -> bool {
        self.trusts_release_scopes.load(Ordering::Relaxed)
    }

    /// Brings the windows onto the program's memory up to date for a command that is about to
    /// start. Gives nothing unless the [process is shared](Self::share_process).
    pub fn begin_command(&self) -> Option<Lease> {
        if !self.shares_process() {
            return None;
        }
        Some(Lease(self.state.lock().begin_command()))
    }

    /// Tells that a command has ended, so that its windows can be recycled.
    pub fn end_command(&self, lease: Lease) {
        let mut state = self.state.lock();
        state.end_command(lease.0);
        self.publish_claim(&state);
    }

    /// Whether the running command has nearly all device addresses. Others should wait for its end,
    /// as they might find too few.
    pub fn is_claimed(&self) -> bool {
        self.is_claimed.load(Ordering::Relaxed)
    }

    fn publish_claim(&self, state: &State) {
        self.is_claimed
            .store(state.commands.is_claimed, Ordering::Relaxed);
    }
}
