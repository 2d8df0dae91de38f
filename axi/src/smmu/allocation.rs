//! Memory that the SMMU owns, and the host's access to it.

use std::sync::Arc;
use std::sync::atomic::AtomicU8;
use std::{fmt, ptr, slice};

use memmap2::{MmapMut, MmapRaw};

use super::{
    GUARD_BYTES, IO_BASE, LEAD_BYTES, MapError, PAGE_BYTES, Permissions, Run, Smmu, Window, copy,
};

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
        if bytes > IO_BASE as usize {
            return Err(MapError::AddressSpace(bytes as u64));
        }
        let mapped = bytes.max(1).next_multiple_of(PAGE_BYTES as usize);
        // Host addresses need a guard too, as large-model kernels compute with them.
        let memory: MmapRaw = MmapMut::map_anon(mapped + (LEAD_BYTES + GUARD_BYTES) as usize)
            .map_err(|error| MapError::Host(bytes as u64, error))?
            .into();
        let start = memory.as_mut_ptr().expose_provenance() as u64;
        let host = start + u64::from(LEAD_BYTES);
        let run = Run {
            hosts: host..host + mapped as u64,
            read_only: Vec::new(),
        };
        let mut state = smmu.state.lock();
        smmu.vacate(&mut state, &(start..start + memory.len() as u64));
        if !state.free.has_room(mapped as u64 + u64::from(GUARD_BYTES)) {
            smmu.close_idle_windows(&mut state);
        }
        let window = smmu.map(&mut state, &run, permissions, true, Some(memory))?;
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
        let mut state = self.smmu.state.lock();
        self.smmu.unmap(&mut state, self.window.host);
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
