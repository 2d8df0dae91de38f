//! A code object.

use hsa_runtime::CodeObject;
use hsa_runtime::linker::{self, Symbol};
use hsail::Rounding;

use super::isa::{ROUND_NEAR, ROUND_ZERO};
use crate::status::{Result, Status};

pub(crate) struct Code {
    pub(crate) object: CodeObject,
    pub(crate) symbols: Vec<Symbol>,
}

impl Code {
    pub(crate) fn new(object: CodeObject) -> Self {
        let symbols = linker::symbols_of(&object.metadata);
        Self { object, symbols }
    }

    pub(crate) fn from_elf(file: &[u8]) -> Result<Self> {
        let invalid =
            |error| Status::INVALID_CODE_OBJECT.because(format!("invalid code object: {error}"));
        CodeObject::from_elf(file).map(Self::new).map_err(invalid)
    }

    /// Its default rounding, which is to nearest unless its modules say otherwise.
    pub(crate) fn rounding(&self) -> u32 {
        if linker::stated_roundings(&self.object).contains(&Rounding::Zero) {
            ROUND_ZERO
        } else {
            ROUND_NEAR
        }
    }
}
