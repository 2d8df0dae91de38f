//! Charts as SVG.

use plotters::coord::Shift;
use plotters::prelude::*;

const WIDTH: u32 = 720;
const HEIGHT: u32 = 420;
pub(crate) const FONT: &str = "sans-serif";

/// Okabe and Ito's colours, which colour-blind readers can tell apart.
pub(crate) const COLOURS: [RGBColor; 6] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
];

/// Values over evenly spaced categories, on an axis from 0.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Chart {
    /// Its heading.
    pub title: String,
    /// What the categories are.
    pub x_label: String,
    /// What the values are.
    pub y_label: String,
    /// The labels along the bottom.
    pub categories: Vec<String>,
    /// What it shows.
    pub series: Vec<Series>,
    /// How it shows that.
    pub marks: Marks,
}

/// One value for each category, or none.
#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    /// Its name in the legend.
    pub name: String,
    /// In the order of the categories.
    pub values: Vec<Option<f64>>,
}

/// How a [`Chart`] draws a series.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Marks {
    /// Dots, joined by a line.
    #[default]
    Lines,
    /// Bars, beside those of the other series, each with its value.
    Bars,
}

pub(crate) type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

impl Series {
    fn points(&self) -> impl Iterator<Item = (f64, f64)> + Clone {
        let values = self.values.iter().enumerate();
        values.filter_map(|(index, y)| Some((index as f64, y.filter(|y| y.is_finite())?)))
    }
}

impl Chart {
    /// An SVG document.
    pub fn to_svg(&self) -> String {
        let mut svg = String::new();
        let area = SVGBackend::with_string(&mut svg, (WIDTH, HEIGHT)).into_drawing_area();
        self.draw(&area).expect("drawing into a string cannot fail");
        drop(area);
        // XML cannot hold these at all.
        svg.replace(|it: char| it.is_ascii_control() && it != '\n', " ")
    }

    fn draw(&self, area: &DrawingArea<SVGBackend<'_>, Shift>) -> Drawn {
        let values = self.series.iter().flat_map(Series::points);
        let highest = values.map(|(_, y)| y).fold(0.0, f64::max);
        // The legend goes into the room above the marks.
        let room = (0.14 + 0.06 * self.series.len() as f64).min(0.6);
        let top = if highest > 0.0 {
            highest / (1.0 - room)
        } else {
            1.0
        };
        let count = self.categories.len().max(1);
        area.fill(&WHITE)?;
        let mut chart = ChartBuilder::on(area)
            .caption(&self.title, (FONT, 20))
            .margin(14)
            .x_label_area_size(46)
            .y_label_area_size(66)
            .build_cartesian_2d(-0.5..count as f64 - 0.5, 0.0..top)?;
        let category = |x: &f64| {
            let is_whole = (x - x.round()).abs() < 1e-6;
            let label = self.categories.get(x.round() as usize);
            label.filter(|_| is_whole).cloned().unwrap_or_default()
        };
        chart
            .configure_mesh()
            .disable_x_mesh()
            .max_light_lines(0)
            .x_labels(count + 1)
            .x_label_formatter(&category)
            .y_label_formatter(&|&y| number(y))
            .x_desc(&self.x_label)
            .y_desc(&self.y_label)
            .label_style((FONT, 14))
            .draw()?;

        let width = 0.8 / self.series.len() as f64;
        for (index, series) in self.series.iter().enumerate() {
            let colour = COLOURS[index % COLOURS.len()];
            let drawn = match self.marks {
                Marks::Lines => {
                    let line = LineSeries::new(series.points(), colour.filled().stroke_width(2));
                    chart.draw_series(line.point_size(3))?
                }
                Marks::Bars => {
                    let shift = index as f64 * width - 0.4;
                    let corners = series.points().map(|(x, y)| (x + shift, y));
                    let label = |(x, y)| Text::new(number(y), (x, y + top / 22.0), (FONT, 13));
                    let bar = |(x, y)| Rectangle::new([(x, y), (x + width, 0.0)], colour.filled());
                    chart.draw_series(corners.clone().map(label))?;
                    chart.draw_series(corners.map(bar))?
                }
            };
            let key = move |(x, y)| Rectangle::new([(x, y - 5), (x + 14, y + 5)], colour.filled());
            drawn.label(&series.name).legend(key);
        }
        chart
            .configure_series_labels()
            .position(SeriesLabelPosition::UpperLeft)
            .background_style(WHITE)
            .label_font((FONT, 14))
            .draw()?;
        area.present()
    }
}

/// Up to four digits, or more before the point.
pub(crate) fn number(value: f64) -> String {
    let decimals = (3.0 - value.abs().log10().floor()).clamp(0.0, 12.0) as usize;
    match format!("{value:.decimals$}") {
        text if text.contains('.') => text.trim_end_matches('0').trim_end_matches('.').into(),
        text => text,
    }
}

#[test]
fn a_chart_has_its_marks_and_keeps_text_as_text() {
    let mut chart = Chart {
        title: "<script>\x1b& co".into(),
        categories: ["one", "two", "three"].map(String::from).into(),
        series: vec![Series {
            name: "ours".into(),
            values: vec![Some(421.69), None, Some(0.125)],
        }],
        ..Chart::default()
    };
    let lines = chart.to_svg();
    assert!(lines.contains("&lt;script&gt; &amp; co"), "{lines}");
    assert_eq!(lines.matches("<circle").count(), 2);
    chart.marks = Marks::Bars;
    let bars = chart.to_svg();
    for text in ["one", "two", "three", "ours", "421.7", "0.125"] {
        assert_eq!(
            bars.lines().filter(|&line| line == text).count(),
            1,
            "{text}"
        );
    }
    assert!(Chart::default().to_svg().trim_end().ends_with("</svg>"));
}
