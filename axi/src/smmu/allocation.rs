//! Memory that the SMMU owns, and the host's access to it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};
use std::{fmt, ptr, slice};

use super::page_table::Permissions;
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
}

impl Allocation {
    pub(super) fn new(
        smmu: &Arc<Smmu>,
        bytes: usize,
        permissions: Permissions,
    ) -> Result<Self, MapError> {
        let memory = HostMemory::map(bytes)?;
        let window = smmu.state.lock().add_allocation(memory, permissions)?;
        Ok(Self {
            smmu: Arc::clone(smmu),
            window,
            bytes,
        })
    }

    /// The address space that it is mapped in.
    pub fn smmu(&self) -> &Arc<Smmu> {
        &self.smmu
    }

    /// The host address of its first byte.
    pub fn host_address(&self) -> u64 {
        self.window.host
    }

    /// The device address of its first byte.
    pub fn device_address(&self) -> u32 {
        self.window.device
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
        let start = ptr::with_exposed_provenance(self.window.host as usize);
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
