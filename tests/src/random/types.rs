//! HSAIL's types and registers.

use std::fmt;

/// The type of an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Type {
    B1,
    B32,
    B64,
    U8,
    S8,
    U16,
    S16,
    U32,
    S32,
    U64,
    S64,
    F32,
}

impl Type {
    /// The types of integer arithmetic.
    pub(super) const ARITHMETIC: [Self; 4] = [Self::U32, Self::S32, Self::U64, Self::S64];
    /// The integers that can be loaded, stored and converted.
    pub(super) const INTEGERS: [Self; 8] = [
        Self::U8,
        Self::S8,
        Self::U16,
        Self::S16,
        Self::U32,
        Self::S32,
        Self::U64,
        Self::S64,
    ];

    pub(super) fn bits(self) -> u32 {
        match self {
            Self::B1 => 1,
            Self::U8 | Self::S8 => 8,
            Self::U16 | Self::S16 => 16,
            Self::B32 | Self::U32 | Self::S32 | Self::F32 => 32,
            Self::B64 | Self::U64 | Self::S64 => 64,
        }
    }

    pub(super) fn bytes(self) -> u32 {
        self.bits() / 8
    }

    pub(super) fn is_signed(self) -> bool {
        matches!(self, Self::S8 | Self::S16 | Self::S32 | Self::S64)
    }

    /// The kind of register that holds this type.
    pub(super) fn bank(self) -> Bank {
        match self.bits() {
            1 => Bank::Control,
            64 => Bank::Double,
            _ => Bank::Single,
        }
    }

    /// The low bits of `bits` that belong to this type.
    pub(super) fn truncate(self, bits: u64) -> u64 {
        bits & (u64::MAX >> (64 - self.bits()))
    }

    /// The number that `bits` stands for.
    pub(super) fn number(self, bits: u64) -> i128 {
        let unsigned = i128::from(self.truncate(bits));
        if self.is_signed() && unsigned >> (self.bits() - 1) == 1 {
            unsigned - (1 << self.bits())
        } else {
            unsigned
        }
    }

    /// What a register holds after `number` is wrapped to this type and written to it.
    pub(super) fn wrap(self, number: i128) -> u64 {
        let extended = self.number(number as u64);
        self.bank().bit_type().truncate(extended as u64)
    }

    /// The least and the greatest number of this type.
    pub(super) fn bounds(self) -> (i128, i128) {
        let count = 1 << self.bits();
        let least = if self.is_signed() { -count / 2 } else { 0 };
        (least, least + count - 1)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&keyword(self))
    }
}

/// The HSAIL keyword that an enum's variant is named after.
pub(super) fn keyword(variant: impl fmt::Debug) -> String {
    format!("{variant:?}").to_lowercase()
}

/// A kind of register: `$c`, `$s` or `$d`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Bank {
    Control,
    Single,
    Double,
}

impl Bank {
    pub(super) fn bit_type(self) -> Type {
        [Type::B1, Type::B32, Type::B64][self as usize]
    }

    pub(super) fn unsigned_type(self) -> Type {
        [Type::B1, Type::U32, Type::U64][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Register {
    pub(super) bank: Bank,
    pub(super) number: usize,
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let letter = ['c', 's', 'd'][self.bank as usize];
        write!(f, "${letter}{}", self.number)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operand {
    Register(Register),
    Constant(u64),
}

impl From<Register> for Operand {
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

impl From<u32> for Operand {
    fn from(constant: u32) -> Self {
        Self::Constant(constant.into())
    }
}
