//! The results as text.

use hsa_runtime::Platform;

use super::Row;
use crate::progress::Finished;
use crate::{report, timing};

/// A line for each workload, and in timed mode then a column for each.
pub(super) fn of_platform(rows: &[Row]) -> String {
    let has_paper = rows.iter().any(|row| row.paper_seconds().is_some());
    let mut headings = vec!["workload", "size", "result"];
    headings.extend(Finished::HEADINGS);
    headings.extend(rows.iter().find_map(Row::seconds).map(|_| "time"));
    headings.extend(has_paper.then_some("paper"));
    let mut lines = vec![headings.into_iter().map(String::from).collect()];
    lines.extend(rows.iter().map(summary));
    report::table(&lines, 3) + &details(rows)
}

fn summary(row: &Row) -> Vec<String> {
    let size = report::extent(row.workload.size());
    let mut cells = vec![row.workload.name().into(), size, row.result().into()];
    cells.extend(row.outcome.iter().flat_map(Finished::cells));
    let times = row.seconds().into_iter().chain(row.paper_seconds());
    cells.extend(times.map(timing::seconds));
    cells
}

fn details(rows: &[Row]) -> String {
    let mut lines = vec![vec![String::new()]];
    for row in rows {
        let Ok(finished) = &row.outcome else { continue };
        lines[0].push(row.workload.name().into());
        for (index, (heading, cell)) in (1..).zip(timing::figures(&finished.statistics)) {
            match lines.get_mut(index) {
                Some(line) => line.push(cell),
                None => lines.push(vec![heading, cell]),
            }
        }
    }
    match lines.len() {
        1 => String::new(),
        _ => format!("\n{}", report::table(&lines, 1)),
    }
}

/// The paper's layout, with its times below ours. `rows` has the workloads of each platform in turn,
/// and `plain` has the same with plain code.
pub(super) fn beside_paper(platforms: &[Platform], rows: &[Row], plain: &[Row]) -> String {
    let line = |heading: &str, rows: &[Row], cell: &dyn Fn(&Row) -> String| {
        let cells = std::iter::once(heading.into()).chain(rows.iter().map(cell));
        cells.collect::<Vec<_>>()
    };
    let paper = |row: &Row| row.paper_seconds().map_or("-".into(), timing::seconds);
    let workloads = rows.len() / platforms.len();
    let mut lines = vec![line("", &rows[..workloads], &|row| {
        row.workload.name().into()
    })];
    let marked_time = |row: &Row| match row.workload.is_fitted(row.platform) {
        true => format!("* {}", our_time(row)),
        false => our_time(row),
    };
    let both = rows.chunks(workloads).zip(plain.chunks(workloads));
    for (platform, (rows, plain)) in platforms.iter().zip(both) {
        lines.push(line(&platform.name, rows, &marked_time));
        lines.push(line("  plain code", plain, &our_time));
        lines.push(line("  paper", rows, &paper));
        lines.push(line("  ours / paper", rows, &ratio));
        lines.push(line("  plain / paper", plain, &ratio));
    }
    // The last two platforms are the Sidewinder's builds.
    let gains = |heading: &str, rows: &[Row], time: fn(&Row) -> Option<f64>| {
        let (four, eight) = rows[rows.len() - 2 * workloads..].split_at(workloads);
        let gain = |(four, eight)| Some(format!("{:.2}", time(four)? / time(eight)?));
        let cells = four
            .iter()
            .zip(eight)
            .map(|it| gain(it).unwrap_or("-".into()));
        std::iter::once(heading.to_owned())
            .chain(cells)
            .collect::<Vec<_>>()
    };
    lines.extend([
        Vec::new(),
        gains("8 cores over 4", rows, |row| row.seconds()),
        gains("  plain code", plain, |row| row.seconds()),
        gains("  paper", rows, |row| row.paper_seconds()),
    ]);
    report::table(&lines, 1) + PAPER_NOTES
}

const PAPER_NOTES: &str = "
* Fitted: the Sidewinder's memory latency is chosen to match these cells, and the UltraZed's is four times that.
Plain code is as the paper describes its finalizer, without our optimizations and without block accesses.
8 cores over 4 is how many times as fast sidewinder-8 is as sidewinder-4, whose clock is half as fast again.
";

/// A line for each of the histogram paper's builds, which `rows` has in order.
pub(super) fn beside_histogram_paper(rows: &[Row]) -> String {
    let headings = ["board", "build", "MHz", "time", "paper", "ours / paper"];
    let mut lines = vec![headings.map(String::from).into()];
    for (row, build) in rows.iter().zip(workloads::HISTOGRAM_BUILDS) {
        lines.push(vec![
            build.board.into(),
            build.optimization.into(),
            row.platform.histogram[0].clock_mhz.to_string(),
            our_time(row),
            timing::seconds(build.paper_seconds),
            ratio(row),
        ]);
    }
    report::table(&lines, 2)
}

fn our_time(row: &Row) -> String {
    row.seconds().map_or("failed".into(), timing::seconds)
}

fn ratio(row: &Row) -> String {
    let times = row.seconds().zip(row.paper_seconds());
    times.map_or("-".into(), |(ours, paper)| format!("{:.3}", ours / paper))
}
