//! Translates OpenCL C and kernel SPIR-V to HSAIL.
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
//! Inside, `reader` takes SPIR-V apart, `translate` goes through each kernel, `math` is the library
//! of built-in functions, and `code` writes the HSAIL for both.

#[macro_use]
mod error;

mod clang;
mod code;
mod llvm;
mod math;
pub mod printf;
mod reader;
mod translate;

use std::path::Path;

pub use clang::Compiler;
pub use error::Error;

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

/// Translates kernel SPIR-V to a `$full:$large` module. `file_name` appears in errors.
pub fn translate(file_name: &str, spirv: &[u8]) -> Result<hsail::Module, Error> {
    let _floats = host::DefaultFloats::enter();
    let translate = || {
        let words = reader::words(spirv)?;
        let module = reader::Module::read(&words)?;
        let text = translate::module(file_name, &module)?;
        log::trace!("{file_name} becomes:\n{text}");
        // The validator finds what the translator has no need to check, such as mixed types.
        let mut translated = hsail::parse(file_name, text.as_bytes()).map_err(|error| {
            invalid!(
                "the types of an instruction do not fit: {}",
                error.message()
            )
        })?;
        translate::add_facts(&module, &mut translated)?;
        Ok::<_, error::Problem>(translated)
    };
    translate().map_err(|problem| problem.in_file(file_name))
}
