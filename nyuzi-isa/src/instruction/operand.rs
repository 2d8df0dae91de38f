//! Registers and constants.

use std::fmt;

/// A scalar register, 0 to 31.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Scalar(pub u8);

impl Scalar {
    /// The global pointer, by convention.
    pub const GP: Self = Self(28);
    /// The frame pointer, by convention.
    pub const FP: Self = Self(29);
    /// The stack pointer, by convention.
    pub const SP: Self = Self(30);
    /// Where a call leaves the return address.
    pub const RA: Self = Self(31);

    pub(crate) const NAMED: [(Self, &str); 4] = [
        (Self::GP, "gp"),
        (Self::FP, "fp"),
        (Self::SP, "sp"),
        (Self::RA, "ra"),
    ];
}

/// A vector register, 0 to 31.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Vector(pub u8);

/// A register of either width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Register {
    /// One word.
    Scalar(Scalar),
    /// A word for each lane.
    Vector(Vector),
}

impl Register {
    /// The vector or scalar register with this number.
    pub const fn new(is_vector: bool, number: u8) -> Self {
        if is_vector {
            Self::Vector(Vector(number))
        } else {
            Self::Scalar(Scalar(number))
        }
    }

    /// Its number among the registers of its width.
    pub const fn number(self) -> u8 {
        match self {
            Self::Scalar(Scalar(number)) | Self::Vector(Vector(number)) => number,
        }
    }

    /// Whether it is a vector.
    pub const fn is_vector(self) -> bool {
        matches!(self, Self::Vector(_))
    }
}

/// The register that `name` stands for.
pub(crate) fn register_named(name: &str) -> Option<Register> {
    if let Some(&(scalar, _)) = Scalar::NAMED.iter().find(|named| named.1 == name) {
        return Some(scalar.into());
    }
    let number = name.strip_prefix(['s', 'v'])?.parse().ok()?;
    (number < 32).then(|| Register::new(name.starts_with('v'), number))
}

/// The second operand of arithmetic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// A scalar register.
    Scalar(Scalar),
    /// A vector register.
    Vector(Vector),
    /// A constant, sign-extended.
    Immediate(i32),
}

macro_rules! conversions {
    ($($from:ty => $to:ident::$variant:ident,)*) => {
        $(impl From<$from> for $to {
            fn from(value: $from) -> Self {
                Self::$variant(value)
            }
        })*
    };
}

conversions! {
    Scalar => Register::Scalar,
    Vector => Register::Vector,
    Scalar => Operand::Scalar,
    Vector => Operand::Vector,
    i32 => Operand::Immediate,
}

impl From<Register> for Operand {
    fn from(register: Register) -> Self {
        match register {
            Register::Scalar(scalar) => Self::Scalar(scalar),
            Register::Vector(vector) => Self::Vector(vector),
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match Self::NAMED.iter().find(|(register, _)| register == self) {
            Some((_, name)) => f.write_str(name),
            None => write!(f, "s{}", self.0),
        }
    }
}

impl fmt::Display for Vector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v{}", self.0)
    }
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Operand::from(*self).fmt(f)
    }
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(scalar) => scalar.fmt(f),
            Self::Vector(vector) => vector.fmt(f),
            Self::Immediate(value) => value.fmt(f),
        }
    }
}
