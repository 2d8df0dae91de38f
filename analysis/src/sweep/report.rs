//! Results set against a board: what fits it, and which trade-offs are best.

use std::collections::{BTreeMap, BTreeSet};

use hsa_runtime::Platform;
use hsa_runtime::platform::Fpga;
use serde::Serialize;
use serde_json::{Map, Number, Value, json};

use super::axis::{Role, settings_at, values_at};
use super::journal::Record;
use super::{
    CSV_FILE, JSON_FILE, Outcome, PLOT_FILE, Plan, Results, VERSION, csv, front, page, plot,
};
use crate::Board;

/// The table of a sweep.
pub struct Report<'a> {
    pub(super) plan: &'a Plan,
    pub(super) board: Fpga,
    rows: Vec<Row<'a>>,
    caveats: Vec<String>,
    /// The fields without a price in which points differ.
    pub(super) unpriced_keys: Vec<String>,
}

/// One run in a [`Report`].
#[non_exhaustive]
pub struct Row<'a> {
    /// The name of what ran.
    pub kernel: &'a str,
    /// Each varied key with its value.
    pub values: Vec<(&'a str, &'a str)>,
    /// What came of it.
    pub outcome: &'a Outcome,
    /// The estimated percentage of the board's scarcest resource, if it was measured.
    pub board_percent: Option<f64>,
    /// Whether it is estimated to fit the board, if it was measured.
    pub fits: Option<bool>,
    /// Whether it fits, and no other run of its kernel is faster without being larger, or smaller
    /// without being slower. Only runs that agree in all that has no price are compared, and
    /// differences within the model's error do not count.
    pub is_best: bool,
}

impl Row<'_> {
    /// Its size and its time.
    pub(super) fn costs(&self) -> Option<(f64, f64)> {
        Some((self.board_percent?, self.outcome.measurement()?.seconds()))
    }

    /// The same if it fits. Of two that take the same share of the board, the one with fewer LUTs is smaller.
    fn costs_in_contest(&self) -> Option<(f64, f64)> {
        let (percent, seconds) = self.costs().filter(|_| self.fits == Some(true))?;
        let kilo_luts = self.outcome.measurement()?.estimated.kilo_luts;
        Some((percent + kilo_luts * 1e-6, seconds))
    }
}

impl Results {
    /// With no `board`, the UltraZed's presets get their own and all else the Sidewinder-100.
    pub fn report(&self, board: Option<Board>) -> Report<'_> {
        self.report_for(board.map(Fpga::from))
    }

    /// The same for any board.
    pub fn report_for(&self, board: Option<Fpga>) -> Report<'_> {
        let plan = &self.plan;
        let board = board.unwrap_or_else(|| Fpga::for_platform(&plan.platform));
        let mut rows = Vec::new();
        for (run, outcome) in self.outcomes.iter().enumerate() {
            let (subject, point) = plan.locate(run);
            let estimated = outcome.measurement().map(|it| it.estimated.size());
            rows.push(Row {
                kernel: &plan.kernels[subject].name,
                values: values_at(&plan.vary, point),
                outcome,
                board_percent: estimated.map(|it| (board.share(it) * 1e4).round() / 100.0),
                fits: estimated.map(|it| board.holds(it)),
                is_best: false,
            });
        }
        let mut report = Report {
            plan,
            board,
            rows,
            caveats: Vec::new(),
            unpriced_keys: Vec::new(),
        };
        match self.has_first_prices() {
            true => report.judge_as_first_release(),
            false => report.judge(),
        }
        report
    }
}

