//! Benchmark kernels for nyuzi-hsa, with inputs and reference results.
//!
//! ```
//! let runtime = hsa_runtime::Runtime::new()?;
//! let workload = workloads::named("gauss-3x3").unwrap().with_size(&[100, 20]);
//! let statistics = workload.run(&runtime)?;
//! assert!(statistics.instructions > 0);
//! # Ok::<(), workloads::Error>(())
//! ```
//!
//! A workload is an HSAIL file in `kernels/`, a function that makes its inputs and its expected
//! output, and an entry in [`every`]. The module [`ordinary`] has a larger set in OpenCL C.

mod applications;
mod convolution;
mod filters;
pub mod gbdt;
mod histogram;
mod histogram_paper;
mod instance;
mod job;
mod linear;
pub mod ordinary;
mod paper;

pub use histogram::STREAMING_HISTOGRAM;
pub use histogram_paper::{HISTOGRAM_BUILDS, HistogramBuild};
use hsa_runtime::{Agent, CodeObject, Program, Runtime, Statistics};
use instance::Instance;
pub use job::Job;
pub use paper::PAPER_PLATFORMS;

/// All workloads of the paper, at the size that it gives them.
pub const ALL: &[Workload] = &[
    linear::VEC_ADD,
    linear::MAT_MUL,
    filters::GAUSS_3X3,
    filters::GAUSS_5X5,
    filters::DIFF_OF_GAUSS,
];

/// The applications that Yamato's paper on reconfiguration serves.
pub const APPLICATIONS: &[Workload] = &[
    applications::TDFIR,
    applications::MRI_Q,
    applications::HIMENO,
    applications::SYMM,
    applications::DFT,
];

/// Every workload for Nyuzi: [`ALL`], the [`APPLICATIONS`], `gbdt`, two histograms and `convolution`.
pub fn every() -> impl Iterator<Item = Workload> {
    (ALL.iter().chain(APPLICATIONS).copied()).chain([
        gbdt::GBDT,
        histogram::ATOMIC,
        histogram::PRIVATE,
        convolution::CONVOLUTION,
    ])
}

/// The workload with this name.
pub fn named(name: &str) -> Option<Workload> {
    every()
        .chain([STREAMING_HISTOGRAM])
        .find(|workload| workload.name == name)
}

/// The most elements in one of a workload's arrays. It keeps the kernels' 32-bit indices exact.
const MAX_ELEMENTS: u64 = 1 << 26;

/// A kernel with a problem for it to solve.
#[derive(Clone, Copy, Debug)]
pub struct Workload {
    name: &'static str,
    source: &'static str,
    opencl_source: Option<&'static str>,
    is_in_opencl: bool,
    /// What each number of its size means.
    sides: &'static [&'static str],
    /// Numbers beyond those that it has are 1.
    size: [u32; 3],
    group: [u32; 3],
    vectorizes: bool,
    is_plain: bool,
    instance: fn([u32; 3], &mut fastrand::Rng) -> Result<Instance, Error>,
}

