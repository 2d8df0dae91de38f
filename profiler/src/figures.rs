//! Numbers as they are shown.

/// With a comma between thousands.
pub(crate) fn count(number: u64) -> String {
    let digits = number.to_string();
    let groups = digits
        .as_bytes()
        .rchunks(3)
        .rev()
        .map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(",")
}

/// 0 if the whole is.
pub(crate) fn share(part: u64, whole: u64) -> f64 {
    part as f64 / whole.max(1) as f64
}

pub(crate) fn percent(share: f64) -> String {
    match 100.0 * share {
        percent @ 9.95.. => format!("{percent:.0}%"),
        percent => format!("{percent:.1}%"),
    }
}

pub(crate) fn duration(seconds: f64) -> String {
    match seconds {
        1.0.. => format!("{seconds:.2} s"),
        1e-3.. => format!("{:.2} ms", seconds * 1e3),
        _ => format!("{:.2} µs", seconds * 1e6),
    }
}

/// As in `1 core` and `8 cores`.
pub(crate) fn counted(number: u64, noun: &str, plural_ending: &str) -> String {
    let ending = if number == 1 { "" } else { plural_ending };
    format!("{} {noun}{ending}", count(number))
}

/// Lines up the cells: those of `text_columns` to the left, and the rest to the right.
pub(crate) fn table(lines: &[Vec<String>], text_columns: &[usize]) -> String {
    let width = |column: usize| {
        let cells = lines.iter().filter_map(|line| line.get(column));
        cells.map(|cell| cell.chars().count()).max().unwrap_or(0)
    };
    let columns = lines.iter().map(Vec::len).max().unwrap_or(0);
    let widths = Vec::from_iter((0..columns).map(width));
    let mut text = String::new();
    for line in lines {
        let mut row = String::new();
        for (column, (cell, &width)) in line.iter().zip(&widths).enumerate() {
            row += &match text_columns.contains(&column) {
                true => format!("  {cell:<width$}"),
                false => format!("  {cell:>width$}"),
            };
        }
        // A terminal would obey control characters in a name.
        text += &row.trim_end().replace(char::is_control, " ");
        text.push('\n');
    }
    text
}
