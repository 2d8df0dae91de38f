//! One entry for each page of the device's address space.
#![allow(unsafe_code)]

use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use memmap2::{MmapMut, MmapRaw};

/// The size of a page.
pub const PAGE_BYTES: u32 = 4096;

/// How many pages the device's address space has.
pub const PAGE_COUNT: usize = 1 << 20;

/// What the device may do with memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Permissions(u8);

impl Permissions {
    /// Load.
    pub const READ: Self = Self(1);
    /// Store.
    pub const WRITE: Self = Self(2);
    /// Fetch instructions.
    pub const EXECUTE: Self = Self(4);
    /// For data.
    pub const READ_WRITE: Self = Self(1 | 2);
    /// For code.
    pub const READ_EXECUTE: Self = Self(1 | 4);
    /// For a bare-metal memory.
    pub const ALL: Self = Self(1 | 2 | 4);

    /// Whether these include all of `wanted`.
    pub const fn allow(self, wanted: Self) -> bool {
        self.0 & wanted.0 == wanted.0
    }

    /// Their bits in an entry of the [page table](super::MemoryView::page_table).
    #[inline]
    pub const fn bits(self) -> u64 {
        self.0 as u64
    }
}

/// The bit of an entry whose host page an older window shows too.
pub(super) const ALIAS: u64 = 8;

/// Anonymous memory, so that only the entries in use take up space.
pub(super) struct PageTable(MmapRaw);

impl PageTable {
    pub(super) const BYTES: usize = size_of::<[AtomicU64; PAGE_COUNT]>();

    pub(super) fn new() -> io::Result<Self> {
        Ok(Self(MmapMut::map_anon(Self::BYTES)?.into()))
    }

    pub(super) fn entries(&self) -> &[AtomicU64; PAGE_COUNT] {
        // SAFETY: the mapping has this size, begins on a page, starts zeroed, lives as long as
        // `self` and is reached in no other way.
        unsafe { &*self.0.as_mut_ptr().cast() }
    }

    pub(super) fn entry(&self, device: u32) -> u64 {
        self.entries()[(device / PAGE_BYTES) as usize].load(Ordering::Acquire)
    }

    /// Makes whole pages show the host's from `host` on. `flags` are permissions and [`ALIAS`].
    pub(super) fn map(&self, devices: Range<u32>, host: u64, flags: u64) {
        let distance = host.wrapping_sub(devices.start.into());
        self.fill(devices, distance | flags);
    }

    pub(super) fn unmap(&self, devices: Range<u32>) {
        self.fill(devices, 0);
    }

    fn fill(&self, devices: Range<u32>, value: u64) {
        let pages = (devices.start / PAGE_BYTES) as usize..(devices.end / PAGE_BYTES) as usize;
        for entry in &self.entries()[pages] {
            entry.store(value, Ordering::Release);
        }
    }
}
