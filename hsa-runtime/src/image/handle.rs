//! An image as kernels know it. This is plumbing for the C libraries, and may change in any release.

use std::fmt;
use std::sync::Arc;

use finalizer::image_table::{Descriptor, READABLE, WRITABLE, key};

use super::Layout;
use crate::error::Result;
use crate::memory::{ImageTable, Memory};

/// What kernels may do with an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// `rdimage` and `ldimage`.
    Read,
    /// `stimage`.
    Write,
    /// All three.
    ReadWrite,
}

/// A descriptor of memory that somebody else keeps alive. Once this is dropped, its value fails any
/// kernel that uses it.
pub struct Handle {
    table: Arc<ImageTable>,
    index: u32,
    key: u32,
    layout: Layout,
}

impl Handle {
    /// The address must have the [format's alignment](super::Format::alignment).
    pub(crate) fn new(
        memory: &Memory,
        layout: Layout,
        host_address: u64,
        access: Access,
    ) -> Result<Self> {
        let table = ImageTable::of(memory)?;
        let (index, serial) = table.reserve()?;
        let permissions = match access {
            Access::Read => READABLE,
            Access::Write => WRITABLE,
            Access::ReadWrite => READABLE | WRITABLE,
        };
        let side = |axis: usize| layout.size().get(axis).map_or(1, |&side| side as u32);
        let descriptor = Descriptor {
            key: key(serial, layout.geometry(), permissions),
            device_address: memory.smmu.allocated_address(host_address).unwrap_or(0),
            host_address: [host_address as u32, (host_address >> 32) as u32],
            size: std::array::from_fn(side),
            pitches: layout.all_rows().pitches.map(|pitch| pitch as u32),
            srgb_tables: table.srgb_tables(),
            format: layout.format().element(),
        };
        table.set(index, &descriptor);
        Ok(Self {
            table,
            index,
            key: descriptor.key,
            layout,
        })
    }

    /// The 64 bits that a kernel is given.
    pub fn value(&self) -> u64 {
        u64::from(self.key) << 32 | u64::from(self.index)
    }

    pub(crate) fn descriptor(&self) -> Descriptor {
        self.table.get(self.index)
    }

    /// What it describes.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.table.release(self.index);
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Handle({:#x})", self.value())
    }
}
