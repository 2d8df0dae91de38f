//! A runtime's table of descriptors, which [`finalizer::image_table`] describes.

use std::sync::{Arc, LazyLock};

use axi::{Allocation, Permissions};
use bytemuck::Zeroable;
use finalizer::image_table::{DESCRIPTORS, Descriptor, SrgbTables};
use host::Mutex;

use super::Memory;
use crate::error::{ImageError, Result};

/// The sRGB tables follow the descriptors.
const SRGB_OFFSET: usize = DESCRIPTORS as usize * size_of::<Descriptor>();

pub(crate) static SRGB: LazyLock<SrgbTables> = LazyLock::new(|| {
    let _floats = host::DefaultFloats::enter();
    let linear = |code: f64| match code / 255.0 {
        encoded @ ..=0.04045 => encoded / 12.92,
        encoded => ((encoded + 0.055) / 1.055).powf(2.4),
    };
    SrgbTables {
        values: std::array::from_fn(|code| linear(code as f64) as f32),
        thresholds: std::array::from_fn(|code| linear(code as f64 - 0.5).max(0.0) as f32),
    }
});

pub(crate) struct ImageTable {
    allocation: Allocation,
    places: Mutex<Places>,
}

#[derive(Default)]
struct Places {
    /// No index from here on has been used, so the host has committed no memory for them.
    end: u32,
    free: Vec<u32>,
    serial: u32,
}

impl ImageTable {
    /// A runtime gets its table when it first needs one.
    pub(crate) fn of(memory: &Memory) -> Result<Arc<Self>> {
        memory.check_process()?;
        let mut table = memory.image_table.lock();
        if let Some(table) = &*table {
            return Ok(Arc::clone(table));
        }
        let bytes = SRGB_OFFSET + size_of::<SrgbTables>();
        let allocation = memory.allocate(bytes, Permissions::READ)?;
        allocation.write(SRGB_OFFSET, bytemuck::bytes_of(&*SRGB));
        let places = Mutex::default();
        Ok(Arc::clone(
            table.insert(Arc::new(Self { allocation, places })),
        ))
    }

    pub(crate) fn device_address(&self) -> u32 {
        self.allocation.device_address()
    }

    pub(crate) fn srgb_tables(&self) -> u32 {
        self.device_address() + SRGB_OFFSET as u32
    }

    /// The index of an unused descriptor, and a serial number for its key.
    pub(crate) fn reserve(&self) -> Result<(u32, u32), ImageError> {
        let mut places = self.places.lock();
        let index = match places.free.pop() {
            Some(index) => index,
            None if places.end == DESCRIPTORS => return Err(ImageError::TooMany(DESCRIPTORS)),
            None => {
                places.end += 1;
                places.end - 1
            }
        };
        places.serial = places.serial.wrapping_add(1);
        Ok((index, places.serial))
    }

    pub(crate) fn set(&self, index: u32, descriptor: &Descriptor) {
        let offset = index as usize * size_of::<Descriptor>();
        self.allocation
            .write(offset, bytemuck::bytes_of(descriptor));
    }

    pub(crate) fn get(&self, index: u32) -> Descriptor {
        let mut descriptor = Descriptor::zeroed();
        let offset = index as usize * size_of::<Descriptor>();
        (self.allocation).read(offset, bytemuck::bytes_of_mut(&mut descriptor));
        descriptor
    }

    pub(crate) fn release(&self, index: u32) {
        if let Some(mut places) = self.places.lock_unless_inherited() {
            self.set(index, &Descriptor::zeroed());
            places.free.push(index);
        }
    }
}
