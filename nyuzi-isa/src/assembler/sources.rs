//! The files that a program is made of.

use std::path::{Path, PathBuf};

use super::MAX_SOURCE_BYTES;

/// Unused offsets after each file. A span bridges only smaller gaps, and so stays within one file.
pub(super) const GAP: u32 = 100;

pub(super) struct SourceFile {
    pub(super) path: PathBuf,
    pub(super) text: String,
    /// A span counts through all files, and has this offset at the start of this one.
    pub(super) start: usize,
}

/// The main file, and then one for each `.include` that has been carried out.
pub(super) struct Sources(Vec<SourceFile>);

impl Sources {
    pub(super) fn new(path: &Path, text: &str) -> Self {
        Self(vec![SourceFile {
            path: path.to_owned(),
            text: text.to_owned(),
            start: 0,
        }])
    }

    pub(super) fn file_at(&self, offset: u32) -> &SourceFile {
        let later = (self.0).partition_point(|file| file.start <= offset as usize);
        &self.0[later - 1]
    }

    pub(super) fn add(&mut self, path: PathBuf, text: String) -> Result<&SourceFile, &'static str> {
        let last = &self.0[self.0.len() - 1];
        let start = last.start + last.text.len() + GAP as usize;
        if start + text.len() > MAX_SOURCE_BYTES {
            return Err("with all that it includes, the source is larger than the limit of 32 MiB");
        }
        Ok(self.0.push_mut(SourceFile { path, text, start }))
    }
}

/// The text of a source file, or why it has none.
pub(super) fn decode(source: &[u8]) -> Result<String, &'static str> {
    if source.len() > MAX_SOURCE_BYTES {
        Err("the source is larger than the limit of 32 MiB")
    } else if source.starts_with(b"\xff\xfe") || source.starts_with(b"\xfe\xff") {
        Err("the source is saved as UTF-16; save it as UTF-8")
    } else if source.contains(&0) {
        Err("this is a binary file, not assembly text")
    } else {
        Ok(crate::text::decode(source))
    }
}
