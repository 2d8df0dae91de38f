//! The figures as a stored table and on the screen.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

/// Instructions in the code object, processor time, cycles of the dispatch, instructions issued.
const COLUMNS: [&str; 4] = ["code", "finalize_us", "cycles", "issued"];

pub(crate) struct Row {
    pub(crate) name: String,
    pub(crate) figures: [u64; COLUMNS.len()],
}

fn header() -> String {
    format!("kernel\t{}", COLUMNS.join("\t"))
}

pub(crate) fn write(path: &Path, rows: &[Row]) -> Result<()> {
    let mut text = header() + "\n";
    for Row { name, figures } in rows {
        text += &format!("{name}\t{}\n", figures.map(|it| it.to_string()).join("\t"));
    }
    fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
}

pub(crate) fn read(path: &Path) -> Result<Vec<Row>> {
    let parse_row = |line: &str| {
        let (name, rest) = line.split_once('\t')?;
        let figures: Option<Vec<_>> = rest.split('\t').map(|it| it.parse().ok()).collect();
        Some(Row {
            name: name.to_owned(),
            figures: figures?.try_into().ok()?,
        })
    };
    let parse = || {
        let text = fs::read_to_string(path)?;
        let mut lines = text.lines();
        ensure!(lines.next() == Some(&header()), "it has other columns");
        lines
            .map(|line| parse_row(line).with_context(|| format!("`{line}` is no row")))
            .collect::<Result<_>>()
    };
    parse().with_context(|| format!("cannot read the table {}", path.display()))
}

/// Prints rows as they come, with their ratios to an earlier table's.
pub(crate) struct Printer {
    earlier: Vec<Row>,
    ratios: Vec<(String, [f64; COLUMNS.len()])>,
}

impl Printer {
    pub(crate) fn start(earlier: Option<Vec<Row>>) -> Self {
        let columns = COLUMNS.map(|name| format!("{name:>12}")).concat();
        let repeats = if earlier.is_some() { 2 } else { 1 };
        println!("{:16}{}", "kernel", columns.repeat(repeats));
        Self {
            earlier: earlier.unwrap_or_default(),
            ratios: Vec::new(),
        }
    }

    pub(crate) fn print(&mut self, row: &Row) {
        let figures = row.figures.map(|figure| format!("{figure:12}"));
        print!("{:16}{}", row.name, figures.concat());
        if let Some(old) = self.earlier.iter().find(|old| old.name == row.name) {
            let ratios = std::array::from_fn(|i| row.figures[i] as f64 / old.figures[i] as f64);
            print!("{}", ratios.map(|ratio| format!("{ratio:12.3}")).concat());
            self.ratios.push((row.name.clone(), ratios));
        }
        println!();
    }

    /// Sums up each column of ratios.
    pub(crate) fn finish(self) {
        for (index, column) in COLUMNS.iter().enumerate() {
            let ratios = self.ratios.iter().map(|(name, all)| (name, all[index]));
            let logarithms: f64 = ratios.clone().map(|(_, ratio)| ratio.ln()).sum();
            let mean = (logarithms / self.ratios.len() as f64).exp();
            if let Some((name, worst)) = ratios.max_by(|a, b| a.1.total_cmp(&b.1)) {
                println!("{column:16}geometric mean {mean:.3}, worst {worst:.3} ({name})");
            }
        }
    }
}
