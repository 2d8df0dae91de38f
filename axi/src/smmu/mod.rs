//! The system MMU: windows of the device's 4 GiB onto host memory.

mod allocation;
mod copy;
mod host_map;
mod page_table;
mod process;
mod ranges;
#[cfg(test)]
mod tests;
mod view;
mod watch;

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use memmap2::MmapRaw;
use parking_lot::Mutex;

pub use allocation::Allocation;
use host_map::Run;
use page_table::PageTable;
pub use page_table::{PAGE_BYTES, PAGE_COUNT, Permissions};
pub use process::Lease;
use process::Process;
use ranges::FreeRanges;
pub use view::{BusError, MemoryView};
pub use watch::UnmapWatch;

/// Device addresses from here up belong to the I/O bus and are never mapped.
pub const IO_BASE: u32 = 0xffff_0000;

/// Windows begin here, so that a null pointer faults even with a large offset.
const FIRST_WINDOW: u32 = 0x0100_0000;

/// Unmapped bytes after each window, so that an overrun faults before it reaches a neighbour.
const GUARD_BYTES: u32 = 0x1_0000;

/// Host bytes before an allocation that belong to nobody. So a pointer to the end of another object
/// is never taken for one to the allocation's start.
const LEAD_BYTES: u32 = PAGE_BYTES;

/// Whole pages of host memory, and where the device sees them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Window {
    /// The host address of the first byte.
    pub host: u64,
    /// The device address of the first byte.
    pub device: u32,
    /// The length, a multiple of [`PAGE_BYTES`].
    pub bytes: u32,
    /// What the device may do there. Pages that the program has made read-only stay so.
    pub permissions: Permissions,
    /// Whether every object that it shows a byte of lies in it. If not, it is a piece of the
    /// program's memory, and the next host address may have any device address.
    pub is_whole: bool,
}

impl Window {
    fn host_end(&self) -> u64 {
        self.host + u64::from(self.bytes)
    }

    fn part(&self, hosts: Range<u64>) -> Self {
        Self {
            host: hosts.start,
            device: self.device + (hosts.start - self.host) as u32,
            bytes: (hosts.end - hosts.start) as u32,
            ..*self
        }
    }
}

/// Where the device sees a host address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Translation {
    /// The device address.
    pub device: u32,
    /// The window that it lies in.
    pub window: Window,
}

/// Why memory could not be mapped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum MapError {
    /// No free range of device addresses is long enough.
    #[error("no room for {0} more bytes in the device's 4 GiB address space")]
    AddressSpace(u64),
    /// The operating system refused.
    #[error("the host cannot allocate {0} bytes: {1}")]
    Host(u64, std::io::Error),
}

/// Atomically replaces the value of the signal with a handle by what a function makes of it, if that
/// gives anything. Gives the old value, or nothing if there is no such signal.
pub type SignalUpdater = fn(u64, &dyn Fn(u64) -> Option<u64>) -> Option<u64>;

/// Translates the device's 32-bit addresses to host memory.
///
/// A host byte has one device address, equal to its own modulo [`PAGE_BYTES`]. Each new window
/// takes the lowest free addresses, so they repeat from run to run.
///
/// The device touches memory only through a [`MemoryView`]. Unmapping takes effect in the page
/// table at once and never waits, but neither the memory nor its device addresses are reused until
/// every view opened before has been dropped. So memory may be freed while a kernel runs.
pub struct Smmu {
    table: PageTable,
    state: Mutex<State>,
    code_generation: AtomicU64,
    shares_process: AtomicBool,
    signal_updater: OnceLock<SignalUpdater>,
}

struct State {
    /// By host address.
    mappings: BTreeMap<u64, Mapping>,
    free: FreeRanges,
    /// How many windows have been unmapped so far.
    epoch: u64,
    /// The epoch in which each living view was opened.
    views: Vec<u64>,
    /// Unmapped windows that a view may still reach, each with the last epoch that could see it.
    retired: VecDeque<(u64, Mapping)>,
    watches: Vec<UnmapWatch>,
    process: Option<Process>,
}

struct Mapping {
    window: Window,
    /// The memory of an [`Allocation`]; none if it is the host program's.
    owned: Option<MmapRaw>,
}

impl Smmu {
    /// An address space with nothing mapped.
    ///
    /// # Panics
    /// If the host cannot reserve 8 MiB of address space for the page table.
    pub fn new() -> Arc<Self> {
        Self::starting_at(FIRST_WINDOW)
    }

