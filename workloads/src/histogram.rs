//! Histograms of bytes: on Nyuzi with shared or with private bins, and on the streaming core.

use fastrand::Rng;

use crate::instance::{Instance, elements, random};
use crate::{Error, Workload};

const BINS: usize = 256;

/// Private bins are worth clearing and merging only if each work-item has many bytes to count.
const BYTES_FOR_PRIVATE_BINS: u32 = 1024;
const MOST_PRIVATE_BINS: u32 = 256;

pub(crate) const ATOMIC: Workload = Workload {
    name: "histogram",
    source: include_str!("../kernels/histogram.hsail"),
    sides: &["length", "levels"],
    size: [1 << 20, BINS as u32, 1],
    instance: |size, rng| Ok(histogram(size, size[0], rng)?.accumulating()),
    ..crate::linear::VEC_ADD
};

pub(crate) const PRIVATE: Workload = Workload {
    name: "histogram-private",
    source: include_str!("../kernels/histogram_private.hsail"),
    group: [16, 1, 1],
    instance: |size, rng| {
        let items = size[0].div_ceil(BYTES_FOR_PRIVATE_BINS);
        Ok(histogram(size, items.min(MOST_PRIVATE_BINS), rng)?.accumulating())
    },
    ..ATOMIC
};

/// A histogram on a streaming histogram core, at the size that its paper gives.
pub const STREAMING_HISTOGRAM: Workload = Workload {
    name: "histogram-stream",
    source: "",

    size: [1 << 25, BINS as u32, 1],
    instance: |size, rng| histogram(size, 1, rng),
    ..ATOMIC
};

/// The bytes are drawn evenly from the first `levels` values, so one level is a black image.
fn histogram([length, levels, _]: [u32; 3], items: u32, rng: &mut Rng) -> Result<Instance, Error> {
    let count = elements(length, 1)?;
    let data: Vec<u8> = match levels {
        1..256 => (0..count).map(|_| rng.u8(..levels as u8)).collect(),
        256 => random(count, rng),
        _ => {
            let reason = format!("a byte has from 1 to 256 levels, not {levels}");
            return Err(Error::Data(reason));
        }
    };
    let mut bins = [0_u32; BINS];
    data.iter().for_each(|&byte| bins[usize::from(byte)] += 1);
    let mut instance = Instance::new(&[items], &[], &bins, &[length]);
    instance.inputs.push(data);
    Ok(instance)
}
