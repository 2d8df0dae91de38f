//! `nyuzi-hsa compile`

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;

use crate::files;

#[derive(Args)]
#[command(after_help = "\
OpenCL C needs clang and llvm-spirv. `run`, `test` and `finalize` take .cl and .spv files too.

Examples:
  nyuzi-hsa compile blur.cl -D RADIUS=2 -o blur.brig
  nyuzi-hsa compile blur.cl -o blur.hsail")]
pub(crate) struct Compile {
    /// OpenCL C 1.2, or kernel SPIR-V
    file: PathBuf,
    /// The file to write: HSAIL text for .hsail and /dev/stdout, SPIR-V for .spv, or else BRIG
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Let other modules use this function or constant [default: all, if the file has no kernel]
    #[arg(long = "export", value_name = "NAME")]
    exports: Vec<String>,
    #[command(flatten)]
    preprocessor: Preprocessor,
}

/// The options for OpenCL C. The finalizer takes the last too.
#[derive(Args, Default)]
pub(super) struct Preprocessor {
    /// Define a macro for OpenCL C
    #[arg(
        short = 'D',
        long = "define",
        value_name = "NAME[=VALUE]",
        display_order = 50
    )]
    pub(super) defines: Vec<String>,
    /// Search a folder for the files that OpenCL C includes
    #[arg(
        short = 'I',
        long = "include",
        value_name = "FOLDER",
        display_order = 50
    )]
    pub(super) includes: Vec<PathBuf>,
    /// Use the floating-point unit as it is, and short approximations (faster, less exact)
    #[arg(long, display_order = 50)]
    pub(super) relaxed_math: bool,
}

impl Preprocessor {
    pub(super) fn compiler(&self) -> opencl::Compiler {
        let mut compiler = opencl::Compiler::new();
        for definition in &self.defines {
            compiler.define(definition);
        }
        for folder in &self.includes {
            compiler.include(folder);
        }
        if self.relaxed_math {
            compiler.relax_math();
        }
        compiler
    }

    /// Keeps the outputs that have been checked from replacing a file that `source` includes.
    pub(super) fn protect_includes(&self, source: &Path) -> Result<()> {
        // Finding them takes a run of the preprocessor.
        if !files::replaces_any() || files::extension(source) != "cl" {
            return Ok(());
        }
        let (name, contents) = files::read_program(source)?;
        let included = self.compiler().included_files(&name, &contents);
        included.iter().try_for_each(|path| files::protect(path))
    }
}

impl Compile {
    pub(crate) fn execute(self) -> Result<()> {
        let (name, contents) = files::read_program(&self.file)?;
        ensure!(
            !hsail::is_brig(&contents) && files::extension(&self.file) != "hsail",
            "{name} is HSAIL already; use `nyuzi-hsa asm` or `nyuzi-hsa finalize`"
        );
        ensure!(
            !(self.preprocessor.relaxed_math && opencl::is_spirv(&contents)),
            "{name} is SPIR-V already; give --relaxed-math to `nyuzi-hsa finalize` or `run`"
        );
        files::check_outputs([&self.output], &[])?;
        self.preprocessor.protect_includes(&self.file)?;
        let mut compiler = self.preprocessor.compiler();
        for name in &self.exports {
            compiler.export(name);
        }
        let format = files::extension(&self.output);
        let is_text =
            format == "hsail" || format.is_empty() && files::is_standard_output(&self.output);
        let bytes = if format == "spv" {
            ensure!(!opencl::is_spirv(&contents), "{name} is SPIR-V already");
            compiler.to_spirv(&name, &contents)?
        } else if is_text {
            compiler.compile(&name, &contents)?.to_string().into_bytes()
        } else {
            compiler.compile(&name, &contents)?.to_brig()
        };
        files::write_all(&[(&self.output, bytes)])
    }
}
