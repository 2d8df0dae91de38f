//! Gives a specialization constant of SPIR-V another value.

use spirv::{Decoration, Op};

use crate::reader::{self, Module};

/// Why a constant cannot be set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// The module has none with this id.
    UnknownId,
    /// The value has not the size of the constant's type. That of a boolean is 1.
    WrongSize,
}

/// The module in which each constant with this `SpecId` has a value, whose bytes are little-endian.
pub fn specialize(spirv: &[u8], spec_id: u32, value: &[u8]) -> Result<Vec<u8>, Refusal> {
    let words = reader::words(spirv).or(Err(Refusal::UnknownId))?;
    let module = Module::read(&words).or(Err(Refusal::UnknownId))?;
    let mut changed = words.clone();
    let mut is_found = false;
    for (&id, constant) in &module.globals {
        if module.decoration(id, Decoration::SpecId) != Some(spec_id) {
            continue;
        }
        // The opcode comes before the operands: the type, the id, and the words of a number.
        let start = words.element_offset(&constant.words[0]);
        let start = start.expect("the operands are among the words");
        let ty = module.ty(constant.words[0]).or(Err(Refusal::UnknownId))?;
        if ty.bytes != value.len() as u64 {
            return Err(Refusal::WrongSize);
        }
        match constant.op {
            Op::SpecConstantTrue | Op::SpecConstantFalse => {
                let op = match value {
                    [0] => Op::SpecConstantFalse,
                    _ => Op::SpecConstantTrue,
                };
                changed[start - 1] = changed[start - 1] & !0xffff | op as u32;
            }
            Op::SpecConstant => {
                let literal = &mut changed[start + 2..start + constant.words.len()];
                for (word, bytes) in literal.iter_mut().zip(value.chunks(4)) {
                    *word = bytes.iter().rfold(0, |word, &it| word << 8 | u32::from(it));
                }
            }
            _ => continue,
        }
        is_found = true;
    }
    if !is_found {
        return Err(Refusal::UnknownId);
    }
    let is_little_endian = spirv.starts_with(&spirv::MAGIC_NUMBER.to_le_bytes());
    let encode = if is_little_endian {
        u32::to_le_bytes
    } else {
        u32::to_be_bytes
    };
    let header = spirv[..4 * reader::HEADER_WORDS].iter().copied();
    Ok(header.chain(changed.into_iter().flat_map(encode)).collect())
}
