//! A bare-metal program: what to put where in memory, and where to start.

mod elf;
mod hex;

use crate::FormatError;

/// A bare-metal program.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Image {
    /// The address at which every thread starts.
    pub entry: u32,
    /// The memory to fill, in the order in which to fill it.
    pub segments: Vec<Segment>,
    /// Names for addresses.
    pub labels: Vec<(u32, String)>,
}

/// Contiguous memory of an [`Image`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Segment {
    /// The physical address of its first byte.
    pub address: u32,
    /// Its contents.
    pub bytes: Vec<u8>,
    /// How many zero bytes follow the contents.
    pub zeros: u32,
    /// Whether it may hold instructions.
    pub is_code: bool,
}

impl Segment {
    /// The address just past it, zeros included. It is at most 2^32.
    pub fn end(&self) -> u64 {
        u64::from(self.address) + self.bytes.len() as u64 + u64::from(self.zeros)
    }
}

impl Image {
    /// Reads an ELF executable or a hex image, whichever `file` is.
    pub fn parse(file: &[u8]) -> Result<Self, FormatError> {
        if crate::is_elf(file) {
            Self::from_elf(file)
        } else {
            Self::from_hex(file)
        }
    }

    fn unless_empty(self) -> Result<Self, FormatError> {
        if self.segments.is_empty() {
            return Err(FormatError::Empty);
        }
        Ok(self)
    }
}
