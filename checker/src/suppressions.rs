//! The file that silences known findings.

use std::path::Path;
use std::str::FromStr;

use nyuzi_isa::code_object::SourceFrame;
use serde::Deserialize;

use crate::finding::Finding;
use crate::kind::{Kind, ParseError};

const VERSION: u32 = 1;

/// Findings that are known, and are neither printed nor counted. It parses from TOML:
///
/// ```toml
/// version = 1
///
/// [[suppress]]
/// kind = "race"
/// kernel = "histogram"
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Suppressions(Vec<FindingPattern>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    version: Option<u32>,
    #[serde(default)]
    suppress: Vec<FindingPattern>,
}

/// Describes findings by some of `kind`, `kernel`, `variable`, `function`, `file` and `line`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FindingPattern {
    kind: Option<Kind>,
    kernel: Option<String>,
    variable: Option<String>,
    function: Option<String>,
    file: Option<String>,
    line: Option<u32>,
}

/// HSAIL's `&` and `%` may be left out.
fn is_same_name(a: &str, b: &str) -> bool {
    a.trim_start_matches(['&', '%']) == b.trim_start_matches(['&', '%'])
}

/// The variable that an object such as `rows[..]`, `bag.items` or `(*p)` belongs to.
fn outermost(object: &str) -> &str {
    let name = object.trim_start_matches(['(', '*']);
    name.split(['[', '.', '-', ')']).next().unwrap_or(name)
}

impl FindingPattern {
    /// Whether a finding has all that it states. The function, the file and the line must be those
    /// of one place: either access, or a call that leads there.
    pub fn matches(&self, finding: &Finding) -> bool {
        let has_name = |wanted: &Option<String>, name: &str| {
            (wanted.as_deref()).is_none_or(|wanted| is_same_name(wanted, name))
        };
        let is_place = |frame: &SourceFrame| {
            let file = Path::new(frame.file.as_deref().unwrap_or(""));
            has_name(&self.function, &frame.function)
                && self.file.as_ref().is_none_or(|it| file.ends_with(it))
                && self.line.is_none_or(|it| it == frame.line)
        };
        let mut frames = finding
            .trace
            .frames
            .iter()
            .chain(&finding.other_trace.frames);
        let variable = finding.buffer.as_deref().unwrap_or("");
        let names_place = self.function.is_some() || self.file.is_some() || self.line.is_some();
        self.kind.is_none_or(|it| it == finding.kind)
            && has_name(&self.kernel, &finding.kernel)
            && (has_name(&self.variable, variable) || has_name(&self.variable, outermost(variable)))
            && (!names_place || frames.any(is_place))
    }
}

/// Describes all findings of a kind.
impl From<Kind> for FindingPattern {
    fn from(kind: Kind) -> Self {
        Self {
            kind: Some(kind),
            ..Self::default()
        }
    }
}

/// As in `kind = "race", line = 7`.
impl std::fmt::Display for FindingPattern {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let names = [
            ("kind", self.kind.map(Kind::name)),
            ("kernel", self.kernel.as_deref()),
            ("variable", self.variable.as_deref()),
            ("function", self.function.as_deref()),
            ("file", self.file.as_deref()),
        ];
        let names = names
            .into_iter()
            .filter_map(|(key, it)| Some(format!("{key} = {:?}", it?)));
        let fields = Vec::from_iter(names.chain(self.line.map(|it| format!("line = {it}"))));
        formatter.write_str(&fields.join(", "))
    }
}

impl Suppressions {
    /// Whether one of them matches a finding.
    pub fn cover(&self, finding: &Finding) -> bool {
        self.0.iter().any(|it| it.matches(finding))
    }
}

impl FromStr for Suppressions {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let file: File =
            toml::from_str(text).map_err(|it| ParseError(it.to_string().trim_end().into()))?;
        if let Some(version) = file.version.filter(|&it| it != VERSION) {
            let problem =
                format!("it has version {version}, and this release reads version {VERSION}");
            return Err(ParseError(problem));
        }
        if file.suppress.contains(&FindingPattern::default()) {
            let problem = "a `[[suppress]]` without any field would silence every finding";
            return Err(ParseError(problem.into()));
        }
        Ok(Self(file.suppress))
    }
}
