//! One problem: the kernel's arguments and the output that they should give.

use bytemuck::Pod;
use hsa_runtime::Grid;

use crate::{Error, MAX_ELEMENTS};

/// Enough for matrices of 2048 on every side.
const MAX_MULTIPLICATIONS: u64 = 1 << 33;

/// Every kernel takes its inputs, then its output, then its scalars.
pub(crate) struct Instance {
    pub(crate) grid: Vec<u32>,
    pub(crate) inputs: Vec<Vec<u8>>,
    pub(crate) expected: Vec<u8>,
    pub(crate) element_bytes: usize,
    pub(crate) scalars: Vec<u32>,
    /// Takes the place of `grid` for a kernel that needs particular work-groups.
    pub(crate) own_grid: Option<Grid>,
    /// How far each `f32` of the output may be off. Without it, all bits must agree.
    pub(crate) tolerance: Option<f32>,
    /// Whether the kernel adds to its output, whose words must then be cleared before each run.
    pub(crate) accumulates: bool,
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
            own_grid: None,
            tolerance: None,
            accumulates: false,
        }
    }

    pub(crate) fn accumulating(mut self) -> Self {
        self.accumulates = true;
        self
    }
}

/// The elements of an array with these sides, unless they are too many.
pub(crate) fn elements(columns: u32, rows: u32) -> Result<usize, Error> {
    match u64::from(columns) * u64::from(rows) {
        count @ 0..=MAX_ELEMENTS => Ok(count as usize),
        count => Err(Error::TooLarge(count)),
    }
}

/// Refuses so many sums of so many terms if the reference would take too long.
pub(crate) fn check_multiplications(sums: usize, terms: u32) -> Result<(), Error> {
    match sums as u64 * u64::from(terms) {
        0..=MAX_MULTIPLICATIONS => Ok(()),
        count => Err(Error::TooLong(count)),
    }
}

pub(crate) fn random<T: Pod>(count: usize, rng: &mut fastrand::Rng) -> Vec<T> {
    let mut values = vec![T::zeroed(); count];
    rng.fill(bytemuck::cast_slice_mut(&mut values));
    values
}
