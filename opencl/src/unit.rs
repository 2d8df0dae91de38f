//! From LLVM's text to SPIR-V, and from that to HSAIL.

use std::fs;
use std::path::Path;

use spirv::Op;

use crate::error::Problem;
use crate::link::Exports;
use crate::toolchain::Toolchain;
use crate::{Error, import, llvm, reader, tool};

const LLVM_SPIRV_OPTIONS: [&str; 3] = [
    // The optimiser makes integers of any width, and a table may be too long for one instruction.
    "--spirv-ext=+SPV_INTEL_arbitrary_precision_integers,+SPV_INTEL_long_constant_composite",
    "--spirv-allow-unknown-intrinsics",
    // SPIR-V's integers have no sign, but a kernel's parameters should.
    "--preserve-ocl-kernel-arg-type-metadata-through-string",
];

/// A file that needs neither its source nor its headers any more.
#[derive(Clone, Debug)]
pub(crate) struct Unit {
    pub(crate) file_name: String,
    pub(crate) form: Form,
    /// Those of clang's front end.
    pub(crate) warnings: String,
    pub(crate) has_global_offset: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Form {
    /// What clang's front end has written.
    Llvm {
        text: String,
        toolchain: Toolchain,
        optimises: bool,
        is_for_checks: bool,
    },
    Spirv(Vec<u8>),
}

pub(crate) struct Built {
    pub(crate) spirv: Vec<u8>,
    pub(crate) module: hsail::Module,
    /// Empty unless the optimiser had to be left out.
    pub(crate) warning: String,
}

pub(crate) fn temporary_file_error(error: std::io::Error) -> Error {
    Error::Tool(format!("cannot use a temporary file: {error}"))
}

/// Reads SPIR-V and hands it to `take`.
fn read<T>(
    file_name: &str,
    spirv: &[u8],
    take: impl FnOnce(&reader::Module) -> Result<T, Problem>,
) -> Result<T, Error> {
    let outcome = reader::words(spirv).and_then(|words| take(&reader::Module::read(&words)?));
    outcome.map_err(|problem| problem.in_file(file_name))
}

/// The rest of each of a module's strings that begin with `prefix`.
pub(crate) fn strings_after(spirv: &[u8], prefix: &str) -> Vec<String> {
    let found = read("", spirv, |module| {
        let rests = module
            .strings
            .values()
            .filter_map(|it| it.strip_prefix(prefix));
        Ok(rests.map(str::to_owned).collect())
    });
    found.unwrap_or_default()
}

pub(crate) fn import(
    file_name: &str,
    spirv: &[u8],
    exports: &Exports,
    has_global_offset: bool,
) -> Result<hsail::Module, Error> {
    let _floats = host::DefaultFloats::enter();
    let module = read(file_name, spirv, |it| {
        import::module(file_name, it, exports, has_global_offset)
    })?;
    log::trace!("{file_name} becomes:\n{module}");
    Ok(module)
}

impl Unit {
    /// The names of the functions and variables that it could export.
    pub(crate) fn definitions(&self) -> Result<Vec<String>, Error> {
        match &self.form {
            Form::Llvm { text, .. } => Ok(llvm::definitions(text)),
            Form::Spirv(spirv) => read(&self.file_name, spirv, |module| {
                Ok(import::definitions(module)
                    .map(|(_, name)| name.to_owned())
                    .collect())
            }),
        }
    }

