//! The five applications of the paper on reconfiguration, in single precision.

use std::f64::consts::TAU;

use fastrand::Rng;

use crate::instance::{Instance, check_multiplications, elements};
use crate::{Error, Workload};

const ALPHA: f32 = 1.5;
const BETA: f32 = 0.75;
const RELAXATION: f32 = 0.8;

pub(crate) const TDFIR: Workload = Workload {
    name: "tdfir",
    source: include_str!("../kernels/tdfir.hsail"),
    sides: &["samples", "filters", "taps"],
    size: [1024, 16, 32],
    group: [64, 1, 1],
    vectorizes: true,
    is_plain: false,
    opencl_source: None,
    is_in_opencl: false,
    instance: tdfir,
};

pub(crate) const MRI_Q: Workload = Workload {
    name: "mri-q",
    source: include_str!("../kernels/mri_q.hsail"),
    sides: &["voxels", "samples"],
    size: [4096, 128, 1],
    group: [16, 1, 1],
    instance: mri_q,
    ..TDFIR
};

pub(crate) const HIMENO: Workload = Workload {
    name: "himeno",
    source: include_str!("../kernels/himeno.hsail"),
    sides: &["width", "height", "depth"],
    size: [64, 32, 32],
    instance: himeno,
    ..TDFIR
};

pub(crate) const SYMM: Workload = Workload {
    name: "symm",
    source: include_str!("../kernels/symm.hsail"),
    sides: &["columns", "rows"],
    size: [128, 96, 1],
    instance: symm,
    ..TDFIR
};

pub(crate) const DFT: Workload = Workload {
    name: "dft",
    source: include_str!("../kernels/dft.hsail"),
    sides: &["points"],
    size: [512, 1, 1],
    instance: dft,
    ..MRI_Q
};

/// So many arrays of `count` numbers from -1 to 1, in one.
fn numbers(arrays: u32, count: usize, rng: &mut Rng) -> Result<Vec<f32>, Error> {
    let count = elements(arrays, count as u32)?;
    Ok((0..count).map(|_| 2.0 * rng.f32() - 1.0).collect())
}

/// The sine and cosine of an angle in turns.
fn sin_cos(turns: f64) -> (f32, f32) {
    let (sin, cos) = (TAU * turns).sin_cos();
    (sin as f32, cos as f32)
}

/// `count` complex sums of `terms` terms: a row of real parts, then one of imaginary parts.
fn complex_sums(count: usize, terms: usize, term: impl Fn(usize, usize) -> [f32; 2]) -> Vec<f32> {
    let add = |sum: [f32; 2], term: [f32; 2]| [sum[0] + term[0], sum[1] + term[1]];
    let sum = |at| (0..terms).map(|k| term(at, k)).fold([0.0; 2], add);
    let (real, imaginary): (Vec<_>, Vec<_>) = (0..count).map(sum).map(|[a, b]| (a, b)).unzip();
    [real, imaginary].concat()
}

fn product([a, b]: [f32; 2], [c, d]: [f32; 2]) -> [f32; 2] {
    [a * c - b * d, a * d + b * c]
}

/// An element of a row of real parts that a row of imaginary parts follows.
fn complex(rows: &[f32], index: usize) -> [f32; 2] {
    [rows[index], rows[rows.len() / 2 + index]]
}

/// HSAIL's `nsin` and `ncos` are approximations, so each term may be off by about this much.
fn approximate(mut instance: Instance, terms: u32) -> Instance {
    instance.tolerance = Some(2e-5 * terms as f32);
    instance
}

fn tdfir([samples, filters, taps]: [u32; 3], rng: &mut Rng) -> Result<Instance, Error> {
    check_multiplications(elements(samples, filters)?, taps)?;
    let length = samples.saturating_add(taps).saturating_sub(1);
    let input = numbers(2, elements(length, filters)?, rng)?;
    let weights = numbers(2, elements(taps, filters)?, rng)?;
    let rows = |all: &[f32], filter: usize| {
        let length = all.len() / filters as usize;
        all[filter * length..][..length].to_vec()
    };
    let each = |index| {
        filter(
            &rows(&input, index),
            &rows(&weights, index),
            samples as usize,
        )
    };
    let output: Vec<_> = (0..filters as usize).flat_map(each).collect();
    let grid = [samples, filters];
    let scalars = [samples, taps];
    Ok(Instance::new(&grid, &[&input, &weights], &output, &scalars))
}

fn filter(input: &[f32], weights: &[f32], samples: usize) -> Vec<f32> {
    let taps = weights.len() / 2;
    complex_sums(samples, taps, |at, tap| {
        product(complex(input, at + taps - 1 - tap), complex(weights, tap))
    })
}

fn mri_q([voxels, samples, _]: [u32; 3], rng: &mut Rng) -> Result<Instance, Error> {
    let positions = numbers(3, voxels as usize, rng)?;
    let trajectory = numbers(5, samples as usize, rng)?;
    check_multiplications(voxels as usize, samples)?;
    let inputs = [&positions[..], &trajectory];
    let q = q_matrix(&positions, &trajectory);
    let instance = Instance::new(&[voxels], &inputs, &q, &[voxels, samples]);
    Ok(approximate(instance, samples))
}

