//! Memory that a program allocates through its API, and reads and writes directly.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use hsa_runtime::{Argument, Buffer, Runtime};

/// How much of the device's address space blocks may hold for good. The rest is for stacks, code and
/// windows onto the program's other memory.
const RESIDENT_BYTES: usize = 1 << 30;

/// What a block takes of that space beyond its size, at most.
const BLOCK_OVERHEAD: usize = 68 << 10;

/// A number of bytes that may be in use at once.
pub struct Quota {
    limit: usize,
    used: Arc<AtomicUsize>,
}

/// A part of a [`Quota`], which it gives back when dropped.
pub struct Share {
    used: Arc<AtomicUsize>,
    bytes: usize,
}

impl Quota {
    /// One of which nothing is used.
    pub fn new(limit: usize) -> Self {
        Self {
            limit,
            used: Arc::default(),
        }
    }

    /// So many bytes, if they are left.
    pub fn take(&self, bytes: usize) -> Option<Share> {
        let grown = |used: usize| used.checked_add(bytes).filter(|&it| it <= self.limit);
        let taken = (self.used).try_update(Ordering::Relaxed, Ordering::Relaxed, grown);
        taken.ok().map(|_| Share {
            used: Arc::clone(&self.used),
            bytes,
        })
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.used.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

/// Allocates the blocks of one runtime.
pub struct Allocator {
    resident: Quota,
    margin_pages: u8,
}

/// Zeroed memory that begins on a page.
pub struct Block(Kind);

enum Kind {
    /// It always has device addresses, so using it costs a dispatch nothing.
    Resident { buffer: Buffer<u8>, _share: Share },
    /// It has device addresses only while kernels use it.
    OnDemand(axi::unstable::Block),
}

impl Default for Allocator {
    fn default() -> Self {
        Self::with_margins(0)
    }
}

impl Allocator {
    /// Kernels may read so many pages before and after each block, while device addresses last.
    pub fn with_margins(pages: u8) -> Self {
        Self {
            resident: Quota::new(RESIDENT_BYTES),
            margin_pages: pages,
        }
    }

    /// A new block.
    pub fn allocate(&self, runtime: &Runtime, bytes: usize) -> hsa_runtime::Result<Block> {
        let margins = 2 * usize::from(self.margin_pages) * axi::PAGE_BYTES as usize;
        if let Some(_share) = self
            .resident
            .take(bytes.saturating_add(BLOCK_OVERHEAD + margins))
            && let Ok(buffer) = runtime.buffer_with_margins::<u8>(bytes, self.margin_pages)
        {
            return Ok(Block(Kind::Resident { buffer, _share }));
        }
        Ok(Block(Kind::OnDemand(runtime.block(bytes)?)))
    }
}

impl Block {
    /// Where it begins.
    pub fn address(&self) -> u64 {
        match &self.0 {
            Kind::Resident { buffer, .. } => buffer.host_address(),
            Kind::OnDemand(block) => block.host_address(),
        }
    }

    /// A large-model kernel's pointer to the byte at `offset`, which must lie inside.
    pub fn argument(&self, offset: usize) -> Argument<'_> {
        match &self.0 {
            Kind::Resident { buffer, .. } => buffer.at(offset),
            Kind::OnDemand(block) => (block.host_address() + offset as u64).into(),
        }
    }
}
