//! Which file, line and column each instruction comes from, and through which inlined calls.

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

    /// The line that stands for a position where no file is shown: code from an included file
    /// counts for the line that calls it.
    pub fn plain_line(&self, position: u32) -> u32 {
        let own_file = self.frames(position).last().map(|frame| frame.file);
        let is_hsail =
            |file: u32| matches!(self.files.get(file as usize), Some(SourceFile::Module(_)));
        let mut frames = self.frames(position);
        let frame = frames.find(|frame| Some(frame.file) == own_file || is_hsail(frame.file));
        frame.map_or(0, |frame| frame.line)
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
