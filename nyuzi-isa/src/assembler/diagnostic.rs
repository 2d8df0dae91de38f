//! Mistakes in the source, and how they are shown.

use std::path::{Path, PathBuf};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use super::sources::{GAP, Sources};

/// Assembly stops after this many.
const MAX_MISTAKES: usize = 20;

/// Byte offsets that count through all [`Sources`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Span {
    pub(super) start: u32,
    pub(super) end: u32,
}

impl Span {
    pub(super) fn new(start: usize, end: usize) -> Self {
        Self {
            start: start as u32,
            end: end as u32,
        }
    }

    /// From here to the end of `last`. A macro's argument may lie far away, and is then left out.
    pub(super) fn to(self, last: Self) -> Self {
        match last.start.checked_sub(self.end) {
            Some(0..GAP) => Self {
                end: last.end,
                ..self
            },
            _ => self,
        }
    }

    pub(super) fn mistake(self, message: impl ToString) -> Mistake {
        Mistake {
            span: self,
            message: message.to_string(),
        }
    }
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Mistake {
    span: Span,
    message: String,
}

#[derive(Default)]
pub(super) struct Mistakes(Vec<Mistake>);

impl Mistakes {
    pub(super) fn note<T>(&mut self, result: Result<T, Mistake>) -> Option<T> {
        if self.are_too_many() {
            return result.ok();
        }
        result.map_err(|mistake| self.0.push(mistake)).ok()
    }

    pub(super) fn are_too_many(&self) -> bool {
        self.0.len() >= MAX_MISTAKES
    }

    pub(super) fn into_result(mut self, sources: &Sources) -> Result<(), AssembleError> {
        if self.0.is_empty() {
            return Ok(());
        }
        self.0.sort();
        self.0.dedup();
        let show = |mistake| show(mistake, sources);
        let (diagnostics, excerpts): (_, Vec<_>) = self.0.into_iter().map(show).unzip();
        Err(AssembleError {
            diagnostics,
            rendered: excerpts.join("\n\n"),
        })
    }
}

fn show(Mistake { span, message }: Mistake, sources: &Sources) -> (Diagnostic, String) {
    let file = sources.file_at(span.start);
    let text = &file.text;
    let start = span.start as usize - file.start;
    let line_start = text[..start].rfind('\n').map_or(0, |newline| newline + 1);
    let excerpt = text[line_start..].lines().next().unwrap_or("");
    let within = |offset: u32| (offset as usize - file.start - line_start).min(excerpt.len());
    let diagnostic = Diagnostic {
        file: file.path.clone(),
        line: text[..start].matches('\n').count() + 1,
        column: text[line_start..start].chars().count() + 1,
        message,
    };
    let snippet = Snippet::source(excerpt)
        .line_start(diagnostic.line)
        .path(file.path.to_string_lossy())
        .annotation(AnnotationKind::Primary.span(within(span.start)..within(span.end)));
    let title = Level::ERROR.primary_title(&diagnostic.message);
    let rendered = Renderer::plain().render(&[title.element(snippet)]);
    (diagnostic, rendered)
}

/// One mistake in assembly source.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// Its file, which may be an included one.
    pub file: PathBuf,
    /// Its line, counted from 1.
    pub line: usize,
    /// Its column in characters, counted from 1.
    pub column: usize,
    /// What is wrong.
    pub message: String,
}

/// The mistakes in a program. It prints each after `error:`, with its place and an excerpt.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{rendered}")]
pub struct AssembleError {
    diagnostics: Vec<Diagnostic>,
    rendered: String,
}

impl AssembleError {
    pub(super) fn whole_file(path: &Path, message: &str) -> Self {
        Self {
            diagnostics: vec![Diagnostic {
                file: path.to_owned(),
                line: 1,
                column: 1,
                message: message.into(),
            }],
            rendered: format!("error: {}: {message}", path.display()),
        }
    }

    /// Up to 20 mistakes, in the order of the source.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }
}
