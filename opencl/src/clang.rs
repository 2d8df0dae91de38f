//! From OpenCL C to SPIR-V, by the system's `clang` and `llvm-spirv`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use crate::{Error, has_extension, is_spirv, llvm, translate};

const COMMON_OPTIONS: [&str; 4] = [
    "--target=spir64",
    "-emit-llvm",
    "-Xclang",
    "-no-opaque-pointers",
];

const CLANG_OPTIONS: [&str; 12] = [
    "-cl-std=CL1.2",
    "-D__OPENCL_VERSION__=120",
    "-U__IMAGE_SUPPORT__",
    "-S",
    // Their results are more than `llvm-spirv` can take, and the finalizer vectorizes anyway.
    "-fno-vectorize",
    "-fno-slp-vectorize",
    // An `inline` function keeps its body, even if a call of it remains.
    "-fgnu89-inline",
    "-gline-tables-only",
    "-fdebug-compilation-dir=.",
    "-fno-discard-value-names",
    "-Xclang",
    "-cl-ext=-all,+cl_khr_fp16,+cl_khr_fp64,+cl_khr_byte_addressable_store,\
     +cl_khr_global_int32_base_atomics,+cl_khr_global_int32_extended_atomics,\
     +cl_khr_local_int32_base_atomics,+cl_khr_local_int32_extended_atomics,\
     +cl_khr_int64_base_atomics,+cl_khr_int64_extended_atomics",
];

const TRANSLATOR_OPTIONS: [&str; 3] = [
    // The optimiser makes integers of any width.
    "--spirv-ext=+SPV_INTEL_arbitrary_precision_integers",
    "--spirv-allow-unknown-intrinsics",
    // SPIR-V's integers have no sign, but a kernel's parameters should.
    "--preserve-ocl-kernel-arg-type-metadata-through-string",
];

/// Compiles OpenCL C 1.2. It runs `clang-15` and `llvm-spirv-15`, or the programs that the
/// variables `NYUZI_HSA_CLANG` and `NYUZI_HSA_LLVM_SPIRV` name.
#[derive(Clone, Debug, Default)]
pub struct Compiler {
    options: Vec<OsString>,
    is_for_checks: bool,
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
    /// The checks then see what the source says.
    pub fn for_checks(&mut self, is_for_checks: bool) -> &mut Self {
        self.is_for_checks = is_for_checks;
        self
    }

    /// Compiles OpenCL C or translates SPIR-V, whichever `contents` are. `file_name` appears in
    /// errors, and its folder is searched for included files.
    pub fn compile(&self, file_name: &str, contents: &[u8]) -> Result<hsail::Module, Error> {
        if is_spirv(contents) || has_extension(file_name, "spv") {
            return translate(file_name, contents);
        }
        Ok(self.build(file_name, contents)?.1)
    }

    /// The SPIR-V that [`Self::compile`] would translate. [`translate`] then needs no other program.
    pub fn to_spirv(&self, file_name: &str, source: &[u8]) -> Result<Vec<u8>, Error> {
        Ok(self.build(file_name, source)?.0)
    }

    /// The files that OpenCL C includes, directly or not, as far as the preprocessor gets.
    pub fn included_files(&self, file_name: &str, source: &[u8]) -> Vec<PathBuf> {
        let listing = || {
            let folder = tempfile::tempdir()?;
            let beside = Path::new(".").join(file_name).with_file_name("");
            let mut clang = tool("NYUZI_HSA_CLANG", "clang-15");
            clang.args(COMMON_OPTIONS).args(CLANG_OPTIONS);
            clang.arg("-iquote").arg(beside).args(&self.options);
            clang.args(["-E", "-H", "-o", "/dev/null", "-x", "cl"]);
            clang.arg(path_for_clang(file_name, source, folder.path())?);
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

    fn build(&self, file_name: &str, source: &[u8]) -> Result<(Vec<u8>, hsail::Module), Error> {
        let unwritable = |error| Error::Tool(format!("cannot use a temporary file: {error}"));
        let folder = tempfile::tempdir().map_err(unwritable)?;
        let input = path_for_clang(file_name, source, folder.path()).map_err(unwritable)?;
        let [text, bitcode, spirv] =
            ["out.ll", "out.bc", "out.spv"].map(|name| folder.path().join(name));
        let clang = || {
            let mut clang = tool("NYUZI_HSA_CLANG", "clang-15");
            clang.args(COMMON_OPTIONS);
            clang
        };
        let run_clang = |level: &[&str]| {
            let (mut clang, beside) = (clang(), Path::new(".").join(file_name).with_file_name(""));
            // A level would undo the options before it.
            clang
                .args(level)
                .args(CLANG_OPTIONS)
                .arg("-iquote")
                .arg(beside);
            clang.args(&self.options).args(["-x", "cl"]).arg(&input);
            run(clang.arg("-o").arg(&text), file_name)
        };
        let finish = || {
            let rewritten = llvm::for_translator(&fs::read_to_string(&text).map_err(unwritable)?);
            fs::write(&text, rewritten).map_err(unwritable)?;
            run(
                clang()
                    .args(["-c", "-Xclang", "-disable-llvm-passes"])
                    .arg(&text)
                    .arg("-o")
                    .arg(&bitcode),
                file_name,
            )?;
            let mut translator = tool("NYUZI_HSA_LLVM_SPIRV", "llvm-spirv-15");
            translator.args(TRANSLATOR_OPTIONS).arg(&bitcode);
            run(translator.arg("-o").arg(&spirv), file_name)?;
            let spirv = fs::read(&spirv).map_err(unwritable)?;
            translate(file_name, &spirv).map(|module| (spirv, module))
        };
        if self.is_for_checks {
            run_clang(&["-O0"])?;
            return finish();
        }
        run_clang(&["-O2"])?;
        match finish() {
            // The optimiser can bring in what the source does not have, such as 128-bit integers.
            Err(error) if !matches!(error, Error::MissingTool(_)) => {
                run_clang(&["-O0", "-w"])?;
                let built = finish()?;
                // A crash comes with a long backtrace.
                let reason =
                    Vec::from_iter(error.to_string().lines().take(2).map(String::from)).join(" ");
                log::warn!(
                    "{file_name} is compiled without optimisation, because with it: {reason}"
                );
                Ok(built)
            }
            outcome => outcome,
        }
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
    let line = format!("#line 1 {}\n", crate::code::quoted(file_name));
    let copy = folder.join("source.cl");
    fs::write(&copy, [line.as_bytes(), source].concat())?;
    Ok(copy)
}

fn tool(variable: &str, usual: &str) -> Command {
    let chosen = env::var_os(variable).filter(|name| !name.is_empty());
    Command::new(chosen.unwrap_or_else(|| usual.into()))
}

fn run(command: &mut Command, file_name: &str) -> Result<(), Error> {
    log::debug!("running {command:?}");
    let name = command.get_program().display().to_string();
    let output = command
        .stdin(Stdio::null())
        .output()
        .map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => Error::MissingTool(name.clone()),
            _ => Error::Tool(format!("cannot run {name}: {error}")),
        })?;
    let messages = String::from_utf8_lossy(&output.stderr);
    let messages = messages.trim_end();
    if !output.status.success() {
        return Err(Error::Tool(format!(
            "{name} cannot compile {file_name}:\n{messages}"
        )));
    }
    if !messages.is_empty() {
        log::warn!("{messages}");
    }
    Ok(())
}
