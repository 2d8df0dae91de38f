//! The values of number and string tokens.

use crate::model::{Constant, Type};

const MALFORMED: &str = "malformed number";

/// An integer as a `u64`, or a float of the type that its prefix or suffix gives.
pub(super) fn number(text: &str) -> Result<Constant, &'static str> {
    let (radix, digits) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] if text.contains(['p', 'P']) => {
            return float(&text[2..], hexadecimal);
        }
        [b'0', b'x' | b'X', ..] => (16, &text[2..]),
        [b'0', b'h' | b'H', ..] => return float_bits(Type::F16, &text[2..]),
        [b'0', b'f' | b'F', ..] => return float_bits(Type::F32, &text[2..]),
        [b'0', b'd' | b'D', ..] => return float_bits(Type::F64, &text[2..]),
        bytes if !bytes.iter().all(u8::is_ascii_digit) => return float(text, decimal),
        [b'0', ..] => (8, text),
        _ => (10, text),
    };
    match u64::from_str_radix(digits, radix) {
        Ok(value) => Ok(Constant {
            bits: value.into(),
            ty: Type::U64,
        }),
        Err(error) if *error.kind() == std::num::IntErrorKind::PosOverflow => {
            Err("this integer does not fit in 64 bits")
        }
        Err(_) => Err(MALFORMED),
    }
}

fn float_bits(ty: Type, digits: &str) -> Result<Constant, &'static str> {
    match u128::from_str_radix(digits, 16) {
        Ok(bits) if digits.len() == ty.bits() as usize / 4 => Ok(Constant { bits, ty }),
        _ => Err(
            "the bits of a float take 4 hexadecimal digits after 0H, 8 after 0F and 16 after 0D",
        ),
    }
}

fn float(text: &str, convert: fn(Type, &str) -> Option<u64>) -> Result<Constant, &'static str> {
    let suffixed = |suffix, ty| Some((ty, text.strip_suffix(suffix)?));
    let (ty, digits) = suffixed(['h', 'H'], Type::F16)
        .or_else(|| suffixed(['f', 'F'], Type::F32))
        .or_else(|| suffixed(['d', 'D'], Type::F64))
        .unwrap_or((Type::F64, text));
    let bits = convert(ty, digits).ok_or(MALFORMED)?;
    if bits >= infinity(ty) {
        return Err("this number is too large for its type");
    }
    Ok(Constant {
        bits: bits.into(),
        ty,
    })
}

fn decimal(ty: Type, digits: &str) -> Option<u64> {
    if !digits.contains(['.', 'e', 'E']) {
        return None;
    }
    if ty == Type::F32 {
        return Some(digits.parse::<f32>().ok()?.to_bits().into());
    }
    let value = digits.parse::<f64>().ok()?;
    Some(if ty == Type::F64 {
        value.to_bits()
    } else {
        half(value, digits)
    })
}

/// Rounds decimal `digits`, whose nearest double is `value`, to an `f16` without rounding twice.
fn half(value: f64, digits: &str) -> u64 {
    const SCALE: i32 = 40;
    let scaled = value.min(65536.0) * 2f64.powi(SCALE);
    let significant = |text: &str| {
        let mantissa = text.split(['e', 'E']).next().unwrap_or_default();
        mantissa.replace('.', "").trim_matches('0').to_owned()
    };
    // The digits matter only if the double lies on a tie, and then it prints exactly.
    let beyond = match scaled.fract() {
        0.0 if value > 0.0 => significant(digits).cmp(&significant(&format!("{value:.40}"))) as i64,
        _ => 1,
    };
    round(
        Type::F16,
        (2 * scaled as u64).saturating_add_signed(beyond),
        (-SCALE - 1).into(),
    )
}

fn hexadecimal(ty: Type, text: &str) -> Option<u64> {
    let (digits, exponent) = text.split_once(['p', 'P'])?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    let mut exponent = i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64;
    let mut significand = 0u64;
    for digit in whole.chars().chain(fraction.chars()) {
        let digit = u64::from(digit.to_digit(16)?);
        if significand >> 60 == 0 {
            significand = significand << 4 | digit;
        } else {
            significand |= u64::from(digit != 0);
            exponent += 4;
        }
    }
    Some(round(ty, significand, exponent))
}

