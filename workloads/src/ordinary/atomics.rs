//! Atomic operations in local and global memory.

use fastrand::Rng;

use super::inputs::many;
use super::{Comparison, Launch};

pub(super) fn byte_counts(work_items: usize, rng: &mut Rng) -> Launch {
    let bytes = many(8 * work_items, || rng.u8(..128) + rng.u8(..128));
    let mut bins = [0_u32; 256];
    for &byte in &bytes {
        bins[usize::from(byte)] += 1;
    }
    Launch::line(work_items, 128)
        .input(&bytes)
        .updated(&[0; 256], &bins)
        .count(bytes.len())
}

pub(super) fn compact(work_items: usize, rng: &mut Rng) -> Launch {
    const THRESHOLD: i32 = 50;
    let values = many(work_items, || rng.i32(-100..100));
    let chosen: Vec<_> = (0..work_items as u32)
        .filter(|&i| values[i as usize] > THRESHOLD)
        .collect();
    Launch::line(work_items, 256)
        .input(&values)
        .output(&chosen)
        .compared_as(Comparison::Unordered)
        .updated(&[0], &[chosen.len() as u32])
        .value(THRESHOLD)
}

pub(super) fn group_by(work_items: usize, rng: &mut Rng) -> Launch {
    const KEYS: usize = 500;
    let keys = many(work_items, || rng.u16(..KEYS as u16));
    let amounts = many(work_items, || rng.u32(..));
    let mut totals = [0; KEYS];
    let mut greatest = [0; KEYS];
    for (&key, &amount) in keys.iter().zip(&amounts) {
        let key = usize::from(key);
        totals[key] += u64::from(amount);
        greatest[key] = amount.max(greatest[key]);
    }
    Launch::line(work_items, 256)
        .input(&keys)
        .input(&amounts)
        .updated(&[0; KEYS], &totals)
        .updated(&[0; KEYS], &greatest)
}

pub(super) fn scatter_add(work_items: usize, rng: &mut Rng) -> Launch {
    let zeros = vec![0.0; work_items / 2];
    let indices = many(work_items, || rng.u32(..zeros.len() as u32));
    // Quarters add exactly in any order.
    let values = many(work_items, || f32::from(rng.u8(1..)) / 4.0);
    let mut cells = zeros.clone();
    for (&index, value) in indices.iter().zip(&values) {
        cells[index as usize] += value;
    }
    Launch::line(work_items, 256)
        .input(&indices)
        .input(&values)
        .updated(&zeros, &cells)
}
