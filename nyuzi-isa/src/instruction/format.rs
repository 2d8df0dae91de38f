//! Where each field lies in an instruction word, and the numbers that select a format.
//!
//! ```text
//! I  0    format:2 opcode:5 constant:14 (or constant:9 mask:5)  dest:5  a:5
//! M  10   load:1   access:4 offset:15   (or offset:10  mask:5)  data:5  base:5
//! R  110  format:3 opcode:6 b:5 mask:5                          dest:5  a:5
//! C  1110 operation:3       offset:10 unused:5                  entry:5 address:5
//! B  1111 operation:3       offset:25   (or offset:20                   register:5)
//! ```

/// A run of bits in a word.
#[derive(Clone, Copy)]
pub(super) struct Field {
    low: u32,
    width: u32,
}

impl Field {
    const fn new(high: u32, low: u32) -> Self {
        let width = high - low + 1;
        Self { low, width }
    }

    pub(super) const fn get(self, word: u32) -> u32 {
        word >> self.low & ((1 << self.width) - 1)
    }

    pub(super) const fn get_signed(self, word: u32) -> i32 {
        (word << (32 - self.low - self.width)) as i32 >> (32 - self.width)
    }

    pub(super) const fn put(self, value: u32) -> u32 {
        (value & ((1 << self.width) - 1)) << self.low
    }

    pub(super) const fn max_signed(self) -> i32 {
        (1 << (self.width - 1)) - 1
    }

    pub(super) const fn holds(self, value: i32) -> bool {
        !self.max_signed() <= value && value <= self.max_signed()
    }
}

pub(super) const FIRST: Field = Field::new(4, 0);
pub(super) const DEST: Field = Field::new(9, 5);
pub(super) const MASK: Field = Field::new(14, 10);

pub(super) const I_FORMAT: Field = Field::new(30, 29);
pub(super) const I_OPCODE: Field = Field::new(28, 24);
pub(super) const I_SCALAR: u32 = 0;
pub(super) const I_VECTOR: u32 = 1;
pub(super) const I_HIGH: u32 = 2;
pub(super) const I_MASKED: u32 = 3;
pub(super) const SYSCALL: u32 = 0x02;

/// The bits of a word that `movehi` leaves zero.
pub(super) const LOW_BITS: u32 = 13;
pub(super) const LOW_MASK: u32 = (1 << LOW_BITS) - 1;

pub(super) const fn immediate(masked: bool) -> Field {
    Field::new(23, if masked { 15 } else { 10 })
}

pub(super) const M_TAG: u32 = 0b10 << 30;
pub(super) const M_LOAD: Field = Field::new(29, 29);
/// A masked access has the number after its unmasked form's.
pub(super) const M_ACCESS: Field = Field::new(28, 25);
pub(super) const M_CONTROL: u32 = 6;

pub(super) const fn offset(masked: bool) -> Field {
    Field::new(24, if masked { 15 } else { 10 })
}

pub(super) const R_TAG: u32 = 0b110 << 29;
/// A masked format has the number after its unmasked form's.
pub(super) const R_FORMAT: Field = Field::new(28, 26);
pub(super) const R_OPCODE: Field = Field::new(25, 20);
pub(super) const R_SECOND: Field = Field::new(19, 15);
pub(super) const R_SCALAR: u32 = 0;
pub(super) const R_MIXED: u32 = 1;
pub(super) const R_MIXED_MASKED: u32 = 2;
pub(super) const R_VECTOR: u32 = 4;
pub(super) const R_VECTOR_MASKED: u32 = 5;
pub(super) const BREAK: u32 = 0x3e;

pub(super) const C_TAG: u32 = 0b1110 << 28;
pub(super) const C_OFFSET: Field = Field::new(24, 15);

/// Formats C and B share this field.
pub(super) const OPERATION: Field = Field::new(27, 25);

pub(super) const B_TAG: u32 = 0b1111 << 28;
pub(super) const B_NEAR: Field = Field::new(24, 5);
pub(super) const B_FAR: Field = Field::new(24, 0);
pub(super) const B_REGISTER: u32 = 0;
pub(super) const B_ZERO: u32 = 1;
pub(super) const B_NOT_ZERO: u32 = 2;
pub(super) const B_ALWAYS: u32 = 3;
pub(super) const B_CALL: u32 = 4;
pub(super) const B_CALL_REGISTER: u32 = 6;
pub(super) const B_ERET: u32 = 7;
