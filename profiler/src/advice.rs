//! What changes of the platform would gain, as measured by running dispatches again.

use axi::Time;

use crate::figures::{duration, percent};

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

    /// Joins those of packets that take `own` time to those of others that take `more`. A change that
    /// was tried for only one side leaves the other as it is.
    pub(crate) fn absorb(&mut self, own: Time, others: &Self, more: Time) {
        let before = self.clone();
        for trial in &others.trials {
            if before.find(&trial.change).is_none() {
                self.board.clone_from(&others.board);
                self.trials.push(trial.clone());
            }
        }
        for trial in &mut self.trials {
            let sides = [(&before, own), (others, more)];
            let sides = sides.map(|(side, time)| (side.find(&trial.change), time.seconds()));
            trial.caveat = trial.caveat.or(sides[1].0.and_then(|it| it.caveat));
            let after = sides.map(|(it, seconds)| seconds / it.map_or(1.0, Trial::gain));
            let has_ended =
                |(it, _): &(Option<&Trial>, f64)| it.is_some_and(|it| it.gain.is_some());
            let gain = (own + more).seconds() / (after[0] + after[1]);
            trial.gain = (sides.iter().any(has_ended) && gain.is_finite()).then_some(gain);
        }
    }

    fn find(&self, change: &str) -> Option<&Trial> {
        self.trials.iter().find(|it| it.change == change)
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
            .min_by(|(_, a), (_, b)| {
                let by_share = a.board_share.total_cmp(&b.board_share);
                by_share.then(a.kilo_luts.total_cmp(&b.kilo_luts))
            })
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

#[test]
fn gains_are_weighted_by_time() {
    let only = |change: &str, gain| Trials {
        board: String::new(),
        trials: vec![Trial {
            change: change.into(),
            gain,
            price: None,
            caveat: None,
        }],
    };
    let time = |nanoseconds| Time::from_nanoseconds(nanoseconds);
    let mut all = Trials::default();
    all.absorb(Time::ZERO, &only("a", Some(4.0)), time(40.0));
    all.absorb(time(40.0), &only("a", Some(1.0)), time(10.0));
    all.absorb(time(50.0), &only("b", Some(2.0)), time(50.0));
    all.absorb(time(100.0), &only("c", None), time(5.0));
    let after = |change| {
        all.find(change)
            .unwrap()
            .gain
            .map(|it| (105.0 / it).round())
    };
    assert_eq!(["a", "b", "c"].map(after), [Some(75.0), Some(80.0), None]);
}
