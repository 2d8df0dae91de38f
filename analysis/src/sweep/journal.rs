//! The file in which one shard notes each run as it ends: a line of JSON for the plan, then one for
//! each run.
//!
//! Shards write a file each, as appending to one file is unsafe on a network's file system.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use host::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Error, Outcome, Plan, Shard, VERSION};

/// What is stored of one run.
#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    pub(super) run: usize,
    #[serde(flatten)]
    pub(super) outcome: Outcome,
}

/// A journal's first line, or all of `results.json`.
#[derive(Deserialize)]
pub(super) struct Stored {
    pub(super) sweep: Plan,
    #[serde(default)]
    pub(super) runs: Vec<Record>,
}

pub(super) struct Journal {
    path: PathBuf,
    /// Gone after a failed write, as the next line would join the broken one.
    file: Mutex<Option<File>>,
}

impl Journal {
    pub(super) fn open(folder: &Path, shard: Shard, plan: &Plan) -> Result<Self, Error> {
        fs::create_dir_all(folder).map_err(|error| Error::file(folder, error))?;
        let path = folder.join(file_name(shard));
        let file = open_locked(&path, plan).map_err(|error| Error::file(&path, error))?;
        Ok(Self {
            path,
            file: Mutex::new(Some(file)),
        })
    }

    pub(super) fn append(&self, run: usize, outcome: &Outcome) -> Result<(), Error> {
        let outcome = outcome.clone();
        let mut slot = self.file.lock();
        let closed = || Error::file(&self.path, "it cannot be written");
        let file = slot.take().ok_or_else(closed)?;
        let written = append_line(&file, &Record { run, outcome });
        written.map_err(|error| Error::file(&self.path, error))?;
        *slot = Some(file);
        Ok(())
    }
}

pub(super) fn file_name(shard: Shard) -> String {
    format!("journal-{}-of-{}.jsonl", shard.number, shard.count)
}

fn open_locked(path: &Path, plan: &Plan) -> io::Result<File> {
    let mut options = File::options();
    let mut file = options.read(true).append(true).create(true).open(path)?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => {
            return Err(io::Error::other("another process is running this sweep"));
        }
        // Some clusters' file systems have no locks.
        Err(TryLockError::Error(error)) => log::info!("cannot lock {}: {error}", path.display()),
        Ok(()) => {}
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    let whole = whole_lines(&bytes);
    file.set_len(whole.len() as u64)?;
    if whole.is_empty() {
        append_line(&file, &json!({ "version": VERSION, "sweep": plan }))?;
    }
    Ok(file)
}

fn append_line(mut file: &File, value: &impl Serialize) -> io::Result<()> {
    file.write_all((serde_json::to_string(value)? + "\n").as_bytes())?;
    file.sync_data()
}

/// Leaves out a last line whose writer was killed, or is still at it.
fn whole_lines(bytes: &[u8]) -> &[u8] {
    let last = bytes.iter().rposition(|&byte| byte == b'\n');
    &bytes[..last.map_or(0, |last| last + 1)]
}

pub(super) fn is_journal(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with("journal-") && name.ends_with(".jsonl")
}

/// Reads a journal or `results.json`. A journal that has only just been made holds nothing.
pub(super) fn read(path: &Path) -> Result<Option<Stored>, Error> {
    let bytes = fs::read(path).map_err(|error| Error::file(path, error))?;
    let parse = |bytes| parse(bytes).map_err(|reason| Error::file(path, reason));
    if path.extension().is_none_or(|it| it != "jsonl") {
        return parse(&bytes).map(Some);
    }
    let mut lines = whole_lines(&bytes).split_inclusive(|&byte| byte == b'\n');
    let Some(mut stored) = lines.next().map(parse).transpose()? else {
        return Ok(None);
    };
    for (line, number) in lines.zip(2..) {
        match serde_json::from_slice(line) {
            Ok(record) => stored.runs.push(record),
            Err(_) => log::warn!("{}: skipping damaged line {number}", path.display()),
        }
    }
    Ok(Some(stored))
}

fn parse(bytes: &[u8]) -> Result<Stored, String> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let foreign = |error| {
        format!(
            "it holds no sweep's results ({error}); if it is damaged, remove it, and the sweep resumes from its journals"
        )
    };
    let Versioned { version } = serde_json::from_slice(bytes).map_err(foreign)?;
    if version > VERSION {
        return Err(format!(
            "it has version {version}, and this release reads up to {VERSION}"
        ));
    }
    let stored: Stored = serde_json::from_slice(bytes).map_err(foreign)?;
    stored.sweep.check()?;
    Ok(stored)
}