fn fraction_bits(ty: Type) -> u32 {
    match ty {
        Type::F16 => 10,
        Type::F32 => 23,
        _ => 52,
    }
}

fn infinity(ty: Type) -> u64 {
    (1 << (ty.bits() - 1)) - (1 << fraction_bits(ty))
}

/// The bits of the float nearest to `significand * 2^exponent`, ties to even.
fn round(ty: Type, significand: u64, exponent: i64) -> u64 {
    let Some(top_bit) = significand.checked_ilog2() else {
        return 0;
    };
    let fraction_bits = fraction_bits(ty);
    let bias = (infinity(ty) >> (fraction_bits + 1)) as i64;
    let magnitude = (exponent + i64::from(top_bit)).max(1 - bias);
    if magnitude > bias {
        return infinity(ty);
    }
    let dropped = (magnitude - i64::from(fraction_bits) - exponent).min(65);
    let kept = if dropped <= 0 {
        significand << -dropped
    } else {
        let wide = u128::from(significand);
        let odd = wide >> dropped & 1;
        ((wide + (1 << (dropped - 1)) - 1 + odd) >> dropped) as u64
    };
    // The hidden bit, and any carry from rounding, add to the exponent.
    (((magnitude + bias - 1) as u64) << fraction_bits) + kept
}

/// Appends the bytes of a string token, whose escapes are those of C.
pub(super) fn unescape(token: &str, bytes: &mut Vec<u8>) -> Option<()> {
    let mut rest = &token[1..token.len() - 1];
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend_from_slice(plain.as_bytes());
        let (byte, length) = escaped_byte(escape)?;
        bytes.push(byte);
        rest = &escape[length..];
    }
    bytes.extend_from_slice(rest.as_bytes());
    Some(())
}

/// The value and length of what follows a backslash.
fn escaped_byte(escape: &str) -> Option<(u8, usize)> {
    let numeric = |start: usize, radix, most| {
        let digits = escape[start..]
            .chars()
            .take(most)
            .take_while(|it| it.is_digit(radix));
        let end = start + digits.count();
        Some((u8::from_str_radix(&escape[start..end], radix).ok()?, end))
    };
    let byte = match *escape.as_bytes().first()? {
        b'0'..=b'7' => return numeric(0, 8, 3),
        b'x' => return numeric(1, 16, 2),
        b'a' => 0x07,
        b'b' => 0x08,
        b'f' => 0x0c,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'v' => 0x0b,
        byte @ (b'\\' | b'\'' | b'"' | b'?') => byte,
        _ => return None,
    };
    Some((byte, 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bits(text: &str) -> u128 {
        number(text).unwrap().bits
    }

    #[test]
    fn integers_come_in_three_radixes() {
        assert_eq!(
            [bits("0"), bits("017"), bits("17"), bits("0x1f")],
            [0, 15, 17, 31]
        );
        for bad in [
            "09",
            "0x",
            "1f",
            "1e",
            ".",
            "18446744073709551616",
            "0F3f80",
            "0x1.8",
            "65520.0h",
        ] {
            assert!(number(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn halves_are_rounded_once() {
        assert_eq!(bits("0.0h"), 0);
        assert_eq!(bits("65519.9h"), 0x7bff);
        assert_eq!(bits("5.96e-8h"), 1);
        assert_eq!(bits("1e-30h"), 0);
        assert_eq!(bits("1.00048828125h"), 0x3c00);
        assert_eq!(bits("1.00048828125000000000001h"), 0x3c01);
        assert_eq!(bits("1.00146484375h"), 0x3c02);
        assert_eq!(bits("1.00146484374999999999999h"), 0x3c01);
    }

    #[test]
    fn hexadecimal_floats_round_as_the_host_does() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..10_000 {
            let width = random.u32(1..53);
            let significand = random.u64(..1 << width);
            let exponent = random.i32(-210..70);
            let exact = significand as f64 * 2f64.powi(exponent);
            let text = format!("0x{significand:x}.0p{exponent}");
            assert_eq!(bits(&text), exact.to_bits().into(), "{text}");
            assert_eq!(
                bits(&format!("{text}f")),
                (exact as f32).to_bits().into(),
                "{text}"
            );
        }
    }
}
