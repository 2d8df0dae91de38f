//! The types of values in random kernels.

use std::fmt;

use fastrand::Rng;

/// Integers are unsigned, so that they wrap. Signed operations reinterpret them.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scalar {
    Uchar,
    Uint,
    Ulong,
    Float,
    Double,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Type {
    pub(crate) scalar: Scalar,
    pub(crate) width: usize,
}

pub(crate) const UINT: Type = Scalar::Uint.of_width(1);

impl Scalar {
    pub(crate) const fn of_width(self, width: usize) -> Type {
        Type {
            scalar: self,
            width,
        }
    }

    pub(crate) fn is_float(self) -> bool {
        matches!(self, Self::Float | Self::Double)
    }

    pub(crate) fn bytes(self) -> usize {
        match self {
            Self::Uchar => 1,
            Self::Uint | Self::Float => 4,
            Self::Ulong | Self::Double => 8,
        }
    }
}

impl Type {
    pub(crate) fn bytes(self) -> usize {
        self.scalar.bytes() * self.width.next_power_of_two()
    }

    /// The unsigned integer type of the same shape.
    pub(crate) fn bits(self) -> Self {
        match self.scalar {
            Scalar::Float => Scalar::Uint.of_width(self.width),
            Scalar::Double => Scalar::Ulong.of_width(self.width),
            _ => self,
        }
    }

    /// The name of the signed integer type of the same shape.
    pub(crate) fn signed(self) -> String {
        self.bits().to_string()[1..].to_owned()
    }

    /// So many elements for a buffer. Floats lie between -8 and 8.
    pub(crate) fn random_bytes(self, count: usize, rng: &mut Rng) -> Vec<u8> {
        let mut bytes = Vec::new();
        while bytes.len() < count * self.bytes() {
            let float = 16.0 * rng.f64() - 8.0;
            match self.scalar {
                Scalar::Float => bytes.extend((float as f32).to_le_bytes()),
                Scalar::Double => bytes.extend(float.to_le_bytes()),
                _ => bytes.push(rng.u8(..)),
            }
        }
        bytes
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.scalar {
            Scalar::Uchar => "uchar",
            Scalar::Uint => "uint",
            Scalar::Ulong => "ulong",
            Scalar::Float => "float",
            Scalar::Double => "double",
        })?;
        match self.width {
            1 => Ok(()),
            width => write!(f, "{width}"),
        }
    }
}
