//! Dense linear algebra.

use fastrand::Rng;

use super::Launch;
use super::inputs::{FLOATS, floats, many, side};

pub(super) fn saxpy(work_items: usize, rng: &mut Rng) -> Launch {
    let n = work_items - 3;
    let a = 1.5_f32;
    let x = floats(n, -1.0..1.0, rng);
    let y = floats(n, -1.0..1.0, rng);
    let sums: Vec<_> = x.iter().zip(&y).map(|(x, y)| a * x + y).collect();
    Launch::line(work_items, 256)
        .input(&x)
        .updated(&y, &sums)
        .compared_as(FLOATS)
        .value(a)
        .count(n)
}

pub(super) fn sgemm(work_items: usize, rng: &mut Rng) -> Launch {
    let n = side(work_items);
    let a = floats(n * n, 0.0..1.0, rng);
    let b = floats(n * n, 0.0..1.0, rng);
    let mut c = vec![0.0; n * n];
    for row in 0..n {
        for k in 0..n {
            for column in 0..n {
                c[row * n + column] += a[row * n + k] * b[k * n + column];
            }
        }
    }
    Launch::square(n)
        .input(&a)
        .input(&b)
        .output(&c)
        .compared_as(FLOATS)
        .count(n)
}

pub(super) fn gemv(rows: usize, rng: &mut Rng) -> Launch {
    const COLUMNS: usize = 60;
    let a = floats(rows * COLUMNS, -1.0..1.0, rng);
    let x = floats(COLUMNS, -1.0..1.0, rng);
    let y = floats(rows, -1.0..1.0, rng);
    let sums: Vec<_> = (a.chunks(COLUMNS).zip(&y))
        .map(|(row, &y)| row.iter().zip(&x).fold(y, |sum, (a, x)| sum + a * x))
        .collect();
    Launch::line(rows, 64)
        .input(&a)
        .input(&x)
        .updated(&y, &sums)
        .compared_as(FLOATS)
        .count(rows)
        .count(COLUMNS)
}

pub(super) fn transpose(work_items: usize, rng: &mut Rng) -> Launch {
    let width = side(work_items);
    let height = width - 2;
    let matrix = floats(width * height, -1.0..1.0, rng);
    let transposed: Vec<_> = (0..matrix.len())
        .map(|i| matrix[i % height * width + i / height])
        .collect();
    Launch::square(width)
        .input(&matrix)
        .output(&transposed)
        .count(width)
        .count(height)
}

pub(super) fn heat(work_items: usize, rng: &mut Rng) -> Launch {
    let n = side(work_items);
    let rate = 0.2_f32;
    let now = floats(n * n, 0.0..1.0, rng);
    let mut next = now.clone();
    for y in 1..n - 1 {
        for i in y * n + 1..y * n + n - 1 {
            next[i] += rate * (now[i - 1] + now[i + 1] + now[i - n] + now[i + n] - 4.0 * now[i]);
        }
    }
    Launch::square(n)
        .input(&now)
        .output(&next)
        .compared_as(FLOATS)
        .count(n)
        .value(rate)
}

pub(super) fn kmeans(count: usize, rng: &mut Rng) -> Launch {
    const CLUSTERS: usize = 12;
    const FEATURES: usize = 6;
    // Whole numbers make the distances exact, so that ties break alike on every device.
    let points = many(count * FEATURES, || f32::from(rng.u8(..)));
    let centres = many(CLUSTERS * FEATURES, || f32::from(rng.u8(..)));
    let distance = |point: usize, cluster: usize| {
        let difference = |f: usize| points[f * count + point] - centres[cluster * FEATURES + f];
        (0..FEATURES)
            .map(|f| difference(f).powi(2) as u32)
            .sum::<u32>()
    };
    let nearest: Vec<_> = (0..count)
        .filter_map(|point| (0..CLUSTERS).min_by_key(|&cluster| distance(point, cluster)))
        .map(|cluster| cluster as u32)
        .collect();
    Launch::line(count, 256)
        .input(&points)
        .input(&centres)
        .output(&nearest)
        .count(count)
        .count(CLUSTERS)
        .count(FEATURES)
}
