//! A report as RFC 4180 text that is safe to open in a spreadsheet.

use super::{Measurement, Report, Row};

type Figure = fn(&Measurement) -> String;

const FIGURES: [(&str, Figure); 11] = [
    ("seconds", |it| it.seconds().to_string()),
    ("cycles", |it| it.cycles.to_string()),
    ("instructions", |it| it.instructions.to_string()),
    ("l1d_misses", |it| it.l1d_misses.to_string()),
    ("l2_misses", |it| it.l2_misses.to_string()),
    ("bytes_read", |it| it.bytes_read.to_string()),
    ("bytes_written", |it| it.bytes_written.to_string()),
    ("estimated_kilo_luts", |it| {
        it.estimated.kilo_luts.to_string()
    }),
    ("estimated_kilo_flip_flops", |it| {
        it.estimated.kilo_flip_flops.to_string()
    }),
    ("estimated_block_rams", |it| {
        it.estimated.block_rams.to_string()
    }),
    ("estimated_dsps", |it| it.estimated.dsps.to_string()),
];

pub(super) fn text(report: &Report) -> String {
    let mut headings = vec!["kernel", "platform"];
    let keys = report.plan.vary.iter().map(|axis| axis.key.as_str());
    // No two columns may have one name.
    headings.extend(keys.map(|key| {
        if key == "platform" {
            "varied_platform"
        } else {
            key
        }
    }));
    headings.push("status");
    headings.extend(FIGURES.map(|(heading, _)| heading));
    headings.extend(["estimated_board_percent", "estimated_to_fit"]);
    headings.extend(["best", "reason"]);
    let has_estimates = report.has_estimated_times();
    headings.extend(has_estimates.then_some("time_is_estimate"));
    let platform = report.platform();
    let rows = report.rows().iter().map(|row| {
        let mut cells = cells(row, &platform);
        let is_estimate = row.outcome.measurement().map(Measurement::time_is_estimate);
        cells.extend(has_estimates.then(|| is_estimate.map_or(String::new(), |it| it.to_string())));
        line(&cells)
    });
    line(&headings) + &rows.collect::<String>()
}

fn cells(row: &Row, platform: &str) -> Vec<String> {
    let mut cells = vec![row.kernel.to_owned(), platform.to_owned()];
    cells.extend(row.values.iter().map(|&(_, value)| value.to_owned()));
    cells.push(row.outcome.status().into());
    let measurement = row.outcome.measurement();
    cells.extend(FIGURES.map(|(_, figure)| measurement.map(figure).unwrap_or_default()));
    cells.extend([
        row.board_percent.map_or(String::new(), |it| it.to_string()),
        row.fits.map_or(String::new(), |it| it.to_string()),
        row.is_best.to_string(),
        row.outcome.reason().unwrap_or_default().into(),
    ]);
    cells
}

fn line(cells: &[impl AsRef<str>]) -> String {
    let fields: Vec<_> = cells.iter().map(|cell| field(cell.as_ref())).collect();
    fields.join(",") + "\r\n"
}

/// Quotes do not stop a spreadsheet from taking a field for a formula, but an apostrophe does.
fn field(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
    let is_number = text.parse().is_ok_and(f64::is_finite);
    let is_formula = !is_number && text.trim_start().starts_with(['=', '+', '-', '@']);
    if !is_formula && text.chars().all(is_plain) {
        return text.into();
    }
    let guard = if is_formula { "'" } else { "" };
    format!("\"{guard}{}\"", text.replace('"', "\"\""))
}

#[test]
fn text_stays_text_and_numbers_stay_numbers() {
    for (text, expected) in [
        ("vec-add", "vec-add"),
        ("", ""),
        ("-1.5", "-1.5"),
        ("=1+1", r#""'=1+1""#),
        ("\t =A1", "\"'\t =A1\""),
        ("-A1", r#""'-A1""#),
        ("+A1", r#""'+A1""#),
        ("@SUM(A1)", r#""'@SUM(A1)""#),
        ("a;=1", r#""a;=1""#),
        ("a\",=1\nb", "\"a\"\",=1\nb\""),
    ] {
        assert_eq!(field(text), expected);
    }
}
