//! The 11x11 convolution of the memory benchmark paper, in 32-bit words, which wrap.

use fastrand::Rng;

use crate::instance::{Instance, elements, random};
use crate::{Error, Workload};

const TAPS: usize = 11;

pub(crate) const CONVOLUTION: Workload = Workload {
    name: "convolution",
    source: include_str!("../kernels/convolution.hsail"),
    size: [1920, 1080, 1],
    instance: convolution,
    ..crate::filters::GAUSS_3X3
};

fn convolution([width, height, _]: [u32; 3], rng: &mut Rng) -> Result<Instance, Error> {
    let [columns, rows] = [width, height].map(|side| side.saturating_add(TAPS as u32 - 1));
    let input = random(elements(columns, rows)?, rng);
    let weights = random(TAPS * TAPS, rng);
    let output = convolve(&input, &weights, width as usize, height as usize);
    let grid = [width, height];
    let inputs = [&input[..], &weights];
    Ok(Instance::new(&grid, &inputs, &output, &[width]))
}

/// `input` has a border, so that every tap of every output pixel lies in it.
fn convolve(input: &[u32], weights: &[u32], width: usize, height: usize) -> Vec<u32> {
    let mut output = vec![0_u32; width * height];
    for (y, sums) in output.chunks_mut(width.max(1)).enumerate() {
        for (tap, weight) in weights.iter().enumerate() {
            let pixels = &input[(y + tap / TAPS) * (width + TAPS - 1) + tap % TAPS..];
            for (sum, pixel) in sums.iter_mut().zip(pixels) {
                *sum = sum.wrapping_add(pixel.wrapping_mul(*weight));
            }
        }
    }
    output
}

#[test]
fn the_reference_spreads_one_pixel_into_the_weights() {
    let mut input = [0; 12 * 12];
    input[5 * 12 + 5] = 2;
    let weights = Vec::from_iter(0..121);
    assert_eq!(convolve(&input, &weights, 2, 2), [120, 118, 98, 96]);
}
