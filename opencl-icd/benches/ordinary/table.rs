//! Prints two sides' times as they come, and then sums their ratios up.

use std::fmt::Display;
use std::time::Duration;

use anyhow::{Context, Result};

/// A shorter launch tells as much about a driver's overhead as about its code.
const LONG_LAUNCH: Duration = Duration::from_millis(1);

struct Row {
    name: String,
    ratio: f64,
    /// By the second side's time.
    is_long: bool,
}

pub(crate) struct Table(Vec<Row>);

impl Table {
    pub(crate) fn begin(titles: [&str; 2]) -> Self {
        let [first, second] = titles.map(|title| format!("{title}, ms"));
        println!(
            "| {:48} | {first:>11} | {second:>11} | Ratio | Results |",
            "Kernel"
        );
        println!("|---|---:|---:|---:|---|");
        Self(Vec::new())
    }

    pub(crate) fn add(&mut self, name: &str, times: [Duration; 2], results: impl Display) {
        let [first, second] = times.map(|time| time.as_secs_f64() * 1e3);
        let ratio = first / second;
        println!("| {name:48} | {first:11.3} | {second:11.3} | {ratio:5.2} | {results} |");
        self.0.push(Row {
            name: name.to_owned(),
            ratio,
            is_long: times[1] >= LONG_LAUNCH,
        });
    }

    pub(crate) fn end(self) -> Result<()> {
        let worst = self.0.iter().max_by(|a, b| a.ratio.total_cmp(&b.ratio));
        let worst = worst.context("no kernel has such a name")?;
        let all: Vec<_> = self.0.iter().collect();
        let long: Vec<_> = self.0.iter().filter(|row| row.is_long).collect();
        println!(
            "| geometric mean of {} | | | {:.3} | |",
            all.len(),
            mean(&all)
        );
        if (1..all.len()).contains(&long.len()) {
            let title = format!("of the {} with at least {LONG_LAUNCH:?}", long.len());
            println!(
                "| {title} in the second column | | | {:.2} | |",
                mean(&long)
            );
        }
        println!("| worst, {} | | | {:.3} | |", worst.name, worst.ratio);
        Ok(())
    }
}

fn mean(rows: &[&Row]) -> f64 {
    let logarithms: f64 = rows.iter().map(|row| row.ratio.ln()).sum();
    (logarithms / rows.len() as f64).exp()
}
