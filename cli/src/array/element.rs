//! The types of numbers, named as HSAIL names them.

use std::fmt;
use std::str::FromStr;

use anyhow::{Result, anyhow, ensure};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Unsigned,
    Signed,
    /// An integer that may be written with or without a sign.
    Bits,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Element {
    pub(crate) kind: Kind,
    pub(crate) bytes: usize,
}

/// A value of any element type.
#[derive(Clone, Copy)]
pub(super) enum Number {
    Integer(i128),
    Float(f64),
}

impl Element {
    pub(crate) const U8: Self = Self::unsigned(1);
    pub(crate) const U16: Self = Self::unsigned(2);

    pub(crate) const fn unsigned(bytes: usize) -> Self {
        let kind = Kind::Unsigned;
        Self { kind, bytes }
    }

    pub(crate) fn new(kind: Kind, bytes: usize) -> Option<Self> {
        let exists = matches!(bytes, 2 | 4 | 8) || bytes == 1 && kind != Kind::Float;
        exists.then_some(Self { kind, bytes })
    }

    /// The little-endian bytes of the number that `text` spells.
    pub(crate) fn parse(self, text: &str) -> Result<Vec<u8>> {
        let wrong = || anyhow!("`{text}` is not a number of type {self}");
        let bits = if self.kind == Kind::Float {
            let bits = match self.bytes {
                // Going through f64 would round twice.
                4 => text.parse().map(|value: f32| value.to_bits().into()),
                _ => text.parse().map(|value| self.float_bits(value)),
            };
            let bits = bits.map_err(|_| wrong())?;
            let overflows = self.float_value(bits).is_infinite() && text.contains(char::is_numeric);
            ensure!(!overflows, "{text} is too large for {self}");
            bits
        } else {
            self.integer_bits(integer(text).ok_or_else(wrong)?, &text)?
        };
        Ok(bits.to_le_bytes()[..self.bytes].to_vec())
    }

    /// Whether the bits of one mean much the same as the other. Integers may differ in their sign.
    pub(crate) fn agrees_with(self, other: Self) -> bool {
        self.bytes == other.bytes && (self.kind == Kind::Float) == (other.kind == Kind::Float)
    }

    /// The number with these little-endian bytes.
    pub(super) fn decode(self, bytes: &[u8]) -> Number {
        let bits = little_endian(bytes);
        let unused = 64 - 8 * self.bytes;
        match self.kind {
            Kind::Unsigned | Kind::Bits => Number::Integer(bits.into()),
            Kind::Signed => Number::Integer(((bits << unused) as i64 >> unused).into()),
            Kind::Float => Number::Float(self.float_value(bits)),
        }
    }

    /// The little-endian bytes of a number that fits, padded to eight. Only floats are rounded.
    pub(super) fn encode(self, number: Number) -> Result<[u8; 8]> {
        let bits = match (number, self.kind) {
            // Going through f64 would round twice.
            (Number::Integer(value), Kind::Float) if self.bytes == 4 => {
                (value as f32).to_bits().into()
            }
            (Number::Integer(value), Kind::Float) => {
                return self.encode(Number::Float(value as f64));
            }
            (Number::Integer(value), _) => self.integer_bits(value, &value)?,
            (Number::Float(value), Kind::Float) => {
                let bits = self.float_bits(value);
                let overflows = value.is_finite() && self.float_value(bits).is_infinite();
                ensure!(!overflows, "{value:?} is too large for {self}");
                bits
            }
            (Number::Float(value), _) => {
                ensure!(value.fract() == 0.0, "{value:?} is not a whole number");
                self.integer_bits(value as i128, &value)?
            }
        };
        Ok(bits.to_le_bytes())
    }

    /// Fails unless `value` fits. `shown` is how the user knows it.
    fn integer_bits(self, value: i128, shown: &dyn fmt::Display) -> Result<u64> {
        let half = 1 << (8 * self.bytes - 1);
        let (min, max) = match self.kind {
            Kind::Unsigned => (0, 2 * half - 1),
            Kind::Signed => (-half, half - 1),
            _ => (-half, 2 * half - 1),
        };
        let fits = (min..=max).contains(&value);
        ensure!(fits, "{shown} is outside {self}, which is {min} to {max}");
        Ok(value as u64)
    }

    /// The value of the float with these little-endian bytes.
    pub(crate) fn float(self, bytes: &[u8]) -> f64 {
        self.float_value(little_endian(bytes))
    }

    /// The text of the number with these little-endian bytes.
    pub(crate) fn format(self, bytes: &[u8]) -> String {
        match self.decode(bytes) {
            Number::Integer(value) => value.to_string(),
            Number::Float(value) if self.bytes == 8 => format!("{value:?}"),
            Number::Float(value) => format!("{:?}", value as f32),
        }
    }

