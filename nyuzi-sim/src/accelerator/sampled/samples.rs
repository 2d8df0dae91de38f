//! The timed dispatches of one kernel and grid, and what they tell of the others.
//!
//! Work is counted in vector instructions. Both engines run the same ones, whereas the scalar ones
//! include each context's start and each retry of an atomic.

use axi::{Statistics, Time, Timing};

/// A sample stands for dispatches with up to so many times more or less work.
const NEAR: f64 = 1.15;

/// Time is taken to change at most so many times as much as the work does.
const STEEPEST: f64 = 3.0;

/// The most vector instructions that the start of a context is taken to have.
const START_INSTRUCTIONS: u64 = 16;

struct Sample {
    work: u64,
    timing: Timing,
    /// Whether the dispatch before it was timed too, so that the caches were as they should be.
    is_warm: bool,
}

pub(super) struct Samples {
    samples: Vec<Sample>,
    /// How many of the next dispatches are to be timed.
    wanted: u32,
    last_was_timed: bool,
    /// The work that only the timed engine does, as it starts a context on every thread.
    start_work: Option<u64>,
}

impl Samples {
    pub(super) fn new(wanted: u32) -> Self {
        Self {
            samples: Vec::new(),
            wanted,
            last_was_timed: false,
            start_work: None,
        }
    }

    pub(super) fn wants_more(&self) -> bool {
        self.wanted > 0
    }

    pub(super) fn is_empty(&self) -> bool {
        self.samples.is_empty()
    }

    pub(super) fn add(&mut self, statistics: &Statistics) {
        let Some(timing) = statistics.timing else {
            return;
        };
        self.samples.push(Sample {
            work: statistics.vector_instructions,
            timing,
            is_warm: std::mem::replace(&mut self.last_was_timed, true),
        });
        self.wanted = self.wanted.saturating_sub(1);
    }

    /// The time of a dispatch that the fast engine has run, if there is any sample. If none has
    /// about its work, the next two are timed: one to warm the caches, and one to count.
    pub(super) fn estimate(&mut self, statistics: &Statistics, threads: u32) -> Option<Timing> {
        self.last_was_timed = false;
        let own = statistics.vector_instructions;
        let excess = self.samples.last()?.work.saturating_sub(own);
        let most = START_INSTRUCTIONS * u64::from(threads);
        let work = own + *self.start_work.get_or_insert(excess.min(most));
        let ratio = |sample: &Sample| work.max(1) as f64 / sample.work.max(1) as f64;
        let distance = |sample: &Sample| ratio(sample).max(1.0 / ratio(sample));

        let mut chosen = Vec::from_iter(self.samples.iter().filter(|it| distance(it) <= NEAR));
        if chosen.iter().any(|it| it.is_warm) {
            chosen.retain(|it| it.is_warm);
        } else if chosen.is_empty() {
            self.wanted = 2;
            let nearest = |a: &&Sample, b: &&Sample| distance(a).total_cmp(&distance(b));
            chosen.extend(self.samples.iter().rev().min_by(nearest));
        }
        let mean = |of: &dyn Fn(&Sample) -> f64| {
            let sum: f64 = chosen.iter().map(|it| of(it)).sum();
            Time::from_picoseconds((sum / chosen.len() as f64) as u64)
        };
        let picoseconds = |time: Time| time.picoseconds() as f64;
        let exponent = self.exponent_near(chosen.last()?);
        let mut timing = chosen.last()?.timing;
        timing.acquire = mean(&|it| picoseconds(it.timing.acquire));
        timing.execution = mean(&|it| picoseconds(it.timing.execution) * ratio(it).powf(exponent));
        timing.release = mean(&|it| picoseconds(it.timing.release));
        Some(timing)
    }

    /// The power of the work by which time grows, from a sample to the nearest with other work. A kernel
    /// whose work-items leave early has work that takes little time, and then this is above 1.
    fn exponent_near(&self, sample: &Sample) -> f64 {
        let logarithm = |a: u64, b: u64| (a.max(1) as f64 / b.max(1) as f64).ln();
        let apart = |other: &&Sample| logarithm(other.work, sample.work).abs();
        let others = self.samples.iter().filter(|it| it.is_warm);
        let others = others.filter(|it| apart(it) > NEAR.ln() / 2.0);
        let Some(other) = others.min_by(|a, b| apart(a).total_cmp(&apart(b))) else {
            return 1.0;
        };
        let [times, own] = [other, sample].map(|it| it.timing.execution.picoseconds());
        (logarithm(times, own) / logarithm(other.work, sample.work)).clamp(0.0, STEEPEST)
    }
}

#[test]
fn estimates_follow_the_work_and_leave_cold_samples_out() {
    let dispatch = |work: u64, picoseconds: u64| {
        let mut timing = Timing::new(axi::Clock::from_mhz(100.0), Time::ZERO);
        timing.execution = Time::from_picoseconds(picoseconds);
        let mut statistics = Statistics::default();
        statistics.vector_instructions = work;
        statistics.timing = Some(timing);
        statistics
    };
    let mut samples = Samples::new(3);
    for picoseconds in [9000, 1000, 3000] {
        assert!(samples.wants_more());
        samples.add(&dispatch(1000, picoseconds));
    }
    let mut estimate = |work| {
        let timing = samples.estimate(&dispatch(work, 0), 4).unwrap();
        (timing.execution.picoseconds(), samples.wants_more())
    };
    // The first shows that starting the contexts takes 10.
    assert_eq!(estimate(990), (2000, false));
    assert_eq!(estimate(1115), (2250, false));
    assert_eq!(estimate(1990), (6000, true));
    // Twice the work has taken four times as long, so more work is expected to do the same.
    for picoseconds in [50_000, 12_000] {
        samples.add(&dispatch(2000, picoseconds));
    }
    let timing = samples.estimate(&dispatch(2240, 0), 4).unwrap();
    assert!((15_100..18_100).contains(&timing.execution.picoseconds()));
}
