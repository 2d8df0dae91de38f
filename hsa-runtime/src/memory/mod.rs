//! A runtime's shared memory, its pool of kernarg blocks and its table of images.

mod buffer;
mod image_table;

use std::sync::Arc;

use axi::{Allocation, PAGE_BYTES, Permissions, Smmu};
use host::{Mutex, Process};

use crate::error::{Error, Result};
pub use buffer::Buffer;
pub(crate) use image_table::{ImageTable, SRGB};

/// Mapping a block takes longer than a small dispatch, so this many are kept for reuse.
const SPARE_KERNARG_BLOCKS: usize = 64;

pub(crate) struct Memory {
    pub(crate) smmu: Arc<Smmu>,
    /// One page each.
    spare_kernargs: Mutex<Vec<Allocation>>,
    image_table: Mutex<Option<Arc<ImageTable>>>,
    process: Process,
}

/// The arguments of one dispatch.
pub(crate) struct Kernarg {
    memory: Arc<Memory>,
    /// Taken when dropped.
    block: Option<Allocation>,
}

/// Memory that a kernel knows by name.
#[derive(Clone, Copy)]
pub(crate) struct Region<'a> {
    pub(crate) name: &'a str,
    pub(crate) allocation: &'a Allocation,
}

impl Memory {
    pub(crate) fn new() -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            smmu: Smmu::try_new()?,
            spare_kernargs: Mutex::default(),
            image_table: Mutex::default(),
            process: Process::current(),
        }))
    }

    /// Fails in the child of a `fork`, where the runtime has no threads.
    pub(crate) fn check_process(&self) -> Result<()> {
        if self.process.is_parent() {
            return Err(Error::Forked);
        }
        Ok(())
    }

    pub(crate) fn allocate(&self, bytes: usize, permissions: Permissions) -> Result<Allocation> {
        self.check_process()?;
        Ok(self.smmu.allocate(bytes, permissions)?)
    }

    pub(crate) fn owns(&self, allocation: &Allocation) -> bool {
        Arc::ptr_eq(&self.smmu, allocation.smmu())
    }

    pub(crate) fn kernarg(self: &Arc<Self>, contents: &[u8]) -> Result<Kernarg> {
        self.check_process()?;
        let bytes = contents.len().max(PAGE_BYTES as usize);
        let spare = self
            .spare_kernargs
            .lock()
            .pop_if(|block| block.bytes() == bytes);
        let block = spare.map_or_else(|| self.allocate(bytes, Permissions::READ), Ok)?;
        block.write(0, contents);
        Ok(Kernarg {
            memory: Arc::clone(self),
            block: Some(block),
        })
    }
}

impl Kernarg {
    pub(crate) fn host_address(&self) -> u64 {
        self.block.as_ref().map_or(0, Allocation::host_address)
    }

    pub(crate) fn read(&self, contents: &mut [u8]) {
        if let Some(block) = &self.block {
            block.read(0, contents);
        }
    }
}

impl Drop for Kernarg {
    fn drop(&mut self) {
        let Some(mut spare) = self.memory.spare_kernargs.lock_unless_inherited() else {
            return;
        };
        if spare.len() < SPARE_KERNARG_BLOCKS {
            spare.extend(
                self.block
                    .take_if(|block| block.bytes() == PAGE_BYTES as usize),
            );
        }
    }
}
