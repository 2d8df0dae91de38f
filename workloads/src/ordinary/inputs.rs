//! Seeded inputs that several benchmarks share.

use std::ops::Range;

use fastrand::Rng;

use super::Comparison;

/// Room for any order of summing, for contraction, and for OpenCL's bounds on its functions.
pub(super) const FLOATS: Comparison = Comparison::Floats(2e-5);
pub(super) const DOUBLES: Comparison = Comparison::Doubles(1e-12);

pub(super) fn many<T>(count: usize, make: impl FnMut() -> T) -> Vec<T> {
    std::iter::repeat_with(make).take(count).collect()
}

pub(super) fn floats(count: usize, range: Range<f32>, rng: &mut Rng) -> Vec<f32> {
    many(count, || {
        range.start + rng.f32() * (range.end - range.start)
    })
}

pub(super) fn doubles(count: usize, range: Range<f64>, rng: &mut Rng) -> Vec<f64> {
    many(count, || {
        range.start + rng.f64() * (range.end - range.start)
    })
}

/// The side of the least square that has so many elements and is made of whole work-groups.
pub(super) fn side(elements: usize) -> usize {
    ((elements - 1).isqrt() + 1).next_multiple_of(16)
}

/// A square sparse matrix or a graph, in compressed rows.
pub(super) struct Pattern {
    /// Where each row begins, and the last one ends.
    pub(super) starts: Vec<u32>,
    pub(super) columns: Vec<u32>,
}

impl Pattern {
    pub(super) const LONGEST_ROW: usize = 16;

    /// Rows differ in length, and most entries lie near the diagonal.
    pub(super) fn new(rows: usize, rng: &mut Rng) -> Self {
        let mut starts = vec![0];
        let mut columns = Vec::new();
        for row in 0..rows {
            for _ in 0..rng.usize(..=Self::LONGEST_ROW) {
                let reach = if rng.u8(..8) == 0 { rows } else { 64 };
                columns.push(((row + rng.usize(..reach)) % rows) as u32);
            }
            starts.push(columns.len() as u32);
        }
        Self { starts, columns }
    }

    /// The positions of a row's entries.
    pub(super) fn row(&self, row: usize) -> Range<usize> {
        self.starts[row] as usize..self.starts[row + 1] as usize
    }
}
