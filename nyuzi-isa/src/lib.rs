//! The Nyuzi instruction set, its assembler and its object formats.

mod assembler;
pub mod code_object;
pub mod control;
pub mod convention;
mod disassembler;
mod elf;
mod error;
mod image;
mod instruction;
mod text;
mod trap;

pub use assembler::{
    AssembleError, AssembleOptions, Assembled, Diagnostic, assemble, assemble_with,
};
pub use elf::is_elf;
pub use error::FormatError;
pub use image::{Image, Segment};
pub use instruction::{
    Access, CacheOperation, CustomOpcode, EncodeError, Instruction, Kind, Opcode, Operand, Pipe,
    Register, Scalar, Vector,
};
pub use trap::TrapCause;

/// Plumbing for `nyuzi-sim`. It is unstable, and may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::instruction::{PerOpcode, specialise};

    /// The controller's register that reads as the mask of the lanes that the last event has an
    /// answer for. A row's `PROBE_WORD` then reads as its word of the lane in `PROBE_LANE`.
    pub const PROBE_ANSWERED: u32 = 0x408;
}

/// Lanes in a vector register, and so work-items in a wavefront.
pub const LANES: usize = 16;

/// Bytes in a cache line, which is also what a block access moves.
pub const LINE_BYTES: u32 = 64;

/// The floating-point unit that a processor is built with.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize,
)]
#[serde(rename_all = "lowercase")]
pub enum Fpu {
    /// IEEE 754 with round to nearest even; every NaN result is `0x7fff_ffff`.
    #[default]
    Ieee,
    /// The unit of the Nyuzi RTL, bit for bit. It is not IEEE 754.
    Rtl,
    /// No unit: float opcodes trap as illegal instructions.
    None,
}
