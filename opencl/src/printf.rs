//! The host's half of `printf`.
//!
//! A kernel has only its declared arguments, so it prints into a variable of its module. That is an
//! array of doublewords, all 0 at first. The first counts the others that are used. A record is its
//! own length, the address of its format, and then each scalar argument as an integer or a `double`.

use std::iter::Peekable;

/// The name of the variable. Its number is the version of its layout.
pub const BUFFER: &str = hsail::source_info::PRINTF_BUFFER_NAME;

/// The doublewords that the records may take: 1 MiB, as OpenCL demands.
pub(crate) const CAPACITY: u32 = 1 << 17;

/// A wider field or a greater precision is cut down to this.
const MAX_WIDTH: usize = 4096;

/// As [`render_bytes`], with U+FFFD for bytes that are not UTF-8.
pub fn render(buffer: &[u8], string_at: impl Fn(u64) -> Option<Vec<u8>>) -> String {
    String::from_utf8_lossy(&render_bytes(buffer, string_at)).into_owned()
}

/// The text of the records in the variable. `string_at` gives the bytes of the string at an address.
pub fn render_bytes(buffer: &[u8], string_at: impl Fn(u64) -> Option<Vec<u8>>) -> Vec<u8> {
    let _floats = host::DefaultFloats::enter();
    let words = Vec::from_iter(buffer.as_chunks().0.iter().copied().map(u64::from_le_bytes));
    let Some((&used, mut rest)) = words.split_first() else {
        return Vec::new();
    };
    let mut text = Vec::new();
    while let Some(&length) = rest.first()
        && let Some(([_, format, arguments @ ..], later)) = rest.split_at_checked(length as usize)
    {
        format_record(
            &string_at(*format).unwrap_or_default(),
            arguments,
            &string_at,
            &mut text,
        );
        rest = later;
    }
    if used > CAPACITY.into() {
        text.extend(b"\n[the buffer of printf was full, and the rest is lost]\n");
    }
    text
}

fn format_record(
    format: &[u8],
    arguments: &[u64],
    string_at: &dyn Fn(u64) -> Option<Vec<u8>>,
    text: &mut Vec<u8>,
) {
    let mut bytes = format.iter().copied().peekable();
    let mut arguments = arguments.iter();
    while let Some(byte) = bytes.next() {
        if byte != b'%' || bytes.next_if_eq(&b'%').is_some() {
            text.push(byte);
            continue;
        }
        let field = Field::read(&mut bytes);
        for (index, &argument) in arguments.by_ref().take(field.count).enumerate() {
            text.extend((index > 0).then_some(b','));
            text.extend(field.format(argument, string_at));
        }
    }
}

/// `%[flags][width][.precision][vN][length]conversion`
struct Field {
    flags: Vec<u8>,
    width: usize,
    precision: Option<usize>,
    count: usize,
    bits: u32,
    conversion: u8,
}

fn number(bytes: &mut Peekable<impl Iterator<Item = u8>>) -> usize {
    let digits = std::iter::from_fn(|| bytes.next_if(u8::is_ascii_digit));
    digits.fold(0, |number, digit| {
        (number * 10 + usize::from(digit - b'0')).min(MAX_WIDTH)
    })
}

fn any_of(bytes: &mut Peekable<impl Iterator<Item = u8>>, set: &[u8]) -> Vec<u8> {
    std::iter::from_fn(|| bytes.next_if(|byte| set.contains(byte))).collect()
}