    fn starting_at(first: u32) -> Arc<Self> {
        Arc::new(Self {
            table: PageTable::new(),
            state: Mutex::new(State {
                mappings: BTreeMap::new(),
                free: FreeRanges::new(first..IO_BASE),
                epoch: 0,
                views: Vec::new(),
                retired: VecDeque::new(),
                watches: Vec::new(),
                process: None,
            }),
            code_generation: AtomicU64::new(0),
            shares_process: AtomicBool::new(false),
            signal_updater: OnceLock::new(),
        })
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
        Self::starting_at(0).allocate(bytes, Permissions::ALL)
    }

    /// Maps fresh zeroed memory that begins on a page. The host commits it as it is touched.
    pub fn allocate(
        self: &Arc<Self>,
        bytes: usize,
        permissions: Permissions,
    ) -> Result<Allocation, MapError> {
        Allocation::new(self, bytes, permissions)
    }

    /// Opens a view for a slice of work. Holding one for long delays the freeing of memory.
    pub fn view(&self) -> MemoryView<'_> {
        let mut state = self.state.lock();
        let epoch = state.epoch;
        state.views.push(epoch);
        MemoryView::new(self, epoch)
    }

    /// Finds a host address, opening a window for it if the [process is shared](Self::share_process).
    ///
    /// The answer may be kept for as long as a view that was opened before the call.
    pub fn lookup(&self, host: u64) -> Option<Translation> {
        let mut state = self.state.lock();
        let window = (state.window_at(host)).or_else(|| self.borrow(&mut state, host))?;
        if let Some(process) = &mut state.process {
            process.note_use(&window);
        }
        let device = window.device + (host - window.host) as u32;
        Some(Translation { device, window })
    }

    /// Whether the program's memory at `host` can be read. A [lookup](Self::lookup) then fails only
    /// for want of device addresses.
    pub fn could_borrow(&self, host: u64) -> bool {
        let mut state = self.state.lock();
        let run = self.with_process(&mut state, |state, process| process.run_around(state, host));
        run.flatten().is_some()
    }

    /// The device address of a byte of an [`Allocation`], which lasts as long as that does.
    pub fn allocated_address(&self, host: u64) -> Option<u32> {
        let state = self.state.lock();
        let window = state.window_at(host)?;
        let is_owned = state.mappings[&window.host].owned.is_some();
        is_owned.then(|| window.device + (host - window.host) as u32)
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

    fn map(
        &self,
        state: &mut State,
        run: &Run,
        permissions: Permissions,
        is_whole: bool,
        owned: Option<MmapRaw>,
    ) -> Result<Window, MapError> {
        let hosts = &run.hosts;
        let bytes = hosts.end - hosts.start;
        let device = u32::try_from(bytes + u64::from(GUARD_BYTES))
            .ok()
            .and_then(|guarded| state.free.take(guarded))
            .ok_or(MapError::AddressSpace(bytes))?;
        let window = Window {
            host: hosts.start,
            device,
            bytes: bytes as u32,
            permissions,
            is_whole,
        };
        let mut next = hosts.start;
        for read_only in &run.read_only {
            self.table
                .map(&window.part(next..read_only.start), permissions);
            self.table
                .map(&window.part(read_only.clone()), Permissions::READ);
            next = read_only.end;
        }
        self.table.map(&window.part(next..hosts.end), permissions);
        state
            .mappings
            .insert(window.host, Mapping { window, owned });
        Ok(window)
    }

    fn unmap(&self, state: &mut State, host: u64) {
        if let Some(mapping) = state.mappings.remove(&host) {
            self.retire(state, mapping);
        }
    }

    fn retire(&self, state: &mut State, mapping: Mapping) {
        self.table.unmap(&mapping.window);
        state.watches.retain(|watch| watch.note(&mapping.window));
        if mapping.window.permissions.allow(Permissions::EXECUTE) {
            self.code_generation.fetch_add(1, Ordering::Release);
        }
        state.retired.push_back((state.epoch, mapping));
        state.epoch += 1;
        state.reclaim();
    }

    fn close_view(&self, epoch: u64) {
        let mut state = self.state.lock();
        if let Some(index) = state.views.iter().position(|&view| view == epoch) {
            state.views.swap_remove(index);
        }
        state.reclaim();
    }
}

impl State {
    fn window_at(&self, host: u64) -> Option<Window> {
        let (_, mapping) = self.mappings.range(..=host).next_back()?;
        (host < mapping.window.host_end()).then_some(mapping.window)
    }

    /// Frees the retired windows that no view can reach any more.
    fn reclaim(&mut self) {
        let oldest = self.views.iter().copied().min().unwrap_or(u64::MAX);
        while let Some((_, mapping)) = self.retired.pop_front_if(|(epoch, _)| *epoch < oldest) {
            let Window { device, bytes, .. } = mapping.window;
            self.free.give_back(device..device + bytes + GUARD_BYTES);
        }
    }
}
