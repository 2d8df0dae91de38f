//! `INDEX [buffer] TYPE[LENGTH] [repeat] VALUES... [tolerance AMOUNT [ulp]]`

use rustc_apfloat::ieee::{Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert};

use crate::Result;

pub(crate) struct Given {
    pub(crate) index: usize,
    pub(crate) is_buffer: bool,
    is_float: bool,
    element_bytes: usize,
    /// The elements of each vector, and the number of vectors.
    shape: [usize; 2],
    /// The bits of the elements. They repeat; `NULL` has none.
    values: Vec<u64>,
    tolerance: f64,
    is_in_ulps: bool,
}

fn float_bits<F: Float>(text: &str) -> Result<u64> {
    let lacks_exponent = text.contains(['x', 'X']) && !text.contains(['p', 'P']);
    let value: F = format!("{text}{}", if lacks_exponent { "p0" } else { "" })
        .parse()
        .map_err(|_| format!("`{text}` is no float"))?;
    Ok(value.to_bits() as u64)
}

fn integer_bits(text: &str) -> Result<u64> {
    let digits = text.trim_start_matches(['-', '+']).to_lowercase();
    let size = match digits.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16)?,
        None if digits.starts_with('0') => u64::from_str_radix(&digits, 8)?,
        None => digits.parse()?,
    };
    Ok(if text.starts_with('-') {
        size.wrapping_neg()
    } else {
        size
    })
}

impl Given {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let (text, tolerance) = text.split_once("tolerance").unwrap_or((text, "0"));
        let mut words = text.split_whitespace().peekable();
        let index = words.next().ok_or("an argument is empty")?.parse()?;
        let is_buffer = words.next_if_eq(&"buffer").is_some();
        let ty = words.next().ok_or("an argument has no type")?;
        let (ty, length) = ty
            .trim_end_matches(']')
            .split_once('[')
            .unwrap_or((ty, "1"));
        let name = ty.trim_end_matches(char::is_numeric);
        let (element_bytes, parse): (usize, fn(&str) -> Result<u64>) =
            match name.trim_start_matches('u') {
                "char" => (1, integer_bits),
                "short" => (2, integer_bits),
                "int" => (4, integer_bits),
                "long" => (8, integer_bits),
                "half" => (2, float_bits::<Half>),
                "float" => (4, float_bits::<Single>),
                "double" => (8, float_bits::<Double>),
                _ => return Err(format!("there is no type {ty}").into()),
            };
        Ok(Self {
            index,
            is_buffer,
            is_float: ["half", "float", "double"].contains(&name),
            element_bytes,
            shape: [ty[name.len()..].parse().unwrap_or(1), length.parse()?],
            values: words
                .filter(|word| !["repeat", "NULL"].contains(word))
                .map(parse)
                .collect::<Result<_>>()?,
            tolerance: tolerance.trim().trim_end_matches("ulp").trim().parse()?,
            is_in_ulps: tolerance.contains("ulp"),
        })
    }

    pub(crate) fn is_null(&self) -> bool {
        self.values.is_empty()
    }

    /// The offset and the bits of each element. A vector of three has the room of four.
    fn elements(&self) -> impl Iterator<Item = (usize, u64)> {
        let [width, length] = self.shape;
        let offset = move |at: usize| {
            (at / width * width.next_power_of_two() + at % width) * self.element_bytes
        };
        (0..width * length)
            .map(offset)
            .zip(self.values.iter().copied().cycle())
    }

    pub(crate) fn bytes(&self) -> Vec<u8> {
        let mut bytes =
            vec![0; self.shape[0].next_power_of_two() * self.shape[1] * self.element_bytes];
        for (offset, bits) in self.elements() {
            bytes[offset..][..self.element_bytes]
                .copy_from_slice(&bits.to_le_bytes()[..self.element_bytes]);
        }
        bytes
    }

    fn float(&self, bits: u64) -> f64 {
        match self.element_bytes {
            2 => {
                let wide: Double = Half::from_bits(bits.into()).convert(&mut false).value;
                f64::from_bits(wide.to_bits() as u64)
            }
            4 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    pub(crate) fn check(&self, actual: &[u8]) -> Result {
        for (offset, wanted) in self.elements() {
            let bytes = actual
                .get(offset..offset + self.element_bytes)
                .ok_or("a buffer is too short")?;
            let got = bytes
                .iter()
                .rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
            let (at, unused) = (offset / self.element_bytes, 64 - 8 * self.element_bytes);
            if self.is_float {
                let (x, y) = (self.float(got), self.float(wanted));
                let unit = if self.is_in_ulps {
                    (self.float(wanted.wrapping_add(1)) - y).abs()
                } else {
                    1.0
                };
                if !(x == y || x.is_nan() && y.is_nan() || (x - y).abs() <= self.tolerance * unit) {
                    return Err(format!(
                        "element {at} of argument {} is {x:e}, not {y:e}",
                        self.index
                    )
                    .into());
                }
            } else if ((got.wrapping_sub(wanted) << unused) as i64 >> unused).unsigned_abs()
                > self.tolerance as u64
            {
                return Err(format!(
                    "element {at} of argument {} is {got:#x}, not {wanted:#x}",
                    self.index
                )
                .into());
            }
        }
        Ok(())
    }
}
