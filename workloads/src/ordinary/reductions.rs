//! Reductions, scans and sorting, in which a work-group cooperates through barriers.

use fastrand::Rng;

use super::inputs::{floats, many};
use super::{Comparison, Launch};

pub(super) fn reduce(work_items: usize, rng: &mut Rng) -> Launch {
    const GROUP: usize = 256;
    let values = many(4 * work_items - 5, || rng.u32(..1 << 20));
    let mut sums = vec![0; work_items / GROUP];
    for (i, value) in values.iter().enumerate() {
        sums[i % work_items / GROUP] += value;
    }
    Launch::line(work_items, GROUP)
        .input(&values)
        .output(&sums)
        .local::<u32>(GROUP)
        .count(values.len())
}

pub(super) fn scan(work_items: usize, rng: &mut Rng) -> Launch {
    const GROUP: usize = 128;
    let values = many(2 * work_items, || rng.i32(-1000..1000));
    let mut prefixes = Vec::new();
    let mut totals = Vec::new();
    for block in values.chunks(2 * GROUP) {
        let mut sum = 0;
        for value in block {
            prefixes.push(sum);
            sum += value;
        }
        totals.push(sum);
    }
    Launch::line(work_items, GROUP)
        .input(&values)
        .output(&prefixes)
        .output(&totals)
        .local::<i32>(2 * GROUP)
}

pub(super) fn bitonic(work_items: usize, rng: &mut Rng) -> Launch {
    const GROUP: usize = 128;
    let keys = many(work_items, || rng.u32(..));
    let mut sorted = keys.clone();
    sorted.chunks_mut(GROUP).for_each(<[u32]>::sort_unstable);
    Launch::line(work_items, GROUP).updated(&keys, &sorted)
}

pub(super) fn softmax(work_items: usize, rng: &mut Rng) -> Launch {
    const GROUP: usize = 64;
    const COLUMNS: usize = 200;
    let scores = floats(work_items / GROUP * COLUMNS, -4.0..4.0, rng);
    let mut shares = Vec::new();
    for row in scores.chunks(COLUMNS) {
        let weights = row.iter().map(|&score| f64::from(score).exp());
        let sum: f64 = weights.clone().sum();
        shares.extend(weights.map(|weight| (weight / sum) as f32));
    }
    Launch::line(work_items, GROUP)
        .input(&scores)
        .output(&shares)
        .compared_as(Comparison::Floats(2e-7))
        .local::<f32>(GROUP)
        .count(COLUMNS)
}
