//! Users' data: arrays of numbers, and the files that hold them.

mod element;
mod npy;
mod png;

use std::fmt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
pub(crate) use element::{Element, Kind, integer};

use crate::files;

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

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Raw,
    Npy,
    Png,
}

impl Format {
    /// Raw data can begin with any bytes, so the name decides.
    pub(crate) fn of(path: &Path) -> Self {
        match files::extension(path).as_str() {
            "npy" => Self::Npy,
            "png" => Self::Png,
            _ => Self::Raw,
        }
    }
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
        Ok(Self {
            bytes: vec![0; byte_count(element, &shape)?],
            element,
            shape,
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

    /// Reads a file. `element` gives raw data its type; other formats must agree with it.
    pub(crate) fn read(path: &Path, element: Option<Element>) -> Result<Self> {
        let file = files::read(path, MAX_BYTES)?;
        let array = match Format::of(path) {
            Format::Raw => Self::from_raw(file, element.unwrap_or(Element::U8)),
            Format::Npy => npy::decode(&file),
            Format::Png => png::decode(&file),
        };
        let array = array.with_context(|| path.display().to_string())?;
        let (found, wanted) = (array.element, element.unwrap_or(array.element));
        let path = path.display();
        ensure!(found == wanted, "{path} holds {found}, not {wanted}");
        Ok(array)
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

    /// Fails if [`Self::encode`] would.
    pub(crate) fn check_format(&self, format: Format) -> Result<()> {
        match format {
            Format::Png => png::layout(self).map(drop),
            Format::Raw | Format::Npy => Ok(()),
        }
    }

    pub(crate) fn encode(&self, format: Format) -> Result<Vec<u8>> {
        match format {
            Format::Raw => Ok(self.bytes.clone()),
            Format::Npy => Ok(npy::encode(self)),
            Format::Png => png::encode(self),
        }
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
