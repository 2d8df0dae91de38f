//! The device's access to memory.
#![allow(unsafe_code)]

use std::ops::Range;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64, Ordering, fence};

use super::page_table::{ALIAS, PAGE_BYTES, PAGE_COUNT, Permissions};
use super::window::IO_BASE;
use super::{Smmu, copy};

/// An access to memory that is unmapped or does not permit it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("device address {address:#010x} is not mapped for this access")]
pub struct BusError {
    /// The first device address that could not be reached.
    pub address: u32,
}

/// Memory by device address. Whatever it has translated stays allocated until it is dropped.
///
/// Other threads may change that memory at any time, so it must never be put behind a reference
/// other than to atomics.
pub struct MemoryView<'a> {
    smmu: &'a Smmu,
    entries: &'a [AtomicU64; PAGE_COUNT],
    epoch: u64,
    serial: u64,
}

static NEXT_SERIAL: AtomicU64 = AtomicU64::new(1);

impl<'a> MemoryView<'a> {
    pub(super) fn new(smmu: &'a Smmu, epoch: u64) -> Self {
        let entries = smmu.table.entries();
        Self {
            smmu,
            entries,
            epoch,
            serial: NEXT_SERIAL.fetch_add(1, Ordering::Relaxed),
        }
    }

    /// A number above 0 that no other view has had, for those who remember what it has translated.
    /// This is plumbing between this workspace's crates, and may change in any release.
    #[doc(hidden)]
    #[inline]
    pub fn serial(&self) -> u64 {
        self.serial
    }

    /// The address space that it belongs to.
    pub fn smmu(&self) -> &'a Smmu {
        self.smmu
    }

    /// The page table, indexed by `address / PAGE_BYTES`, for code that translates inline.
    ///
    /// An entry's low 12 bits have its [`Permissions::bits`], and are 0 if it is unmapped. The rest
    /// is what to add, wrapping, to a device address to get the host address. Never write to it.
    ///
    /// The program's own memory is paged in on demand, so an access that an entry refuses should
    /// ask [`Self::translate`] before it fails.
    #[inline]
    pub fn page_table(&self) -> NonNull<[AtomicU64; PAGE_COUNT]> {
        NonNull::from_ref(self.entries)
    }

    /// The host pointer for an address that permits `access`. It is good for the whole page, for
    /// as long as this view lives.
    #[inline]
    pub fn translate(&self, address: u32, access: Permissions) -> Option<NonNull<u8>> {
        let mut entry = self.entry(address);
        if entry & access.bits() != access.bits() {
            entry = self.page_fault(address, access)?;
        }
        let host = (entry & !u64::from(PAGE_BYTES - 1)).wrapping_add(address.into());
        // SAFETY: there is no empty `access`, so the entry is mapped; no window holds host page 0.
        Some(unsafe { NonNull::new_unchecked(ptr::with_exposed_provenance_mut(host as usize)) })
    }

    #[inline]
    fn entry(&self, address: u32) -> u64 {
        self.entries[(address / PAGE_BYTES) as usize].load(Ordering::Acquire)
    }

    /// The entry of an address, if it can be made to permit `access`.
    #[cold]
    fn page_fault(&self, address: u32, access: Permissions) -> Option<u64> {
        if address >= IO_BASE {
            return None;
        }
        let entry = self.smmu.state.lock().page_fault(address, access);
        (entry & access.bits() == access.bits()).then_some(entry)
    }

    /// The address under which a cache must keep the line of `address`.
    ///
    /// Windows onto the program's memory can overlap. A cache that kept one host byte under two
    /// addresses would not be coherent.
    #[inline]
    pub fn canonical(&self, address: u32) -> u32 {
        let readable = Permissions::READ.bits();
        if self.entry(address) & (ALIAS | readable) == readable {
            return address;
        }
        self.resolve_alias(address)
    }

    #[cold]
    fn resolve_alias(&self, address: u32) -> u32 {
        if address >= IO_BASE {
            return address;
        }
        let mut state = self.smmu.state.lock();
        if state.page_fault(address, Permissions::READ) & ALIAS == 0 {
            return address;
        }
        state.canonical_address(address).unwrap_or(address)
    }

    /// The word at an address, if that is aligned and permits both reading and writing.
    #[inline]
    pub fn word(&self, address: u32) -> Option<&AtomicU32> {
        let pointer = self.translate(address, Permissions::READ_WRITE)?;
        // SAFETY: the aligned word lies within a writable page that outlives the view.
        (address.is_multiple_of(4)).then(|| unsafe { pointer.cast().as_ref() })
    }

    /// The 64 bits at an address, if that is aligned and permits both reading and writing.
    pub fn wide(&self, address: u32) -> Option<&AtomicU64> {
        let pointer = self.translate(address, Permissions::READ_WRITE)?;
        // SAFETY: the aligned bytes lie within a writable page that outlives the view.
        (address.is_multiple_of(8)).then(|| unsafe { pointer.cast().as_ref() })
    }

    /// Reads an aligned word at once, with acquire ordering. The memory may be read-only.
    pub fn load_word(&self, address: u32) -> Option<u32> {
        let pointer = self.readable::<AtomicU32>(address)?;
        // SAFETY: see `readable`. A relaxed load is allowed on read-only memory.
        let value = unsafe { pointer.as_ref() }.load(Ordering::Relaxed);
        fence(Ordering::Acquire);
        Some(value)
    }

    /// As [`Self::load_word`], for 64 bits.
    pub fn load_wide(&self, address: u32) -> Option<u64> {
        let pointer = self.readable::<AtomicU64>(address)?;
        // SAFETY: as in `load_word`.
        let value = unsafe { pointer.as_ref() }.load(Ordering::Relaxed);
        fence(Ordering::Acquire);
        Some(value)
    }

    /// An aligned pointer, and so one to a value within a readable page that outlives the view.
    fn readable<T>(&self, address: u32) -> Option<NonNull<T>> {
        let pointer = self.translate(address, Permissions::READ)?.cast::<T>();
        pointer.is_aligned().then_some(pointer)
    }

    /// Copies memory out.
    pub fn read(&self, address: u32, target: &mut [u8]) -> Result<(), BusError> {
        self.each_page(address, target.len(), Permissions::READ, |shared, part| {
            copy::load(shared, &mut target[part]);
        })
    }

    /// Copies memory in. On an error, the bytes before the failing address have been written.
    pub fn write(&self, address: u32, source: &[u8]) -> Result<(), BusError> {
        self.each_page(address, source.len(), Permissions::WRITE, |shared, part| {
            copy::store(shared, &source[part]);
        })
    }

    fn each_page(
        &self,
        mut address: u32,
        bytes: usize,
        access: Permissions,
        mut visit: impl FnMut(&[AtomicU8], Range<usize>),
    ) -> Result<(), BusError> {
        let mut done = 0;
        while done < bytes {
            let pointer = self.translate(address, access);
            let pointer = pointer.ok_or(BusError { address })?;
            let length = (bytes - done).min((PAGE_BYTES - address % PAGE_BYTES) as usize);
            // SAFETY: the bytes lie within a page that permits the access and outlives the view.
            let shared = unsafe { NonNull::slice_from_raw_parts(pointer.cast(), length).as_ref() };
            visit(shared, done..done + length);
            done += length;
            // The last page is never mapped, so this cannot overflow.
            address += length as u32;
        }
        Ok(())
    }
}

impl Drop for MemoryView<'_> {
    fn drop(&mut self) {
        self.smmu.state.lock().close_view(self.epoch);
    }
}
