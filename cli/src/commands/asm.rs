//! `nyuzi-hsa asm`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};

use super::assembly::{AssemblyOptions, UnitOptions};
use super::{Input, Kind};
use crate::files;

#[derive(Args)]
#[command(after_help = "\
Examples:
  nyuzi-hsa asm kernels.hsail -o kernels.brig
  nyuzi-hsa asm hello.s -o hello.hex
  nyuzi-hsa asm hello.s -o hello.elf --link-address 0x1000 -I macros")]
pub(crate) struct Asm {
    /// HSAIL text (.hsail) or Nyuzi assembly (.s)
    file: PathBuf,
    /// The file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The output's format [default: by its name; else BRIG for HSAIL, and ELF for assembly]
    #[arg(long)]
    format: Option<Format>,
    #[command(flatten)]
    assembly: AssemblyOptions,
    #[command(flatten)]
    units: UnitOptions,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Brig,
    Hex,
    Elf,
}

impl Asm {
    pub(crate) fn execute(self) -> Result<()> {
        let input = Input::read(&self.file)?;
        let by_name = Format::from_str(&files::extension(&self.output), true).ok();
        let format = self.format.or(by_name);
        let bytes = if input.kind == Kind::Module {
            ensure!(
                format.is_none_or(|format| format == Format::Brig),
                "HSAIL assembles to BRIG; for Nyuzi code, use `nyuzi-hsa finalize`"
            );
            self.assembly.check(&input)?;
            files::check_outputs([&self.output], &[])?;
            super::compile::Preprocessor::default().protect_includes(&self.file)?;
            input.module()?.to_brig()
        } else {
            ensure!(format != Some(Format::Brig), "only HSAIL assembles to BRIG");
            let (image, sources) = self.assembly.image(&input, &self.units.platform()?)?;
            files::check_outputs([&self.output], &sources)?;
            match format {
                Some(Format::Hex) => image.to_hex()?.into_bytes(),
                _ => image.to_elf(),
            }
        };
        files::write_all(&[(&self.output, bytes)])
    }
}
