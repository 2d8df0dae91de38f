//! Reading files within a limit, and replacing them all at once or not at all.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

use crate::report;

/// The most bytes in a file of source or code.
const MAX_PROGRAM_BYTES: u64 = 256 << 20;

/// The most symbolic links in a chain, as on Linux.
const MAX_LINKS: usize = 40;

/// The part of the name after its last dot, in lower case.
pub(crate) fn extension(path: &Path) -> String {
    let extension = path.extension().unwrap_or_default();
    extension.to_string_lossy().to_lowercase()
}

/// A program's name for messages, and its contents.
pub(crate) fn read_program(path: &Path) -> Result<(String, Vec<u8>)> {
    Ok((path.display().to_string(), read(path, MAX_PROGRAM_BYTES)?))
}

pub(crate) fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let read = || {
        let file = File::open(path)?;
        let length = file.metadata()?.len();
        let mut bytes = Vec::new();
        // A pipe has no length, so the reading is limited too.
        let fits = length <= limit && file.take(limit + 1).read_to_end(&mut bytes)? as u64 <= limit;
        ensure!(fits, "it is larger than the limit of {} MiB", limit >> 20);
        Ok(bytes)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// Fails now, rather than after a long run, if an output cannot be written or would replace another
/// output or one of the `programs` that are being read.
pub(crate) fn check_outputs<'a>(
    outputs: impl IntoIterator<Item = &'a PathBuf>,
    programs: &[PathBuf],
) -> Result<()> {
    let mut taken: Vec<_> = programs.iter().flat_map(|path| resolve(path)).collect();
    for path in outputs {
        if let Some((_, target)) = stage(path, &[]).with_context(|| refusal(path))? {
            let is_free = !taken.contains(&target);
            ensure!(
                is_free,
                "{}: it is already an input or an output",
                refusal(path)
            );
            taken.push(target);
        }
    }
    Ok(())
}

/// Writes every file in full before any of them replaces an existing one.
pub(crate) fn write_all(files: &[(&Path, Vec<u8>)]) -> Result<()> {
    let mut staged = Vec::new();
    for (path, bytes) in files {
        staged.push(stage(path, bytes).with_context(|| refusal(path))?);
    }
    // Devices go first, as writing to them can still fail.
    let mut steps: Vec<_> = staged.into_iter().zip(files).collect();
    steps.sort_by_key(|(staged, _)| staged.is_some());
    for (staged, (path, bytes)) in steps {
        let outcome = match staged {
            Some((temporary, target)) => temporary.persist(target).map(drop).map_err(|e| e.error),
            None if is_standard_output(path) => {
                report::write(bytes)?;
                continue;
            }
            None => fs::write(path, bytes),
        };
        outcome.with_context(|| refusal(path))?;
    }
    Ok(())
}

/// Whether `path` is where standard output goes, as `/dev/stdout` is.
#[cfg(unix)]
pub(crate) fn is_standard_output(path: &Path) -> bool {
    use std::os::fd::AsFd;
    use std::os::unix::fs::MetadataExt;

    let identity = |metadata: fs::Metadata| (metadata.dev(), metadata.ino());
    let compare = || {
        let output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        io::Result::Ok(identity(output.metadata()?) == identity(fs::metadata(path)?))
    };
    compare().unwrap_or(false)
}

#[cfg(not(unix))]
pub(crate) fn is_standard_output(_: &Path) -> bool {
    false
}

fn refusal(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// A finished temporary file and the path that it is to take. A device, a pipe and standard output,
/// which the shell may be appending to a file, have none.
fn stage(path: &Path, bytes: &[u8]) -> io::Result<Option<(NamedTempFile, PathBuf)>> {
    let existing = fs::metadata(path).ok();
    match &existing {
        Some(metadata) if metadata.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
        Some(metadata) if !metadata.is_file() || is_standard_output(path) => return Ok(None),
        // Renaming would replace even a file that the user has protected.
        Some(_) => drop(File::options().append(true).open(path)?),
        None => {}
    }
    // A symbolic link stays, and what it points to is replaced.
    let target = resolve(path)?;
    let folder = target.parent().unwrap_or(&target);
    let create = |path: &Path| File::create_new(path);
    let mut temporary = tempfile::Builder::new().make_in(folder, create)?;
    temporary.as_file_mut().write_all(bytes)?;
    if let Some(metadata) = existing {
        let file = temporary.as_file();
        file.set_permissions(metadata.permissions())?;
    }
    Ok(Some((temporary, target)))
}

/// Where a file is, or will be once it is written.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        // A name that ends in a slash can only be a folder's.
        let is_folder = path.to_string_lossy().ends_with(std::path::is_separator);
        let (Some(folder), Some(name), false) = (path.parent(), path.file_name(), is_folder) else {
            return Err(io::ErrorKind::IsADirectory.into());
        };
        match fs::read_link(&path) {
            Ok(target) => path = folder.join(target),
            Err(_) => return Ok(fs::canonicalize(folder)?.join(name)),
        }
    }
    Err(io::Error::other("too many levels of symbolic links"))
}
