//! Gaussian filters of 8-bit pixels, with binomial weights and clamped borders.

use fastrand::Rng;

use crate::instance::{Instance, elements, random};
use crate::{Error, Workload};

const THREE_TAPS: &[u32] = &[1, 2, 1];
const FIVE_TAPS: &[u32] = &[1, 4, 6, 4, 1];

pub(crate) const GAUSS_3X3: Workload = Workload {
    name: "gauss-3x3",
    source: include_str!("../kernels/gauss_3x3.hsail"),
    opencl_source: Some(include_str!("../kernels/gauss_3x3.cl")),
    sides: &["width", "height"],
    size: [512, 512, 1],
    group: [64, 4, 1],
    vectorizes: true,
    is_plain: false,
    is_in_opencl: false,
    instance: |size, rng| filter(size, rng, |picture, at| picture.blur(THREE_TAPS, at)),
};

pub(crate) const GAUSS_5X5: Workload = Workload {
    name: "gauss-5x5",
    source: include_str!("../kernels/gauss_5x5.hsail"),
    opencl_source: Some(include_str!("../kernels/gauss_5x5.cl")),
    instance: |size, rng| filter(size, rng, |picture, at| picture.blur(FIVE_TAPS, at)),
    ..GAUSS_3X3
};

pub(crate) const DIFF_OF_GAUSS: Workload = Workload {
    name: "diff-of-gauss",
    source: include_str!("../kernels/diff_of_gauss.hsail"),
    opencl_source: Some(include_str!("../kernels/diff_of_gauss.cl")),
    instance: |size, rng| filter(size, rng, Picture::difference_of_blurs),
    ..GAUSS_3X3
};

struct Picture {
    width: usize,
    height: usize,
    pixels: Vec<u8>,
}

impl Picture {
    /// The weighted mean around the pixel at `index`, rounded to nearest.
    fn blur(&self, taps: &[u32], index: usize) -> u8 {
        let x = index % self.width;
        let y = index / self.width;
        let radius = taps.len() / 2;
        let mut sum = 0;
        for (dy, row_weight) in taps.iter().enumerate() {
            for (dx, column_weight) in taps.iter().enumerate() {
                let row = (y + dy).saturating_sub(radius).min(self.height - 1);
                let column = (x + dx).saturating_sub(radius).min(self.width - 1);
                let pixel = self.pixels[row * self.width + column];
                sum += row_weight * column_weight * u32::from(pixel);
            }
        }
        let total = taps.iter().sum::<u32>().pow(2);
        ((sum + total / 2) / total) as u8
    }

    fn difference_of_blurs(&self, index: usize) -> u8 {
        let wide = self.blur(FIVE_TAPS, index);
        wide.abs_diff(self.blur(THREE_TAPS, index))
    }
}

fn filter(
    [width, height, _]: [u32; 3],
    rng: &mut Rng,
    pixel: impl Fn(&Picture, usize) -> u8,
) -> Result<Instance, Error> {
    let count = elements(width, height)?;
    let picture = Picture {
        width: width as usize,
        height: height as usize,
        pixels: random(count, rng),
    };
    let expected: Vec<_> = (0..count).map(|index| pixel(&picture, index)).collect();
    let size = [width, height];
    Ok(Instance::new(&size, &[&picture.pixels], &expected, &size))
}

#[test]
fn the_reference_clamps_and_rounds() {
    let picture = Picture {
        width: 2,
        height: 2,
        pixels: vec![200, 0, 0, 0],
    };
    let each = |pixel: &dyn Fn(usize) -> u8| [0, 1, 2, 3].map(pixel);
    assert_eq!(each(&|at| picture.blur(THREE_TAPS, at)), [113, 38, 38, 13]);
    assert_eq!(each(&|at| picture.blur(FIVE_TAPS, at)), [95, 43, 43, 20]);
    assert_eq!(each(&|at| picture.difference_of_blurs(at)), [18, 5, 5, 7]);
}
