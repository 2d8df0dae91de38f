//! Prints constants and strings so that they parse back to the same bits.

use std::fmt::{self, Display, Formatter};

use super::commas;
use crate::model::*;

/// Floats are printed in decimal where that is exact on reading, and otherwise as their bits.
impl Display for Constant {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let _floats = host::DefaultFloats::enter();
        let Self { bits, ty } = *self;
        let single = f32::from_bits(bits as u32);
        let double = f64::from_bits(bits as u64);
        match ty {
            Type::F16 => write!(f, "0H{bits:04x}"),
            Type::F32 if single.is_finite() => write!(f, "{single:?}f"),
            Type::F32 => write!(f, "0F{bits:08x}"),
            Type::F64 if double.is_finite() => write!(f, "{double:?}"),
            Type::F64 => write!(f, "0D{bits:016x}"),
            _ if ty.is_packed() => {
                let element = ty.element();
                let at = |index| Self::truncated(element, bits >> (index * element.bits()));
                write!(f, "{ty}({})", commas((0..ty.element_count()).rev().map(at)))
            }
            _ if ty.is_opaque() => write!(f, "{ty}({bits})"),
            _ if ty.is_signed() => {
                let unused = 128 - ty.bits();
                write!(f, "{}", (bits << unused).cast_signed() >> unused)
            }
            _ if bits > 0xf_ffff => write!(f, "{bits:#x}"),
            _ => write!(f, "{bits}"),
        }
    }
}

/// The form with the type spelled out, as in an aggregate.
impl Display for Data {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(ty, bytes) if ty.is_packed() || ty.is_opaque() => {
                Constant::from_bytes(*ty, bytes).fmt(f)
            }
            Self::Scalar(ty, bytes) => write!(f, "{ty}({})", Constant::from_bytes(*ty, bytes)),
            Self::Array(ty, bytes) => {
                let elements = bytes.chunks(ty.bytes().max(1) as usize);
                write!(
                    f,
                    "{ty}[]({})",
                    commas(elements.map(|it| Constant::from_bytes(*ty, it)))
                )
            }
            Self::Image(image) => {
                write!(f, "{}(geometry = {}", image.ty, image.geometry)?;
                for (name, extent) in EXTENT_NAMES.iter().zip(image.extents).filter(|it| it.1 > 0) {
                    write!(f, ", {name} = {extent}")?;
                }
                write!(
                    f,
                    ", channel_type = {}, channel_order = {})",
                    image.channel_type, image.channel_order
                )
            }
            Self::Sampler(Sampler {
                coordinates,
                filter,
                addressing,
            }) => {
                write!(
                    f,
                    "samp(coord = {coordinates}, filter = {filter}, addressing = {addressing})"
                )
            }
            Self::Handles(ty, handles) => write!(f, "{ty}[]({})", commas(handles)),
            Self::Aggregate(parts) => write!(f, "{{ {} }}", commas(parts)),
            Self::Align(bytes) => write!(f, "align({bytes})"),
        }
    }
}

pub(super) fn quoted(bytes: &[u8]) -> impl Display {
    fmt::from_fn(move |f| {
        f.write_str("\"")?;
        for &byte in bytes {
            match byte {
                b'"' | b'\\' | b'\n' | b'\r' | b'\t' => write!(f, "{}", byte.escape_ascii()),
                b' '..=b'~' => write!(f, "{}", char::from(byte)),
                // Unlike a hexadecimal escape, an octal one cannot run on into the next character.
                _ => write!(f, "\\{byte:03o}"),
            }?;
        }
        f.write_str("\"")
    })
}
