//! One module for each subcommand.

pub(crate) mod advise;
pub(crate) mod asm;
mod assembly;
pub(crate) mod bench;
pub(crate) mod compile;
pub(crate) mod disasm;
pub(crate) mod exec;
pub(crate) mod export;
pub(crate) mod finalize;
pub(crate) mod info;
pub(crate) mod launch;
pub(crate) mod membench;
pub(crate) mod run;
pub(crate) mod sweep;
pub(crate) mod test;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use nyuzi_isa::Image;

use crate::files;

/// A file of source or code, of whichever kind it turns out to be.
struct Input {
    path: PathBuf,
    name: String,
    contents: Vec<u8>,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// HSAIL text or BRIG, or what becomes that: OpenCL C and SPIR-V.
    Module,
    Elf,
    Hex,
    Assembly,
}

impl Kind {
    /// Binary files are known by their first bytes, and text by its name or else by its first word.
    fn of(path: &Path, contents: &[u8]) -> Self {
        if nyuzi_isa::is_elf(contents) {
            return Self::Elf;
        }
        match files::extension(path).as_str() {
            _ if hsail::is_brig(contents) || opencl::is_spirv(contents) => Self::Module,
            "hsail" | "brig" | "cl" | "spv" => Self::Module,
            "s" | "asm" => Self::Assembly,
            "hex" | "mem" => Self::Hex,
            "elf" | "hsaco" => Self::Elf,
            _ => Self::of_text(&String::from_utf8_lossy(contents)),
        }
    }

    fn of_text(text: &str) -> Self {
        let mut words = text.lines().filter_map(|line| {
            let line = line.trim_start_matches('\u{feff}');
            line.split_whitespace()
                .next()
                .filter(|word| !word.starts_with("//"))
        });
        if words
            .clone()
            .any(|word| word == "module" || word == "version")
        {
            Self::Module
        } else if words.all(|word| word.chars().all(|c| c.is_ascii_hexdigit() || c == '@')) {
            Self::Hex
        } else {
            Self::Assembly
        }
    }
}

impl Input {
    fn read(path: &Path) -> Result<Self> {
        let (name, contents) = files::read_program(path)?;
        Ok(Self {
            path: path.to_owned(),
            kind: Kind::of(path, &contents),
            name,
            contents,
        })
    }

    fn module(&self) -> Result<hsail::Module> {
        if opencl::recognizes(&self.name, &self.contents) {
            return Ok(opencl::Compiler::new().compile(&self.name, &self.contents)?);
        }
        Ok(hsail::load(&self.name, &self.contents)?)
    }

    fn image(&self) -> Result<Image> {
        let image = match self.kind {
            Kind::Elf => Image::from_elf(&self.contents),
            Kind::Hex => Image::from_hex(&self.contents),
            Kind::Assembly => {
                let options = nyuzi_isa::AssembleOptions::default();
                return Ok(nyuzi_isa::assemble_with(&self.path, &self.contents, &options)?.image);
            }
            Kind::Module => bail!("{} holds HSA kernels; use `nyuzi-hsa run`", self.name),
        };
        image.with_context(|| self.name.clone())
    }

    /// The code object that it is, if it is one.
    fn code_object(&self) -> Result<Option<hsa_runtime::CodeObject>> {
        if self.kind != Kind::Elf {
            return Ok(None);
        }
        match hsa_runtime::CodeObject::from_elf(&self.contents) {
            Err(nyuzi_isa::FormatError::NotCodeObject) => Ok(None),
            outcome => outcome.map(Some).with_context(|| self.name.clone()),
        }
    }
}
