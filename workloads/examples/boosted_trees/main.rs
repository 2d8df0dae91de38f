//! Trains a classifier of gradient-boosted trees, with all histograms made on the accelerators.

mod data;
mod tree;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Parser;
use hsa_runtime::{Platform, Runtime};
use tree::Grower;
use workloads::gbdt::{Dataset, Fixed, Histogrammer};

/// Train boosted trees on all but the last fifth of the rows, and print the AUC on that fifth
#[derive(Parser)]
struct Options {
    /// A .npy file with a row of features for each sample
    features: PathBuf,
    /// A .npy file with a 0 or a 1 for each sample
    labels: PathBuf,
    /// 16, 64 or 256
    #[arg(long, default_value_t = 64)]
    bins: u32,
    #[arg(long, default_value_t = 100)]
    trees: u32,
    /// The most leaves of a tree
    #[arg(long, default_value_t = 31)]
    leaves: u32,
    #[arg(long, default_value_t = 0.1)]
    learning_rate: f64,
    /// How many accelerators share each leaf [default: those of the platform]
    #[arg(long)]
    accelerators: Option<u32>,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let columns = data::read_columns(&options.features)?;
    let [labels] = &data::read_columns(&options.labels)?[..] else {
        anyhow::bail!(
            "{} must have one column of labels",
            options.labels.display()
        );
    };
    println!("held-out AUC {:.5}", train(&options, &columns, labels)?);
    Ok(())
}

/// Gives the AUC on the rows that it has not learnt from.
fn train(options: &Options, columns: &[Vec<f64>], labels: &[f64]) -> Result<f64> {
    let rows = columns[0].len();
    let bins = options.bins;
    let learnt = rows - rows / 5;
    check(options, rows, labels, learnt)?;
    let binned = |column: &Vec<f64>| {
        let limits = data::bin_limits(&column[..learnt], bins as usize);
        Vec::from_iter(column.iter().map(|&value| data::bin_of(&limits, value)))
    };
    let dataset = Dataset::new(
        bins,
        rows.try_into()?,
        columns.iter().flat_map(binned).collect(),
    )?;
    let count = options.accelerators.map(|count| format!("count={count}"));
    let runtime = Runtime::with_platform(Platform::from_env()?.with_overrides(count)?)?;
    let mut histogrammer = Histogrammer::new(&runtime, &dataset)?;

    let positives: f64 = labels[..learnt].iter().sum();
    let mut scores = vec![(positives / (learnt as f64 - positives)).ln(); rows];
    for round in 1..=options.trees {
        let chances = scores[..learnt]
            .iter()
            .map(|score| 1.0 / (1.0 + (-score).exp()));
        let derivatives = chances
            .zip(labels)
            .map(|(p, label)| ((p - label) as f32, (p * (1.0 - p)) as f32));
        let (gradients, hessians): (Vec<_>, Vec<_>) = derivatives.unzip();
        let grower = Grower {
            histogrammer: &mut histogrammer,
            dataset: &dataset,
            bins: bins as usize,
            gradients: Fixed::new(&gradients)?,
            hessians: Fixed::new(&hessians)?,
        };
        let tree = grower.grow((0..learnt as u32).collect(), options.leaves)?;
        for (row, score) in scores.iter_mut().enumerate() {
            *score += options.learning_rate * tree.predict(&dataset, row);
        }
        if round % 10 == 0 {
            eprintln!(
                "{round} trees: {:.5}",
                auc(&scores[learnt..], &labels[learnt..])
            );
        }
    }
    Ok(auc(&scores[learnt..], &labels[learnt..]))
}

fn check(options: &Options, rows: usize, labels: &[f64], learnt: usize) -> Result<()> {
    ensure!(
        options.bins > 0,
        "a histogram has 16, 64 or 256 bins, not 0"
    );
    let rate = options.learning_rate;
    ensure!(
        rate > 0.0 && rate <= 1.0,
        "the learning rate must be above 0 and at most 1"
    );
    ensure!(
        labels.len() == rows,
        "there are {rows} rows, but {} labels",
        labels.len()
    );
    ensure!(
        labels.iter().all(|it| [0.0, 1.0].contains(it)),
        "a label must be 0 or 1"
    );
    let has_both = |part: &[f64]| part.contains(&0.0) && part.contains(&1.0);
    ensure!(
        has_both(&labels[..learnt]) && has_both(&labels[learnt..]),
        "the last fifth of the rows and the rest must each have both labels; shuffle the rows"
    );
    Ok(())
}

/// The chance that a positive row scores higher than a negative one, with ties counting half.
fn auc(scores: &[f64], labels: &[f64]) -> f64 {
    let mut rows: Vec<_> = scores.iter().zip(labels).collect();
    rows.sort_by(|a, b| a.0.total_cmp(b.0));
    let mut wins = 0.0;
    let mut negatives = 0.0;
    for tied in rows.chunk_by(|a, b| a.0 == b.0) {
        let positive: f64 = tied.iter().map(|row| row.1).sum();
        let negative = tied.len() as f64 - positive;
        wins += positive * (negatives + negative / 2.0);
        negatives += negative;
    }
    wins / (negatives * (rows.len() as f64 - negatives))
}

#[test]
fn trees_learn_a_ring_that_no_single_feature_shows() {
    assert_eq!(auc(&[0.1, 0.4, 0.4, 0.8], &[0.0, 0.0, 1.0, 1.0]), 0.875);
    let mut rng = fastrand::Rng::with_seed(1);
    let columns = [(); 3].map(|()| Vec::from_iter((0..2000).map(|_| rng.f64() - 0.5)));
    let in_ring = |row: usize| (0.2..0.4).contains(&columns[0][row].hypot(columns[2][row]));
    let labels: Vec<f64> = (0..2000).map(|row| in_ring(row).into()).collect();
    let options = Options::parse_from(["", "-", "-", "--trees=15", "--accelerators=2"]);
    assert!(train(&options, &columns, &labels).unwrap() > 0.97);
}
