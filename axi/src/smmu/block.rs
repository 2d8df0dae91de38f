//! Memory that the SMMU owns, and that takes device addresses only on demand.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::Smmu;
use super::window::MapError;

/// Whole pages that large-model kernels can read and write, with no particular contents.
///
/// Unlike [allocations](super::Allocation), blocks may together be far larger than the device's
/// address space. As with those, dropping one makes a kernel that still uses it fault.
pub struct Block {
    smmu: Arc<Smmu>,
    /// The host address of its slab.
    slab: u64,
    offsets: Range<u32>,
}

impl Block {
    /// A block of at least so many bytes. The host commits it as it is touched.
    pub fn new(smmu: &Arc<Smmu>, bytes: usize) -> Result<Self, MapError> {
        let (slab, offsets) = smmu.state.lock().add_block(bytes)?;
        Ok(Self {
            smmu: Arc::clone(smmu),
            slab,
            offsets,
        })
    }

    /// The host address of its first byte.
    pub fn host_address(&self) -> u64 {
        self.slab + u64::from(self.offsets.start)
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if let Some(mut state) = self.smmu.state.lock_unless_inherited() {
            state.free_block(self.slab, self.offsets.clone());
        }
    }
}

impl fmt::Debug for Block {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let host = self.host_address();
        let bytes = self.offsets.len();
        write!(formatter, "Block({bytes} bytes at {host:#x})")
    }
}
