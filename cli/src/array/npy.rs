//! NumPy's `.npy` files, versions 1 to 3.

use anyhow::{Context, Result, bail, ensure};

use super::{Array, Element, Kind, byte_count, with_capacity};

const MAGIC: &[u8] = b"\x93NUMPY";

/// NumPy's own limit.
const MAX_DIMENSIONS: usize = 64;

pub(super) fn decode(file: &[u8]) -> Result<Array> {
    let (header, data) = split(file)?;
    let header = Header::parse(&String::from_utf8_lossy(header))?;
    let bytes = byte_count(header.element, &header.shape)?;
    let data = data.get(..bytes).with_context(|| {
        let found = data.len();
        format!("the file is cut short: it has {found} of {bytes} bytes of data")
    })?;
    let mut array = Array::zeros(header.element, header.shape)?;
    if header.is_column_major {
        transpose_into(&mut array, data);
    } else {
        array.bytes.copy_from_slice(data);
    }
    if header.is_big_endian {
        array.swap_byte_order();
    }
    Ok(array)
}

/// The header's text, and what follows it.
fn split(file: &[u8]) -> Result<(&[u8], &[u8])> {
    let (length, rest) = match *file.strip_prefix(MAGIC).context("not a .npy file")? {
        [1, _, a, b, ref rest @ ..] => ([a, b, 0, 0], rest),
        [2 | 3, _, a, b, c, d, ref rest @ ..] => ([a, b, c, d], rest),
        [version @ (0 | 4..), ..] => bail!(".npy version {version} is not known"),
        _ => bail!("the header is cut short"),
    };
    let parts = rest.split_at_checked(u32::from_le_bytes(length) as usize);
    parts.context("the header is cut short")
}

struct Header {
    element: Element,
    shape: Vec<usize>,
    is_big_endian: bool,
    is_column_major: bool,
}

impl Header {
    /// Reads a Python dictionary such as `{'descr': '<u4', 'fortran_order': False, 'shape': (3,)}`.
    fn parse(text: &str) -> Result<Self> {
        let text = text.replace('"', "'").replace(char::is_whitespace, "");
        let after = |key: &str| {
            let value = text.split_once(&format!("'{key}':")).map(|parts| parts.1);
            value.with_context(|| format!("the header has no `{key}`"))
        };
        let descriptor = enclosed(after("descr")?, '\'', '\'');
        let descriptor = descriptor.context("an array of records cannot be a buffer")?;
        let element = element(descriptor.trim_start_matches(['<', '>', '|', '=']));
        let shape = shape(after("shape")?).context("the header's shape is damaged")?;
        ensure!(shape.len() <= MAX_DIMENSIONS, "too many dimensions");
        let order = after("fortran_order")?;
        let is_known = order.starts_with("True") || order.starts_with("False");
        ensure!(is_known, "the header's order is damaged");
        Ok(Self {
            element: element.with_context(|| {
                format!("the type {descriptor:?} is no integer or float of up to 64 bits")
            })?,
            shape,
            is_big_endian: descriptor.starts_with('>'),
            is_column_major: order.starts_with("True"),
        })
    }
}

fn enclosed(text: &str, open: char, close: char) -> Option<&str> {
    Some(text.strip_prefix(open)?.split_once(close)?.0)
}

fn element(descriptor: &str) -> Option<Element> {
    let (letter, bytes) = descriptor.split_at_checked(1)?;
    let kind = match letter {
        "u" | "b" => Kind::Unsigned,
        "i" => Kind::Signed,
        "f" => Kind::Float,
        _ => return None,
    };
    Element::new(kind, bytes.parse().ok()?)
}

fn shape(text: &str) -> Option<Vec<usize>> {
    let sizes = enclosed(text, '(', ')')?.split_terminator(',');
    // Python 2 ends a long integer with L.
    let size = |size: &str| size.trim_end_matches('L').parse().ok();
    sizes.map(size).collect()
}