impl Field {
    fn read(bytes: &mut Peekable<impl Iterator<Item = u8>>) -> Self {
        Self {
            flags: any_of(bytes, b"-+ #0"),
            width: number(bytes),
            precision: bytes.next_if_eq(&b'.').map(|_| number(bytes)),
            count: bytes.next_if_eq(&b'v').map_or(1, |_| number(bytes)),
            bits: match &any_of(bytes, b"hlz")[..] {
                b"hh" => 8,
                b"h" => 16,
                b"" | b"hl" => 32,
                _ => 64,
            },
            conversion: bytes.next().unwrap_or(0),
        }
    }

    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        if is_negative {
            "-"
        } else if self.has(b'+') {
            "+"
        } else if self.has(b' ') {
            " "
        } else {
            ""
        }
    }

    fn format(&self, argument: u64, string_at: &dyn Fn(u64) -> Option<Vec<u8>>) -> Vec<u8> {
        let (mut prefix, mut body, takes_zeros) = match self.conversion.to_ascii_lowercase() {
            b'c' => return self.padded(vec![argument as u8]),
            b's' => {
                let mut string = string_at(argument).unwrap_or_else(|| b"(null)".into());
                string.truncate(self.precision.unwrap_or(usize::MAX));
                return self.padded(string);
            }
            b'p' => ("0x".to_owned(), format!("{argument:x}"), true),
            b'a' | b'e' | b'f' | b'g' => self.float(f64::from_bits(argument)),
            _ => self.integer(argument),
        };
        if self.conversion.is_ascii_uppercase() {
            prefix.make_ascii_uppercase();
            body.make_ascii_uppercase();
        }
        let has_zeros = takes_zeros && self.has(b'0') && !self.has(b'-');
        let width = if has_zeros {
            self.width.saturating_sub(prefix.len())
        } else {
            0
        };
        self.padded(format!("{prefix}{body:0>width$}").into())
    }

    fn padded(&self, text: Vec<u8>) -> Vec<u8> {
        let spaces = vec![b' '; self.width.saturating_sub(text.len())];
        if self.has(b'-') {
            [text, spaces]
        } else {
            [spaces, text]
        }
        .concat()
    }

    /// What stands before any zeros, what stands after them, and whether there may be any.
    fn integer(&self, argument: u64) -> (String, String, bool) {
        let unused = 64 - self.bits;
        let signed = (argument << unused) as i64 >> unused;
        let unsigned = argument << unused >> unused;
        let (prefix, mut digits) = match self.conversion {
            b'd' | b'i' => (self.sign(signed < 0), signed.unsigned_abs().to_string()),
            b'x' | b'X' => (
                if self.has(b'#') && unsigned != 0 {
                    "0x"
                } else {
                    ""
                },
                format!("{unsigned:x}"),
            ),
            b'o' => ("", format!("{unsigned:o}")),
            _ => ("", unsigned.to_string()),
        };
        digits = format!(
            "{:0>1$}",
            digits.trim_start_matches('0'),
            self.precision.unwrap_or(1)
        );
        if self.conversion == b'o' && self.has(b'#') && !digits.starts_with('0') {
            digits.insert(0, '0');
        }
        (prefix.to_owned(), digits, self.precision.is_none())
    }

    /// As [`Self::integer`].
    fn float(&self, value: f64) -> (String, String, bool) {
        let sign = self.sign(value.is_sign_negative()).to_owned();
        let size = value.abs();
        let conversion = self.conversion.to_ascii_lowercase();
        let precision = self.precision.unwrap_or(6);
        let scientific = |precision: usize| {
            let text = format!("{size:.precision$e}");
            let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
            (digits.to_owned(), exponent.parse::<isize>().unwrap_or(0))
        };
        let (mut digits, exponent) = match conversion {
            _ if !value.is_finite() => return (sign, size.to_string().to_lowercase(), false),
            b'a' => hexadecimal(size, self.precision),
            b'f' => (format!("{size:.precision$}"), String::new()),
            b'e' => {
                let (digits, exponent) = scientific(precision);
                (digits, format!("e{exponent:+03}"))
            }
            _ => match (precision.max(1) - 1, scientific(precision.max(1) - 1)) {
                (last, (_, exponent)) if (-4..=last as isize).contains(&exponent) => (
                    format!("{size:.0$}", last.saturating_add_signed(-exponent)),
                    String::new(),
                ),
                (_, (digits, exponent)) => (digits, format!("e{exponent:+03}")),
            },
        };
        let is_shortest =
            conversion == b'g' && !self.has(b'#') || conversion == b'a' && self.precision.is_none();
        if !digits.contains('.') {
            digits.push('.');
        }
        let digits = if is_shortest {
            digits.trim_end_matches('0')
        } else {
            &digits
        };
        let digits = if self.has(b'#') {
            digits
        } else {
            digits.trim_end_matches('.')
        };
        (
            sign + if conversion == b'a' { "0x" } else { "" },
            digits.to_owned() + &exponent,
            true,
        )
    }
}

/// The digits and the exponent of `%a`.
fn hexadecimal(size: f64, precision: Option<usize>) -> (String, String) {
    const DIGITS: usize = 13;
    let field = size.to_bits() >> 52;
    let fraction = size.to_bits() & ((1 << 52) - 1);
    let wanted = precision.unwrap_or(DIGITS);
    let integer = fraction | u64::from(field > 0) << 52;
    let kept = wanted.min(DIGITS);
    let rounded = (integer as f64 / 16_f64.powi((DIGITS - kept) as i32)).round_ties_even() as u64;
    let digits = format!("{rounded:0width$x}", width = kept + 1);
    let exponent = if integer == 0 {
        0
    } else {
        field.max(1) as i64 - 1023
    };
    (
        format!("{}.{:0<wanted$}", &digits[..1], &digits[1..]),
        format!("p{exponent:+}"),
    )
}
