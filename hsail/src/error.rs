//! The error of parsing or reading a module.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

/// Returns an error with a formatted message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)+).into());
        }
    };
}

/// Why a module was refused. For HSAIL text, `Display` shows the place in an excerpt.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    message: String,
    file: Option<String>,
    excerpt: Option<Excerpt>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Excerpt {
    line: usize,
    text: String,
    /// The bytes of `text` that are at fault.
    marked: Range<usize>,
}

impl Error {
    pub(crate) fn new(message: String) -> Self {
        Self(Box::new(Details {
            message,
            file: None,
            excerpt: None,
        }))
    }

    pub(crate) fn in_file(mut self, file: &str) -> Self {
        self.0.file = Some(file.to_owned());
        self
    }

    pub(crate) fn in_source(mut self, source: &str, span: Range<usize>) -> Self {
        let before = &source[..span.start];
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        let rest = &source[span.start..];
        let line_end = span.start + rest.find('\n').unwrap_or(rest.len());
        self.0.excerpt = Some(Excerpt {
            line: before.matches('\n').count() + 1,
            text: source[line_start..line_end].to_owned(),
            marked: span.start - line_start..span.end.min(line_end) - line_start,
        });
        self
    }

    /// The cause, without the place.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The name of the file, if one was given.
    pub fn file(&self) -> Option<&str> {
        self.0.file.as_deref()
    }

    /// The line in HSAIL text, from 1.
    pub fn line(&self) -> Option<usize> {
        Some(self.0.excerpt.as_ref()?.line)
    }

    /// The column in HSAIL text, in characters from 1.
    pub fn column(&self) -> Option<usize> {
        let excerpt = self.0.excerpt.as_ref()?;
        Some(excerpt.text[..excerpt.marked.start].chars().count() + 1)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(excerpt) = &self.0.excerpt else {
            if let Some(file) = self.file() {
                write!(f, "{file}: ")?;
            }
            return f.write_str(self.message());
        };
        let snippet = Snippet::source(excerpt.text.as_str())
            .path(self.file())
            .line_start(excerpt.line)
            .annotation(AnnotationKind::Primary.span(excerpt.marked.clone()));
        let report = Level::ERROR
            .no_name()
            .primary_title(self.message())
            .element(snippet);
        f.write_str(&Renderer::plain().render(&[report]))
    }
}

impl std::error::Error for Error {}

/// "a, b or c"
pub(crate) fn alternatives<T: fmt::Display>(values: impl IntoIterator<Item = T>) -> String {
    let mut words: Vec<_> = values.into_iter().map(|it| it.to_string()).collect();
    let last = words.pop().unwrap_or_default();
    if words.is_empty() {
        last
    } else {
        format!("{} or {last}", words.join(", "))
    }
}

/// The start of a text that may be too long for a message, or even for memory.
pub(crate) fn abbreviated(text: impl fmt::Display) -> String {
    const LENGTH: usize = 120;

    struct Start(String);

    impl fmt::Write for Start {
        fn write_str(&mut self, piece: &str) -> fmt::Result {
            let fits = piece.floor_char_boundary(LENGTH - self.0.len());
            self.0.push_str(&piece[..fits]);
            if fits == piece.len() {
                Ok(())
            } else {
                Err(fmt::Error)
            }
        }
    }

    let mut start = Start(String::new());
    match fmt::write(&mut start, format_args!("{text}")) {
        Ok(()) => start.0,
        Err(_) => start.0 + "...",
    }
}
