//! The options of a compilation, and the run of clang's front end.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, io};

use crate::link::Exports;
use crate::toolchain::Toolchain;
use crate::unit::{Form, Unit, temporary_file_error};
use crate::{Error, has_extension, is_spirv, llvm, tool};

const LANGUAGE_OPTIONS: [&str; 10] = [
    "-cl-std=CL1.2",
    "-D__OPENCL_VERSION__=120",
    "-D__IMAGE_SUPPORT__=1",
    "-S",
    // The text is rewritten before any pass sees it.
    "-Xclang",
    "-disable-llvm-passes",
    // An `inline` function keeps its body, even if a call of it remains.
    "-fgnu89-inline",
    "-fdebug-compilation-dir=.",
    "-Xclang",
    "-cl-ext=-all,+cl_khr_fp16,+cl_khr_fp64,+cl_khr_byte_addressable_store,+cl_khr_3d_image_writes,\
     +cl_khr_global_int32_base_atomics,+cl_khr_global_int32_extended_atomics,\
     +cl_khr_local_int32_base_atomics,+cl_khr_local_int32_extended_atomics,\
     +cl_khr_int64_base_atomics,+cl_khr_int64_extended_atomics",
];

/// Compiles OpenCL C 1.2. It runs a `clang` and an `llvm-spirv` of one version from 15 on, or the
/// programs that the variables `NYUZI_HSA_CLANG` and `NYUZI_HSA_LLVM_SPIRV` name.
#[derive(Clone, Debug, Default)]
pub struct Compiler {
    pub(crate) options: Vec<OsString>,
    is_for_checks: bool,
    pub(crate) disables_optimiser: bool,
    pub(crate) exported: BTreeSet<String>,
    pub(crate) has_global_offset: bool,
}

impl Compiler {
    /// A compiler with no macros and no folders of its own.
    pub fn new() -> Self {
        Self::default()
    }

    /// Defines a macro, given as `NAME` or `NAME=VALUE`.
    pub fn define(&mut self, definition: &str) -> &mut Self {
        self.options.extend(["-D".into(), definition.into()]);
        self
    }

    /// Adds a folder in which `#include` looks, after that of the including file.
    pub fn include(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        self.options.extend(["-I".into(), folder.as_ref().into()]);
        self
    }

    /// Turns the optimiser off, since it removes some of a kernel's mistakes and adds loads of its own.
    /// The checks and the debugger then see what the source says, and know its variables and its text.
    pub fn for_checks(&mut self, is_for_checks: bool) -> &mut Self {
        self.is_for_checks = is_for_checks;
        self
    }

    /// Compiles OpenCL C as with `-cl-fast-relaxed-math`. Its `float` results then depend on the
    /// floating-point unit.
    pub fn relax_math(&mut self) -> &mut Self {
        self.options.push("-cl-fast-relaxed-math".into());
        self
    }

    /// Gives a function or variable program linkage, so that other modules may use it.
    ///
    /// Unless this is called, a file without kernels exports all that is not `static`, and any other
    /// keeps only what its kernels use. The runtime's `Program` finds out by itself what is needed.
    pub fn export(&mut self, name: &str) -> &mut Self {
        self.exported.insert(name.to_owned());
        self
    }

    /// Compiles OpenCL C or imports SPIR-V, whichever `contents` are. `file_name` appears in
    /// errors, and its folder is searched for included files.
    pub fn compile(&self, file_name: &str, contents: &[u8]) -> Result<hsail::Module, Error> {
        Ok(self
            .unit(file_name, contents)?
            .build(&self.exports())?
            .module)
    }

    /// The SPIR-V that [`Self::compile`] would import. [`translate`](crate::translate) then needs
    /// no other program.
    pub fn to_spirv(&self, file_name: &str, source: &[u8]) -> Result<Vec<u8>, Error> {
        Ok(self
            .run_front_end(file_name, source)?
            .build(&self.exports())?
            .spirv)
    }

