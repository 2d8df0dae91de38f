//! Code objects as ELF files.
//!
//! The image is `.rodata` followed by `.text`, at address 0. Each BRIG module is a `.brig` section,
//! and the metadata is JSON in `.nyuzi.metadata`. Symbols are there for other tools only.

use std::borrow::Cow;

use object::LittleEndian as LE;
use object::elf::{STT_FUNC, STT_OBJECT};
use object::read::elf::{FileHeader, SectionHeader};
use serde::{Deserialize, Serialize};

use super::{CodeObject, Metadata};
use crate::FormatError;
use crate::convention::VariableSlot;
use crate::elf::{self, Section, Symbol, Usage};
use crate::error::ensure_intact;

/// Raised whenever an earlier release would misread the metadata or the conventions.
const FORMAT_VERSION: u32 = 3;

// Version 3 only adds custom instructions, and version 2 only images. Code is written in the earliest
// that holds it.
const VERSION_WITHOUT_CUSTOM_INSTRUCTIONS: u32 = 2;
const VERSION_WITHOUT_IMAGES: u32 = 1;

const CONSTANTS: &str = ".rodata";
const CODE: &str = ".text";
const BRIG: &str = ".brig";
const METADATA: &str = ".nyuzi.metadata";

/// What every version of the format begins with.
#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

#[derive(Serialize, Deserialize)]
struct Stored<'a> {
    version: u32,
    checksum: u32,
    metadata: Cow<'a, Metadata>,
}

impl CodeObject {
    /// Writes an ELF file.
    pub fn to_elf(&self) -> Vec<u8> {
        let stored = Stored {
            version: self.format_version(),
            checksum: self.checksum(),
            metadata: Cow::Borrowed(&self.metadata),
        };
        let json = serde_json::to_vec(&stored).expect("the metadata has no maps");
        let code_offset = self.image.len().min(self.metadata.code_offset as usize);
        let (constants, code) = self.image.split_at(code_offset);
        let section = |name, usage, address, bytes| Section {
            name,
            usage,
            address,
            bytes,
            zeros: 0,
        };
        let mut sections = vec![
            section(CONSTANTS, Usage::Data, 0, constants),
            section(CODE, Usage::Code, code_offset as u32, code),
            section(METADATA, Usage::Description, 0, &json),
        ];
        let modules = self.brig.iter();
        sections.extend(modules.map(|module| section(BRIG, Usage::Description, 0, module)));
        elf::write(code_offset as u32, &sections, &self.symbols())
    }

    /// Reads an ELF file, and checks it as [`Self::validate`] does.
    pub fn from_elf(file: &[u8]) -> Result<Self, FormatError> {
        let table = elf::header(file)?.sections(LE, file)?;
        let contents = |name: &str| match table.section_by_name(LE, name.as_bytes()) {
            Some((_, section)) => Ok(section.data(LE, file)?),
            None if name == METADATA => Err(FormatError::NotCodeObject),
            None => Err(FormatError::Damaged(format!("it has no {name} section"))),
        };
        let stored = parse_metadata(contents(METADATA)?)?;
        let mut object = Self {
            image: [contents(CONSTANTS)?, contents(CODE)?].concat(),
            metadata: stored.metadata.into_owned(),
            brig: Vec::new(),
        };
        let mut brig_bytes = 0;
        for section in table.iter() {
            if table.section_name(LE, section)? == BRIG.as_bytes() {
                let module = section.data(LE, file)?;
                brig_bytes += module.len();
                ensure_intact!(brig_bytes <= file.len(), "its BRIG modules overlap");
                object.brig.push(module.to_vec());
            }
        }
        ensure_intact!(
            object.checksum() == stored.checksum,
            "its code or its BRIG does not match its checksum"
        );
        object.validate()?;
        Ok(object)
    }

    fn format_version(&self) -> u32 {
        let mut variables = self.metadata.variables.iter();
        if !self.metadata.custom_opcodes.is_empty() {
            FORMAT_VERSION
        } else if self.metadata.image_table_slot.is_some()
            || variables.any(|it| !it.images.is_empty())
        {
            VERSION_WITHOUT_CUSTOM_INSTRUCTIONS
        } else {
            VERSION_WITHOUT_IMAGES
        }
    }

    /// FNV-1a of the image and the BRIG. Damaged code would otherwise just run.
    fn checksum(&self) -> u32 {
        let bytes = self.image.iter().chain(self.brig.iter().flatten());
        bytes.fold(0x811c_9dc5, |hash, &byte| {
            (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)
        })
    }

    fn symbols(&self) -> Vec<Symbol<'_>> {
        let kernels = self.metadata.kernels.iter().map(|kernel| Symbol {
            name: &kernel.symbol.name,
            kind: STT_FUNC,
            address: kernel.code.start,
            bytes: kernel.code.len() as u32,
        });
        let variables = self.metadata.variables.iter().map(|variable| Symbol {
            name: &variable.symbol.name,
            kind: STT_OBJECT,
            address: variable.slot_offset,
            bytes: size_of::<VariableSlot>() as u32,
        });
        let labels = self.metadata.labels.iter().map(Symbol::label);
        kernels.chain(variables).chain(labels).collect()
    }
}

fn parse_metadata(json: &[u8]) -> Result<Stored<'static>, FormatError> {
    let damaged = |error| FormatError::Damaged(format!("its metadata cannot be read: {error}"));
    let Versioned { version } = serde_json::from_slice(json).map_err(damaged)?;
    if version > FORMAT_VERSION {
        return Err(FormatError::NewerVersion {
            found: version,
            supported: FORMAT_VERSION,
        });
    }
    serde_json::from_slice(json).map_err(damaged)
}
