//! A finding, as text and as JSON.

use std::fmt;

use nyuzi_isa::code_object::SourceTrace;
use serde_json::{Value, json};

use crate::kind::Kind;

const JSON_VERSION: u32 = 1;

/// Something that is wrong with a kernel. The fields tell of the first time that it happened.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// What is wrong.
    pub kind: Kind,
    /// The kernel's name, or that of the host's command or call.
    pub kernel: String,
    /// Who did it, and where. What the host does has line 0.
    pub place: Place,
    /// The earlier access of a race, a work-item at another barrier, or the use of an uninitialized value.
    pub other: Option<Place>,
    /// The file and the column of [`Self::place`], and the inlined calls that lead there.
    pub trace: SourceTrace,
    /// The same for [`Self::other`].
    pub other_trace: SourceTrace,
    /// The text of [`Self::place`]'s line, if that is known.
    pub source_line: Option<String>,
    /// The same for [`Self::other`].
    pub other_source_line: Option<String>,
    /// The argument, variable or segment, if it concerns memory that has a name.
    pub buffer: Option<String>,
    /// What happened, in a line or two.
    pub details: String,
    /// How often it has happened at these lines.
    pub count: u64,
    /// The name of the other command of a race between two.
    pub(crate) partner: String,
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

/// In the place of what the host does.
const NO_PROBE: u32 = u32::MAX;

/// A work-item's id, as in `(3, 0, 0)`.
pub(crate) fn id_text([x, y, z]: [u32; 3]) -> String {
    format!("({x}, {y}, {z})")
}

impl Finding {
    /// One that has no place in a kernel. It is unstable.
    #[doc(hidden)]
    pub fn of_host(kind: Kind, name: &str, details: String) -> Self {
        Self {
            kind,
            kernel: name.into(),
            place: Place {
                work_item: [0; 3],
                line: 0,
                probe: NO_PROBE,
            },
            other: None,
            trace: SourceTrace::default(),
            other_trace: SourceTrace::default(),
            source_line: None,
            other_source_line: None,
            buffer: None,
            details,
            count: 1,
            partner: String::new(),
        }
    }

    /// A JSON object on one line, as the manual's page on checks describes it.
    pub fn to_json(&self) -> String {
        let place = |place: Place, trace: &SourceTrace, source_line: &Option<String>| {
            let frames = trace.frames.iter().map(|it| {
                json!({ "function": it.function, "file": it.file, "line": it.line, "column": it.column })
            });
            json!({
                "work_item": place.work_item,
                "line": place.line,
                "source": source_line,
                "frames": Value::from_iter(frames),
            })
        };
        let own = Some(self.place).filter(|it| it.probe != NO_PROBE);
        let object = json!({
            "version": JSON_VERSION,
            "kind": self.kind.name(),
            "kernel": self.kernel.trim_start_matches('&'),
            "variable": self.buffer,
            "details": self.details,
            "place": own.map(|it| place(it, &self.trace, &self.source_line)),
            "other": self.other.map(|it| place(it, &self.other_trace, &self.other_source_line)),
        });
        object.to_string()
    }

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
        match (kind, self.place.probe) {
            (Kind::Api, _) => write!(formatter, "{kind} of {kernel}")?,
            (_, NO_PROBE) => write!(formatter, "{kind} in {kernel}")?,
            _ => write!(
                formatter,
                "{kind} in kernel {kernel}, line {}",
                self.place.line
            )?,
        }
        for line in self.details.lines() {
            write!(formatter, "\n  {line}")?;
        }
        let mut show = |lead: &str, line: u32, trace: &SourceTrace, text: &Option<String>| {
            if trace.is_informative() {
                write!(formatter, "\n  {lead} {trace}")?;
            }
            text.iter()
                .try_for_each(|text| write!(formatter, "\n  {line:>5} | {text}"))
        };
        show("in", self.place.line, &self.trace, &self.source_line)?;
        let Some(other) = self
            .other
            .filter(|it| it.line != self.place.line || self.other_trace != self.trace)
        else {
            return Ok(());
        };
        let lead = if *kind == Kind::Uninitialized {
            "used in"
        } else {
            "the other in"
        };
        let is_shown = other.line == self.place.line && self.other_source_line == self.source_line;
        let text = self.other_source_line.clone().filter(|_| !is_shown);
        show(lead, other.line, &self.other_trace, &text)
    }
}