    /// The files that OpenCL C includes, directly or not, as far as the preprocessor gets.
    pub fn included_files(&self, file_name: &str, source: &[u8]) -> Vec<PathBuf> {
        let listing = || {
            let folder = tempfile::tempdir()?;
            let mut clang = self.clang(&Toolchain::find(), file_name, source, folder.path())?;
            clang.args(["-E", "-H", "-o", "/dev/null"]);
            clang.stdin(Stdio::null()).output()
        };
        let listing = listing().map(|output| output.stderr).unwrap_or_default();
        // A line has a dot for each level of inclusion, and then a path with C's escapes.
        let path = |line: &str| {
            let path = line
                .strip_prefix('.')?
                .trim_start_matches('.')
                .strip_prefix(' ')?;
            Some(path.replace("\\\"", "\"").replace("\\\\", "\\").into())
        };
        String::from_utf8_lossy(&listing)
            .lines()
            .filter_map(path)
            .collect()
    }

    fn optimises(&self) -> bool {
        !self.is_for_checks && !self.disables_optimiser
    }

    fn exports(&self) -> Exports {
        if self.exported.is_empty() {
            Exports::Usual
        } else {
            Exports::Named(self.exported.clone())
        }
    }

    pub(crate) fn unit(&self, file_name: &str, contents: &[u8]) -> Result<Unit, Error> {
        if is_spirv(contents) || has_extension(file_name, "spv") {
            return Ok(Unit {
                file_name: file_name.to_owned(),
                form: Form::Spirv(contents.to_vec()),
                warnings: String::new(),
                has_global_offset: self.has_global_offset,
            });
        }
        self.run_front_end(file_name, contents)
    }

    pub(crate) fn run_front_end(&self, file_name: &str, source: &[u8]) -> Result<Unit, Error> {
        let folder = tempfile::tempdir().map_err(temporary_file_error)?;
        let output = folder.path().join("out.ll");
        let toolchain = Toolchain::find();
        let clang = self.clang(&toolchain, file_name, source, folder.path());
        let mut clang = clang.map_err(temporary_file_error)?;
        let warnings = tool::run(&mut clang, &output, file_name)?;
        let mut text = fs::read_to_string(output).map_err(temporary_file_error)?;
        let folder = format!("{}/", folder.path().display());
        if self.is_for_checks {
            text = llvm::with_texts(text, (file_name, source), &folder);
        }
        Ok(Unit {
            file_name: file_name.to_owned(),
            form: Form::Llvm {
                // Without the folder's random name, the same source gives the same code.
                text: text.replace(&folder, ""),
                toolchain,
                optimises: self.optimises(),
                is_for_checks: self.is_for_checks,
            },
            warnings,
            has_global_offset: self.has_global_offset,
        })
    }

    /// The command that reads the source, which may get a copy in `folder`.
    fn clang(
        &self,
        toolchain: &Toolchain,
        file_name: &str,
        source: &[u8],
        folder: &Path,
    ) -> io::Result<Command> {
        let own_folder = Path::new(".").join(file_name).with_file_name("");
        let mut clang = toolchain.clang();
        clang.arg(if self.optimises() { "-O2" } else { "-O0" });
        clang.arg(if self.is_for_checks {
            "-g"
        } else {
            "-gline-tables-only"
        });
        clang.args(LANGUAGE_OPTIONS).args(&self.options);
        clang.arg("-iquote").arg(own_folder).args(["-x", "cl"]);
        clang.arg(path_for_clang(file_name, source, folder)?);
        Ok(clang)
    }
}

/// The file itself if it has this source, so that its `#include`s start from its own folder.
fn path_for_clang(file_name: &str, source: &[u8], folder: &Path) -> io::Result<PathBuf> {
    let path = Path::new(file_name);
    if path.is_file() && fs::read(path).is_ok_and(|contents| contents == source) {
        let looks_like_option = file_name.starts_with(['-', '@']);
        return Ok(Path::new(if looks_like_option { "." } else { "" }).join(path));
    }
    let source = source.strip_prefix("\u{feff}".as_bytes()).unwrap_or(source);
    let line = format!("#line 1 {}\n", quoted(file_name));
    // An `#include` looks in this folder first, so no header must have this name.
    let copy = folder.join("(source).cl");
    fs::write(&copy, [line.as_bytes(), source].concat())?;
    Ok(copy)
}

/// A string literal of C.
fn quoted(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b' '..=b'~' if !b"\"\\?".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}
