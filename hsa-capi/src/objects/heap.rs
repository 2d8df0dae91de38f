//! The blocks of the global regions.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use hsa_runtime::{Buffer, Runtime};

use crate::ffi::Table;
use crate::status::{Result, Status};

/// How much of the device's address space blocks may hold for good. The rest is for stacks, code and
/// windows onto the program's other memory.
const RESIDENT_BYTES: usize = 1 << 30;

/// What a block takes of that space beyond its size, at most.
const BLOCK_OVERHEAD: usize = 68 << 10;

/// What `hsa_memory_allocate` has given out, by address.
pub(crate) struct Heap {
    blocks: Table<Block>,
    resident_bytes: Arc<AtomicUsize>,
}

enum Block {
    /// It always has device addresses, so using it costs a dispatch nothing.
    Resident { _buffer: Buffer<u8>, _share: Share },
    /// It has device addresses only while kernels use it.
    OnDemand { _block: axi::unstable::Block },
}

/// A block's part of [`RESIDENT_BYTES`].
struct Share {
    total: Arc<AtomicUsize>,
    bytes: usize,
}

impl Drop for Share {
    fn drop(&mut self) {
        self.total.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

impl Heap {
    pub(crate) fn new() -> Self {
        Self {
            blocks: Table::new(Status::INVALID_ARGUMENT),
            resident_bytes: Arc::default(),
        }
    }

    pub(crate) fn free(&self, address: u64) -> Result {
        self.blocks.remove(address)
    }

    pub(crate) fn allocate(&self, runtime: &Runtime, bytes: usize) -> Result<u64> {
        let _share = Share {
            total: Arc::clone(&self.resident_bytes),
            bytes: bytes + BLOCK_OVERHEAD,
        };
        let taken = _share.total.fetch_add(_share.bytes, Ordering::Relaxed);
        if taken + _share.bytes <= RESIDENT_BYTES
            && let Ok(_buffer) = runtime.buffer::<u8>(bytes)
        {
            let address = _buffer.host_address();
            return Ok(self
                .blocks
                .add_as(address, Block::Resident { _buffer, _share }));
        }
        let _block = runtime.block(bytes).map_err(|_| Status::OUT_OF_RESOURCES)?;
        let address = _block.host_address();
        Ok(self.blocks.add_as(address, Block::OnDemand { _block }))
    }
}
