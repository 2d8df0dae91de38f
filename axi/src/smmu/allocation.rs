//! Memory that the SMMU owns, and the host's access to it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};
use std::{fmt, ptr, slice};

use super::page_table::{PAGE_BYTES, Permissions};
use super::reservation::HostMemory;
use super::window::{MapError, Window};
use super::{Smmu, copy};

/// Zeroed memory with a window of its own, unmapped when dropped.
///
/// The host may always read and write it, whatever the device's permissions.
pub struct Allocation {
    smmu: Arc<Smmu>,
    window: Window,
    bytes: usize,
    /// What the window has before the first byte, and after the last page.
    margin: u32,
}

impl Allocation {
    pub(super) fn new(
        smmu: &Arc<Smmu>,
        bytes: usize,
        permissions: Permissions,
        margin_pages: u8,
    ) -> Result<Self, MapError> {
        let margin = u32::from(margin_pages) * PAGE_BYTES;
        let memory = HostMemory::map(bytes.saturating_add(2 * margin as usize))?;
        let window = smmu.state.lock().add_allocation(memory, permissions)?;
        for offset in [0, window.bytes - margin] {
            let start = window.device + offset;
            let host = window.host + u64::from(offset);
            smmu.table
                .map(start..start + margin, host, Permissions::READ.bits());
        }
        Ok(Self {
            smmu: Arc::clone(smmu),
            window,
            bytes,
            margin,
        })
    }

    /// The address space that it is mapped in.
    pub fn smmu(&self) -> &Arc<Smmu> {
        &self.smmu
    }

    /// The host address of its first byte.
    pub fn host_address(&self) -> u64 {
        self.window.host + u64::from(self.margin)
    }

    /// The device address of its first byte.
    pub fn device_address(&self) -> u32 {
        self.window.device + self.margin
    }

    /// The size that was asked for. The device can reach the rest of the last page as well.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Copies bytes out.
    ///
    /// # Panics
    /// If they do not all lie within the allocation.
    pub fn read(&self, offset: usize, target: &mut [u8]) {
        copy::load(&self.shared()[offset..][..target.len()], target);
    }

    /// Copies bytes in.
    ///
    /// # Panics
    /// If they do not all lie within the allocation.
    pub fn write(&self, offset: usize, source: &[u8]) {
        copy::store(&self.shared()[offset..][..source.len()], source);
    }

    #[allow(unsafe_code)]
    fn shared(&self) -> &[AtomicU8] {
        let start = ptr::with_exposed_provenance(self.host_address() as usize);
        // SAFETY: the SMMU keeps this writable memory until `self` is dropped, and nobody holds
        // a reference to it other than to atomics.
        unsafe { slice::from_raw_parts(start, self.bytes) }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let Some(mut state) = self.smmu.state.lock_unless_inherited() else {
            return;
        };
        state.free_allocation(&self.window);
        if self.window.permissions.allow(Permissions::EXECUTE) {
            self.smmu.code_generation.fetch_add(1, Ordering::Release);
        }
    }
}

impl fmt::Debug for Allocation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_tuple("Allocation")
            .field(&self.window)
            .finish()
    }
}
