//! Reading a table of numbers, and cutting its columns into bins.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

/// The columns of a `.npy` file of one or two dimensions and any plain type of number.
pub(crate) fn read_columns(path: &Path) -> Result<Vec<Vec<f64>>> {
    let read = || columns(&std::fs::read(path)?);
    read().with_context(|| format!("cannot read {}", path.display()))
}

fn columns(file: &[u8]) -> Result<Vec<Vec<f64>>> {
    let (header, data) = split(file).context("it is no .npy file")?;
    let field = |name: &str, ends: [char; 2]| {
        let value = header
            .split_once(name)
            .and_then(|it| it.1.split_once(':'))
            .map(|it| it.1);
        let inner = value.and_then(|it| it.split(ends).nth(1));
        inner.with_context(|| format!("its header has no {name}"))
    };
    let sides = field("shape", ['(', ')'])?.split(',').map(str::trim);
    let shape: Result<Vec<usize>, _> = sides.filter(|it| !it.is_empty()).map(str::parse).collect();
    let (rows, width) = match shape?[..] {
        [rows] => (rows, 1),
        [rows, width] => (rows, width),
        _ => bail!("it must have one or two dimensions"),
    };
    ensure!(rows > 0 && width > 0, "it is empty");
    let values = numbers(field("descr", ['\'', '"'])?, data)?;
    ensure!(
        rows.saturating_mul(width) <= values.len(),
        "it is cut short"
    );
    let is_column_major = header.contains("True");
    let [down, across] = if is_column_major {
        [1, rows]
    } else {
        [width, 1]
    };
    let column = |at| {
        (0..rows)
            .map(|row| values[row * down + at * across])
            .collect()
    };
    Ok((0..width).map(column).collect())
}

fn split(file: &[u8]) -> Option<(&str, &[u8])> {
    let (length, rest) = match *file.strip_prefix(b"\x93NUMPY")? {
        [1, _, a, b, ref rest @ ..] => ([a, b, 0, 0], rest),
        [2 | 3, _, a, b, c, d, ref rest @ ..] => ([a, b, c, d], rest),
        _ => return None,
    };
    let (header, data) = rest.split_at_checked(u32::from_le_bytes(length) as usize)?;
    Some((str::from_utf8(header).ok()?, data))
}

fn numbers(dtype: &str, data: &[u8]) -> Result<Vec<f64>> {
    macro_rules! all {
        ($number:ty) => {{
            let is_big = dtype.starts_with('>');
            let read = if is_big {
                <$number>::from_be_bytes
            } else {
                <$number>::from_le_bytes
            };
            data.as_chunks()
                .0
                .iter()
                .map(|&bytes| read(bytes) as f64)
                .collect()
        }};
    }
    Ok(match dtype.trim_start_matches(['<', '>', '|', '=']) {
        "f8" => all!(f64),
        "f4" => all!(f32),
        "i8" => all!(i64),
        "i4" => all!(i32),
        "i2" => all!(i16),
        "i1" => all!(i8),
        "u8" => all!(u64),
        "u4" => all!(u32),
        "u2" => all!(u16),
        "u1" | "b1" => all!(u8),
        _ => bail!("its type is {dtype:?}; convert it to float32, float64 or integers"),
    })
}

/// The upper limits of all but the last of at most `bins` bins with about as many values each.
pub(crate) fn bin_limits(values: &[f64], bins: usize) -> Vec<f64> {
    let mut sorted: Vec<_> = values.iter().map(|it| it.max(f64::MIN)).collect();
    sorted.sort_by(f64::total_cmp);
    let runs: Vec<_> = sorted.chunk_by(|a, b| a == b).collect();
    let mut limits = Vec::new();
    let mut left = sorted.len();
    let mut filled = 0;
    for (index, pair) in runs.windows(2).enumerate() {
        let bins_left = bins - limits.len();
        filled += pair[0].len();
        let is_due = filled * bins_left >= left || runs.len() - index <= bins_left;
        if is_due && bins_left > 1 {
            limits.push(pair[0][0].midpoint(pair[1][0]));
            left -= filled;
            filled = 0;
        }
    }
    limits
}

/// A missing value counts as lower than all others.
pub(crate) fn bin_of(limits: &[f64], value: f64) -> u8 {
    limits.partition_point(|&limit| limit < value) as u8
}

#[test]
fn bins_are_even_and_few_values_get_one_each() {
    let values: Vec<_> = (0..100).map(f64::from).collect();
    assert_eq!(bin_limits(&values, 4), [24.5, 49.5, 74.5]);
    let limits = bin_limits(&[f64::NAN, 1.0, 3.0, 3.0, 3.0, 3.0], 4);
    assert_eq!(
        [f64::NAN, 1.0, 3.0].map(|it| bin_of(&limits, it)),
        [0, 1, 2]
    );
}

#[test]
fn tables_are_read_in_either_order() {
    for (order, expected) in [
        ("False", [[1., -3.], [2., 4.]]),
        ("True", [[1., 2.], [-3., 4.]]),
    ] {
        let header = format!("{{'descr': '>i2', 'fortran_order': {order}, 'shape': (2, 2), }}");
        let length = [header.len() as u8, 0];
        let data = [1_i16, 2, -3, 4].map(i16::to_be_bytes);
        let file = [
            b"\x93NUMPY\x01\0",
            &length[..],
            header.as_bytes(),
            data.as_flattened(),
        ]
        .concat();
        assert_eq!(columns(&file).unwrap(), expected);
        assert!((0..file.len()).all(|length| columns(&file[..length]).is_err()));
    }
}