impl Report<'_> {
    /// Marks the best runs, and says what a reader must know of them.
    fn judge(&mut self) {
        let space = self.plan.space();
        let platform_at = |index| Some(space.as_ref()?.point(index).ok()?.platform);
        // Points compete only if they agree in all these settings.
        let mut classes: BTreeMap<Vec<(String, String)>, Vec<usize>> = BTreeMap::new();
        let mut without_rtl = BTreeSet::new();
        for index in 0..self.plan.points() {
            let Some(platform) = platform_at(index) else {
                continue;
            };
            without_rtl.extend(platform.settings_without_rtl());
            let settings = self.unpriced_settings(&platform, index);
            classes.entry(settings).or_default().push(index);
        }
        // A run that is alone in its class has beaten nothing.
        let contests = classes
            .values()
            .filter(|points| points.len() > 1 || classes.len() == 1);
        for points in contests {
            for rows in self.rows.chunks_mut(self.plan.points()) {
                let fitting = |&point: &usize| rows[point].costs_in_contest();
                for index in front::best(&Vec::from_iter(points.iter().map(fitting))) {
                    rows[points[index]].is_best = true;
                }
            }
        }

        self.caveats.push(format!(
            "FPGA resources are estimates, from the paper's Table 1 and from synthesis. \
             Percentages are of the {}'s scarcest resource.",
            self.board.name()
        ));
        let is_shared = |setting: &&(String, String)| classes.keys().all(|it| it.contains(setting));
        let differing = classes.keys().flatten().filter(|it| !is_shared(it));
        let keys = BTreeSet::from_iter(differing.map(|(key, _)| key.as_str()));
        self.unpriced_keys = keys.into_iter().map(String::from).collect();
        if !self.unpriced_keys.is_empty() {
            let keys = self.unpriced_keys.join(", ");
            (self.caveats).push(format!("The estimates put no price on {keys}, so only points that agree there are compared."));
        }
        if !without_rtl.is_empty() {
            let settings = Vec::from_iter(without_rtl).join(", ");
            (self.caveats).push(format!(
                "No RTL has {settings}, so times and prices with that are the model's alone."
            ));
        }
        if self.plan.vary.iter().any(|it| it.field() == "relaxed_math") {
            self.caveats.push("Relaxed math changes results.".into());
        }
        if self.has_estimated_times() {
            (self.caveats).push("Times are estimates, as only some dispatches were timed.".into());
        }
    }

    fn unpriced_settings(&self, platform: &Platform, point: usize) -> Vec<(String, String)> {
        let values = values_at(&self.plan.vary, point).into_iter();
        let conditions = values.filter(|&(key, _)| Role::of(key) == Role::Condition);
        let mut settings = platform.unpriced_settings();
        settings.extend(conditions.map(|(key, value)| (key.to_owned(), value.to_owned())));
        settings
    }

    /// What the first release has stored must come out as it went in.
    fn judge_as_first_release(&mut self) {
        for rows in self.rows.chunks_mut(self.plan.points()) {
            for index in front::undominated(&Vec::from_iter(rows.iter().map(Row::costs))) {
                rows[index].is_best = true;
            }
        }
        self.caveats.push(format!(
            "FPGA resources are estimates, fitted to the paper's Table 1. \
             Percentages are of the {}'s scarcest resource.",
            self.board.name()
        ));
        let axes = self.plan.vary.iter();
        let free = axes.filter(|axis| !["count", "cores", "l2_kib"].contains(&axis.field()));
        let free = Vec::from_iter(free.map(|axis| axis.key.as_str())).join(", ");
        if !free.is_empty() {
            self.caveats
                .push(format!("The estimates put no price on {free}."));
        }
        let old = "An earlier release has priced and judged these runs. Repeat the sweep's command for today's prices.";
        self.caveats.push(old.into());
    }

    pub(super) fn has_estimated_times(&self) -> bool {
        let mut measurements = self.rows.iter().filter_map(|row| row.outcome.measurement());
        measurements.any(|it| it.time_is_estimate())
    }
}

impl<'a> Report<'a> {
    /// Each kernel's runs in turn, with the last varied key changing fastest.
    pub fn rows(&self) -> &[Row<'a>] {
        &self.rows
    }

    /// The platform, with the settings that all points share.
    pub fn platform(&self) -> String {
        let is_varied = self
            .plan
            .vary
            .iter()
            .any(|axis| axis.role() == Role::Platform);
        let name = if is_varied {
            "(varied)"
        } else {
            &self.plan.platform
        };
        let words = std::iter::once(name).chain(self.plan.set.iter().map(String::as_str));
        words.collect::<Vec<_>>().join(" ")
    }

    /// Sentences on what the estimates are, and on the varied keys that they are blind to.
    pub fn caveats(&self) -> Vec<String> {
        self.caveats.clone()
    }

    pub(super) fn label_of(&self, point: usize) -> String {
        settings_at(&self.plan.vary, point).join(" ")
    }

    /// The name and text of each file for a sweep's folder: JSON, CSV and an SVG plot.
    pub fn files(&self) -> [(&'static str, String); 3] {
        [
            (JSON_FILE, self.to_json()),
            (CSV_FILE, csv::text(self)),
            (PLOT_FILE, plot::svg(self)),
        ]
    }

    /// One page with a chart and a table for each kernel. It needs no other file and runs no script.
    pub fn to_html(&self) -> String {
        page::html(self)
    }

    /// The stored form, which [`Results::merge`] reads.
    pub fn to_json(&self) -> String {
        let runs = self.rows.iter().enumerate().map(JsonRow::new);
        let json = json!({
            "version": VERSION,
            "sweep": self.plan,
            "board": self.board.name(),
            "caveats": self.caveats(),
            "runs": runs.collect::<Vec<_>>(),
        });
        format!("{json:#}\n")
    }
}

/// A record, and for other readers what follows from it.
#[derive(Serialize)]
struct JsonRow<'a> {
    #[serde(flatten)]
    record: Record,
    kernel: &'a str,
    values: Map<String, Value>,
    seconds: Option<f64>,
    estimated_board_percent: Option<f64>,
    estimated_to_fit: Option<bool>,
    best: bool,
}

impl<'a> JsonRow<'a> {
    fn new((run, row): (usize, &Row<'a>)) -> Self {
        let typed = |&(key, value): &(&str, &str)| {
            let number = value.parse::<Number>();
            (key.to_owned(), number.map_or(value.into(), Value::Number))
        };
        let outcome = row.outcome.clone();
        Self {
            record: Record { run, outcome },
            kernel: row.kernel,
            values: row.values.iter().map(typed).collect(),
            seconds: row.costs().map(|(_, seconds)| seconds),
            estimated_board_percent: row.board_percent,
            estimated_to_fit: row.fits,
            best: row.is_best,
        }
    }
}
