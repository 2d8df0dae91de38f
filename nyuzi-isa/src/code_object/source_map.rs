//! Which file, line and column each instruction comes from, and through which inlined calls.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Leads from code and probes to positions in the source. Each `u32` without a unit is an index
/// into one of its lists. The map of a code object that was stored without one is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SourceMap {
    /// The files that positions lie in.
    pub files: Vec<SourceFile>,
    /// The names of functions. One is empty if the name is not known.
    pub functions: Vec<String>,
    /// Each comes after the call that it was inlined at.
    pub positions: Vec<SourcePosition>,
    /// In order, each offset in the image at which the position changes, and the position from there.
    pub spans: Vec<(u32, Option<u32>)>,
    /// The position of each probe, if the code has any.
    pub probes: Vec<Option<u32>>,
    /// The text of each file, once a tool that shows it has read it. It is never stored.
    #[serde(skip)]
    pub texts: Vec<Option<String>>,
}

/// What the lines of a [`SourcePosition`] count in.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SourceFile {
    /// The file that a `loc` directive names.
    Path(String),
    /// The HSAIL of the code object's module with this index.
    Module(u32),
}

/// A line and column of a function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SourcePosition {
    /// Its file.
    pub file: u32,
    /// Its function.
    pub function: u32,
    /// From 1.
    pub line: u32,
    /// From 1; or 0 if it is not known.
    pub column: u32,
    /// The position of the call, if the function was inlined.
    pub inlined_at: Option<u32>,
}

impl SourceMap {
    /// Whether it knows no position.
    pub fn is_empty(&self) -> bool {
        self.positions.is_empty()
    }

    /// The position of the instruction at `offset` in the image.
    pub fn position_at(&self, offset: u32) -> Option<u32> {
        let after = self.spans.partition_point(|&(start, _)| start <= offset);
        self.spans[..after].last()?.1
    }

    /// A position, and then the calls that it was inlined at, from the innermost outwards.
    pub fn frames(&self, position: u32) -> impl Iterator<Item = &SourcePosition> {
        let get = |index: u32| self.positions.get(index as usize);
        std::iter::successors(get(position), move |inner| get(inner.inlined_at?))
    }

    /// The frame that a profile counts a position for: code from another file counts for the line
    /// that calls it.
    pub fn main_frame(&self, position: u32) -> Option<&SourcePosition> {
        let own_file = self.frames(position).last()?.file;
        let mut frames = self.frames(position);
        frames.find(|frame| frame.file == own_file || self.path(frame.file).is_none())
    }

    /// The name of a file, unless it stands for a module's HSAIL.
    pub fn path(&self, file: u32) -> Option<&str> {
        match self.files.get(file as usize)? {
            SourceFile::Path(path) => Some(path),
            SourceFile::Module(_) => None,
        }
    }

    /// The [frames](Self::frames) of a position, by name.
    pub fn trace(&self, position: Option<u32>) -> SourceTrace {
        let name = |frame: &SourcePosition| SourceFrame {
            function: self
                .functions
                .get(frame.function as usize)
                .cloned()
                .unwrap_or_default(),
            file: self.path(frame.file).map(str::to_owned),
            line: frame.line,
            column: frame.column,
        };
        let frames = position.into_iter().flat_map(|it| self.frames(it));
        SourceTrace {
            frames: frames.map(name).collect(),
        }
    }

    /// Whether each index leads to an entry, and no call is inlined at itself.
    pub(super) fn is_intact(&self) -> bool {
        let is_position =
            |index: &Option<u32>, end: usize| index.is_none_or(|it| (it as usize) < end);
        let are_whole = self.positions.iter().enumerate().all(|(index, position)| {
            (position.file as usize) < self.files.len()
                && (position.function as usize) < self.functions.len()
                && is_position(&position.inlined_at, index)
        });
        let mut used = self.spans.iter().map(|span| &span.1).chain(&self.probes);
        are_whole
            && used.all(|index| is_position(index, self.positions.len()))
            && self.spans.is_sorted_by_key(|span| span.0)
    }
}

/// Where code lies in the source, and the inlined calls that lead there.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceTrace {
    /// From the innermost outwards. There is none if the code object has no source map.
    pub frames: Vec<SourceFrame>,
}

/// One function of a [`SourceTrace`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceFrame {
    /// Its name, which is empty if that is not known.
    pub function: String,
    /// The file, unless the line is one of HSAIL.
    pub file: Option<String>,
    /// From 1.
    pub line: u32,
    /// From 1; or 0 if it is not known.
    pub column: u32,
}

impl SourceTrace {
    /// Whether it says more than the number of a line of HSAIL does.
    pub fn is_informative(&self) -> bool {
        self.frames.len() > 1 || self.frames.iter().any(|frame| frame.file.is_some())
    }
}

/// As in `pick at util.h:3:12, called from blur at blur.cl:9:5`.
impl fmt::Display for SourceTrace {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let frames: Vec<_> = self.frames.iter().map(SourceFrame::to_string).collect();
        formatter.write_str(&frames.join(", called from "))
    }
}

/// Control characters in a name become spaces, as a terminal or an assembler would obey them.
impl fmt::Display for SourceFrame {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = match (&self.file, self.column) {
            (None, _) => format!("line {}", self.line),
            (Some(file), 0) => format!("{file}:{}", self.line),
            (Some(file), column) => format!("{file}:{}:{column}", self.line),
        };
        if !self.function.is_empty() {
            text = format!("{} at {text}", self.function);
        }
        formatter.write_str(&text.replace(char::is_control, " "))
    }
}
