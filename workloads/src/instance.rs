//! One problem: the kernel's arguments and the output that they should give.

use bytemuck::Pod;

use crate::{Error, MAX_ELEMENTS};

/// Every kernel takes its inputs, then its output, then its scalars.
pub(crate) struct Instance {
    pub(crate) grid: Vec<u32>,
    pub(crate) inputs: Vec<Vec<u8>>,
    pub(crate) expected: Vec<u8>,
    pub(crate) element_bytes: usize,
    pub(crate) scalars: Vec<u32>,
}

impl Instance {
    pub(crate) fn new<T: Pod>(
        grid: &[u32],
        inputs: &[&[T]],
        expected: &[T],
        scalars: &[u32],
    ) -> Self {
        let bytes = |values: &[T]| bytemuck::cast_slice(values).to_vec();
        Self {
            grid: grid.to_vec(),
            inputs: inputs.iter().copied().map(bytes).collect(),
            expected: bytes(expected),
            element_bytes: size_of::<T>(),
            scalars: scalars.to_vec(),
        }
    }
}

/// The elements of an array with these sides, unless they are too many.
pub(crate) fn elements(columns: u32, rows: u32) -> Result<usize, Error> {
    match u64::from(columns) * u64::from(rows) {
        count @ 0..=MAX_ELEMENTS => Ok(count as usize),
        count => Err(Error::TooLarge(count)),
    }
}

pub(crate) fn random<T: Pod>(count: usize, rng: &mut fastrand::Rng) -> Vec<T> {
    let mut values = vec![T::zeroed(); count];
    rng.fill(bytemuck::cast_slice_mut(&mut values));
    values
}