    pub(crate) fn build(&self, exports: &Exports) -> Result<Built, Error> {
        let (text, toolchain, optimises) = match &self.form {
            Form::Llvm {
                text,
                toolchain,
                optimises,
                ..
            } => (text, toolchain, *optimises),
            Form::Spirv(spirv) => return self.import(spirv.clone(), exports),
        };
        let folder = tempfile::tempdir().map_err(temporary_file_error)?;
        let folder = folder.path();
        let finish =
            |text: &str| self.import(self.run_llvm_spirv(toolchain, text, folder)?, exports);
        let text = llvm::before_optimiser(text, exports, optimises);
        if !optimises {
            return finish(&text);
        }
        match self
            .optimise(toolchain, &text, folder)
            .and_then(|text| finish(&text))
        {
            // The optimiser can bring in what the source does not have, such as 128-bit integers.
            Err(error) if !matches!(error, Error::MissingTool(_) | Error::Interrupted(_)) => {
                let mut built = finish(&text)?;
                let reason = error.to_string();
                let reason = Vec::from_iter(reason.lines().take(2)).join(" ");
                let file_name = &self.file_name;
                built.warning = format!(
                    "{file_name} is compiled without optimisation, because with it: {reason}"
                );
                log::warn!("{}", built.warning);
                Ok(built)
            }
            outcome => outcome,
        }
    }

    fn import(&self, spirv: Vec<u8>, exports: &Exports) -> Result<Built, Error> {
        let module = import(&self.file_name, &spirv, exports, self.has_global_offset)?;
        Ok(Built {
            spirv,
            module,
            warning: String::new(),
        })
    }

    fn optimise(&self, toolchain: &Toolchain, text: &str, folder: &Path) -> Result<String, Error> {
        let [input, output] = ["plain.ll", "optimised.ll"].map(|name| folder.join(name));
        fs::write(&input, text).map_err(temporary_file_error)?;
        let mut clang = toolchain.clang();
        // The vectorizers make more than `llvm-spirv` can take, and the finalizer has its own.
        clang.args(["-O2", "-fno-vectorize", "-fno-slp-vectorize", "-S"]);
        tool::run(clang.arg(input), &output, &self.file_name)?;
        fs::read_to_string(output).map_err(temporary_file_error)
    }

    fn run_llvm_spirv(
        &self,
        toolchain: &Toolchain,
        text: &str,
        folder: &Path,
    ) -> Result<Vec<u8>, Error> {
        let [input, bitcode, output] =
            ["out.ll", "out.bc", "out.spv"].map(|name| folder.join(name));
        let is_for_checks = matches!(
            self.form,
            Form::Llvm {
                is_for_checks: true,
                ..
            }
        );
        let legal = llvm::before_llvm_spirv(text, is_for_checks);
        fs::write(&input, legal).map_err(temporary_file_error)?;
        let mut clang = toolchain.clang();
        clang.args(["-c", "-Xclang", "-disable-llvm-passes"]);
        tool::run(clang.arg(input), &bitcode, &self.file_name)?;
        let mut llvm_spirv = toolchain.llvm_spirv();
        llvm_spirv.args(LLVM_SPIRV_OPTIONS).arg(bitcode);
        tool::run(&mut llvm_spirv, &output, &self.file_name)?;
        let spirv = fs::read(output).map_err(temporary_file_error)?;
        Ok(with_strings(&spirv, &llvm::facts(text, is_for_checks)).unwrap_or(spirv))
    }
}

/// Adds an `OpString` for each of `strings`, before the module's first. Fails if that has none.
fn with_strings(spirv: &[u8], strings: &[String]) -> Option<Vec<u8>> {
    /// The word of the header that all ids are below.
    const BOUND: usize = 3;
    let mut words = Vec::from_iter(spirv.as_chunks().0.iter().copied().map(u32::from_le_bytes));
    let mut at = reader::HEADER_WORDS;
    while words.get(at)? & 0xffff != Op::String as u32 {
        at += (words[at] as usize >> 16).max(1);
    }
    for string in strings {
        let mut bytes = Vec::from(string.as_str());
        bytes.resize((bytes.len() + 1).next_multiple_of(4), 0);
        let length = u16::try_from(2 + bytes.len() / 4).ok()?;
        let head = [u32::from(length) << 16 | Op::String as u32, words[BOUND]];
        let text = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes);
        words.splice(at..at, head.into_iter().chain(text));
        words[BOUND] += 1;
    }
    Some(words.into_iter().flat_map(u32::to_le_bytes).collect())
}
