//! NumPy's `.npz` files, which are ZIP archives of `.npy` files.

use std::io::{Cursor, Read, Write};

use anyhow::{Context, Result, bail, ensure};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::{Array, MAX_BYTES, npy, with_capacity};

const DAMAGED: &str = "not an intact .npz file";

/// More than the headers of one member take: NumPy's and the archive's.
const HEADER_BYTES: usize = 1 << 17;

/// The array with this name, or the only one.
pub(super) fn decode(file: &[u8], name: Option<&str>) -> Result<Array> {
    let mut archive = ZipArchive::new(Cursor::new(file)).context(DAMAGED)?;
    let members = archive.file_names();
    let names: Vec<_> = members.filter_map(|it| it.strip_suffix(".npy")).collect();
    let known = names.join(", ");
    let name = match (name, &names[..]) {
        (_, []) => bail!("it holds no array"),
        (Some(name), _) if names.contains(&name) => name.to_owned(),
        (Some(name), _) => bail!("it has no array `{name}`, only {known}"),
        (None, &[only]) => only.to_owned(),
        (None, [first, ..]) => {
            bail!("it has the arrays {known}; name one, as in `npz:{first}:FILE`")
        }
    };
    let member = archive.by_name(&format!("{name}.npy")).context(DAMAGED)?;
    let size = member.size();
    ensure!(
        size <= MAX_BYTES + HEADER_BYTES as u64,
        "array {name} is larger than the limit of 2 GiB"
    );
    let mut contents = with_capacity(size as usize)?;
    // Only reading past the end verifies the checksum.
    let read = member.take(size + 1).read_to_end(&mut contents);
    read.context(DAMAGED)?;
    npy::decode(&contents).with_context(|| format!("array {name}"))
}

/// An archive without compression, as `numpy.savez` writes it.
pub(super) fn encode(arrays: &[(&str, &Array)]) -> Result<Vec<u8>> {
    let sizes = arrays.iter().map(|(_, it)| it.bytes.len() + HEADER_BYTES);
    let mut archive = ZipWriter::new(Cursor::new(with_capacity(sizes.sum())?));
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    for (name, array) in arrays {
        archive.start_file(format!("{name}.npy"), options)?;
        archive.write_all(&npy::header(array))?;
        archive.write_all(&array.bytes)?;
    }
    Ok(archive.finish()?.into_inner())
}
