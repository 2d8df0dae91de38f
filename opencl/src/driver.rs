//! What the OpenCL driver needs of a [`Compiler`] beyond its public methods.

use std::ffi::OsString;

use crate::link::Exports;
use crate::llvm::{KERNEL_ATTRIBUTES, UNIQUE_FUNCTION};
use crate::toolchain::Toolchain;
use crate::unit::{Form, Unit, strings_after};
use crate::{Compiler, Error};

/// The three `u64` that code adds to its global ids after [`use_global_offset`]. It only declares
/// this readonly variable, which the host defines.
pub const GLOBAL_OFFSET: &str = "&__opencl.global_offset";

/// Passes a word to clang's front end, after the compiler's own options. Nothing checks it.
pub fn add_clang_option(compiler: &mut Compiler, option: impl Into<OsString>) {
    compiler.options.push(option.into());
}

/// As `-cl-opt-disable` asks.
pub fn disable_optimiser(compiler: &mut Compiler) {
    compiler.disables_optimiser = true;
}

/// Has grids start at [`GLOBAL_OFFSET`] rather than at 0.
pub fn use_global_offset(compiler: &mut Compiler) {
    compiler.has_global_offset = true;
}

/// Text that changes when `clang` or `llvm-spirv` is replaced.
pub fn toolchain_identity() -> String {
    Toolchain::find().identity()
}

/// A kernel's attributes as its source has them, if it is in this module and has any.
pub fn kernel_attributes(spirv: &[u8], kernel: &str) -> Option<String> {
    strings_after(spirv, &format!("{KERNEL_ATTRIBUTES}{kernel}.")).pop()
}

/// The functions of a module that no other may define too.
pub fn unique_functions(spirv: &[u8]) -> Vec<String> {
    strings_after(spirv, UNIQUE_FUNCTION)
}

/// A file after clang's front end, which has read its headers.
pub struct Parsed(Unit);

impl Parsed {
    /// Runs the front end.
    pub fn new(compiler: &Compiler, file_name: &str, source: &[u8]) -> Result<Self, Error> {
        compiler.run_front_end(file_name, source).map(Self)
    }

    /// What clang had to say about the source.
    pub fn warnings(&self) -> &str {
        &self.0.warnings
    }

    /// What the later steps start from.
    pub fn code(&self) -> &[u8] {
        match &self.0.form {
            Form::Llvm { text, .. } => text.as_bytes(),
            Form::Spirv(spirv) => spirv,
        }
    }

    /// As [`Compiler::to_spirv`], and a warning that may be empty. A file that `is_for_linking` keeps all that is not `static`.
    pub fn to_spirv(&self, is_for_linking: bool) -> Result<(Vec<u8>, String), Error> {
        let mut exported = Vec::new();
        if is_for_linking {
            exported = self.0.definitions()?;
        }
        let exports = Exports::Named(exported.into_iter().collect());
        let built = self.0.build(&exports)?;
        Ok((built.spirv, built.warning))
    }
}
