//! The blocks of the global regions.

use capi_support::memory::{Allocator, Block};
use hsa_runtime::Runtime;

use crate::ffi::Table;
use crate::status::{Result, Status};

/// What `hsa_memory_allocate` has given out, by address.
pub(crate) struct Heap {
    blocks: Table<Block>,
    allocator: Allocator,
}

impl Heap {
    pub(crate) fn new() -> Self {
        Self {
            blocks: Table::new(Status::INVALID_ARGUMENT),
            allocator: Allocator::default(),
        }
    }

    pub(crate) fn free(&self, address: u64) -> Result {
        self.blocks.remove(address)
    }

    pub(crate) fn allocate(&self, runtime: &Runtime, bytes: usize) -> Result<u64> {
        let block = self.allocator.allocate(runtime, bytes);
        let block = block.map_err(|_| Status::OUT_OF_RESOURCES)?;
        Ok(self.blocks.add_as(block.address(), block))
    }
}
