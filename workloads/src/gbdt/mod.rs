//! Histograms for gradient-boosted decision trees, on any number of accelerators.
//!
//! ```
//! use workloads::gbdt::{Dataset, Fixed, Histogrammer};
//!
//! let dataset = Dataset::new(16, 3, vec![5, 0, 5])?;
//! let gradients = Fixed::new(&[0.5, 9.0, -2.0])?;
//! let hessians = Fixed::new(&[1.0; 3])?;
//! let mut histogrammer = Histogrammer::new(&hsa_runtime::Runtime::new()?, &dataset)?;
//! let bin = histogrammer.construct(&[0, 2], &gradients, &hessians)?.bins[5];
//! assert_eq!((bin.count, gradients.real(bin.gradient)), (2, -1.5));
//! # Ok::<(), workloads::Error>(())
//! ```

mod fixed;
mod histogrammer;

use bytemuck::{Pod, Zeroable, cast_slice};
use fastrand::Rng;
pub use fixed::Fixed;
pub use histogrammer::{Construction, Histogrammer};
use hsa_runtime::Grid;

use crate::instance::{Instance, elements};
use crate::{Error, Workload};

const BIN_COUNTS: [u32; 3] = [16, 64, 256];

/// One accelerator's dispatch, on a leaf that has about half of the rows.
pub(crate) const GBDT: Workload = Workload {
    name: "gbdt",
    source: include_str!("../../kernels/gbdt.hsail"),
    sides: &["rows", "features", "bins"],
    size: [1 << 15, 28, 64],
    group: [16, 1, 1],
    vectorizes: true,
    is_plain: false,
    opencl_source: None,
    is_in_opencl: false,
    instance,
};

/// The sums over the samples that fall into one bin of one feature.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Bin {
    /// How many they are.
    pub count: u32,
    /// Their gradients, for [`Fixed::real`].
    pub gradient: i32,
    /// Their hessians, likewise.
    pub hessian: i32,
}

/// The bin of each feature of each row.
#[derive(Clone, Debug)]
pub struct Dataset {
    bins: u32,
    rows: u32,
    features: u32,
    values: Vec<u8>,
}

impl Dataset {
    /// `values` has all rows of the first feature, then all of the second, and so on. Each is less
    /// than `bins`, which is 16, 64 or 256.
    pub fn new(bins: u32, rows: u32, values: Vec<u8>) -> Result<Self, Error> {
        check_bins(bins)?;
        let features = values.len().checked_div(rows as usize).unwrap_or(0);
        let features = u32::try_from(features).unwrap_or(u32::MAX);
        elements(features, 3 * bins)?;
        if elements(rows, features)? != values.len() {
            let count = values.len();
            return Err(Error::Data(format!(
                "{count} values do not make {rows} rows"
            )));
        }
        if let Some(value) = values.iter().find(|&&value| u32::from(value) >= bins) {
            return Err(Error::Data(format!("there is no bin {value} among {bins}")));
        }
        Ok(Self {
            bins,
            rows,
            features,
            values,
        })
    }

    /// Evenly distributed values that depend only on the seed.
    pub fn random(bins: u32, rows: u32, features: u32, seed: u64) -> Result<Self, Error> {
        check_bins(bins)?;
        let mut rng = Rng::with_seed(seed);
        let values = (0..elements(rows, features)?).map(|_| rng.u32(..bins) as u8);
        Self::new(bins, rows, values.collect())
    }

    /// One feature's bin for each row.
    ///
    /// # Panics
    /// If there is no such feature.
    pub fn feature(&self, feature: usize) -> &[u8] {
        &self.values[feature * self.rows as usize..][..self.rows as usize]
    }

    /// What [`Histogrammer::construct`] gives, computed plainly on the host.
    pub fn reference(
        &self,
        leaf: &[u32],
        gradients: &Fixed,
        hessians: &Fixed,
    ) -> Result<Vec<Bin>, Error> {
        self.check_leaf(leaf)?;
        let gradients = gradients.gather(leaf)?;
        let hessians = hessians.gather(leaf)?;
        let mut bins = vec![Bin::default(); self.total_bins()];
        for (feature, histogram) in bins.chunks_mut(self.bins as usize).enumerate() {
            for (sample, &row) in leaf.iter().enumerate() {
                let bin = &mut histogram[usize::from(self.feature(feature)[row as usize])];
                bin.count += 1;
                bin.gradient += gradients[sample];
                bin.hessian += hessians[sample];
            }
        }
        Ok(bins)
    }

    fn total_bins(&self) -> usize {
        (self.features * self.bins) as usize
    }

    fn check_leaf(&self, leaf: &[u32]) -> Result<(), Error> {
        let rows = self.rows;
        let samples = leaf.len();
        match leaf.iter().find(|&&row| row >= rows) {
            Some(row) => Err(Error::Data(format!("there is no row {row} among {rows}"))),
            None if samples > rows as usize => {
                Err(Error::Data(format!("a leaf has {samples} of {rows} rows")))
            }
            None => Ok(()),
        }
    }

    /// Every work-item's histogram must be cleared, cached and added up. So a feature has one
    /// wavefront, and more only while that is cheap and the threads would lack work.
    fn grid(&self, samples: u32, threads: u32) -> Grid {
        let wanted = (threads / self.features.max(1)).min(samples / self.bins / 64);
        let items = 16 << wanted.clamp(1, 16).ilog2();
        (Grid::new([items, self.features]).with_group([items, 1]))
            .with_dynamic_group_bytes(items * self.bins * size_of::<Bin>() as u32)
    }
}

fn check_bins(bins: u32) -> Result<(), Error> {
    let refusal = || Error::Data(format!("a histogram has 16, 64 or 256 bins, not {bins}"));
    BIN_COUNTS.contains(&bins).then_some(()).ok_or_else(refusal)
}

fn instance([rows, features, bins]: [u32; 3], rng: &mut Rng) -> Result<Instance, Error> {
    elements(rows, features.max(1))?;
    let dataset = Dataset::random(bins, rows, features, rng.u64(..))?;
    let leaf: Vec<u32> = (0..rows).filter(|_| rng.bool()).collect();
    let mut draw = |offset| Fixed::new(&Vec::from_iter((0..rows).map(|_| rng.f32() + offset)));
    let gradients = draw(-0.5)?;
    let hessians = draw(0.0)?;
    let expected = dataset.reference(&leaf, &gradients, &hessians)?;
    let gradients = gradients.gather(&leaf)?;
    let hessians = hessians.gather(&leaf)?;
    let samples = leaf.len() as u32;
    let inputs = [cast_slice(&leaf), &gradients[..], &hessians];
    let mut instance = Instance::new(
        &[],
        &inputs,
        cast_slice(&expected),
        &[rows, bins, 0, samples],
    );
    instance.own_grid = Some(dataset.grid(samples, 32));
    instance.inputs.insert(0, dataset.values);
    Ok(instance)
}
