//! What changes of the platform would gain, as measured by running dispatches again.

use axi::Time;

use crate::figures::{duration, percent};
use crate::kernel::KernelProfile;

/// Times that differ by less than this factor may differ only through the model's error.
pub const TIME_ERROR: f64 = 1.02;

/// A trial is broken off once it has taken so many times as long as the unchanged platform.
pub const SLOWEST: f64 = 1.5;

/// One change of a platform, and what it did to a dispatch.
#[derive(Clone, Debug)]
pub struct Trial {
    /// The fields that it sets, as in `outstanding=4`.
    pub change: String,
    /// How many times as fast the dispatch was, unless the trial was broken off.
    pub gain: Option<f64>,
    /// What it takes of an FPGA, unless that is not known.
    pub price: Option<Price>,
    /// What else speaks against it.
    pub caveat: Option<&'static str>,
}

/// What a change adds to a design.
#[derive(Clone, Debug)]
pub struct Price {
    /// Thousands of look-up tables.
    pub kilo_luts: f64,
    /// Block RAMs.
    pub block_rams: f64,
    /// The share of the board that the design then takes.
    pub board_share: f64,
    /// Whether the design then fits, or at least has not grown.
    pub fits: bool,
}

/// The trials of a kernel, or of a whole program.
#[derive(Clone, Debug, Default)]
pub struct Trials {
    /// The name of the board that the prices are for.
    pub board: String,
    /// One for each change that can be built.
    pub trials: Vec<Trial>,
}

impl Trial {
    fn gain(&self) -> f64 {
        self.gain.unwrap_or(1.0 / SLOWEST)
    }

    fn time_after(&self, before: Time) -> String {
        duration(before.seconds() / self.gain())
    }

    fn cells(&self, before: Time) -> Vec<String> {
        let mut cells = vec![self.change.clone()];
        cells.extend(match self.gain {
            Some(gain) => [self.time_after(before), format!("{gain:.2}")],
            None => ["slower".into(), String::new()],
        });
        let mut remarks = Vec::new();
        match &self.price {
            Some(price) => {
                cells.push(format!("{:+.1}", price.kilo_luts));
                cells.push(format!("{:+.0}", price.block_rams));
                cells.push(percent(price.board_share));
                remarks.extend((!price.fits).then_some("does not fit"));
            }
            None => {
                cells.extend([const { String::new() }; 3]);
                remarks.push("has no price");
            }
        }
        remarks.extend(self.caveat);
        cells.push(remarks.join(", "));
        cells
    }
}

impl Trials {
    /// The columns of [`Self::cells`] that hold words.
    pub(crate) const TEXT_COLUMNS: [usize; 2] = [0, 6];

    /// What each change gains for a program whose packets take `whole`. The dispatch that was tried
    /// stands for all of its kernel.
    pub(crate) fn of_program(kernels: &[(&KernelProfile, Time)], whole: Time) -> Self {
        let mut all = Self::default();
        for (kernel, _) in kernels {
            for trial in &kernel.trials.trials {
                if all.gain_of(&trial.change).is_none() {
                    all.board.clone_from(&kernel.trials.board);
                    all.trials.push(trial.clone());
                }
            }
        }
        for trial in &mut all.trials {
            let saved = |(kernel, time): &(&KernelProfile, Time)| {
                let gain = kernel.trials.gain_of(&trial.change).unwrap_or(1.0);
                time.seconds() * (1.0 - 1.0 / gain)
            };
            let saved: f64 = kernels.iter().map(saved).sum();
            trial.gain = Some(whole.seconds() / (whole.seconds() - saved));
        }
        all
    }

    fn gain_of(&self, change: &str) -> Option<f64> {
        let trial = self.trials.iter().find(|it| it.change == change)?;
        Some(trial.gain())
    }

    /// What more cores gain, if they were tried.
    pub(crate) fn gain_of_cores(&self) -> Option<f64> {
        let adds_cores = |it: &&Trial| it.change.starts_with("cores=");
        self.trials.iter().find(adds_cores).map(Trial::gain)
    }

    /// Of the changes that have a price and fit, the cheapest that gains about as much as any.
    fn best(&self) -> Option<(&Trial, &Price)> {
        let priced = (self.trials.iter()).filter_map(|it| Some((it, it.price.as_ref()?)));
        let worthy = priced.filter(|(trial, price)| price.fits && trial.gain() > TIME_ERROR);
        let most = worthy.clone().map(|it| it.0.gain()).fold(1.0, f64::max);
        worthy
            .filter(|(trial, _)| trial.gain() * TIME_ERROR >= most)
            .min_by(|a, b| a.1.board_share.total_cmp(&b.1.board_share))
    }

    /// A sentence that names the best change to something that takes `before`, if any was tried.
    pub(crate) fn verdict(&self, before: Time) -> Option<String> {
        let board = &self.board;
        let Some((trial, price)) = self.best() else {
            let none = format!("No change that has a price and fits the {board} gains over 2%.");
            return (!self.trials.is_empty()).then_some(none);
        };
        let cost = match price.kilo_luts {
            0.0 => "at no price".to_owned(),
            luts => {
                let share = percent(price.board_share);
                format!("for {luts:.1}k more LUTs, which makes {share} of the {board}")
            }
        };
        let caveat = trial.caveat.map(|it| format!(" It {it}."));
        Some(format!(
            "The best change is {}: {:.2} times as fast, {} instead of {}, {cost}.{}",
            trial.change,
            trial.gain(),
            trial.time_after(before),
            duration(before.seconds()),
            caveat.unwrap_or_default(),
        ))
    }

    /// The headings, and a line for each trial with the greatest gain first. None without trials.
    pub(crate) fn cells(&self, before: Time) -> Vec<Vec<String>> {
        let headings = ["change", "time", "gain", "kLUTs", "BRAMs", "board", ""];
        let mut ranked = Vec::from_iter(&self.trials);
        ranked.sort_by(|a, b| b.gain().total_cmp(&a.gain()));
        let headings = (!ranked.is_empty()).then(|| headings.map(String::from).into());
        let lines = ranked.into_iter().map(|trial| trial.cells(before));
        headings.into_iter().chain(lines).collect()
    }
}

#[test]
fn the_best_has_a_price_fits_and_gains_more_than_the_error() {
    let trial = |change: &str, gain, share: Option<f64>| Trial {
        change: change.into(),
        gain: Some(gain),
        price: share.map(|board_share| Price {
            kilo_luts: 1.0,
            block_rams: 0.0,
            board_share,
            fits: board_share < 1.0,
        }),
        caveat: None,
    };
    let mut all = Trials::default();
    let mut best_with = |trial| {
        all.trials.push(trial);
        all.best().map(|(trial, _)| trial.change.clone())
    };
    assert_eq!(best_with(trial("unpriced", 9.0, None)), None);
    assert_eq!(best_with(trial("too large", 8.0, Some(1.2))), None);
    assert_eq!(best_with(trial("noise", 1.01, Some(0.1))), None);
    assert_eq!(best_with(trial("dear", 2.0, Some(0.9))).unwrap(), "dear");
    assert_eq!(best_with(trial("cheap", 1.98, Some(0.5))).unwrap(), "cheap");
    assert_eq!(best_with(trial("weak", 1.5, Some(0.2))).unwrap(), "cheap");
}
