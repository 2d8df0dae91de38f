//! A sweep's progress and its table, as text.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use analysis::sweep::{Outcome, Report, Row};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::{report, timing};

const TEMPLATE: &str = "[{wide_bar}] {pos} of {len} runs in {elapsed}, {eta} left";

/// A bar on a terminal, and elsewhere, as in a batch job's log, a line for each run.
pub(super) struct Progress {
    bar: ProgressBar,
    runs: usize,
    done: AtomicUsize,
    failures: AtomicUsize,
}

impl Progress {
    pub(super) fn new(runs: usize, left: usize) -> Self {
        let done = runs - left;
        if done > 0 {
            report::note(&format!("Resuming with {done} of {runs} runs done\n"));
        }
        let style = ProgressStyle::with_template(TEMPLATE).expect("the template is well formed");
        let bar = ProgressBar::new(runs as u64)
            .with_style(style.progress_chars("=> "))
            .with_position(done as u64)
            .with_finish(ProgressFinish::AndClear);
        bar.reset_eta();
        bar.enable_steady_tick(Duration::from_secs(1));
        Self {
            bar,
            runs,
            done: done.into(),
            failures: 0.into(),
        }
    }

    pub(super) fn show(&self, name: &str, outcome: &Outcome) {
        let done = self.done.fetch_add(1, Ordering::Relaxed) + 1;
        let has_failed = matches!(outcome, Outcome::Failed { .. });
        self.failures
            .fetch_add(has_failed.into(), Ordering::Relaxed);
        self.bar.inc(1);
        if has_failed || self.bar.is_hidden() {
            let measurement = outcome.measurement();
            let result = measurement.map_or(trouble(outcome), |it| timing::seconds(it.seconds()));
            let line = format!("[{done}/{}] {name}: {result}\n", self.runs);
            self.bar.suspend(|| report::note(&line));
        }
    }

    pub(super) fn failures(&self) -> usize {
        self.failures.load(Ordering::Relaxed)
    }
}

fn trouble(outcome: &Outcome) -> String {
    let parts = [outcome.status()].into_iter().chain(outcome.reason());
    parts.collect::<Vec<_>>().join(": ")
}

/// A line for each run, then why some have no figures.
pub(super) fn table(report: &Report) -> String {
    let rows = report.rows();
    let mut headings = vec!["kernel"];
    headings.extend(rows[0].values.iter().map(|&(key, _)| key));
    headings.extend(["time", "cycles", "est. kLUTs", "est. BRAMs", "est. board"]);
    let mut lines = vec![headings.into_iter().map(String::from).collect()];
    lines.extend(rows.iter().map(cells));
    let reason = |row: &Row| {
        let values = row.values.iter().map(|(key, it)| format!(" {key}={it}"));
        let kernel = row.kernel;
        let values = values.collect::<String>();
        format!("{kernel}{values}: {}\n", trouble(row.outcome))
    };
    let troubled = rows.iter().filter(|row| row.outcome.reason().is_some());
    let paragraphs = [
        format!("Platform {}, timed mode\n", report.platform()),
        report::table(&lines, 1),
        troubled.map(reason).collect(),
        format!(
            "best: it fits, and no other point is faster without being larger, or smaller without being slower.\n\
             Differences within 2% do not count.\n{}\n",
            report.caveats().join("\n")
        ),
    ];
    let paragraphs = paragraphs.into_iter().filter(|text| !text.is_empty());
    paragraphs.collect::<Vec<_>>().join("\n")
}

fn cells(row: &Row) -> Vec<String> {
    let mut cells = vec![row.kernel.to_owned()];
    cells.extend(row.values.iter().map(|&(_, value)| value.to_owned()));
    let Some(measurement) = row.outcome.measurement() else {
        cells.push(row.outcome.status().into());
        return cells;
    };
    let estimated = measurement.estimated();
    cells.extend([
        timing::seconds(measurement.seconds()),
        report::count(measurement.cycles()),
        format!("{:.0}", estimated.kilo_luts),
        format!("{:.0}", estimated.block_rams),
        report::percent(row.board_percent.map(|percent| percent / 100.0)),
        if row.is_best { "best" } else { "" }.into(),
    ]);
    cells.extend((row.fits == Some(false)).then(|| "too large".into()));
    cells
}