    /// Any integer, or a float from 0 up to but not including 1.
    pub(crate) fn random_bits(self, rng: &mut fastrand::Rng) -> u64 {
        let precision = match (self.kind, self.bytes) {
            (Kind::Float, 2) => 11,
            (Kind::Float, 4) => f32::MANTISSA_DIGITS,
            (Kind::Float, _) => f64::MANTISSA_DIGITS,
            _ => return rng.u64(..),
        };
        self.float_bits((rng.u64(..) >> (64 - precision)) as f64 / (1u64 << precision) as f64)
    }

    fn float_bits(self, value: f64) -> u64 {
        match self.bytes {
            2 => half_bits(value),
            4 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }

    fn float_value(self, bits: u64) -> f64 {
        match self.bytes {
            2 => half_value(bits),
            4 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }
}

fn little_endian(bytes: &[u8]) -> u64 {
    let mut padded = [0; 8];
    padded[..bytes.len()].copy_from_slice(bytes);
    u64::from_le_bytes(padded)
}

const HALF_INFINITY: u64 = 0x7c00;

fn half_bits(value: f64) -> u64 {
    if value.is_nan() {
        return HALF_INFINITY | 0x200;
    }
    let exponent = ((value.abs().to_bits() >> 52) as i32 - 1023).clamp(-14, 16);
    let significand = (value.abs() * 2f64.powi(10 - exponent)).round_ties_even() as u32;
    // The significand's leading one, or its carry, adds to the exponent.
    let magnitude = (((exponent + 14) as u64) << 10) + u64::from(significand);
    u64::from(value.is_sign_negative()) << 15 | magnitude.min(HALF_INFINITY)
}

fn half_value(bits: u64) -> f64 {
    let magnitude = match (bits >> 10 & 0x1f, (bits & 0x3ff) as f64) {
        (0x1f, 0.0) => f64::INFINITY,
        (0x1f, _) => f64::NAN,
        (0, fraction) => fraction * 2f64.powi(-24),
        (exponent, fraction) => (1024.0 + fraction) * 2f64.powi(exponent as i32 - 25),
    };
    if bits >> 15 == 0 {
        magnitude
    } else {
        -magnitude
    }
}

/// A decimal or `0x` integer.
pub(crate) fn integer(text: &str) -> Option<i128> {
    let text = text.replace('_', "").to_ascii_lowercase();
    match text.split_once("0x") {
        Some((sign @ ("" | "-" | "+"), digits)) => {
            i128::from_str_radix(&format!("{sign}{digits}"), 16).ok()
        }
        _ => text.parse().ok(),
    }
}

const LETTERS: [(char, Kind); 5] = [
    ('u', Kind::Unsigned),
    ('s', Kind::Signed),
    ('i', Kind::Signed),
    ('b', Kind::Bits),
    ('f', Kind::Float),
];

impl FromStr for Element {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<Self> {
        let element = LETTERS.iter().find_map(|&(letter, kind)| {
            let bits: usize = name.strip_prefix(letter)?.parse().ok()?;
            Self::new(kind, bits / 8).filter(|_| bits.is_multiple_of(8))
        });
        element.ok_or_else(|| anyhow!("`{name}` is none of u8 to u64, s8 to s64, f16, f32 and f64"))
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let letter = LETTERS.iter().find(|letter| letter.1 == self.kind);
        write!(f, "{}{}", letter.map_or('b', |l| l.0), 8 * self.bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_half_survives_a_round_trip() {
        for bits in (0..=HALF_INFINITY).chain(0x8000..=0x8000 | HALF_INFINITY) {
            assert_eq!(half_bits(half_value(bits)), bits);
        }
        assert_eq!(half_bits(1.0), 0x3c00);
        assert_eq!(half_bits(2049.0), 0x6800);
        assert_eq!(half_bits(65520.0), HALF_INFINITY);
    }

    #[test]
    fn numbers_must_fit_their_type() {
        let reread = |name: &str, text| {
            let element: Element = name.parse().unwrap();
            element.parse(text).ok().map(|bytes| element.format(&bytes))
        };
        assert_eq!(reread("s8", "-0x80").unwrap(), "-128");
        assert_eq!(reread("b16", "-1").unwrap(), "65535");
        assert_eq!(reread("f32", "0.1").unwrap(), "0.1");
        assert_eq!(reread("f64", "-inf").unwrap(), "-inf");
        for (name, text) in [("u8", "256"), ("u32", "-1"), ("s32", "1.5"), ("f16", "1e6")] {
            assert_eq!(reread(name, text), None, "{name} {text}");
        }
    }
}
