//! From OpenCL C to SPIR-V, and from that to an executable on a device.

mod binary;
mod executable;
mod options;

use std::ffi::OsString;
use std::fs;
use std::path::{Component, Path};

use hsa_runtime::Checks;
use opencl::Compiler;
use opencl::unstable::{Compiled, add_clang_option};

use crate::device::PLATFORM;
pub(crate) use binary::{Binary, Kind};
pub(crate) use executable::Executable;
pub(crate) use options::{Options, Step};

/// What messages call a program's source.
const FILE_NAME: &str = "program.cl";

/// Those of the language, which the compiler has turned on.
pub(crate) const EXTENSIONS: [&str; 9] = [
    "cl_khr_byte_addressable_store",
    "cl_khr_fp16",
    "cl_khr_fp64",
    "cl_khr_global_int32_base_atomics",
    "cl_khr_global_int32_extended_atomics",
    "cl_khr_int64_base_atomics",
    "cl_khr_int64_extended_atomics",
    "cl_khr_local_int32_base_atomics",
    "cl_khr_local_int32_extended_atomics",
];

/// The optional features of OpenCL C 3.0 that devices have.
pub(crate) const FEATURES: [&str; 2] = ["__opencl_c_fp64", "__opencl_c_int64"];

/// A file that `clCompileProgram` provides for `#include`.
pub(crate) struct Header {
    pub(crate) name: String,
    pub(crate) source: Vec<u8>,
}

/// Whether source is compiled without optimisation, so that the checks see what it says.
pub(crate) fn is_for_checks() -> bool {
    PLATFORM.instruments.checks != Checks::NONE
}

/// Compiles OpenCL C. An error is the text for the build log.
pub(crate) fn compile(
    source: &[u8],
    headers: &[Header],
    options: &Options,
) -> Result<Compiled, String> {
    let mut compiler = Compiler::new();
    compiler.for_checks(is_for_checks() || options.disables_optimiser);
    let mut words = Vec::from_iter(
        [
            "-U__OPENCL_VERSION__",
            "-D__OPENCL_VERSION__=300",
            // With this macro clang's header claims every extension and feature.
            "-U__SPIR__",
            "-cl-uniform-work-group-size",
            "-Xclang",
            &format!("-cl-ext=+{}", FEATURES.join(",+")),
        ]
        .map(OsString::from),
    );
    let folder = (!headers.is_empty()).then(|| write_headers(headers));
    let folder = folder.transpose()?;
    if let Some(folder) = &folder {
        words.extend(["-iquote".into(), folder.path().into()]);
        words.extend(["-I".into(), folder.path().into()]);
    }
    for word in words.iter().chain(&options.for_clang) {
        add_clang_option(&mut compiler, word);
    }
    let is_for_linking = options.step == Step::Compile;
    opencl::unstable::compile(&compiler, FILE_NAME, source, is_for_linking)
        .map_err(|error| error.to_string())
}

fn write_headers(headers: &[Header]) -> Result<tempfile::TempDir, String> {
    let folder = tempfile::tempdir();
    let folder = folder.map_err(|error| format!("cannot make a folder for headers: {error}"))?;
    // Of two with the same name, the first counts.
    for Header { name, source } in headers.iter().rev() {
        let stays_inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        if !Path::new(name).components().all(stays_inside) {
            return Err(format!(
                "the header's name `{name}` must be a relative path without `..`"
            ));
        }
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder.path()))
            .and_then(|()| fs::write(&path, source))
            .map_err(|error| format!("cannot write the header `{name}`: {error}"))?;
    }
    Ok(folder)
}
