//! Time against size. Each dot has its number beside it if there is room, tells its settings when
//! the pointer rests on it, and leads to its row of the table.

use std::collections::HashSet;
use std::fmt::Write;

use hsa_runtime::profiling::escaped;

use super::{anchor, milliseconds};
use crate::plot::number;
use crate::sweep::{Report, Row};

/// The edges of the area in which dots lie.
const LEFT: f64 = 70.0;
const RIGHT: f64 = 940.0;
const TOP: f64 = 24.0;
const BOTTOM: f64 = 400.0;

/// A number takes cells of this width and height, which no other number or dot may have.
const CELL: (f64, f64) = (8.0, 12.0);

/// Times lie on a logarithmic axis, so that equal gains look alike.
struct Axes {
    largest: f64,
    fastest: f64,
    slowest: f64,
}

impl Axes {
    fn x(&self, percent: f64) -> f64 {
        LEFT + (RIGHT - LEFT) * percent / self.largest
    }

    fn y(&self, seconds: f64) -> f64 {
        let height = (seconds / self.fastest).ln() / (self.slowest / self.fastest).ln();
        BOTTOM - (BOTTOM - TOP) * height
    }

    fn grid(&self) -> String {
        let mut svg = String::new();
        let step = 10.0 * (self.largest / 120.0).ceil();
        for percent in (0..)
            .map(|it| f64::from(it) * step)
            .take_while(|&it| it <= self.largest)
        {
            let x = self.x(percent);
            _ = write!(
                svg,
                "<path class=\"grid\" d=\"M{x:.1} {TOP}V{BOTTOM}\"/>\
                 <text x=\"{x:.1}\" y=\"{}\" text-anchor=\"middle\">{percent}%</text>",
                BOTTOM + 16.0
            );
        }
        let multiples: &[f64] = match self.slowest / self.fastest {
            ..4.0 => &[1.0, 1.2, 1.5, 2.0, 2.5, 3.0, 4.0, 5.0, 6.0, 8.0],
            ..300.0 => &[1.0, 2.0, 5.0],
            _ => &[1.0],
        };
        let ticks =
            (-12..9).flat_map(|power| multiples.iter().map(move |it| it * 10_f64.powi(power)));
        for seconds in ticks.filter(|it| (self.fastest..=self.slowest).contains(it)) {
            let y = self.y(seconds);
            _ = write!(
                svg,
                "<path class=\"grid\" d=\"M{LEFT} {y:.1}H{RIGHT}\"/>\
                 <text x=\"{}\" y=\"{:.1}\" text-anchor=\"end\">{}</text>",
                LEFT - 6.0,
                y + 4.0,
                number(seconds * 1e3)
            );
        }
        svg
    }
}

fn cell_at(x: f64, y: f64) -> (i32, i32) {
    ((x / CELL.0) as i32, (y / CELL.1) as i32)
}

/// Finds the nearest free place for so many digits beside a dot, and takes it.
fn place_number(
    taken: &mut HashSet<(i32, i32)>,
    dot: (i32, i32),
    digits: i32,
) -> Option<(f64, f64)> {
    let columns = [1, -digits, 2 + digits, -1 - 2 * digits];
    let places = columns
        .into_iter()
        .flat_map(|dx| [0, -1, 1].map(|dy| (dot.0 + dx, dot.1 + dy)));
    let cells = |(column, row): (i32, i32)| (column..column + digits).map(move |it| (it, row));
    let is_free = |&place: &(i32, i32)| cells(place).all(|cell| !taken.contains(&cell));
    let place = places.into_iter().find(is_free)?;
    taken.extend(cells(place));
    // The first line of text stands on the cell's floor.
    let gap = if place.0 > dot.0 { 4.0 } else { -4.0 };
    Some((
        f64::from(place.0) * CELL.0 + gap,
        f64::from(place.1 + 1) * CELL.1 - 2.0,
    ))
}

pub(super) fn svg(report: &Report, rows: &[Row], subject: usize) -> String {
    let mut dots =
        Vec::from_iter((0..rows.len()).filter_map(|point| Some((point, rows[point].costs()?))));
    if dots.is_empty() {
        return String::new();
    }
    let times = || dots.iter().map(|(_, (_, seconds))| seconds.max(1e-12));
    let axes = Axes {
        largest: dots
            .iter()
            .map(|(_, (size, _))| size * 1.05)
            .fold(105.0, f64::max),
        fastest: times().fold(f64::MAX, f64::min) / 1.25,
        slowest: times().fold(0.0, f64::max) * 1.25,
    };
    let usable = 100.0 * report.board.usable_share();
    let limit = axes.x(usable);
    let board = escaped(report.board.name());
    let mut svg = format!(
        "<svg viewBox=\"0 0 960 444\">{}\n\
         <path class=\"beyond\" d=\"M{limit:.1} {TOP}H{RIGHT}V{BOTTOM}H{limit:.1}z\"/>\
         <path class=\"limit\" d=\"M{limit:.1} {TOP}V{BOTTOM}\"/>\
         <text x=\"{limit:.1}\" y=\"16\" text-anchor=\"end\">the limit of the {board}, {usable:.0}%</text>\n\
         <text x=\"4\" y=\"16\">time in ms, logarithmic</text>\
         <text x=\"505\" y=\"438\" text-anchor=\"middle\">estimated size, as a share of the {board}; filled points are best</text>\n",
        axes.grid()
    );
    let position = |(size, seconds): (f64, f64)| (axes.x(size), axes.y(seconds.max(1e-12)));
    let mut taken = HashSet::from_iter(
        dots.iter()
            .map(|&(_, costs)| position(costs))
            .map(|(x, y)| cell_at(x, y)),
    );
    // The best get the first choice of room for their numbers.
    dots.sort_by_key(|&(point, _)| !rows[point].is_best);
    for (point, costs) in dots {
        let (x, y) = position(costs);
        let label = (point + 1).to_string();
        let text = place_number(&mut taken, cell_at(x, y), label.len() as i32)
            .map(|(x, y)| format!("<text x=\"{x}\" y=\"{y}\">{label}</text>"));
        _ = writeln!(
            svg,
            "<a href=\"#{}\"><title>{label}. {}: {}, {:.1}%</title><circle class=\"{}\" cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"4\"/>{}</a>",
            anchor(subject, point),
            escaped(&report.label_of(point)),
            milliseconds(costs.1),
            costs.0,
            if rows[point].is_best { "best" } else { "other" },
            text.unwrap_or_default(),
        );
    }
    svg + "</svg>"
}
