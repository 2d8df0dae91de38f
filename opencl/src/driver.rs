//! What the OpenCL driver needs of a [`Compiler`] beyond its public methods.

use std::ffi::OsString;

use crate::link::Exports;
use crate::{Compiler, Error};

/// The three `u64` that code adds to its global ids after [`use_global_offset`]. It only declares
/// this readonly variable, which the host defines.
pub const GLOBAL_OFFSET: &str = "&__opencl.global_offset";

/// A compiled file.
pub struct Compiled {
    /// Its code.
    pub spirv: Vec<u8>,
    /// What clang had to say about the source.
    pub warnings: String,
}

/// Passes a word to clang's front end, after the compiler's own options. Nothing checks it.
pub fn add_clang_option(compiler: &mut Compiler, option: impl Into<OsString>) {
    compiler.options.push(option.into());
}

/// Has grids start at [`GLOBAL_OFFSET`] rather than at 0.
pub fn use_global_offset(compiler: &mut Compiler) {
    compiler.has_global_offset = true;
}

/// As [`Compiler::to_spirv`]. A file that `is_for_linking` keeps all that is not `static`.
pub fn compile(
    compiler: &Compiler,
    file_name: &str,
    source: &[u8],
    is_for_linking: bool,
) -> Result<Compiled, Error> {
    let unit = compiler.run_front_end(file_name, source)?;
    let exported = if is_for_linking {
        unit.definitions()?
    } else {
        Vec::new()
    };
    let built = unit.build(&Exports::Named(exported.into_iter().collect()))?;
    Ok(Compiled {
        spirv: built.spirv,
        warnings: unit.warnings,
    })
}
