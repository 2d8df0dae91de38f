//! From OpenCL C to SPIR-V.

use std::ffi::OsString;
use std::fs;
use std::path::{Component, Path};

use opencl::Compiler;
use opencl::unstable::{Parsed, add_clang_option, disable_optimiser, toolchain_identity};

use super::binary::{put_section, take_section};
use super::cache::{self, Key};
use super::{FEATURES, Options, Step, is_for_checks};

/// What messages call a program's source.
const FILE_NAME: &str = "program.cl";

/// Through these words a source can depend on files or on the time. The last begins a trigraph,
/// which could hide the others.
const OUTSIDE_INFLUENCES: [&str; 6] = ["include", "import", "embed", "__DATE__", "__TIME", "??"];

/// A file that `clCompileProgram` provides for `#include`.
pub(crate) struct Header {
    pub(crate) name: String,
    pub(crate) source: Vec<u8>,
}

pub(crate) struct Compiled {
    pub(crate) spirv: Vec<u8>,
    pub(crate) warnings: String,
}

/// Compiles OpenCL C, or takes the result from the cache. An error is the text for the build log.
pub(crate) fn compile(
    source: &[u8],
    headers: &[Header],
    options: &Options,
) -> Result<Compiled, String> {
    let folder = (!headers.is_empty()).then(|| write_headers(headers));
    let folder = folder.transpose()?;
    let compiler = compiler(options, folder.as_ref().map(|it| it.path()));
    let is_for_linking = options.step == Step::Compile;
    let parse = || Parsed::new(&compiler, FILE_NAME, source);
    let key = |kind| {
        let steps = [is_for_checks(), options.disables_optimiser, is_for_linking].map(u8::from);
        Key::new(kind).with(toolchain_identity()).with(steps)
    };

    let words = Vec::from_iter(options.for_clang.iter().map(|it| it.as_encoded_bytes()));
    let entry = if words.iter().chain([&source]).any(|it| may_look_outside(it)) {
        // Only the front end knows which files it reads, so only the later steps are saved.
        parse().and_then(|parsed| {
            let key = key("parsed").with(parsed.code()).with(parsed.warnings());
            cache::get_or_make(key, || finish(&parsed, is_for_linking))
        })
    } else {
        let key = words.iter().fold(key("source").with(source), Key::with);
        cache::get_or_make(key, || finish(&parse()?, is_for_linking))
    };
    let entry = entry.map_err(|error| error.to_string())?;
    let mut rest = &entry[..];
    let warnings = take_section(&mut rest).unwrap_or_default();
    Ok(Compiled {
        spirv: rest.to_vec(),
        warnings: String::from_utf8_lossy(&warnings).into_owned(),
    })
}

/// Runs the steps after the front end. The cache's entry has the warnings, and then the SPIR-V.
fn finish(parsed: &Parsed, is_for_linking: bool) -> Result<Vec<u8>, opencl::Error> {
    let (spirv, warning) = parsed.to_spirv(is_for_linking)?;
    let warnings = format!("{}\n{warning}", parsed.warnings());
    let mut entry = Vec::new();
    put_section(&mut entry, warnings.trim().as_bytes());
    entry.extend(spirv);
    Ok(entry)
}

/// Whether the meaning of a text could depend on anything but the text.
fn may_look_outside(text: &[u8]) -> bool {
    let text = String::from_utf8_lossy(text);
    // A backslash at the end of a line joins the next to it, even within a word.
    let joined = String::from_iter(text.split('\\').map(str::trim_start));
    OUTSIDE_INFLUENCES.iter().any(|word| joined.contains(word))
}

fn compiler(options: &Options, headers: Option<&Path>) -> Compiler {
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
    if let Some(folder) = headers {
        words.extend(["-iquote".into(), folder.into()]);
        words.extend(["-I".into(), folder.into()]);
        // The code then names a header as the program does, and is the same in every run.
        words.push(format!("-ffile-prefix-map={}/=", folder.display()).into());
    }
    let mut compiler = Compiler::new();
    compiler.for_checks(is_for_checks());
    if options.disables_optimiser {
        disable_optimiser(&mut compiler);
    }
    for word in words.iter().chain(&options.for_clang) {
        add_clang_option(&mut compiler, word);
    }
    compiler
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
