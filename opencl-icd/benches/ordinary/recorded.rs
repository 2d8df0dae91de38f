//! Launches that `recorder.c` has stored. They have no reference, so two drivers judge each other.

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use anyhow::{Context, Result};

/// Drivers may fuse operations and round their library's functions differently.
const FLOAT_TOLERANCE: f64 = 1e-3;
const DOUBLE_TOLERANCE: f64 = 1e-10;

/// The launches in a folder by their names, in alphabetical order.
pub(crate) fn in_folder(folder: &Path) -> Result<Vec<(String, PathBuf)>> {
    let mut launches = Vec::new();
    for entry in fs::read_dir(folder).with_context(|| folder.display().to_string())? {
        let entry = entry?;
        if let Some(name) = entry.file_name().to_string_lossy().strip_suffix(".launch") {
            launches.push((name.to_owned(), entry.path()));
        }
    }
    launches.sort();
    Ok(launches)
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Agreement {
    Equal,
    Close,
    /// In the argument with this index.
    Different(usize),
}

impl Agreement {
    /// A recording does not tell a buffer's type, so it may be close as `float` or as `double`.
    pub(crate) fn of(found: &[Vec<u8>], expected: &[Vec<u8>]) -> Self {
        let judge = |(index, (found, expected)): (usize, (&Vec<u8>, &Vec<u8>))| {
            let float = |bytes| {
                let value = f32::from_ne_bytes(bytes);
                (f64::from(value), value.is_normal())
            };
            let double = |bytes| {
                let value = f64::from_ne_bytes(bytes);
                (value, value.is_normal())
            };
            if found == expected {
                Self::Equal
            } else if are_close(found, expected, float, FLOAT_TOLERANCE)
                || are_close(found, expected, double, DOUBLE_TOLERANCE)
            {
                Self::Close
            } else {
                Self::Different(index)
            }
        };
        let buffers = found.iter().zip(expected).enumerate();
        buffers.map(judge).max().unwrap_or(Self::Equal)
    }
}

/// Whether each element is off by at most a share of its size, or of the median size if that is
/// more, since a small result may be the difference of large terms. `decode` also tells whether
/// an element is a normal number: small integers are not, so they must be equal.
fn are_close<const BYTES: usize>(
    found: &[u8],
    expected: &[u8],
    decode: impl Fn([u8; BYTES]) -> (f64, bool),
    share: f64,
) -> bool {
    let ((found, found_rest), (expected, expected_rest)) =
        (found.as_chunks(), expected.as_chunks());
    let normal = expected.iter().map(|&it| decode(it)).filter(|it| it.1);
    let mut sizes: Vec<f64> = normal.map(|it| it.0.abs()).collect();
    sizes.sort_unstable_by(f64::total_cmp);
    let median = sizes.get(sizes.len() / 2).copied().unwrap_or(0.0);
    let is_close = |(&found, &expected): (&[u8; BYTES], &[u8; BYTES])| {
        let ((a, a_is_normal), (b, b_is_normal)) = (decode(found), decode(expected));
        let is_near = (a - b).abs() <= share * b.abs().max(median);
        // Any other NaN may be a negative integer.
        let are_nans = a.is_nan() && b.abs().to_bits() == f64::NAN.to_bits();
        found == expected || a == b || are_nans || (a_is_normal || b_is_normal) && is_near
    };
    found_rest == expected_rest && found.iter().zip(expected).all(is_close)
}

impl fmt::Display for Agreement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Equal => f.write_str("equal"),
            Self::Close => f.write_str("close"),
            Self::Different(index) => write!(f, "argument {index} differs"),
        }
    }
}