/// Fills `array` from data whose first index varies fastest.
fn transpose_into(array: &mut Array, data: &[u8]) {
    let bytes = array.element.bytes;
    for (mut source, value) in data.chunks(bytes).enumerate() {
        let mut target = 0;
        for size in &array.shape {
            target = target * size + source % size;
            source /= size;
        }
        array.bytes[target * bytes..][..bytes].copy_from_slice(value);
    }
}

pub(super) fn encode(array: &Array) -> Result<Vec<u8>> {
    let header = header(array);
    let mut file = with_capacity(header.len() + array.bytes.len())?;
    file.extend_from_slice(&header);
    file.extend_from_slice(&array.bytes);
    Ok(file)
}

/// All that comes before the array's bytes.
pub(super) fn header(array: &Array) -> Vec<u8> {
    let Element { kind, bytes } = array.element;
    let order = if bytes == 1 { '|' } else { '<' };
    let letter = match kind {
        Kind::Unsigned | Kind::Bits => 'u',
        Kind::Signed => 'i',
        Kind::Float => 'f',
    };
    let sizes: Vec<_> = array.shape.iter().map(usize::to_string).collect();
    let shape = sizes.join(", ") + if sizes.len() == 1 { "," } else { "" };
    let header = format!(
        "{{'descr': '{order}{letter}{bytes}', 'fortran_order': False, 'shape': ({shape}), }}"
    );
    // The data begins at a multiple of 64, after the magic, version, length, header and newline.
    let prefix = MAGIC.len() + 4;
    let width = (prefix + header.len() + 1).next_multiple_of(64) - prefix - 1;
    let header = format!("{header:width$}\n");
    let length = (header.len() as u16).to_le_bytes();
    [MAGIC, &[1, 0], &length, header.as_bytes()].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(header: &str, data: &[u8]) -> Vec<u8> {
        let length = (header.len() as u32).to_le_bytes();
        [MAGIC, &[2, 0], &length, header.as_bytes(), data].concat()
    }

    #[test]
    fn fortran_order_and_big_endian_become_row_major_and_little_endian() {
        let header = r#"{"shape": (2L, 3L), "fortran_order": True, "descr": ">i2"}"#;
        let array = decode(&file(header, &[0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 255, 250])).unwrap();
        assert_eq!(array.to_string(), "s16 2x3");
        assert!(array.values().eq(["1", "2", "3", "4", "5", "-6"]));
    }

    #[test]
    fn arrays_of_any_shape_survive_a_round_trip() {
        for shape in [vec![], vec![0], vec![5], vec![2, 3, 4]] {
            let array = Array::random("f32".parse().unwrap(), shape, 1).unwrap();
            let file = encode(&array).unwrap();
            assert_eq!((file.len() - array.bytes.len()) % 64, 0);
            assert_eq!(decode(&file).unwrap(), array);
        }
    }

    #[test]
    fn what_cannot_be_a_buffer_is_named() {
        for (descriptor, shape, cause) in [
            ("'|O'", "(1,)", "no integer or float"),
            ("[('a', '<u4')]", "(1,)", "records"),
            ("'<u4'", "(2,)", "4 of 8 bytes"),
            ("'<u4'", "(4294967296, 4294967296)", "2 GiB"),
        ] {
            let header = format!("{{'descr':{descriptor},'fortran_order':False,'shape':{shape}}}");
            let error = decode(&file(&header, &[0; 4])).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }

    #[test]
    fn a_damaged_file_is_refused_or_consistent() {
        let intact = encode(&Array::random(Element::U16, vec![3, 2], 1).unwrap()).unwrap();
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let mut file = intact.clone();
            file[rng.usize(..intact.len())] = intact[rng.usize(..intact.len())];
            file.truncate(rng.usize(..4 * intact.len()));
            if let Ok(array) = decode(&file) {
                assert_eq!(
                    array.values().count(),
                    array.shape.iter().product::<usize>()
                );
            }
        }
    }
}
