//! BRIG, the binary form of HSAIL.
//!
//! A header leads to three sections. `hsa_code` is a sequence of directives and instructions,
//! `hsa_operand` one of operands, and `hsa_data` one of byte strings, some of which are lists of
//! offsets. All numbers are little-endian, and every entry is padded to four bytes.

mod container;
mod read;
mod read_operand;
mod write;

pub(crate) use read::read;

/// The first bytes of every BRIG module.
pub(crate) const MAGIC: &[u8; 8] = b"HSA BRIG";

const HEADER_BYTES: usize = 104;
const HASH_BYTES: usize = 64;
/// The major and minor version of both BRIG and HSAIL.
const VERSION: [u32; 2] = [1, 0];
const SECTION_NAMES: [&str; 3] = ["hsa_data", "hsa_code", "hsa_operand"];
/// The bit of a type's code that makes it an array.
const ARRAY: u16 = 0x80;
const DEFINITION: u8 = 1;
const CONST: u8 = 2;

/// The kinds of entry, other than the instructions of [`crate::table::Format`].
mod kind {
    pub(super) const NONE: u16 = 0;

    pub(super) const ARG_BLOCK_END: u16 = 0x1000;
    pub(super) const ARG_BLOCK_START: u16 = 0x1001;
    pub(super) const COMMENT: u16 = 0x1002;
    pub(super) const CONTROL: u16 = 0x1003;
    pub(super) const EXTENSION: u16 = 0x1004;
    pub(super) const FBARRIER: u16 = 0x1005;
    pub(super) const FUNCTION: u16 = 0x1006;
    pub(super) const INDIRECT_FUNCTION: u16 = 0x1007;
    pub(super) const KERNEL: u16 = 0x1008;
    pub(super) const LABEL: u16 = 0x1009;
    pub(super) const LOC: u16 = 0x100a;
    pub(super) const MODULE: u16 = 0x100b;
    pub(super) const PRAGMA: u16 = 0x100c;
    pub(super) const SIGNATURE: u16 = 0x100d;
    pub(super) const VARIABLE: u16 = 0x100e;

    pub(super) const INSTRUCTIONS: std::ops::Range<u16> = 0x2000..0x3000;

    pub(super) const ADDRESS: u16 = 0x3000;
    pub(super) const ALIGN: u16 = 0x3001;
    pub(super) const CODE_LIST: u16 = 0x3002;
    pub(super) const CODE_REF: u16 = 0x3003;
    pub(super) const CONSTANT_BYTES: u16 = 0x3004;
    pub(super) const CONSTANT_IMAGE: u16 = 0x3006;
    pub(super) const CONSTANT_LIST: u16 = 0x3007;
    pub(super) const CONSTANT_SAMPLER: u16 = 0x3008;
    pub(super) const OPERAND_LIST: u16 = 0x3009;
    pub(super) const REGISTER: u16 = 0x300a;
    pub(super) const STRING: u16 = 0x300b;
    pub(super) const WAVE_SIZE: u16 = 0x300c;
}
