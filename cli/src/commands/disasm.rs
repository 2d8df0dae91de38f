//! `nyuzi-hsa disasm`

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;

use super::assembly::UnitOptions;
use super::{Input, Kind};
use crate::report;

#[derive(Args)]
pub(crate) struct Disasm {
    /// BRIG, a code object, or an ELF or hex image
    file: PathBuf,
    /// Print the HSAIL that a code object was finalized from, instead of its Nyuzi code
    #[arg(long)]
    hsail: bool,
    #[command(flatten)]
    units: UnitOptions,
}

impl Disasm {
    pub(crate) fn execute(self) -> Result<()> {
        let input = Input::read(&self.file)?;
        let text = match input.code_object()? {
            _ if input.kind == Kind::Module => input.module()?.to_string(),
            code if self.hsail => {
                let code = code.with_context(|| format!("{} holds no HSAIL", input.name))?;
                let modules = code.brig.iter().map(|brig| hsail::load(&input.name, brig));
                let texts = modules.map(|module| Ok(module?.to_string()));
                texts.collect::<Result<Vec<_>>>()?.join("\n")
            }
            Some(code) => code.disassemble(),
            None => input
                .image()?
                .disassemble_with(&self.units.platform()?.custom_opcodes()),
        };
        report::print(&text)
    }
}
