//! Vector addition and matrix multiplication of 32-bit words, which wrap.

use fastrand::Rng;

use crate::instance::{Instance, check_multiplications, elements, random};
use crate::{Error, Workload};

pub(crate) const VEC_ADD: Workload = Workload {
    name: "vec-add",
    source: include_str!("../kernels/vec_add.hsail"),
    opencl_source: Some(include_str!("../kernels/vec_add.cl")),
    sides: &["length"],
    size: [1 << 15, 1, 1],
    group: [256, 1, 1],
    vectorizes: true,
    is_plain: false,
    is_in_opencl: false,
    instance: vec_add,
};

pub(crate) const MAT_MUL: Workload = Workload {
    name: "mat-mul",
    source: include_str!("../kernels/mat_mul.hsail"),
    opencl_source: Some(include_str!("../kernels/mat_mul.cl")),
    sides: &["columns", "rows", "depth"],
    size: [100, 2048, 100],
    group: [128, 1, 1],
    vectorizes: true,
    is_plain: false,
    is_in_opencl: false,
    instance: mat_mul,
};

fn vec_add([length, ..]: [u32; 3], rng: &mut Rng) -> Result<Instance, Error> {
    let a: Vec<u32> = random(elements(length, 1)?, rng);
    let b: Vec<u32> = random(a.len(), rng);
    let sum: Vec<_> = a.iter().zip(&b).map(|(a, b)| a.wrapping_add(*b)).collect();
    Ok(Instance::new(&[length], &[&a, &b], &sum, &[]))
}

fn mat_mul([columns, rows, depth]: [u32; 3], rng: &mut Rng) -> Result<Instance, Error> {
    let count = elements(columns, rows)?;
    check_multiplications(count, depth)?;
    let a = random(elements(depth, rows)?, rng);
    let b = random(elements(columns, depth)?, rng);
    let c = product(&a, &b, count, columns as usize, depth as usize);
    let grid = [columns, rows];
    let scalars = [depth, columns];
    Ok(Instance::new(&grid, &[&a, &b], &c, &scalars))
}

fn product(a: &[u32], b: &[u32], count: usize, columns: usize, depth: usize) -> Vec<u32> {
    let element = |index: usize| {
        let row = index / columns;
        let column = index % columns;
        let terms = (0..depth).map(|k| a[row * depth + k].wrapping_mul(b[k * columns + column]));
        terms.fold(0, u32::wrapping_add)
    };
    (0..count).map(element).collect()
}

#[test]
fn the_reference_multiplies_rows_by_columns() {
    let a = [1, 2, 3, 4, 5, 6];
    let b = [7, 8, 9, 10, 11, 12];
    assert_eq!(product(&a, &b, 4, 2, 3), [58, 64, 139, 154]);
}
