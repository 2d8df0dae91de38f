//! Progress on standard error, when that is a terminal and the wait is long.

use std::io::IsTerminal;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use hsa_runtime::{Dispatch, Runtime, Statistics};
use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

use crate::interrupt;

/// Also how long a dispatch may take without any bar being drawn.
const REDRAW_INTERVAL: Duration = Duration::from_millis(250);

const TEMPLATE: &str = "{msg} [{wide_bar}] {human_pos} of {human_len} work-items, {eta} left";

/// A dispatch that has run to its end.
pub(crate) struct Finished {
    pub(crate) statistics: Statistics,
    /// Host time from submission to completion.
    pub(crate) elapsed: Duration,
}

/// Submits a dispatch and waits for it.
pub(crate) fn watch<'a, E: From<hsa_runtime::Error>>(
    runtime: &Runtime,
    title: &str,
    submit: impl FnOnce() -> Result<Dispatch<'a>, E>,
) -> Result<Finished, E> {
    let start = Instant::now();
    let dispatch = submit()?;
    // The debugger has the terminal and Ctrl-C to itself.
    if runtime.debugs() {
        return Ok(Finished {
            statistics: dispatch.wait()?,
            elapsed: start.elapsed(),
        });
    }
    let interrupt = interrupt::Listener::new(runtime);
    let mut bar = None;
    log::info!("waiting for {title}");
    loop {
        if let Some(outcome) = dispatch.wait_timeout(REDRAW_INTERVAL) {
            return Ok(Finished {
                statistics: outcome?,
                elapsed: start.elapsed(),
            });
        }
        interrupt.obey();
        let progress = dispatch.progress();
        let bar = bar.get_or_insert_with(|| new_bar(title, progress.total));
        bar.set_position(progress.finished);
    }
}

fn new_bar(title: &str, work_items: u64) -> ProgressBar {
    // Several dispatches may be watched at once.
    static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);
    let style = ProgressStyle::with_template(TEMPLATE).expect("the template is well formed");
    BARS.add(ProgressBar::new(work_items))
        .with_style(style.progress_chars("=> "))
        .with_message(title.to_owned())
        .with_finish(ProgressFinish::AndClear)
}

/// Counts the instructions of a program whose end cannot be foreseen.
pub(crate) struct InstructionCounter(ProgressBar);

impl InstructionCounter {
    pub(crate) fn new() -> Self {
        let style = ProgressStyle::with_template("{human_pos} instructions in {elapsed}");
        let bar = ProgressBar::no_length().with_style(style.expect("the template is well formed"));
        Self(bar.with_finish(ProgressFinish::AndClear))
    }

    pub(crate) fn show(&self, instructions: u64) {
        if self.0.elapsed() >= REDRAW_INTERVAL {
            self.0.set_position(instructions);
        }
    }

    /// Leaves the terminal to the program's own output, which may end in the middle of a line.
    pub(crate) fn make_way(&mut self) {
        if std::io::stdout().is_terminal() {
            self.0 = ProgressBar::hidden();
        }
    }
}
