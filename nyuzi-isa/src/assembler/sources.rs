//! The files that a program is made of, and `.include` and `.incbin`, which add to them.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::lexer::{self, Cursor, Statement, Token};
use super::{Assembler, MAX_IMAGE_BYTES, MAX_NESTING, MAX_SOURCE_BYTES, Parsed, Span};

/// Unused offsets after each file, so that no span reaches from one file into the next.
const GAP: usize = Span::LONGEST_GAP as usize;

pub(super) struct SourceFile {
    pub(super) path: PathBuf,
    pub(super) text: String,
    /// A [`Span`] counts through all files, and has this offset at the start of this one.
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

    pub(super) fn file_of(&self, span: Span) -> &SourceFile {
        let later = (self.0).partition_point(|file| file.start <= span.start as usize);
        &self.0[later - 1]
    }

    fn add(&mut self, path: PathBuf, text: String) -> Result<&SourceFile, &'static str> {
        let last = &self.0[self.0.len() - 1];
        let start = last.start + last.text.len() + GAP;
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

impl Assembler<'_> {
    /// `.include "file"`
    pub(super) fn include(&mut self, cursor: &mut Cursor, depth: usize) -> Parsed {
        let span = cursor.here();
        let (path, contents) = self.read_named_file(cursor, MAX_SOURCE_BYTES as u64)?;
        cursor.finish()?;
        if depth == MAX_NESTING {
            let problem =
                format!("this nests more than {MAX_NESTING} deep; does it include itself?");
            return Err(span.mistake(problem));
        }
        let file = decode(&contents).and_then(|text| self.sources.add(path, text));
        let file = file.map_err(|problem| span.mistake(problem))?;
        let statements = lexer::statements(&file.text, file.start, &mut self.mistakes);
        // A macro that the file defines outlives this call, so its tokens must own their text.
        let owned = |token: Token| Token {
            text: Cow::Owned(token.text.into_owned()),
            ..token
        };
        let statements: Vec<Statement> = (statements.into_iter())
            .map(|statement| statement.into_iter().map(owned).collect())
            .collect();
        self.block(&statements, depth + 1);
        Ok(())
    }

    /// `.incbin "file"[, skip[, count]]`
    pub(super) fn include_bytes(&mut self, cursor: &mut Cursor) -> Parsed {
        let span = cursor.here();
        let (_, contents) = self.read_named_file(cursor, MAX_IMAGE_BYTES)?;
        let length = contents.len();
        // Bytes that are skipped count too, which bounds the time that a repetition can take.
        self.binary_bytes += length as u64;
        if self.binary_bytes > MAX_IMAGE_BYTES {
            return Err(span.mistake("the files of `.incbin` are beyond the limit of 64 MiB"));
        }
        let skip = self.program.optional(cursor, 4)?.unwrap_or(0);
        let count = self.program.optional(cursor, 4)?;
        cursor.finish()?;
        let end = count.map_or(length as i64, |count| skip + count);
        let outside = || span.mistake(format!("the file has only {length} bytes"));
        let bytes = contents
            .get(skip as usize..end as usize)
            .ok_or_else(outside)?;
        self.program.emit(bytes, 1, span)
    }

    /// Finds the file that the next string names, and reads at most one byte more than `limit`.
    fn read_named_file(&mut self, cursor: &mut Cursor, limit: u64) -> Parsed<(PathBuf, Vec<u8>)> {
        let span = cursor.here();
        let name = String::from_utf8_lossy(&cursor.string()?).into_owned();
        let Some(folders) = self.include_folders else {
            return Err(span.mistake("`assemble` reads no files; use `assemble_with`"));
        };
        let beside = self.sources.file_of(span).path.parent();
        let mut candidates = (beside.into_iter())
            .chain(folders.iter().map(PathBuf::as_path))
            .chain([Path::new("")])
            .map(|folder| folder.join(&name));
        let path = candidates.find(|path| path.is_file()).ok_or_else(|| {
            span.mistake(format!(
                "there is no file `{name}` beside this one, in an include folder or in the current one"
            ))
        })?;
        let mut contents = Vec::new();
        File::open(&path)
            .and_then(|file| file.take(limit + 1).read_to_end(&mut contents))
            .map_err(|error| span.mistake(format!("cannot read {}: {error}", path.display())))?;
        self.included.insert(path.clone());
        Ok((path, contents))
    }
}
