//! Values, their types, and how they are shown.

use std::sync::Arc;

use hsail::source_info::AddressSpace;
use nyuzi_isa::convention::Space;

use crate::scope::Scope;

/// The most numbers that one value shows.
const MAX_SHOWN_NUMBERS: usize = 200;
const UNINITIALIZED: &str = "<uninitialized>";

/// A message for the user.
pub(crate) type Result<T> = std::result::Result<T, String>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Number {
    Bool,
    Signed,
    Unsigned,
    Float,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Ty {
    /// With its size.
    Number(Number, u32),
    Pointer(AddressSpace, Arc<Ty>),
    Array(Arc<Ty>, u32),
    Vector(Arc<Ty>, u32),
    /// A struct or a union. Its members are looked up when needed, as it may point to itself.
    Record {
        module: u32,
        number: u32,
        bytes: u32,
    },
    Opaque(u32),
}

impl Ty {
    pub(crate) fn bytes(&self) -> u64 {
        match self {
            &(Self::Number(_, bytes) | Self::Record { bytes, .. } | Self::Opaque(bytes)) => {
                bytes.into()
            }
            Self::Pointer(..) => 8,
            Self::Array(element, length) => element.bytes().saturating_mul((*length).into()),
            Self::Vector(element, length) => element
                .bytes()
                .saturating_mul(length.next_power_of_two().into()),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Value {
    pub(crate) ty: Ty,
    pub(crate) storage: Storage,
}

#[derive(Clone)]
pub(crate) enum Storage {
    Memory(Space, u64),
    /// A byte that is uninitialized is `None`.
    Bytes(Vec<Option<u8>>),
}

/// A number as arithmetic takes it.
#[derive(Clone, Copy)]
pub(crate) enum Scalar {
    Integer(i128),
    Float(f64),
}

impl Scalar {
    pub(crate) fn to_float(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    pub(crate) fn to_integer(self) -> i128 {
        match self {
            Self::Integer(value) => value,
            Self::Float(value) => value as i128,
        }
    }
}

fn half_to_float(bits: u64) -> f64 {
    let sign = if bits & 0x8000 == 0 { 1.0 } else { -1.0 };
    let fraction = (bits & 0x3ff) as f64 / 1024.0;
    sign * match (bits >> 10 & 31) as i32 {
        0 => fraction * 2_f64.powi(-14),
        31 if fraction == 0.0 => f64::INFINITY,
        31 => f64::NAN,
        exponent => (1.0 + fraction) * 2_f64.powi(exponent - 15),
    }
}

impl Value {
    pub(crate) fn from_bits(ty: Ty, bits: u64) -> Self {
        let bytes = bits.to_le_bytes().into_iter().take(ty.bytes() as usize);
        let storage = Storage::Bytes(bytes.map(Some).collect());
        Self { ty, storage }
    }

    /// A number converted as C does. A `half` becomes a `float`.
    pub(crate) fn from_scalar(kind: Number, bytes: u32, scalar: Scalar) -> Self {
        let (bytes, bits) = match (kind, bytes) {
            (Number::Float, 8) => (8, scalar.to_float().to_bits()),
            (Number::Float, _) => (4, (scalar.to_float() as f32).to_bits().into()),
            (Number::Bool, _) => (bytes, (scalar.to_float() != 0.0).into()),
            _ => (bytes, scalar.to_integer() as u64),
        };
        Self::from_bits(Ty::Number(kind, bytes), bits)
    }

    /// The element or member of a type at an offset.
    pub(crate) fn part(&self, ty: Ty, offset: u64) -> Self {
        let storage = match &self.storage {
            &Storage::Memory(space, address) => {
                Storage::Memory(space, address.wrapping_add(offset))
            }
            Storage::Bytes(bytes) => {
                Storage::Bytes(bytes.get(offset as usize..).unwrap_or_default().into())
            }
        };
        Self { ty, storage }
    }

    pub(crate) fn bytes(&self, scope: &Scope<'_>) -> Result<Vec<Option<u8>>> {
        let byte = |offset: u64| match &self.storage {
            &Storage::Memory(space, address) => scope.byte(space, address.wrapping_add(offset)),
            Storage::Bytes(bytes) => Ok(bytes.get(offset as usize).copied().flatten()),
        };
        (0..self.ty.bytes()).map(byte).collect()
    }

    /// Those of a number or a pointer, unless any is uninitialized.
    fn bits(&self, scope: &Scope<'_>) -> Result<Option<u64>> {
        let bytes = self.bytes(scope)?.into_iter().rev();
        Ok(bytes
            .into_iter()
            .try_fold(0, |bits, byte| Some(bits << 8 | u64::from(byte?))))
    }

    pub(crate) fn scalar(&self, scope: &Scope<'_>) -> Result<Scalar> {
        let (kind, bytes) = match self.ty {
            Ty::Number(kind, bytes) => (kind, bytes),
            Ty::Pointer(..) => (Number::Unsigned, 8),
            _ => return Err("This needs a number, and not an array, a vector or a struct.".into()),
        };
        let bits = self
            .bits(scope)?
            .ok_or("It depends on a value that is uninitialized.")?;
        let unused = 64 - 8 * bytes;
        Ok(match (kind, bytes) {
            (Number::Float, 8) => Scalar::Float(f64::from_bits(bits)),
            (Number::Float, 4) => Scalar::Float(f32::from_bits(bits as u32).into()),
            (Number::Float, _) => Scalar::Float(half_to_float(bits)),
            (Number::Signed, _) => Scalar::Integer(((bits << unused) as i64 >> unused).into()),
            _ => Scalar::Integer(bits.into()),
        })
    }

    pub(crate) fn show(&self, scope: &Scope<'_>, is_hexadecimal: bool) -> Result<String> {
        let mut printer = Printer {
            scope,
            is_hexadecimal,
            numbers_left: MAX_SHOWN_NUMBERS,
        };
        printer.value(self)
    }
}

struct Printer<'a> {
    scope: &'a Scope<'a>,
    is_hexadecimal: bool,
    numbers_left: usize,
}

impl Printer<'_> {
    fn value(&mut self, value: &Value) -> Result<String> {
        match &value.ty {
            Ty::Array(element, length) | Ty::Vector(element, length) => {
                let offsets =
                    (0..u64::from(*length)).map(|index| index.wrapping_mul(element.bytes()));
                self.list(offsets.map(|offset| ("", value.part((**element).clone(), offset))))
            }
            &Ty::Record { module, number, .. } => {
                // This also ends a struct that claims to hold itself.
                self.numbers_left = self.numbers_left.saturating_sub(1);
                let members = self.scope.program().members(module, number).into_iter();
                self.list(members.map(|(name, ty, offset)| (name, value.part(ty, offset.into()))))
            }
            _ => {
                self.numbers_left = self.numbers_left.saturating_sub(1);
                self.leaf(value)
            }
        }
    }

    fn list<'n>(&mut self, parts: impl Iterator<Item = (&'n str, Value)>) -> Result<String> {
        let mut texts = Vec::new();
        for (name, part) in parts {
            if self.numbers_left == 0 || texts.len() == MAX_SHOWN_NUMBERS {
                texts.push("...".into());
                break;
            }
            let text = self.value(&part)?;
            texts.push(if name.is_empty() {
                text
            } else {
                format!("{name} = {text}")
            });
        }
        Ok(format!("{{{}}}", texts.join(", ")))
    }

    fn leaf(&self, value: &Value) -> Result<String> {
        if let Ty::Opaque(_) = value.ty {
            return Ok("<opaque>".into());
        }
        let Some(bits) = value.bits(self.scope)? else {
            return Ok(UNINITIALIZED.into());
        };
        Ok(match (&value.ty, value.scalar(self.scope)?) {
            (Ty::Pointer(..), _) if bits == 0 => "NULL".into(),
            (Ty::Pointer(AddressSpace::Private, _), _) => format!("(private) {:#x}", bits as u32),
            (Ty::Pointer(AddressSpace::Local, _), _) => format!("(local) {:#x}", bits as u32),
            (Ty::Pointer(AddressSpace::Constant, _), _) => format!("(constant) {bits:#x}"),
            (Ty::Pointer(..), _) => format!("(global) {bits:#x}"),
            _ if self.is_hexadecimal => format!("{bits:#x}"),
            (Ty::Number(Number::Bool, _), _) => (bits != 0).to_string(),
            (_, Scalar::Integer(integer)) => integer.to_string(),
            (Ty::Number(_, 8), Scalar::Float(float)) => without_point(format!("{float:?}")),
            (_, Scalar::Float(float)) => without_point(format!("{:?}", float as f32)),
        })
    }
}

fn without_point(float: String) -> String {
    float.strip_suffix(".0").map(str::to_owned).unwrap_or(float)
}