fn q_matrix(positions: &[f32], trajectory: &[f32]) -> Vec<f32> {
    let voxels = positions.len() / 3;
    let (samples, _) = trajectory.as_chunks::<5>();
    complex_sums(voxels, samples.len(), |voxel, sample| {
        let [k @ .., real, imaginary] = samples[sample];
        let along = |axis: usize| f64::from(k[axis] * positions[axis * voxels + voxel]);
        let (sin, cos) = sin_cos((0..3).map(along).sum());
        [cos, sin].map(|part| part * (real * real + imaginary * imaginary))
    })
}

fn dft([points, ..]: [u32; 3], rng: &mut Rng) -> Result<Instance, Error> {
    let input = numbers(2, points as usize, rng)?;
    check_multiplications(points as usize, points)?;
    let instance = Instance::new(&[points], &[&input], &spectrum(&input), &[points]);
    Ok(approximate(instance, points))
}

fn spectrum(input: &[f32]) -> Vec<f32> {
    let points = input.len() / 2;
    complex_sums(points, points, |frequency, point| {
        let (sin, cos) = sin_cos((frequency * point) as f64 / points as f64);
        product(complex(input, point), [cos, -sin])
    })
}

fn symm([columns, rows, _]: [u32; 3], rng: &mut Rng) -> Result<Instance, Error> {
    let count = elements(columns, rows)?;
    check_multiplications(count, rows)?;
    let a = numbers(1, elements(rows, rows)?, rng)?;
    let b = numbers(1, count, rng)?;
    let c = numbers(1, count, rng)?;
    let width = columns as usize;
    let height = rows as usize;
    let element = |at: usize| {
        let row = at / width;
        let column = at % width;
        let term = |k: usize| a[row.max(k) * height + row.min(k)] * b[k * width + column];
        (0..height).map(term).fold(0.0, |sum, term| sum + term) * ALPHA + c[at] * BETA
    };
    let output: Vec<_> = (0..count).map(element).collect();
    let scalars = [columns, rows, ALPHA.to_bits(), BETA.to_bits()];
    Ok(Instance::new(
        &[columns, rows],
        &[&a, &b, &c],
        &output,
        &scalars,
    ))
}

fn himeno(size: [u32; 3], rng: &mut Rng) -> Result<Instance, Error> {
    let volume = |[x, y, z]: [u32; 3]| elements(elements(x, y)? as u32, z);
    let pressure = numbers(1, volume(size.map(|side| side.saturating_add(2)))?, rng)?;
    let count = volume(size)?;
    let coefficients = numbers(12, count, rng)?;
    let [width, height, _] = size.map(|side| side as usize);
    let [x, y, z] = [1, width + 2, (width + 2) * (height + 2)];
    let point = |at: usize| {
        let centre =
            (at % width + 1) + (at / width % height + 1) * y + (at / width / height + 1) * z;
        let p = &pressure;
        let coefficient = |index: usize| coefficients[index * count + at];
        let direct = [x, y, z].map(|step| [p[centre + step], p[centre - step]]);
        let mixed = [(x, y), (y, z), (x, z)].map(|(a, b)| {
            p[centre + a + b] - p[centre + a - b] - p[centre - a + b] + p[centre - a - b]
        });
        let terms = direct.as_flattened().iter().chain(&mixed).enumerate();
        let sum = terms.fold(0.0, |sum, (index, term)| sum + term * coefficient(index));
        let residual = ((sum + coefficient(9)) * coefficient(10) - p[centre]) * coefficient(11);
        p[centre] + residual * RELAXATION
    };
    let output: Vec<_> = (0..count).map(point).collect();
    let inputs = [&pressure[..], &coefficients];
    Ok(Instance::new(
        &size,
        &inputs,
        &output,
        &[RELAXATION.to_bits()],
    ))
}

#[test]
fn the_references_give_known_answers() {
    let rounded = |values: Vec<f32>| {
        values
            .iter()
            .map(|it| it.round() as i32)
            .collect::<Vec<_>>()
    };
    // y[n] = i x[n] + 2 x[n - 1] for x = 1, 2, 3.
    let filtered = filter(&[1., 2., 3., 0., 0., 0.], &[0., 2., 1., 0.], 2);
    assert_eq!(rounded(filtered), [2, 4, 2, 3]);
    let transformed = spectrum(&[1., 2., 3., 4., 0., 0., 0., 0.]);
    assert_eq!(rounded(transformed), [10, -2, -2, -2, 0, 2, 0, -2]);
    // A quarter of a turn and half a turn, with |phi|^2 = 25 and 1.
    let q = q_matrix(&[0.25, 0., 0.5], &[1., 9., 0., 3., 4., 0., 9., 1., 1., 0.]);
    assert_eq!(rounded(q), [-1, 25]);
}
