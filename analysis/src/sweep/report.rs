//! Results set against a board: what fits it, and which trade-offs are best.

use serde::Serialize;
use serde_json::{Map, Number, Value, json};

use super::axis::{settings_at, values_at};
use super::journal::Record;
use super::{CSV_FILE, JSON_FILE, Outcome, PLOT_FILE, Plan, Results, VERSION, csv, plot};
use crate::{Board, Resources};

/// The table of a sweep.
pub struct Report<'a> {
    pub(super) plan: &'a Plan,
    pub(super) board: Board,
    rows: Vec<Row<'a>>,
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
    /// Whether no other run of its kernel is as fast and as small, and better in one of the two.
    pub is_best: bool,
}

impl Row<'_> {
    /// Its size and its time.
    pub(super) fn costs(&self) -> Option<(f64, f64)> {
        Some((self.board_percent?, self.outcome.measurement()?.seconds()))
    }
}

impl Results {
    /// With no `board`, the UltraZed's presets get their own and all else the Sidewinder-100.
    pub fn report(&self, board: Option<Board>) -> Report<'_> {
        let plan = &self.plan;
        let board = board.unwrap_or(if plan.platform.starts_with("ultrazed") {
            Board::UltraZed
        } else {
            Board::Sidewinder
        });
        let mut rows = Vec::new();
        for (run, outcome) in self.outcomes.iter().enumerate() {
            let (subject, point) = plan.locate(run);
            let estimated = outcome.measurement().map(|it| it.estimated);
            rows.push(Row {
                kernel: &plan.kernels[subject].name,
                values: values_at(&plan.vary, point),
                outcome,
                board_percent: estimated.map(|it| (board.share(it) * 1e4).round() / 100.0),
                fits: estimated.map(|it| board.holds(it)),
                is_best: false,
            });
        }
        for rows in rows.chunks_mut(plan.points()) {
            let costs: Vec<_> = rows.iter().map(Row::costs).collect();
            for index in undominated(&costs) {
                rows[index].is_best = true;
            }
        }
        Report { plan, board, rows }
    }
}

/// The indices of the Pareto front, from the smallest to the fastest.
pub(super) fn undominated(costs: &[Option<(f64, f64)>]) -> Vec<usize> {
    let known = |(index, costs): (usize, &Option<_>)| Some((index, (*costs)?));
    let mut front: Vec<(_, (f64, f64))> = costs.iter().enumerate().filter_map(known).collect();
    front.sort_by(|(_, a), (_, b)| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
    let mut fastest = (f64::NAN, f64::INFINITY);
    front.retain(|&(_, costs)| {
        if costs.1 < fastest.1 {
            fastest = costs;
        }
        costs == fastest
    });
    front.into_iter().map(|(index, _)| index).collect()
}

impl<'a> Report<'a> {
    /// Each kernel's runs in turn, with the last varied key changing fastest.
    pub fn rows(&self) -> &[Row<'a>] {
        &self.rows
    }

    /// The platform, with the settings that all points share.
    pub fn platform(&self) -> String {
        let words = std::iter::once(&self.plan.platform).chain(&self.plan.set);
        words.map(String::as_str).collect::<Vec<_>>().join(" ")
    }

    /// Sentences on what the estimates are, and on the varied keys that they are blind to.
    pub fn caveats(&self) -> Vec<String> {
        let mut caveats = vec![format!(
            "FPGA resources are estimates, fitted to the paper's Table 1. \
             Percentages are of the {}'s scarcest resource.",
            self.board
        )];
        let axes = self.plan.vary.iter();
        let free = axes.filter(|axis| !Resources::FIELDS.contains(&axis.field()));
        let free: Vec<_> = free.map(|axis| axis.key.as_str()).collect();
        if !free.is_empty() {
            caveats.push(format!(
                "The estimates put no price on {}.",
                free.join(", ")
            ));
        }
        caveats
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

    /// The stored form, which [`Results::merge`] reads.
    pub fn to_json(&self) -> String {
        let runs = self.rows.iter().enumerate().map(JsonRow::new);
        let json = json!({
            "version": VERSION,
            "sweep": self.plan,
            "board": self.board.to_string(),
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

#[test]
fn the_front_is_what_its_definition_says() {
    let mut rng = fastrand::Rng::with_seed(7);
    for _ in 0..500 {
        let count = rng.usize(0..20);
        // Few distinct values make many ties.
        let mut cost = || f64::from(rng.u8(0..6));
        let mut point = |_| (cost() > 0.0).then(|| (cost(), cost()));
        let costs: Vec<_> = (0..count).map(&mut point).collect();
        let beats = |a: (f64, f64), b: (f64, f64)| a.0 <= b.0 && a.1 <= b.1 && a != b;
        let is_unbeaten = |own| !costs.iter().flatten().any(|&other| beats(other, own));
        let expected = (0..count).filter(|&index| costs[index].is_some_and(is_unbeaten));
        let mut front = undominated(&costs);
        front.sort_unstable();
        assert_eq!(front, expected.collect::<Vec<_>>(), "{costs:?}");
    }
}
