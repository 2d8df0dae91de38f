//! Time against size, with a panel for each kernel and its best trade-offs listed beside it.

use plotters::coord::Shift;
use plotters::prelude::*;

use super::{Report, Row, Subject};
use crate::plot::{COLOURS, Drawn, FONT, number};

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

const CHART_WIDTH: u32 = 640;
const PANEL_HEIGHT: u32 = 400;
const LINE_HEIGHT: u32 = 19;

/// A generous width for a character of the list.
const CHARACTER_WIDTH: u32 = 8;

/// As many as a panel has room for.
const MAX_LISTED: usize = 16;

/// Times that differ by more than this factor get a logarithmic axis.
const MAX_LINEAR_SPREAD: f64 = 30.0;

const BEST: RGBColor = COLOURS[1];
const OTHER: RGBColor = COLOURS[0];

struct Panel {
    title: String,
    /// Percentages of the board, and milliseconds.
    best: Vec<(f64, f64)>,
    others: Vec<(f64, f64)>,
    list: Vec<String>,
}

pub(super) fn svg(report: &Report) -> String {
    let rows = report.rows().chunks(report.plan.points());
    let panels = report.plan.kernels.iter().zip(rows);
    let panels: Vec<_> = panels
        .map(|(it, rows)| Panel::new(report, it, rows))
        .collect();
    let lines = panels.iter().flat_map(|panel| &panel.list);
    let longest = lines.map(|line| line.chars().count()).fold(32, usize::max);
    let width = CHART_WIDTH + CHARACTER_WIDTH * longest as u32;
    let height = PANEL_HEIGHT * panels.len() as u32;
    let caveats = report.caveats();
    let size = (width, height + LINE_HEIGHT * (caveats.len() as u32 + 1));
    let draw = |whole: Area| -> Drawn {
        whole.fill(&WHITE)?;
        let (top, bottom) = whole.split_vertically(height);
        for (panel, area) in panels.iter().zip(top.split_evenly((panels.len(), 1))) {
            panel.draw(&area, report)?;
        }
        write_lines(&bottom, &caveats, (16, 4))?;
        whole.present()
    };
    let mut svg = String::new();
    draw(SVGBackend::with_string(&mut svg, size).into_drawing_area())
        .expect("drawing into a string cannot fail");
    // The backend escapes markup, but XML has no way at all to write these.
    let is_illegal = |c: char| c < ' ' && c != '\n' || matches!(c, '\u{fffe}' | '\u{ffff}');
    svg.replace(is_illegal, " ")
}

fn write_lines(area: &Area, lines: &[String], (x, y): (i32, i32)) -> Drawn {
    for (line, y) in lines.iter().zip((y..).step_by(LINE_HEIGHT as usize)) {
        area.draw(&Text::new(line.as_str(), (x, y), (FONT, 15)))?;
    }
    Ok(())
}

impl Panel {
    fn new(report: &Report, subject: &Subject, rows: &[Row]) -> Self {
        let position = |row: &Row| row.costs().map(|(size, seconds)| (size, seconds * 1e3));
        let positions: Vec<_> = rows.iter().map(position).collect();
        let mut list = vec!["Best trade-offs".to_owned()];
        let mut best = Vec::new();
        let mut front = Vec::from_iter((0..rows.len()).filter(|&point| rows[point].is_best));
        let size = |point: usize| rows[point].board_percent.unwrap_or_default();
        front.sort_by(|&a, &b| size(a).total_cmp(&size(b)));
        for &point in &front {
            // Runs that tie share a dot and its number.
            if best.last() != positions[point].as_ref() {
                best.extend(positions[point]);
            }
            let label = report.label_of(point);
            let (_, time) = best[best.len() - 1];
            let fits = rows[point].fits == Some(true);
            let note = if fits { "" } else { ", too large" };
            list.push(format!(
                "{}. {label}: {} ms{note}",
                best.len(),
                number(time)
            ));
        }
        if front.len() > MAX_LISTED {
            list.truncate(MAX_LISTED + 1);
            list.push(format!("and {} more", front.len() - MAX_LISTED));
        }
        let others = rows.iter().filter(|row| !row.is_best);
        let Subject { name, details, .. } = subject;
        Self {
            title: format!("{name} ({details}) on {}", report.platform()),
            others: others.filter_map(position).collect(),
            best,
            list,
        }
    }

    fn draw(&self, area: &Area, report: &Report) -> Drawn {
        area.draw(&Text::new(self.title.as_str(), (16, 14), (FONT, 20)))?;
        let (left, right) = area.split_horizontally(CHART_WIDTH);
        write_lines(&right, &self.list, (0, 48))?;

        let all = || self.best.iter().chain(&self.others);
        let largest = all().map(|it| it.0).fold(1.0, f64::max);
        let slowest = all().map(|it| it.1).fold(1e-6, f64::max);
        let fastest = all().map(|it| it.1).fold(slowest, f64::min).max(1e-6);
        let is_logarithmic = slowest > fastest * MAX_LINEAR_SPREAD;
        let scaled = |&(x, y): &(f64, f64)| (x, if is_logarithmic { y.log10() } else { y });
        let time = |&y: &f64| number(if is_logarithmic { 10_f64.powf(y) } else { y });
        let (heights, y_label) = if is_logarithmic {
            let heights = fastest.log10().floor()..slowest.log10() + 0.2;
            (heights, "time, ms (logarithmic)")
        } else {
            (0.0..slowest * 1.1, "time, ms")
        };
        let mut chart = ChartBuilder::on(&left)
            .margin(16)
            .margin_top(48)
            .x_label_area_size(46)
            .y_label_area_size(72)
            .build_cartesian_2d(0.0..largest * 1.1, heights)?;
        chart
            .configure_mesh()
            .max_light_lines(0)
            .y_labels(7)
            .x_label_formatter(&|&x| number(x))
            .y_label_formatter(&time)
            .x_desc(format!("estimated size, % of the {}", report.board.name()))
            .y_desc(y_label)
            .label_style((FONT, 15))
            .draw()?;

        let ring = |position| Circle::new(position, 3, OTHER);
        chart.draw_series(self.others.iter().map(scaled).map(ring))?;
        let best = self.best.iter().map(scaled);
        chart.draw_series(LineSeries::new(best.clone(), BEST))?;
        chart.draw_series(best.zip(1..).map(|(position, rank): (_, u32)| {
            // No dot lies to the lower left of a best one. Numbers take turns, as dots can be close.
            let offset = if rank % 2 == 1 { (-8, 9) } else { (-24, -1) };
            EmptyElement::at(position)
                + Circle::new((0, 0), 4, BEST.filled())
                + Text::new(rank.to_string(), offset, (FONT, 15))
        }))?;
        Ok(())
    }
}
