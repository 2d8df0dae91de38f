//! `nyuzi-hsa finalize`

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::Args;
use hsa_runtime::{CodeObject, Platform, Program};
use hsail::{Annotation, Statement};

use super::compile::Preprocessor;
use super::{Input, Kind};
use crate::files;
use crate::options::PlatformOptions;

#[derive(Args)]
#[command(after_help = "\
The code relies on the platform's floating-point unit. With --set fpu=none it runs anywhere.

Example:
  nyuzi-hsa finalize kernels.hsail -o kernels.hsaco")]
pub(crate) struct Finalize {
    #[command(flatten)]
    sources: Sources,
    /// The code object to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    platform: PlatformOptions,
}

impl Finalize {
    pub(crate) fn execute(self) -> Result<()> {
        files::check_outputs([&self.output], &self.sources.files)?;
        self.sources.protect_includes()?;
        let code = self.sources.compile(&self.platform.load()?, false)?;
        files::write_all(&[(&self.output, code.to_elf())])
    }
}

/// Kernels, and how to compile them.
#[derive(Args)]
pub(super) struct Sources {
    /// Modules to link (HSAIL, BRIG, OpenCL C or SPIR-V), or one code object
    #[arg(required = true, value_name = "FILE")]
    pub(super) files: Vec<PathBuf>,
    /// Do not assume that a pointer argument plus an offset stays inside its buffer (slower)
    #[arg(long, display_order = 50)]
    pub(super) exact_addresses: bool,
    /// Run one work-item at a time in scalar code, to see what the vector unit gains
    #[arg(long, display_order = 50)]
    pub(super) no_vectorize: bool,
    /// Leave out an optional pass of the finalizer, to see what it gains
    #[arg(long, value_name = "NAME", value_delimiter = ',', display_order = 50)]
    pub(super) skip_pass: Vec<String>,
    #[command(flatten)]
    pub(super) preprocessor: Preprocessor,
}

impl Sources {
    /// Keeps the outputs that have been checked from replacing a file that a module includes.
    pub(super) fn protect_includes(&self) -> Result<()> {
        let mut modules = self.files.iter();
        modules.try_for_each(|path| self.preprocessor.protect_includes(path))
    }

    /// An option that was given, and that only finalizing can honour.
    fn finalizer_option(&self) -> Option<&'static str> {
        if self.no_vectorize {
            Some("--no-vectorize")
        } else if self.exact_addresses {
            Some("--exact-addresses")
        } else if self.preprocessor.relaxed_math {
            Some("--relaxed-math")
        } else {
            (!self.skip_pass.is_empty()).then_some("--skip-pass")
        }
    }

    /// Code for the platform's first accelerator.
    pub(super) fn compile(&self, platform: &Platform, is_for_checks: bool) -> Result<CodeObject> {
        let mut compiler = self.preprocessor.compiler();
        compiler.for_checks(is_for_checks);
        self.compile_with(platform, compiler)
    }

    pub(super) fn compile_with(
        &self,
        platform: &Platform,
        compiler: opencl::Compiler,
    ) -> Result<CodeObject> {
        let mut program = Program::new();
        program.set_opencl_compiler(compiler);
        for path in &self.files {
            let input = Input::read(path)?;
            let name = &input.name;
            match input.code_object()? {
                Some(_) if let Some(option) = self.finalizer_option() => {
                    bail!("{name} is finalized already, so {option} cannot change it")
                }
                Some(code) if self.files.len() == 1 => return Ok(code),
                Some(_) => bail!("{name} is a code object, which cannot be linked with others"),
                None if input.kind != Kind::Module && input.image().is_ok() => {
                    bail!("{name} is a bare-metal program; use `nyuzi-hsa exec`")
                }
                None => program.add_module(name, &input.contents)?,
            };
        }
        let mut options = platform.finalize_options();
        options.offsets_stay_in_objects = !self.exact_addresses;
        options.relaxes_math |= self.preprocessor.relaxed_math;
        options.vectorizes = !self.no_vectorize;
        options.skipped_passes.clone_from(&self.skip_pass);
        Ok(program.finalize(&options)?)
    }
}

/// Keeps outputs from replacing the source files that a profile of `code` reads.
pub(super) fn protect_listed_sources(code: &CodeObject) -> Result<()> {
    let mut names = BTreeSet::new();
    for module in code.brig.iter().flat_map(|brig| hsail::read_brig(brig)) {
        for statement in module.executables.iter().flat_map(|it| &it.body) {
            if let Statement::Annotation(Annotation::Loc(location)) = statement {
                names.insert(location.file.clone());
            }
        }
    }
    let mut paths = names.iter().map(|name| Path::new(OsStr::from_bytes(name)));
    paths.try_for_each(files::protect)
}
