//! Compiles OpenCL C and kernel SPIR-V to HSAIL.
//!
//! A [`Compiler`] has the system's `clang` and `llvm-spirv` turn OpenCL C into SPIR-V, and
//! [`translate`] does the rest.
//!
//! ```no_run
//! let source = b"kernel void fill(global int *out) { out[get_global_id(0)] = VALUE; }";
//! let module = opencl::Compiler::new().define("VALUE=7").compile("fill.cl", source)?;
//! std::fs::write("fill.brig", module.to_brig())?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Inside, a file goes this way:
//!
//! ```text
//! toolchain   finds the two programs
//! compiler    runs clang's front end
//! unit        runs its optimiser and `llvm-spirv`, while `llvm` rewrites the text before each
//! reader      takes SPIR-V apart
//! import      makes HSAIL of each kernel and function, with `math` for the built-in functions
//! code        lets those two write HSAIL as Rust expressions, through `hsail::build`
//! link        decides what the file offers to the other modules of a program
//! ```

#[macro_use]
mod error;

mod code;
mod compiler;
mod driver;
mod import;
mod link;
mod llvm;
mod math;
pub mod printf;
mod reader;
mod specialize;
mod tool;
mod toolchain;
mod unit;

use std::path::Path;

pub use compiler::Compiler;
pub use error::Error;

/// Plumbing between this workspace's crates, which is unstable.
#[doc(hidden)]
pub mod unstable {
    pub use crate::driver::{
        GLOBAL_OFFSET, Parsed, add_clang_option, disable_optimiser, kernel_attributes,
        toolchain_identity, unique_functions, use_global_offset,
    };
    pub use crate::link::Linker;
    pub use crate::reader::{CHANNEL_ORDERS, CHANNEL_TYPES};
    pub use crate::specialize::{Refusal, specialize};
}

/// Whether `contents` start as SPIR-V does, in either byte order.
pub fn is_spirv(contents: &[u8]) -> bool {
    let magic = spirv::MAGIC_NUMBER;
    contents.starts_with(&magic.to_le_bytes()) || contents.starts_with(&magic.to_be_bytes())
}

/// Whether a file is for this crate: SPIR-V by its contents, or else a `.cl` or `.spv` by its name.
pub fn recognizes(file_name: &str, contents: &[u8]) -> bool {
    is_spirv(contents) || has_extension(file_name, "cl") || has_extension(file_name, "spv")
}

fn has_extension(file_name: &str, wanted: &str) -> bool {
    let extension = Path::new(file_name).extension();
    extension.is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

/// Imports kernel SPIR-V as a `$full:$large` module. `file_name` appears in errors.
pub fn translate(file_name: &str, spirv: &[u8]) -> Result<hsail::Module, Error> {
    unit::import(file_name, spirv, &link::Exports::Usual, false)
}
