//! A sweep as one page: for each kernel a chart, and a table that has each of its points by number.

mod chart;

use std::fmt::Write;

use hsa_runtime::profiling::{document, escaped};

use super::{Report, Row, Subject};
use crate::plot::number;

const STYLE: &str = include_str!("page.css");

pub(super) fn html(report: &Report) -> String {
    let plan = report.plan;
    let mut body = String::new();
    let all_rows = report.rows().chunks(plan.points());
    for (index, (subject, rows)) in plan.kernels.iter().zip(all_rows).enumerate() {
        let Subject { name, details, .. } = subject;
        _ = writeln!(
            body,
            "<h1>{} <small>{}, on {}</small></h1>\n<p class=\"choice\">{}</p>\n{}\n{}",
            escaped(name),
            escaped(details),
            escaped(&report.platform()),
            escaped(&choice(report, rows)),
            chart::svg(report, rows, index),
            table(rows, index),
        );
    }
    for caveat in report.caveats() {
        _ = writeln!(body, "<p class=\"caveat\">{}</p>", escaped(&caveat));
    }
    let names = Vec::from_iter(plan.kernels.iter().take(3).map(|it| it.name.as_str()));
    document(&format!("Sweep of {}", names.join(", ")), STYLE, &body)
}

/// The id of a point's row, which its dot leads to.
fn anchor(subject: usize, point: usize) -> String {
    format!("point-{subject}-{point}")
}

fn milliseconds(seconds: f64) -> String {
    format!("{} ms", number(seconds * 1e3))
}

/// A sentence on the fastest of the best points.
fn choice(report: &Report, rows: &[Row]) -> String {
    let board = report.board.name();
    let best = (rows.iter().enumerate()).filter(|(_, row)| row.is_best && row.fits == Some(true));
    let best = best.filter_map(|(point, row)| Some((point, row.costs()?)));
    match best.min_by(|a, b| a.1.1.total_cmp(&b.1.1)) {
        Some(_) if !report.unpriced_keys.is_empty() => format!(
            "Each choice of {} has best points of its own, as that has no price.",
            report.unpriced_keys.join(", ")
        ),
        Some((point, (size, seconds))) => format!(
            "The fastest of the best points that fit the {board} is number {}, {}: {}, with {size:.0}% of the board.",
            point + 1,
            report.label_of(point),
            milliseconds(seconds),
        ),
        None if rows.iter().any(|row| row.fits == Some(true)) => {
            "No point is best, as all differ in something that has no price.".into()
        }
        None => format!("No point that has run fits the {board}."),
    }
}

fn table(rows: &[Row], subject: usize) -> String {
    let mut html = String::from("<table><tr><th>point");
    for (key, _) in &rows[0].values {
        _ = write!(html, "<th>{}", escaped(key));
    }
    html += "<th>time<th>cycles<th>kLUTs<th>kFFs<th>BRAMs<th>DSPs<th>board<th>\n";
    for (point, row) in rows.iter().enumerate() {
        let class = if row.is_best { "best" } else { "other" };
        _ = write!(
            html,
            "<tr id=\"{}\" class=\"{class}\"><td>{}",
            anchor(subject, point),
            point + 1
        );
        for (_, value) in &row.values {
            _ = write!(html, "<td>{}", escaped(value));
        }
        html += &figures(row);
    }
    html + "</table>"
}

fn figures(row: &Row) -> String {
    let Some(measurement) = row.outcome.measurement() else {
        let reason = row.outcome.reason().map(|it| format!(": {}", escaped(it)));
        let status = row.outcome.status();
        return format!(
            "<td colspan=\"8\" class=\"words\">{status}{}\n",
            reason.unwrap_or_default()
        );
    };
    let size = measurement.estimated;
    format!(
        "<td>{}<td>{}<td>{:.1}<td>{:.1}<td>{:.0}<td>{:.0}<td>{:.1}%<td class=\"words\">{}\n",
        milliseconds(measurement.seconds()),
        measurement.cycles,
        size.kilo_luts,
        size.kilo_flip_flops,
        size.block_rams,
        size.dsps,
        row.board_percent.unwrap_or_default(),
        match (row.fits, row.is_best) {
            (Some(false), _) => "too large",
            (_, true) => "best",
            _ => "",
        }
    )
}
