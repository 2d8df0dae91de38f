//! Compiles HSA BRIG into vectorized Nyuzi code objects. [`finalize`] does all the work.
//!
//! Inside, `lift` turns HSAIL into the SSA form of `ir`, and `pipeline/table.rs` lists every pass
//! from there to machine code. `kernel.rs` decides which versions of a kernel to run them for.

mod analysis;
mod call_graph;
mod codegen;
mod idioms;
mod image;
#[doc(hidden)]
pub mod image_table;
#[doc(hidden)]
pub mod instrument;
mod ir;
mod kernel;
mod legalize;
mod library;
mod lift;
mod link;
mod locations;
mod optimize;
mod pipeline;
mod program;
mod routines;
mod segments;
mod target;
mod vectorize;
mod whole_groups;

use nyuzi_isa::code_object::{CodeObject, Symbol};
use nyuzi_isa::convention::Probe;
use nyuzi_isa::convention::bare::Geometry;
use nyuzi_isa::convention::site::Site;
use nyuzi_isa::{CustomOpcode, Fpu};

use target::Target;

/// What code is generated for, and what it may assume.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// The floating-point unit to use. Results are the same with each, unless math is relaxed.
    pub fpu: Fpu,
    /// Whether a pointer argument plus an offset built from 32-bit values stays inside the object
    /// that the argument points to, as C and OpenCL C demand. Such addresses are translated once
    /// per dispatch rather than at each access. True by default.
    pub offsets_stay_in_objects: bool,
    /// Whether a wavefront has 16 work-items. If not it has one, `WAVESIZE` is 1 and the code is
    /// scalar, which shows what the vector unit gains. True by default.
    pub vectorizes: bool,
    /// The names of [`optional_passes`] to leave out, which changes no result.
    pub skipped_passes: Vec<String>,
    /// Whether single precision uses the floating-point unit as it is, and short approximations for
    /// division, roots and the native functions. Results then depend on the unit. False by default.
    pub relaxes_math: bool,
    /// The custom instructions that there are. The built-in ones serve floating point, and a call of a
    /// function that no module defines becomes the instruction of that name.
    pub custom_opcodes: Vec<CustomOpcode>,
    /// For a stock Nyuzi, the one kernel to compile and its grid.
    bare: Option<(Symbol, Geometry)>,
}

impl Options {
    /// Has only this kernel compiled, for this grid on a Nyuzi with no controller. This is plumbing
    /// for the runtime's export, and may change in any release.
    #[doc(hidden)]
    #[must_use]
    pub fn for_bare_metal(mut self, kernel: &Symbol, geometry: Geometry) -> Self {
        self.bare = Some((kernel.clone(), geometry));
        self
    }

    fn target(&self) -> Target {
        match self.bare {
            Some((_, geometry)) => Target::Bare(geometry),
            None => Target::Controller,
        }
    }

    fn wants_kernel(&self, symbol: &Symbol) -> bool {
        self.bare.as_ref().is_none_or(|(only, _)| only == symbol)
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            fpu: Fpu::default(),
            offsets_stay_in_objects: true,
            vectorizes: true,
            skipped_passes: Vec::new(),
            relaxes_math: false,
            custom_opcodes: Vec::new(),
            bare: None,
        }
    }
}

/// Why a program cannot be finalized.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The modules do not fit together.
    #[error("the program cannot be linked: {0}")]
    Link(String),
    /// A kernel as a whole is at fault, as when it is beyond a limit.
    #[error("kernel {kernel} cannot be finalized: {reason}")]
    #[non_exhaustive]
    Kernel {
        /// The kernel's name.
        kernel: String,
        /// The cause.
        reason: String,
    },
    /// One instruction is at fault.
    #[error("line {line} of module {module}, in {executable}: `{instruction}` {reason}")]
    #[non_exhaustive]
    Instruction {
        /// The name of its module.
        module: String,
        /// The name of the kernel or function that has it.
        executable: String,
        /// Its line.
        line: u32,
        /// Its mnemonic.
        instruction: String,
        /// The cause, as the rest of a sentence about it.
        reason: String,
    },
    /// [`Options::skipped_passes`] has this name, and [`optional_passes`] has not.
    #[error("no pass that can be skipped is named `{0}`; there are {names}", names = optional_passes().join(", "))]
    UnknownPass(String),
}

/// The names of the passes that only make code better, in the order in which they first run.
pub fn optional_passes() -> Vec<&'static str> {
    pipeline::optional_passes()
}

/// Checks that `modules` fit together, without compiling them.
pub fn check_linkage(modules: &[hsail::Module]) -> Result<(), Error> {
    program::Program::link(modules).map(drop)
}

/// Links `modules` and compiles all their kernels. The modules must be valid, as those that the
/// `hsail` crate parses and reads are.
pub fn finalize(modules: &[hsail::Module], options: &Options) -> Result<CodeObject, Error> {
    let _floats = host::DefaultFloats::enter();
    image::build(&program::Program::link(modules)?, options, None, |_| {})
}

/// What probes are for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Probing {
    /// They tell of accesses, fences and barriers.
    pub checks: bool,
    /// They tell of each instruction and its results.
    pub traces: bool,
}

/// As [`finalize`], for code that tells the controller what it does. Its events give the index of
/// their probe.
pub fn finalize_with_probes(
    modules: &[hsail::Module],
    options: &Options,
    probing: Probing,
) -> Result<(CodeObject, Vec<Probe>), Error> {
    let plan = instrument::Plan {
        checks: probing.checks,
        traces: probing.traces,
        is_basic: true,
        ..instrument::Plan::default()
    };
    let instrument::Instrumented { code, sites, .. } =
        instrument::instrument(modules, options, plan)?;
    let probe = |site: &Site| site.to_probe().expect("the plan allows no other site");
    Ok((code, sites.iter().map(probe).collect()))
}
