//! Findings, folded by what is wrong and where in the source.

use std::fmt;

use nyuzi_isa::code_object::SourceTrace;
use rustc_hash::FxHashMap;

use crate::kind::Kind;

/// Something that is wrong with a kernel. The fields tell of the first time that it happened.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// What is wrong.
    pub kind: Kind,
    /// The kernel's name.
    pub kernel: String,
    /// Who did it, and where.
    pub place: Place,
    /// The earlier access of a race, or a work-item at another barrier.
    pub other: Option<Place>,
    /// The file and the column of [`Self::place`], and the inlined calls that lead there.
    pub trace: SourceTrace,
    /// The same for [`Self::other`].
    pub other_trace: SourceTrace,
    /// The argument, variable or segment, if it concerns memory that has a name.
    pub buffer: Option<String>,
    /// What happened, in a line or two.
    pub details: String,
    /// How often it has happened at these lines.
    pub count: u64,
}

/// A work-item at a line of source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// Its absolute id.
    pub work_item: [u32; 3],
    /// The line.
    pub line: u32,
    /// The number of the probe there.
    pub(crate) probe: u32,
}

/// A work-item's id, as in `(3, 0, 0)`.
pub(crate) fn id_text([x, y, z]: [u32; 3]) -> String {
    format!("({x}, {y}, {z})")
}

impl Finding {
    /// How many there are and how often they happened, unless there are none.
    pub fn summary(findings: &[Self]) -> Option<String> {
        let problems = match findings.len() {
            0 => return None,
            1 => "1 problem".to_owned(),
            count => format!("{count} problems"),
        };
        Some(
            match findings.iter().map(|finding| finding.count).sum::<u64>() {
                1 => format!("the checks found {problems}"),
                times => format!("the checks found {problems}, {times} times in all"),
            },
        )
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kind, kernel, .. } = self;
        write!(
            formatter,
            "{kind} in kernel {kernel}, line {}",
            self.place.line
        )?;
        for line in self.details.lines() {
            write!(formatter, "\n  {line}")?;
        }
        if self.trace.is_informative() {
            write!(formatter, "\n  in {}", self.trace)?;
        }
        if self.other_trace.is_informative() && self.other_trace != self.trace {
            write!(formatter, "\n  the other in {}", self.other_trace)?;
        }
        Ok(())
    }
}

/// A race between two lines is one finding, whichever comes first.
type Key = (Kind, [u32; 2]);

fn key(kind: Kind, line: u32, other: Option<u32>) -> Key {
    let other = other.unwrap_or(line);
    (kind, [line.min(other), line.max(other)])
}

#[derive(Default)]
pub(crate) struct Findings {
    all: Vec<Finding>,
    indices: FxHashMap<Key, Vec<usize>>,
}

impl Findings {
    /// Counts a finding if it is known, which spares the caller its description.
    pub(crate) fn repeats(
        &mut self,
        kind: Kind,
        kernel: &str,
        line: u32,
        other: Option<u32>,
    ) -> bool {
        let mut indices = self
            .indices
            .get(&key(kind, line, other))
            .into_iter()
            .flatten();
        let known = indices.find(|&&index| self.all[index].kernel == kernel);
        known.map(|&index| self.all[index].count += 1).is_some()
    }

    pub(crate) fn add(&mut self, finding: Finding) {
        let line = finding.place.line;
        let other = finding.other.map(|it| it.line);
        if !self.repeats(finding.kind, &finding.kernel, line, other) {
            host::print_error(&format!("check: {finding}\n"));
            let indices = self.indices.entry(key(finding.kind, line, other));
            indices.or_default().push(self.all.len());
            self.all.push(finding);
        }
    }

    pub(crate) fn to_vec(&self) -> Vec<Finding> {
        self.all.clone()
    }
}
