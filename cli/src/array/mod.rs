//! Users' data: arrays of numbers, and the files that hold them.

mod element;
mod file;
mod npy;
mod npz;
mod picture;
mod png;
mod table;

use std::fmt;

use anyhow::{Context, Result, ensure};
pub(crate) use element::{Element, Kind, integer};
pub(crate) use file::{DataFile, Format};

const OUT_OF_MEMORY: &str = "the host cannot allocate the memory";

/// The most bytes in one array. The device has 4 GiB of addresses for everything.
pub(crate) const MAX_BYTES: u64 = 2 << 30;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Array {
    pub(crate) element: Element,
    /// The slowest dimension comes first, as in NumPy.
    pub(crate) shape: Vec<usize>,
    /// Little-endian, in row-major order.
    pub(crate) bytes: Vec<u8>,
}

/// Room for as many bytes as a user asks for, which the host may refuse.
fn with_capacity(bytes: usize) -> Result<Vec<u8>> {
    let mut room = Vec::new();
    let reserved = room.try_reserve_exact(bytes).ok();
    reserved.with_context(|| format!("the host cannot allocate {bytes} bytes"))?;
    Ok(room)
}

/// The size of an array, unless it is beyond the limit.
fn byte_count(element: Element, shape: &[usize]) -> Result<usize> {
    let mut sizes = shape.iter();
    let bytes = sizes.try_fold(element.bytes, |bytes, &size| bytes.checked_mul(size));
    let bytes = bytes.filter(|&bytes| bytes as u64 <= MAX_BYTES);
    bytes.context("the array is larger than the limit of 2 GiB")
}

impl Array {
    pub(crate) fn zeros(element: Element, shape: Vec<usize>) -> Result<Self> {
        let length = byte_count(element, &shape)?;
        let mut bytes = with_capacity(length)?;
        bytes.resize(length, 0);
        Ok(Self {
            element,
            shape,
            bytes,
        })
    }

    pub(crate) fn random(element: Element, shape: Vec<usize>, seed: u64) -> Result<Self> {
        let mut array = Self::zeros(element, shape)?;
        let mut rng = fastrand::Rng::with_seed(seed);
        for value in array.bytes.chunks_mut(element.bytes) {
            value.copy_from_slice(&element.random_bits(&mut rng).to_le_bytes()[..element.bytes]);
        }
        Ok(array)
    }

    /// Numbers with commas between them.
    pub(crate) fn parse(element: Element, text: &str) -> Result<Self> {
        let numbers = text.split(',').map(|number| element.parse(number.trim()));
        Self::from_raw(numbers.collect::<Result<Vec<_>>>()?.concat(), element)
    }

    /// The same numbers in another type. Floats are rounded, and all else must fit exactly.
    fn converted(self, element: Element) -> Result<Self> {
        if element == self.element {
            return Ok(self);
        }
        let mut result = Self::zeros(element, self.shape.clone())?;
        let sources = self.bytes.chunks(self.element.bytes);
        let targets = result.bytes.chunks_mut(element.bytes);
        for (index, (source, target)) in sources.zip(targets).enumerate() {
            let bytes = element.encode(self.element.decode(source));
            let bytes = bytes.with_context(|| format!("cannot convert element {index}"))?;
            target.copy_from_slice(&bytes[..element.bytes]);
        }
        Ok(result)
    }

    fn from_raw(bytes: Vec<u8>, element: Element) -> Result<Self> {
        let length = bytes.len();
        let is_whole = length.is_multiple_of(element.bytes);
        ensure!(is_whole, "{length} bytes are no whole number of {element}");
        Ok(Self {
            element,
            shape: vec![length / element.bytes],
            bytes,
        })
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = String> {
        let values = self.bytes.chunks(self.element.bytes);
        values.map(|bytes| self.element.format(bytes))
    }

    fn swap_byte_order(&mut self) {
        let values = self.bytes.chunks_mut(self.element.bytes);
        values.for_each(<[u8]>::reverse);
    }
}

/// Prints the type and shape, as in `u8 480x640`.
impl fmt::Display for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shape = if self.shape.is_empty() {
            &[1]
        } else {
            &self.shape[..]
        };
        write!(f, "{} {}", self.element, crate::report::extent(shape))
    }
}
