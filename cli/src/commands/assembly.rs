//! What `asm`, `disasm` and `exec` share: the options for Nyuzi assembly.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use hsa_runtime::Platform;
use nyuzi_isa::{AssembleOptions, Image};

use super::{Input, Kind};
use crate::options::number;

#[derive(Args)]
#[command(next_help_heading = "Nyuzi assembly")]
pub(super) struct AssemblyOptions {
    /// Put the code here, and writable data on the next free page [default: all from 0, packed]
    #[arg(long, value_name = "ADDRESS", value_parser = number)]
    link_address: Option<u32>,
    /// Also look here for the files of .include and .incbin
    #[arg(short = 'I', long = "include", value_name = "FOLDER")]
    include_folders: Vec<PathBuf>,
}

impl AssemblyOptions {
    /// Fails if they are given for a file that they cannot apply to.
    pub(super) fn check(&self, input: &Input) -> Result<()> {
        let are_given = self.link_address.is_some() || !self.include_folders.is_empty();
        ensure!(
            input.kind == Kind::Assembly || !are_given,
            "--link-address and --include are for Nyuzi assembly, which {} is not",
            input.name
        );
        Ok(())
    }

    /// The program, and all the files that it is made from.
    pub(super) fn image(
        &self,
        input: &Input,
        platform: &Platform,
    ) -> Result<(Image, Vec<PathBuf>)> {
        self.check(input)?;
        let mut files = vec![input.path.clone()];
        if input.kind != Kind::Assembly {
            return Ok((input.image()?, files));
        }
        let mut options = AssembleOptions::default();
        options.link_address = self.link_address;
        options.include_folders.clone_from(&self.include_folders);
        options.custom_opcodes = platform.custom_opcodes();
        let assembled = nyuzi_isa::assemble_with(&input.path, &input.contents, &options)?;
        files.extend(assembled.included);
        Ok((assembled.image, files))
    }
}

/// A platform matters here only for its custom instructions, so no variable of the environment names it.
#[derive(Args)]
#[command(next_help_heading = "Custom instructions")]
pub(super) struct UnitOptions {
    /// A platform file with units
    #[arg(short, long, value_name = "PRESET|FILE")]
    platform: Option<PathBuf>,
    /// Change a field of the platform, as in units=fma+div
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
}

impl UnitOptions {
    pub(super) fn platform(&self) -> Result<Platform> {
        let named = self.platform.as_ref().map(Platform::load).transpose()?;
        Ok(named.unwrap_or_default().with_overrides(&self.set)?)
    }
}
