//! A sparse matrix times a vector.

use fastrand::Rng;

use super::Launch;
use super::inputs::{FLOATS, Pattern, floats};

struct Product {
    pattern: Pattern,
    values: Vec<f32>,
    x: Vec<f32>,
    y: Vec<f32>,
}

fn product(rows: usize, rng: &mut Rng) -> Product {
    let pattern = Pattern::new(rows, rng);
    let values = floats(pattern.columns.len(), -1.0..1.0, rng);
    let x = floats(rows, -1.0..1.0, rng);
    let term = |k: usize| values[k] * x[pattern.columns[k] as usize];
    let y = (0..rows).map(|row| pattern.row(row).map(term).sum());
    Product {
        y: y.collect(),
        pattern,
        values,
        x,
    }
}

pub(super) fn spmv_csr(rows: usize, rng: &mut Rng) -> Launch {
    let product = product(rows, rng);
    Launch::line(rows, 128)
        .input(&product.pattern.starts)
        .input(&product.pattern.columns)
        .input(&product.values)
        .input(&product.x)
        .output(&product.y)
        .compared_as(FLOATS)
        .count(rows)
}

pub(super) fn spmv_ell(rows: usize, rng: &mut Rng) -> Launch {
    let product = product(rows, rng);
    let mut columns = vec![-1; rows * Pattern::LONGEST_ROW];
    let mut values = vec![0.0; columns.len()];
    for row in 0..rows {
        for (slot, k) in product.pattern.row(row).enumerate() {
            columns[slot * rows + row] = product.pattern.columns[k] as i32;
            values[slot * rows + row] = product.values[k];
        }
    }
    Launch::line(rows, 128)
        .input(&columns)
        .input(&values)
        .input(&product.x)
        .output(&product.y)
        .compared_as(FLOATS)
        .count(Pattern::LONGEST_ROW)
}
