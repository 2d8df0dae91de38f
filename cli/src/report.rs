//! Results on standard output, as text or JSON.

use std::io::{self, Write};
use std::time::Duration;

use anyhow::{Context, Result};
use hsa_runtime::{Mode, Platform, Statistics};
use serde_json::{Value, json};

use crate::progress::Finished;

/// Raised when a field of the JSON output goes away or changes its meaning.
const JSON_VERSION: u32 = 1;

/// Returns false if the reader has closed the pipe, as `head` does. That is no error.
pub(crate) fn write(bytes: &[u8]) -> Result<bool> {
    let mut out = io::stdout().lock();
    match out.write_all(bytes).and_then(|()| out.flush()) {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        Err(error) => Err(error).context("cannot write to standard output"),
    }
}

pub(crate) fn print(text: &str) -> Result<()> {
    write(text.as_bytes()).map(drop)
}

/// Prints to standard error, if anybody listens.
pub(crate) fn note(text: &str) {
    _ = io::stderr().write_all(text.as_bytes());
}

/// Prints an object, with the fields that every report has.
pub(crate) fn print_json(platform: &Platform, mode: Mode, fields: Value) -> Result<()> {
    print_versioned(mode, merged(json!({ "platform": platform }), fields))
}

pub(crate) fn print_json_of_platforms(
    platforms: &[Platform],
    mode: Mode,
    fields: Value,
) -> Result<()> {
    print_versioned(mode, merged(json!({ "platforms": platforms }), fields))
}

fn print_versioned(mode: Mode, fields: Value) -> Result<()> {
    let common = json!({ "version": JSON_VERSION, "mode": mode });
    print(&format!("{:#}\n", merged(common, fields)))
}

/// The fields of two objects.
pub(crate) fn merged(mut first: Value, second: Value) -> Value {
    if let (Value::Object(first), Value::Object(second)) = (&mut first, second) {
        first.extend(second);
    }
    first
}

/// The share of the vector instructions' lanes that were enabled.
fn lane_utilisation(statistics: &Statistics) -> Option<f64> {
    let lanes = statistics.vector_instructions as f64 * nyuzi_isa::LANES as f64;
    (lanes > 0.0).then(|| statistics.enabled_lanes as f64 / lanes)
}

impl Finished {
    pub(crate) const HEADINGS: [&str; 3] = ["instructions", "lane utilisation", "host time"];

    /// The text under each of [`Self::HEADINGS`].
    pub(crate) fn cells(&self) -> [String; 3] {
        [
            count(self.statistics.instructions),
            percent(lane_utilisation(&self.statistics)),
            time(self.elapsed),
        ]
    }

    pub(crate) fn to_json(&self) -> Value {
        let mut fields = json!({
            "instructions": self.statistics.instructions,
            "vector_instructions": self.statistics.vector_instructions,
            "wavefronts": self.statistics.wavefronts,
            "lane_utilisation": lane_utilisation(&self.statistics),
            "host_seconds": self.elapsed.as_secs_f64(),
        });
        if let Some(timing) = crate::timing::to_json(&self.statistics) {
            fields["timing"] = timing;
        }
        fields
    }
}

pub(crate) fn percent(share: Option<f64>) -> String {
    share.map_or("-".into(), |share| format!("{:.1}%", 100.0 * share))
}

pub(crate) fn count(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

fn time(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds @ 10.0.. => format!("{seconds:.1} s"),
        seconds => format!("{:.2} ms", 1000.0 * seconds),
    }
}

/// Sizes as in `640x480`.
pub(crate) fn extent(sizes: &[impl ToString]) -> String {
    let sizes: Vec<_> = sizes.iter().map(ToString::to_string).collect();
    sizes.join("x")
}

/// Lines up the cells of `rows`: the first `text_columns` to the left, and the rest to the right.
pub(crate) fn table(rows: &[Vec<String>], text_columns: usize) -> String {
    let width = |column: usize| {
        let cells = rows.iter().filter_map(|row| row.get(column));
        cells.map(|cell| cell.chars().count()).max().unwrap_or(0)
    };
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let widths: Vec<_> = (0..columns).map(width).collect();
    let pad = |(column, cell): (usize, &String)| match widths[column] {
        width if column < text_columns => format!("{cell:<width$}  "),
        width => format!("{cell:>width$}  "),
    };
    let line = |row: &Vec<String>| {
        let line: String = row.iter().enumerate().map(pad).collect();
        format!("{}\n", line.trim_end())
    };
    rows.iter().map(line).collect()
}