impl Workload {
    /// Its name, such as `vec-add`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Its HSAIL module, which has one kernel. It is empty for a workload named `KERNEL-stream`,
    /// which runs that built-in kernel.
    pub fn source(&self) -> &'static str {
        self.source
    }

    /// What each number of its size means, such as `width`.
    pub fn sides(&self) -> &'static [&'static str] {
        self.sides
    }

    /// One number for each of its [sides](Self::sides). The grid's extents come first.
    pub fn size(&self) -> &[u32] {
        &self.size[..self.sides.len()]
    }

    /// Changes its size. Sides that are left out stay, and those that it lacks are ignored.
    #[must_use]
    pub fn with_size(mut self, size: &[u32]) -> Self {
        let count = size.len().min(self.sides.len());
        self.size[..count].copy_from_slice(&size[..count]);
        self
    }

    /// Changes the size of its work-groups. Dimensions that its grid lacks are ignored, and
    /// `gbdt` chooses its own.
    #[must_use]
    pub fn with_group(mut self, group: &[u32]) -> Self {
        self.group = std::array::from_fn(|axis| group.get(axis).copied().unwrap_or(1));
        self
    }

    /// Chooses whether its kernel is vectorized, as it is at first.
    #[must_use]
    pub fn with_vectorization(mut self, vectorizes: bool) -> Self {
        self.vectorizes = vectorizes;
        self
    }

    /// Has its kernel finalized as the paper describes its own finalizer: vectorized, with gathers and
    /// scatters for all accesses, and only with the optimizations that LLVM would bring.
    #[must_use]
    pub fn with_plain_code(mut self) -> Self {
        self.is_plain = true;
        self
    }

    /// Chooses whether its kernel is the one written in OpenCL C, which needs `clang` and `llvm-spirv`.
    #[must_use]
    pub fn with_opencl(mut self, is_in_opencl: bool) -> Self {
        self.is_in_opencl = is_in_opencl;
        self
    }

    /// Finalizes its kernel for the runtime's first agent, or finds the first that has it built in,
    /// and fills its buffers.
    pub fn prepare(&self, runtime: &Runtime) -> Result<Job, Error> {
        match self.builtin() {
            Some(name) => self.prepare_on(runtime, runtime.builtin_kernel(name)?.0),
            None => self.prepare_on(runtime, runtime.agent()),
        }
    }

    /// As [`Self::prepare`], for any of the runtime's agents.
    pub fn prepare_on(&self, runtime: &Runtime, agent: &Agent) -> Result<Job, Error> {
        if let Some(name) = self.builtin() {
            return Job::new(self, runtime, agent, agent.builtin_kernels()?.kernel(name)?);
        }
        let mut options = agent.finalize_options();
        options.vectorizes = self.vectorizes;
        if self.is_plain {
            let passes = hsa_runtime::optional_passes().into_iter();
            let ours = passes.filter(|pass| !["number-values", "schedule"].contains(pass));
            options.skipped_passes = ours.map(String::from).collect();
        }
        let mut program = Program::new();
        match (self.is_in_opencl, self.opencl_source) {
            (false, _) => program.add_module(self.name, self.source)?,
            (true, Some(source)) => program.add_module(&format!("{}.cl", self.name), source)?,
            (true, None) => return Err(Error::NotInOpenCl),
        };
        self.load(runtime, agent, &program.finalize(&options)?)
    }

    /// As [`Self::prepare`], but with the first kernel of `code`, which takes the same arguments.
    pub fn prepare_code(&self, runtime: &Runtime, code: &CodeObject) -> Result<Job, Error> {
        self.load(runtime, runtime.agent(), code)
    }

    fn load(&self, runtime: &Runtime, agent: &Agent, code: &CodeObject) -> Result<Job, Error> {
        let kernel = agent.load(code)?.kernels().first().cloned();
        Job::new(self, runtime, agent, kernel.ok_or(Error::NoKernel)?)
    }

    /// The name of its kernel, if that is a built-in one.
    fn builtin(&self) -> Option<&'static str> {
        self.name.strip_suffix("-stream")
    }

    /// Runs it once on the runtime's first agent, and checks the result.
    pub fn run(&self, runtime: &Runtime) -> Result<Statistics, Error> {
        let job = self.prepare(runtime)?;
        let statistics = job.enqueue()?.wait()?;
        job.check()?;
        Ok(statistics)
    }
}

/// Why a workload failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// It could not be finalized or run.
    #[error(transparent)]
    Runtime(#[from] hsa_runtime::Error),
    /// It was asked for in OpenCL C, but has only HSAIL.
    #[error("it has no kernel in OpenCL C")]
    NotInOpenCl,
    /// Its size is beyond the limit.
    #[error("an array of {0} elements is beyond the limit of 2^26")]
    TooLarge(u64),
    /// Its reference would take too long.
    #[error("{0} multiplications are beyond the limit of 2^33")]
    TooLong(u64),
    /// The code object to run has no kernel.
    #[error("the code object has no kernel")]
    NoKernel,
    /// Its data cannot be used.
    #[error("{0}")]
    Data(String),
    /// Its output differs from the reference.
    #[error(
        "{count} results are wrong; the first, at index {index}, is {found} and not {expected}"
    )]
    WrongResult {
        /// How many elements differ.
        count: usize,
        /// The first of them.
        index: usize,
        /// The bits that the kernel left there.
        found: u64,
        /// What the reference gives.
        expected: u64,
    },
    /// It wrote beside its output.
    #[error("the kernel wrote outside its output, at byte {0} from the output's start")]
    WroteOutside(isize),
    /// It wrote to an input.
    #[error("the kernel changed its input {0}")]
    ChangedInput(usize),
}
