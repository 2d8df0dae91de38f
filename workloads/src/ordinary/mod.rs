//! Ordinary OpenCL C kernels, written as users write them and tuned for no device.
//!
//! Each [`Benchmark`] describes a [`Launch`] of any size as plain data, with seeded inputs and the
//! results of a plain Rust reference, so any OpenCL implementation can run it.
//!
//! ```no_run
//! let runtime = hsa_runtime::Runtime::new()?;
//! let benchmark = workloads::ordinary::named("sgemm").unwrap();
//! let executable = runtime.agent().compile("sgemm.cl", benchmark.source())?;
//! let launch = benchmark.launch(32 * 32)?;
//! launch.run(&runtime, &executable.kernel(benchmark.name())?)?;
//! # Ok::<(), workloads::Error>(())
//! ```

mod atomics;
mod dense;
mod doubles;
mod graphs;
mod hashes;
mod inputs;
mod integers;
mod launch;
mod math;
mod reductions;
mod sparse;
mod structs;
mod vectors;

use fastrand::Rng;

pub use launch::{Argument, Comparison, Launch};

use crate::Error;

const SEED: u64 = 1;

/// It keeps the kernels' 32-bit indices exact, and their buffers within the device's addresses.
const MAX_WORK_ITEMS: u32 = 1 << 22;

/// A row of [`ALL`]. The kernel, its file and the function that describes its launch share a name.
macro_rules! benchmark {
    ($module:ident::$name:ident, $work_items:expr) => {
        Benchmark {
            name: stringify!($name),
            source: include_str!(concat!("../../kernels/ordinary/", stringify!($name), ".cl")),
            work_items: $work_items,
            describe: $module::$name,
        }
    };
}

/// Every benchmark.
pub const ALL: &[Benchmark] = &[
    benchmark!(dense::saxpy, 32768),
    benchmark!(dense::sgemm, 96 * 96),
    benchmark!(dense::gemv, 1024),
    benchmark!(dense::transpose, 192 * 192),
    benchmark!(dense::heat, 192 * 192),
    benchmark!(sparse::spmv_csr, 4096),
    benchmark!(sparse::spmv_ell, 4096),
    benchmark!(reductions::reduce, 8192),
    benchmark!(reductions::scan, 8192),
    benchmark!(reductions::bitonic, 4096),
    benchmark!(reductions::softmax, 4096),
    benchmark!(atomics::byte_counts, 2048),
    benchmark!(atomics::compact, 8192),
    benchmark!(atomics::group_by, 2048),
    benchmark!(atomics::scatter_add, 4096),
    benchmark!(vectors::nbody, 2048),
    benchmark!(vectors::blend, 16384),
    benchmark!(vectors::project, 8192),
    benchmark!(doubles::ddot, 2048),
    benchmark!(doubles::lorenz, 1024),
    benchmark!(doubles::arrhenius, 1024),
    benchmark!(math::black_scholes, 8192),
    benchmark!(math::haversine, 8192),
    benchmark!(math::fft_pass, 8192),
    benchmark!(math::dense_layer, 128 * 128),
    benchmark!(math::mandelbrot, 128 * 128),
    benchmark!(integers::gcd, 8192),
    benchmark!(integers::modpow, 4096),
    benchmark!(integers::channels_last, 32768),
    benchmark!(integers::lower_bound, 16384),
    benchmark!(integers::edit_distance, 2048),
    benchmark!(hashes::chacha, 4096),
    benchmark!(hashes::crc32, 2048),
    benchmark!(hashes::hash_lookup, 8192),
    benchmark!(graphs::bfs, 4096),
    benchmark!(graphs::pagerank, 4096),
    benchmark!(graphs::floyd, 192 * 192),
    benchmark!(structs::particles, 8192),
    benchmark!(structs::ray_cast, 96 * 96),
    benchmark!(dense::kmeans, 8192),
];

/// The benchmark with this name.
pub fn named(name: &str) -> Option<Benchmark> {
    ALL.iter().copied().find(|benchmark| benchmark.name == name)
}

/// A kernel, with problems of any size for it.
#[derive(Clone, Copy, Debug)]
pub struct Benchmark {
    name: &'static str,
    source: &'static str,
    work_items: u32,
    describe: fn(usize, &mut Rng) -> Launch,
}

impl Benchmark {
    /// Its name, which is also its kernel's.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Its OpenCL C 1.2.
    pub fn source(&self) -> &'static str {
        self.source
    }

    /// A size that is quick in timed mode, and at which the kernel outweighs the cost of a launch.
    pub fn usual_work_items(&self) -> u32 {
        self.work_items
    }

    /// Its problem for so many work-items, up to 2^22. The number is rounded up to a multiple of
    /// 256, or for a grid of two dimensions to a square whose side is a multiple of 16.
    pub fn launch(&self, work_items: u32) -> Result<Launch, Error> {
        if work_items > MAX_WORK_ITEMS {
            let problem = format!("{work_items} work-items are beyond the limit of 2^22");
            return Err(Error::Data(problem));
        }
        let work_items = work_items.max(1).next_multiple_of(256) as usize;
        Ok((self.describe)(work_items, &mut Rng::with_seed(SEED)))
    }
}
