//! The host memory that the SMMU has mapped itself, which it never takes for the program's.

use std::collections::BTreeMap;
use std::ops::Range;

use memmap2::{MmapMut, MmapRaw, UncheckedAdvice};

use super::page_table::PAGE_BYTES;
use super::ranges::FreeRanges;
use super::window::{GUARD_BYTES, IO_BASE, MapError, Window};

/// Host bytes before the usable ones that belong to nobody. So a pointer to the end of another
/// object is never taken for one to an allocation's start.
const LEAD_BYTES: u32 = PAGE_BYTES;

/// Zeroed pages between a lead and a guard. Large-model kernels compute with host addresses, so
/// these need a guard as much as device addresses do.
pub(super) struct HostMemory(MmapRaw);

impl HostMemory {
    pub(super) fn map(bytes: usize) -> Result<Self, MapError> {
        let usable = whole_pages(bytes)? as usize;
        let memory = MmapMut::map_anon(LEAD_BYTES as usize + usable + GUARD_BYTES as usize);
        let memory = memory.map_err(|error| MapError::Host(bytes as u64, error))?;
        Ok(Self(memory.into()))
    }

    /// With the lead and the guard.
    pub(super) fn extent(&self) -> Range<u64> {
        let start = self.0.as_mut_ptr().expose_provenance() as u64;
        start..start + self.0.len() as u64
    }

    pub(super) fn usable(&self) -> Range<u64> {
        let extent = self.extent();
        extent.start + u64::from(LEAD_BYTES)..extent.end - u64::from(GUARD_BYTES)
    }

    /// Gives some of the usable pages back to the host. Nobody may be using them.
    #[allow(unsafe_code)]
    pub(super) fn discard(&self, offsets: &Range<u32>) {
        let start = (LEAD_BYTES + offsets.start) as usize;
        let advice = UncheckedAdvice::DontNeed;
        // SAFETY: this memory is never behind a reference other than to atomics. It stays mapped.
        // If the host refuses, as it does for locked memory, the pages only keep their contents.
        _ = unsafe { self.0.unchecked_advise_range(advice, start, offsets.len()) };
    }
}

/// A size in whole pages, of which there is at least one.
pub(super) fn whole_pages(bytes: usize) -> Result<u32, MapError> {
    if bytes > (IO_BASE - GUARD_BYTES) as usize {
        return Err(MapError::AddressSpace(bytes as u64));
    }
    Ok((bytes as u32).max(1).next_multiple_of(PAGE_BYTES))
}

pub(super) struct Reservation {
    pub(super) memory: HostMemory,
    pub(super) content: Content,
}

pub(super) enum Content {
    Allocation(Window),
    Slab(Slab),
    /// An allocation that a view may still reach.
    Freed,
}

/// Memory that is divided into [blocks](super::Block), by offsets into its usable part.
pub(super) struct Slab {
    /// Unlike its address, this is never reused.
    pub(super) id: u64,
    pub(super) free: FreeRanges,
    /// The end of each living block, by its start. A block that is neither here nor free may still
    /// be reached by a view.
    pub(super) blocks: BTreeMap<u32, u32>,
}

/// What lies behind a window that is opened on demand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    Program,
    Slab { id: u64 },
}

/// Whose a host address is.
pub(super) enum Owner {
    Allocation(Window),
    /// With the bounds within which the same holds.
    Lender(Source, Range<u64>),
    Nobody,
}

/// By the start of their extents.
#[derive(Default)]
pub(super) struct Reservations(BTreeMap<u64, Reservation>);

impl Reservations {
    pub(super) fn insert(&mut self, memory: HostMemory, content: Content) {
        self.0
            .insert(memory.extent().start, Reservation { memory, content });
    }

    /// The one whose usable part begins at `host`.
    pub(super) fn get_mut(&mut self, host: u64) -> Option<&mut Reservation> {
        self.0.get_mut(&(host - u64::from(LEAD_BYTES)))
    }

    pub(super) fn remove(&mut self, host: u64) {
        self.0.remove(&(host - u64::from(LEAD_BYTES)));
    }

    /// The slab whose usable part begins at `host`.
    pub(super) fn slab_mut(&mut self, host: u64) -> Option<(&HostMemory, &mut Slab)> {
        match self.get_mut(host)? {
            Reservation {
                memory,
                content: Content::Slab(slab),
            } => Some((memory, slab)),
            _ => None,
        }
    }

    pub(super) fn owner(&self, host: u64) -> Owner {
        let below = self.0.range(..=host).next_back().map(|(_, it)| it);
        if let Some(Reservation { memory, content }) = below
            && memory.extent().contains(&host)
        {
            return match content {
                _ if !memory.usable().contains(&host) => Owner::Nobody,
                Content::Allocation(window) => Owner::Allocation(*window),
                Content::Slab(slab) => Owner::Lender(Source::Slab { id: slab.id }, memory.usable()),
                Content::Freed => Owner::Nobody,
            };
        }
        // No window may hold page 0, so that a translated pointer is never null.
        let start = below.map_or(PAGE_BYTES.into(), |it| it.memory.extent().end);
        let end = self
            .0
            .range(host..)
            .next()
            .map_or(1 << 63, |(&start, _)| start);
        if (start..end).contains(&host) {
            Owner::Lender(Source::Program, start..end)
        } else {
            Owner::Nobody
        }
    }
}
