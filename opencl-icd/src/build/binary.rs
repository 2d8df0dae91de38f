//! Program binaries.
//!
//! A binary is [`MAGIC`], the format's version, the SHA-256 of the rest, its kind, and then sections
//! that each begin with their length. Numbers are little-endian and have 32 bits. The first section
//! is a code object or empty, and each of the others is a SPIR-V module.

use std::collections::BTreeSet;

use opencl::unstable::{kernel_attributes, unique_functions};
use sha2::{Digest, Sha256};

use crate::cl::*;

const MAGIC: &[u8] = b"NYUZI-CL";
const VERSION: u32 = 1;

/// Its values are those of `CL_PROGRAM_BINARY_TYPE`.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub(crate) enum Kind {
    Object = CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
    Library = CL_PROGRAM_BINARY_TYPE_LIBRARY,
    Executable = CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
}

#[derive(Clone)]
pub(crate) struct Binary {
    pub(crate) kind: Kind,
    /// SPIR-V, from which code can be made for any device and by any release.
    pub(crate) modules: Vec<Vec<u8>>,
    /// An executable's finalized code, which saves making it again. Otherwise it is empty.
    pub(super) code_object: Vec<u8>,
}

impl Binary {
    pub(crate) fn new(kind: Kind, modules: Vec<Vec<u8>>) -> Self {
        Self {
            kind,
            modules,
            code_object: Vec::new(),
        }
    }

    /// Joins modules. An error is the text for the build log.
    pub(crate) fn link(kind: Kind, modules: Vec<Vec<u8>>) -> Result<Self, String> {
        let mut defined = BTreeSet::new();
        for name in modules.iter().flat_map(|it| unique_functions(it)) {
            if let Some(name) = defined.replace(name) {
                return Err(format!("the function `{name}` is defined twice"));
            }
        }
        Ok(Self::new(kind, modules))
    }

    pub(crate) fn attributes_of(&self, kernel: &str) -> String {
        let found = self
            .modules
            .iter()
            .find_map(|it| kernel_attributes(it, kernel));
        found.unwrap_or_default()
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let mut body = (self.kind as u32).to_le_bytes().to_vec();
        for section in [&self.code_object].into_iter().chain(&self.modules) {
            put_section(&mut body, section);
        }
        [MAGIC, &VERSION.to_le_bytes(), &Sha256::digest(&body), &body].concat()
    }

    /// `None` if it is damaged, or of a later format.
    pub(crate) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let rest = bytes.strip_prefix(MAGIC)?;
        let rest = rest.strip_prefix(&VERSION.to_le_bytes())?;
        let (digest, mut rest) = rest.split_first_chunk::<32>()?;
        if Sha256::digest(rest)[..] != digest[..] {
            return None;
        }
        let code = take_number(&mut rest)?;
        let kinds = [Kind::Object, Kind::Library, Kind::Executable];
        let kind = kinds.into_iter().find(|&it| it as u32 == code)?;
        let code_object = take_section(&mut rest)?;
        let mut modules = Vec::new();
        while !rest.is_empty() {
            modules.push(take_section(&mut rest)?);
        }
        Some(Self {
            kind,
            modules,
            code_object,
        })
    }
}

fn take_number(bytes: &mut &[u8]) -> Option<u32> {
    Some(u32::from_le_bytes(bytes.split_off(..4)?.try_into().ok()?))
}

pub(super) fn put_section(bytes: &mut Vec<u8>, section: &[u8]) {
    bytes.extend((section.len() as u32).to_le_bytes());
    bytes.extend(section);
}

pub(super) fn take_section(bytes: &mut &[u8]) -> Option<Vec<u8>> {
    let length = take_number(bytes)? as usize;
    Some(bytes.split_off(..length)?.to_vec())
}
