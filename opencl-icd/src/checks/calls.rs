//! Tells the user of API calls that fail.

use std::hash::{DefaultHasher, Hash, Hasher};

use host::{Mutex, PerProcess};
use hsa_runtime::{Check, Finding};
use rustc_hash::FxHashSet;

use crate::device::PLATFORM;
use crate::status::Failure;

/// After so many different reports all are forgotten. To repeat one is better than to drop one.
const MAX_REMEMBERED: usize = 1 << 14;

/// The hashes of the reports that have been printed, since a reason may be of any length.
static PRINTED: PerProcess<Mutex<FxHashSet<u64>>> = PerProcess::new();

/// Prints why a call has failed, if checks are on and that has not been printed before. It is only a
/// warning, since correct programs probe for errors.
pub(crate) fn report_failed_call(function: &str, failure: &Failure) {
    if !PLATFORM.instruments.checks.contains(Check::Api) {
        return;
    }
    let status = failure.status();
    let reason = escape_controls(failure.reason());
    let finding = Finding::of_host(Check::Api, function, format!("it gives {status}\n{reason}"));
    if is_new(&finding.to_string()) {
        PLATFORM.instruments.reporting().report(&finding);
    }
}

/// Remembers a report, and tells whether this is the first time.
fn is_new(report: &str) -> bool {
    let mut hasher = DefaultHasher::new();
    report.hash(&mut hasher);
    let hash = hasher.finish();
    let mut printed = PRINTED.get().lock();
    if printed.len() == MAX_REMEMBERED && !printed.contains(&hash) {
        printed.clear();
    }
    printed.insert(hash)
}

/// Reasons quote the program's names and options, which must not steer the terminal.
fn escape_controls(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if character.is_control() {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped
}
