//! The JIT, which compiles Nyuzi machine code to x86-64, with AVX2 or AVX-512.
//!
//! The input is a list of [`Site`]s: instructions, with what the interpreter has seen them do. The
//! output serves only their ordinary cases. It has the interpreter run the instructions that it has
//! no code for, and stops before one that may fault, with every register up to date.
//!
//! It counts what the interpreter would count and looks at its budget in the same places, so no
//! program can tell the two apart.

mod anchors;
mod assembler;
mod branches;
mod bundles;
mod calls;
mod compiler;
mod deferred;
mod gather;
mod lane_loops;
mod lanes;
mod locations;
mod masks;
mod memory;
mod operands;
mod plan;
mod ports;
mod prefetch;
mod run;
mod scalar;
mod spans;
mod strategy;
mod vector;

use nyuzi_isa::{Fpu, Instruction};

pub(crate) use run::{Compiled, Interpreter, Progress, Stop, Workspace};

/// The interpreter and compiled code look at their budget after a jump, and at each address that is
/// a multiple of this.
pub(crate) const CHECKPOINT_BYTES: u32 = 256;

/// The host's vector instructions. Holding a value proves that the host has them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Target {
    has_avx512: bool,
}

impl Target {
    /// Those that this host has: AVX2, and then AVX-512.
    #[cfg(all(target_arch = "x86_64", unix))]
    pub(crate) fn available() -> impl Iterator<Item = Self> {
        macro_rules! has {
            ($($feature:tt),*) => { $(is_x86_feature_detected!($feature))&&* };
        }
        let avx2 = has!("avx2", "bmi1", "bmi2", "lzcnt", "popcnt");
        let avx512 = avx2 && has!("avx512f", "avx512bw", "avx512cd");
        [(avx2, false), (avx512, true)]
            .into_iter()
            .filter_map(|(is_there, has_avx512)| is_there.then_some(Self { has_avx512 }))
    }

    #[cfg(not(all(target_arch = "x86_64", unix)))]
    pub(crate) fn available() -> impl Iterator<Item = Self> {
        std::iter::empty()
    }
}

/// An instruction to compile. A wrong count or hint costs only speed.
#[derive(Clone, Copy)]
pub(crate) struct Site {
    pub(crate) pc: u32,
    pub(crate) instruction: Instruction,
    /// How often it has been reached.
    pub(crate) runs: u64,
    /// How often it has jumped, if it is a branch.
    pub(crate) jumps: u64,
    /// The controller's register that it last used, or the address that it last jumped to.
    pub(crate) hint: Option<u32>,
    /// Whether compiled code can be entered here.
    pub(crate) is_entry: bool,
}

/// Why code was not compiled.
#[derive(Debug, thiserror::Error)]
pub(crate) enum CompileError {
    #[error("cannot encode an instruction: {0}")]
    Encoding(#[from] iced_x86::IcedError),
    #[error("the host gives no executable memory: {0}")]
    Host(#[from] std::io::Error),
}

/// Compiles `sites`, which are in the order of their addresses.
pub(crate) fn compile(sites: &[Site], fpu: Fpu, target: Target) -> Result<Compiled, CompileError> {
    compiler::Compiler::new(sites, fpu, target).compile()
}
