//! The files that describe tests.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use hsa_runtime::{Check, FindingPattern};
use serde::Deserialize;

use crate::files;

const VERSION: u32 = 1;
pub(super) const SUFFIX: &str = ".test.toml";

/// The contents of one file.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Suite {
    #[serde(rename = "version")]
    _version: u32,
    files: Option<Vec<PathBuf>>,
    case: Vec<Case>,
}

/// One dispatch, and what must come of it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Case {
    pub(super) name: String,
    #[serde(default)]
    pub(super) files: Vec<PathBuf>,
    pub(super) kernel: Option<String>,
    pub(super) grid: Option<Several<u32>>,
    pub(super) group: Option<Several<u32>>,
    #[serde(default)]
    pub(super) group_memory: u32,
    #[serde(default)]
    pub(super) exact_addresses: bool,
    #[serde(default)]
    pub(super) args: BTreeMap<String, Several<Scalar>>,
    #[serde(default)]
    pub(super) expect: BTreeMap<String, Several<Scalar>>,
    #[serde(default)]
    pub(super) tolerance: f64,
    pub(super) error: Option<Several<String>>,
    pub(super) finding: Option<toml::Value>,
    pub(super) timeout: Option<f64>,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "this needs one value of its kind, or a list of them"
)]
pub(super) enum Several<T> {
    One(T),
    Many(Vec<T>),
}

#[derive(Deserialize)]
#[serde(untagged)]
pub(super) enum Scalar {
    Signed(i64),
    Unsigned(u64),
    Float(f64),
    Text(String),
}

impl Case {
    /// The findings that it expects. Each is the name of a kind, or a table that says more.
    pub(super) fn findings(&self) -> Result<Vec<FindingPattern>> {
        let values = match &self.finding {
            Some(toml::Value::Array(values)) => values,
            one => one.as_slice(),
        };
        let pattern = |value: &toml::Value| match value {
            toml::Value::String(_) => value.clone().try_into::<Check>().map(FindingPattern::from),
            _ => value.clone().try_into(),
        };
        let patterns: Result<_, _> = values.iter().map(pattern).collect();
        patterns.map_err(|error| anyhow!("`finding`: {}", error.message()))
    }
}

impl<T> Several<T> {
    pub(super) fn as_slice(&self) -> &[T] {
        match self {
            Self::One(value) => std::slice::from_ref(value),
            Self::Many(values) => values,
        }
    }
}

/// Prints as the value of an `--arg`.
impl fmt::Display for Several<Scalar> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = |value: &Scalar| match value {
            Scalar::Signed(number) => number.to_string(),
            Scalar::Unsigned(number) => number.to_string(),
            Scalar::Float(number) => format!("{number:?}"),
            Scalar::Text(text) => text.clone(),
        };
        f.write_str(&Vec::from_iter(self.as_slice().iter().map(text)).join(","))
    }
}

/// The test files in a folder and below it, in order; or the path itself, if it is a file.
pub(super) fn find(path: &Path) -> Result<Vec<PathBuf>> {
    let unreadable = || format!("cannot read {}", path.display());
    if !path.metadata().with_context(unreadable)?.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut found = Vec::new();
    for entry in path.read_dir().with_context(unreadable)? {
        let entry = entry.with_context(unreadable)?;
        // A link to a folder is not followed, as it could lead in a circle.
        if entry.file_type().with_context(unreadable)?.is_dir() {
            found.extend(find(&entry.path())?);
        } else if without_suffix(&entry.file_name().to_string_lossy(), SUFFIX).is_some() {
            found.push(entry.path());
        }
    }
    found.sort();
    Ok(found)
}

/// The cases of a file, each with the paths of its modules.
pub(super) fn read(path: &Path) -> Result<Vec<Case>> {
    let text = String::from_utf8(files::read_program(path)?.1).context("it is not UTF-8 text")?;
    check_version(&text)?;
    let Suite {
        files, mut case, ..
    } = toml::from_str(&text)?;
    ensure!(!case.is_empty(), "it has no case");
    let shared = files.unwrap_or_else(|| vec![namesake(path)]);
    for case in &mut case {
        let own = if case.files.is_empty() {
            &shared
        } else {
            &case.files
        };
        case.files = own.iter().map(|file| path.with_file_name(file)).collect();
    }
    Ok(case)
}

/// `name` without `suffix`, if it ends with that in capitals or small letters.
fn without_suffix<'n>(name: &'n str, suffix: &str) -> Option<&'n str> {
    let (stem, end) = name.split_at_checked(name.len().checked_sub(suffix.len())?)?;
    end.eq_ignore_ascii_case(suffix).then_some(stem)
}

/// The name of the HSAIL or OpenCL C file that goes with a test file, in any case of its letters.
fn namesake(path: &Path) -> PathBuf {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let stem = without_suffix(&name, SUFFIX).or(without_suffix(&name, ".toml"));
    let wanted = ["hsail", "cl"].map(|extension| format!("{}.{extension}", stem.unwrap_or(&name)));
    if let Some(exact) = wanted.iter().find(|it| path.with_file_name(it).exists()) {
        return exact.into();
    }
    let entries = path.with_file_name(".").read_dir().into_iter().flatten();
    let mut neighbours: Vec<_> = entries.flatten().map(|it| it.file_name()).collect();
    neighbours.sort();
    let neighbour = |name| neighbours.iter().find(|it| it.eq_ignore_ascii_case(name));
    match wanted.iter().find_map(neighbour) {
        Some(found) => found.into(),
        None => wanted[0].as_str().into(),
    }
}

/// Comes first, as another version may have other keys.
fn check_version(text: &str) -> Result<()> {
    #[derive(Deserialize)]
    struct Header {
        version: Option<u32>,
    }
    let version = toml::from_str::<Header>(text)?.version;
    let version = version.with_context(|| format!("it must begin with `version = {VERSION}`"))?;
    ensure!(
        version == VERSION,
        "it has version {version}, but this program reads version {VERSION}"
    );
    Ok(())
}
