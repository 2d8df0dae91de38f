//! The top of the page: a table of the kernels, when each ran, and the advice for all together.

use std::fmt::Write;
use std::ops::Range;

use super::{advice, escaped, row};
use crate::Profile;
use crate::figures::{duration, share};
use crate::kernel::KernelProfile;

/// The timeline's width. Packets that lie closer than one of its units are drawn as one.
const UNITS: f64 = 1000.0;

/// `kernels` are in the order of their sections.
pub(super) fn section(profile: &Profile, kernels: &[&KernelProfile]) -> String {
    let times = &profile.times;
    if times.is_empty() {
        return String::new();
    }
    let mut html = format!("<h1>{}</h1>\n", times.headline());
    for remark in times.remarks() {
        _ = writeln!(html, "<p class=\"setting\">{remark}</p>");
    }
    let lines = times.cells();
    let end = duration(times.elapsed().seconds());
    _ = writeln!(
        html,
        "<table class=\"overview\"><tr>{}<th class=\"axis\"><span>0</span>timeline<span>{end}</span>",
        row("th", &lines[0], &[0])
    );
    let mut spans = vec![Vec::new(); times.rows.len()];
    let position =
        |time: axi::Time| UNITS * share(time.picoseconds(), times.elapsed().picoseconds());
    for (index, span) in &profile.spans {
        spans[*index].push(position(span.start)..position(span.end));
    }
    for (cells, index) in lines[1..].iter().zip(times.ranking()) {
        let name = &times.rows[index].name;
        let label = match kernels.iter().position(|it| it.bare_name() == name) {
            Some(number) => format!("<a href=\"#kernel-{number}\">{}</a>", escaped(name)),
            None => escaped(name),
        };
        let figures = row("td", &cells[1..], &[]);
        let timeline = strip(&spans[index]);
        _ = writeln!(
            html,
            "<tr><td>{label}{figures}<td class=\"wide\">{timeline}"
        );
    }
    if let [_, _, _, .., sums] = &lines[..] {
        _ = writeln!(html, "<tr class=\"sums\">{}<td>", row("td", sums, &[0]));
    }
    html += "</table>\n";
    if profile.has_one_platform() {
        html += &advice(&profile.trials, times.elapsed());
    }
    html
}

/// A bar for each span. They come in the order of their ends.
fn strip(spans: &[Range<f64>]) -> String {
    let mut joined: Vec<Range<f64>> = Vec::new();
    for span in spans {
        match joined.last_mut() {
            Some(last) if span.start < last.end + 1.0 => {
                *last = last.start.min(span.start)..span.end
            }
            _ => joined.push(span.clone()),
        }
    }
    let bar = |span: &Range<f64>| {
        let width = (span.end - span.start).max(1.0);
        format!("M{:.1} 0h{width:.1}v1h-{width:.1}z", span.start)
    };
    format!(
        "<svg viewBox=\"0 0 {UNITS} 1\" preserveAspectRatio=\"none\"><path d=\"{}\"/></svg>",
        joined.iter().map(bar).collect::<String>()
    )
}
