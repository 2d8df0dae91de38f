//! Reading files within a limit, and replacing them all at once or not at all.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

/// The most bytes in a file of source or code.
const MAX_PROGRAM_BYTES: u64 = 256 << 20;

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
                "{}: it is already the program or an output",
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
            None => fs::write(path, bytes),
        };
        outcome.with_context(|| refusal(path))?;
    }
    Ok(())
}

fn refusal(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// A finished temporary file and the path that it is to take. A device or pipe has none.
fn stage(path: &Path, bytes: &[u8]) -> io::Result<Option<(NamedTempFile, PathBuf)>> {
    let existing = fs::metadata(path).ok();
    match &existing {
        Some(metadata) if metadata.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
        Some(metadata) if !metadata.is_file() => return Ok(None),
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
    fs::canonicalize(path).or_else(|_| std::path::absolute(path))
}
