//! `.include` and `.incbin`.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::lexer::{self, Cursor, Statement, Token};
use super::sources::decode;
use super::{Assembler, MAX_IMAGE_BYTES, MAX_NESTING, MAX_SOURCE_BYTES, Parsed};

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
        let beside = self.sources.file_at(span.start).path.parent();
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
