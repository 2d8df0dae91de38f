//! Gathers findings, folded by what is wrong and where in the source, and tells of each new one.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::PathBuf;

use rustc_hash::FxHashMap;

use crate::finding::Finding;
use crate::kind::Kind;
use crate::suppressions::Suppressions;

/// What becomes of findings.
#[derive(Clone, Debug, Default)]
pub struct Reporting {
    /// Those that are ignored.
    pub suppressions: Suppressions,
    /// A file to which each is appended as a line of JSON.
    pub log: Option<PathBuf>,
}

impl Reporting {
    /// Prints and logs a finding, unless it is suppressed. Tells whether it was not.
    pub fn report(&self, finding: &Finding) -> bool {
        if self.suppressions.cover(finding) {
            return false;
        }
        host::print_error(&format!("check: {finding}\n"));
        if let Some(path) = &self.log {
            // One write keeps the line whole among those of other processes.
            let line = finding.to_json() + "\n";
            let file = OpenOptions::new().append(true).create(true).open(path);
            if let Err(error) = file.and_then(|mut it| it.write_all(line.as_bytes())) {
                host::print_error(&format!(
                    "nyuzi-hsa: cannot write {}: {error}\n",
                    path.display()
                ));
            }
        }
        true
    }
}

/// A race between two lines is one finding, whichever comes first.
type Key = (Kind, [u64; 2]);

/// Stands for a line of a file.
pub(crate) fn line_key(file: Option<&str>, line: u32) -> u64 {
    std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, (file, line))
}

fn key(kind: Kind, line: u64, other: Option<u64>) -> Key {
    let other = other.unwrap_or(line);
    (kind, [line.min(other), line.max(other)])
}

pub(crate) struct Findings {
    reporting: Reporting,
    all: Vec<Finding>,
    /// For each kernel with such a finding, its index in `all` unless it is suppressed.
    known: FxHashMap<Key, Vec<(String, Option<usize>)>>,
}

impl Findings {
    pub(crate) fn new(reporting: Reporting) -> Self {
        Self {
            reporting,
            all: Vec::new(),
            known: FxHashMap::default(),
        }
    }

    /// Counts a finding if it is known, which spares the caller its description.
    pub(crate) fn repeats(
        &mut self,
        kind: Kind,
        kernel: &str,
        line: u64,
        other: Option<u64>,
    ) -> bool {
        let mut known = self
            .known
            .get(&key(kind, line, other))
            .into_iter()
            .flatten();
        let Some(&(_, index)) = known.find(|it| it.0 == kernel) else {
            return false;
        };
        if let Some(index) = index {
            self.all[index].count += 1;
        }
        true
    }

    /// Tells whether it is new, and has been reported.
    pub(crate) fn add(&mut self, finding: Finding) -> bool {
        let file_of =
            |trace: &nyuzi_isa::code_object::SourceTrace| trace.frames.first()?.file.clone();
        let line = line_key(file_of(&finding.trace).as_deref(), finding.place.line);
        let other =
            (finding.other).map(|it| line_key(file_of(&finding.other_trace).as_deref(), it.line));
        let name = finding.kernel.clone() + &finding.partner;
        if self.repeats(finding.kind, &name, line, other) {
            return false;
        }
        let index = self.reporting.report(&finding).then_some(self.all.len());
        let known = self.known.entry(key(finding.kind, line, other));
        known.or_default().push((name, index));
        self.all.extend(index.map(|_| finding));
        index.is_some()
    }

    pub(crate) fn to_vec(&self) -> Vec<Finding> {
        self.all.clone()
    }
}
