//! Reading files within a limit, and replacing them all at once or not at all.
//!
//! Every file that the command reads or is to write is noted here. So no output replaces an input,
//! whichever option names it, by whatever link, and whichever of the two comes first.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, bail, ensure};
use tempfile::NamedTempFile;

use crate::report;

/// The most bytes in a file of source or code.
const MAX_PROGRAM_BYTES: u64 = 256 << 20;

/// The most symbolic links in a chain, as on Linux.
const MAX_LINKS: usize = 40;

/// What tells a file from all others, under any of its names.
#[derive(PartialEq, Eq)]
enum Identity {
    /// Its device and inode.
    Existing(u64, u64),
    /// Where it will be.
    Future(PathBuf),
}

impl Identity {
    fn of_existing(metadata: &fs::Metadata) -> Self {
        Self::Existing(metadata.dev(), metadata.ino())
    }

    fn of(path: &Path) -> io::Result<Self> {
        match fs::metadata(path) {
            Ok(metadata) => Ok(Self::of_existing(&metadata)),
            Err(_) => resolve(path).map(Self::Future),
        }
    }
}

/// The files of this run of the command.
struct Usage {
    inputs: Vec<Identity>,
    /// Each with the name that the user gave it.
    outputs: Vec<(Identity, PathBuf)>,
}

fn usage() -> MutexGuard<'static, Usage> {
    static USAGE: Mutex<Usage> = Mutex::new(Usage {
        inputs: Vec::new(),
        outputs: Vec::new(),
    });
    USAGE.lock().unwrap_or_else(PoisonError::into_inner)
}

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
    protect(path)?;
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

/// Keeps outputs from replacing an input that is not read through [`read`].
pub(crate) fn protect(input: &Path) -> Result<()> {
    let Ok(metadata) = fs::metadata(input) else {
        return Ok(());
    };
    let identity = Identity::of_existing(&metadata);
    let mut usage = usage();
    if let Some((_, output)) = usage.outputs.iter().find(|(it, _)| *it == identity) {
        bail!(clash(output));
    }
    if !usage.inputs.contains(&identity) {
        usage.inputs.push(identity);
    }
    Ok(())
}

/// Fails now, rather than after a long run, if an output cannot be written or would replace another
/// output, a file that has been read, or one of `inputs`.
pub(crate) fn check_outputs<'a>(
    outputs: impl IntoIterator<Item = &'a PathBuf>,
    inputs: &[PathBuf],
) -> Result<()> {
    inputs.iter().try_for_each(|input| protect(input))?;
    outputs.into_iter().try_for_each(|path| claim(path, false))
}

/// As [`check_outputs`], for an input that the user asks to have brought up to date.
pub(crate) fn check_update(path: &Path) -> Result<()> {
    claim(path, true)
}

fn claim(output: &Path, may_be_input: bool) -> Result<()> {
    if stage(output, &[])
        .with_context(|| refusal(output))?
        .is_none()
    {
        return Ok(());
    }
    note_output(output, may_be_input)
}

/// As [`check_outputs`], but without a trial, for a file that other processes may be writing.
pub(crate) fn reserve(output: &Path) -> Result<()> {
    note_output(output, false)
}

fn note_output(output: &Path, may_be_input: bool) -> Result<()> {
    let identity = Identity::of(output).with_context(|| refusal(output))?;
    let mut usage = usage();
    let is_input = usage.inputs.contains(&identity);
    let is_output = usage.outputs.iter().any(|(it, _)| *it == identity);
    ensure!(!is_output && (may_be_input || !is_input), clash(output));
    usage.outputs.push((identity, output.into()));
    Ok(())
}

/// Whether any output that has been checked exists already.
pub(crate) fn replaces_any() -> bool {
    let outputs = &usage().outputs;
    outputs
        .iter()
        .any(|(it, _)| matches!(it, Identity::Existing(..)))
}

pub(crate) fn are_same(a: &Path, b: &Path) -> bool {
    matches!((Identity::of(a), Identity::of(b)), (Ok(a), Ok(b)) if a == b)
}

/// Writes every file in full before any of them replaces an existing one.
pub(crate) fn write_all(files: &[(&Path, impl AsRef<[u8]>)]) -> Result<()> {
    let mut staged = Vec::new();
    for (path, bytes) in files {
        staged.push(stage(path, bytes.as_ref()).with_context(|| refusal(path))?);
    }
    // Devices go first, as writing to them can still fail.
    let mut steps: Vec<_> = staged.into_iter().zip(files).collect();
    steps.sort_by_key(|(staged, _)| staged.is_some());
    for (staged, (path, bytes)) in steps {
        let outcome = match staged {
            Some((temporary, target)) => temporary.persist(target).map(drop).map_err(|e| e.error),
            None if is_standard_output(path) => {
                report::write(bytes.as_ref())?;
                continue;
            }
            None => fs::write(path, bytes),
        };
        outcome.with_context(|| refusal(path))?;
    }
    Ok(())
}

/// Whether `path` is where standard output goes, as `/dev/stdout` is.
pub(crate) fn is_standard_output(path: &Path) -> bool {
    let compare = || {
        let output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        io::Result::Ok(Identity::of_existing(&output.metadata()?) == Identity::of(path)?)
    };
    compare().unwrap_or(false)
}

pub(crate) fn refusal(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

fn clash(output: &Path) -> String {
    format!("{}: it is already an input or an output", refusal(output))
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
        let parts = path.parent().zip(path.file_name());
        let Some((folder, name)) = parts.filter(|_| !is_folder) else {
            return Err(io::ErrorKind::IsADirectory.into());
        };
        match fs::read_link(&path) {
            Ok(target) => path = folder.join(target),
            Err(_) => return Ok(fs::canonicalize(folder)?.join(name)),
        }
    }
    Err(io::Error::other("too many levels of symbolic links"))
}
