//! What finalized code and the runtime agree on about images and samplers. This is plumbing between
//! this workspace's crates. Code objects depend on it, so a change needs a new version of their format.
//!
//! A runtime has one table of [`Descriptor`]s, whose address the loader gives to each code object. An
//! image's handle has an index in its low word, and that descriptor's [`key`] in its high word. Any
//! low word selects some descriptor, so code may load from one before it has tested the handle, and
//! so outside its loops.
//!
//! A sampler needs no memory: its handle has its [`modes`] in its low word, and [`SAMPLER_KEY`] in its
//! high word.

mod format;

use bytemuck::{Pod, Zeroable};
use hsail::{Geometry, Sampler};

pub use format::{Component, ElementFormat, Encoding};

/// How many descriptors the table has. It is a power of two.
pub const DESCRIPTORS: u32 = 1 << 16;

/// In a key, the permission to read the image.
pub const READABLE: u32 = 1;
/// In a key, the permission to write it.
pub const WRITABLE: u32 = 2;
/// The bits of a key that tell that it is one, and the image's geometry.
pub(crate) const KIND_BITS: u32 = 0xfc;

/// The high word of each sampler's handle.
pub const SAMPLER_KEY: u32 = u32::from_be_bytes(*b"SAMP");
/// How many of the low bits of a sampler's handle are its [`modes`]. Code ignores the rest of the word.
pub const MODE_BITS: u32 = 5;
pub(crate) const NORMALIZED_SHIFT: u32 = 0;
pub(crate) const LINEAR_SHIFT: u32 = 1;
pub(crate) const ADDRESSING_SHIFT: u32 = 2;

/// All that a kernel knows of an image. An unused one is all zeros.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Descriptor {
    /// The high word of the image's handle.
    pub key: u32,
    /// The device address of the first element, or 0 if it has no lasting one.
    pub device_address: u32,
    /// Its host address, the low word first.
    pub host_address: [u32; 2],
    /// The number of elements along each coordinate. An array's last coordinate is the layer.
    pub size: [u32; 3],
    /// The bytes from one element to the next along the second and the third coordinate.
    pub pitches: [u32; 2],
    /// The device address of the [`SrgbTables`].
    pub srgb_tables: u32,
    /// How an element is stored.
    pub format: ElementFormat,
}

// Two cache lines, and a shift to index the table.
const _: () = assert!(size_of::<Descriptor>() == 128);

/// Converts between the 256 sRGB codes and linear values.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct SrgbTables {
    /// The value of each code.
    pub values: [f32; 256],
    /// The least value that is stored as each code.
    pub thresholds: [f32; 256],
}

/// The key of an image. `serial` tells it from earlier ones that had the same descriptor.
pub fn key(serial: u32, geometry: Geometry, permissions: u32) -> u32 {
    const IS_KEY: u32 = 0x80;
    serial << 8 | IS_KEY | u32::from(geometry.code()) << 2 | permissions
}

/// A sampler's properties as bits.
pub fn modes(sampler: &Sampler) -> u32 {
    u32::from(sampler.coordinates.code()) << NORMALIZED_SHIFT
        | u32::from(sampler.filter.code()) << LINEAR_SHIFT
        | u32::from(sampler.addressing.code()) << ADDRESSING_SHIFT
}

/// The handle of a sampler.
pub fn sampler_handle(sampler: &Sampler) -> u64 {
    u64::from(SAMPLER_KEY) << 32 | u64::from(modes(sampler))
}
