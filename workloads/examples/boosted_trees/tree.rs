//! Grows one regression tree, always splitting the leaf that gains most.

use anyhow::Result;
use workloads::gbdt::{Bin, Dataset, Fixed, Histogrammer};

/// LightGBM's defaults for the least that a leaf may have.
const MIN_ROWS: u32 = 20;
const MIN_HESSIAN: f64 = 1e-3;

pub(crate) struct Tree(Vec<Node>);

enum Node {
    Leaf(f64),
    /// Rows up to `bin` go to the node at `children`, and the others to the next.
    Fork {
        feature: usize,
        bin: u8,
        children: usize,
    },
}

impl Tree {
    pub(crate) fn predict(&self, dataset: &Dataset, row: usize) -> f64 {
        let mut node = 0;
        loop {
            match self.0[node] {
                Node::Leaf(value) => return value,
                Node::Fork {
                    feature,
                    bin,
                    children,
                } => {
                    node = children + usize::from(dataset.feature(feature)[row] > bin);
                }
            }
        }
    }
}

struct Leaf {
    node: usize,
    rows: Vec<u32>,
    histograms: Vec<Bin>,
    split: Split,
}

#[derive(Clone, Copy, Default)]
struct Split {
    gain: f64,
    feature: usize,
    bin: u8,
}

pub(crate) struct Grower<'a> {
    pub(crate) histogrammer: &'a mut Histogrammer,
    pub(crate) dataset: &'a Dataset,
    pub(crate) bins: usize,
    pub(crate) gradients: Fixed,
    pub(crate) hessians: Fixed,
}

fn plus(a: Bin, b: &Bin) -> Bin {
    Bin {
        count: a.count + b.count,
        gradient: a.gradient + b.gradient,
        hessian: a.hessian + b.hessian,
    }
}

fn minus(a: Bin, b: &Bin) -> Bin {
    Bin {
        count: a.count - b.count,
        gradient: a.gradient - b.gradient,
        hessian: a.hessian - b.hessian,
    }
}

impl Grower<'_> {
    pub(crate) fn grow(mut self, rows: Vec<u32>, most_leaves: u32) -> Result<Tree> {
        let mut tree = Tree(Vec::new());
        let histograms = self.construct(&rows)?;
        let mut leaves = vec![self.add_leaf(&mut tree, rows, histograms)];
        for _ in 1..most_leaves {
            leaves.sort_by(|a, b| a.split.gain.total_cmp(&b.split.gain));
            let Some(leaf) = leaves.pop_if(|leaf| leaf.split.gain > 0.0) else {
                break;
            };
            let Split { feature, bin, .. } = leaf.split;
            let children = tree.0.len();
            tree.0[leaf.node] = Node::Fork {
                feature,
                bin,
                children,
            };
            let values = self.dataset.feature(feature);
            let (low, high): (Vec<u32>, _) = leaf
                .rows
                .iter()
                .partition(|&&row| values[row as usize] <= bin);
            // Fixed-point sums are exact, so the larger side is the parent less the smaller.
            let low_is_smaller = low.len() < high.len();
            let smaller = self.construct(if low_is_smaller { &low } else { &high })?;
            let larger = leaf.histograms.into_iter().zip(&smaller);
            let mut sides = [
                larger.map(|(all, part)| minus(all, part)).collect(),
                smaller,
            ];
            sides.rotate_left(low_is_smaller.into());
            for (rows, histograms) in [low, high].into_iter().zip(sides) {
                leaves.push(self.add_leaf(&mut tree, rows, histograms));
            }
        }
        Ok(tree)
    }

    fn construct(&mut self, rows: &[u32]) -> Result<Vec<Bin>> {
        Ok(self
            .histogrammer
            .construct(rows, &self.gradients, &self.hessians)?
            .bins)
    }

    fn add_leaf(&self, tree: &mut Tree, rows: Vec<u32>, histograms: Vec<Bin>) -> Leaf {
        let total = histograms[..self.bins].iter().fold(Bin::default(), plus);
        let hessian = self.hessians.real(total.hessian).max(MIN_HESSIAN);
        tree.0
            .push(Node::Leaf(-self.gradients.real(total.gradient) / hessian));
        Leaf {
            node: tree.0.len() - 1,
            split: self.best_split(&histograms, total),
            rows,
            histograms,
        }
    }

    fn best_split(&self, histograms: &[Bin], total: Bin) -> Split {
        let mut best = Split::default();
        for (feature, histogram) in histograms.chunks(self.bins).enumerate() {
            let mut low = Bin::default();
            for (bin, sums) in (0..=u8::MAX).zip(histogram) {
                low = plus(low, sums);
                let gain = || {
                    Some(self.score(low)? + self.score(minus(total, &low))? - self.score(total)?)
                };
                if let Some(gain) = gain().filter(|&gain| gain > best.gain) {
                    best = Split { gain, feature, bin };
                }
            }
        }
        best
    }

    /// Twice what a leaf of these sums takes off the loss, if it may be a leaf.
    fn score(&self, sums: Bin) -> Option<f64> {
        let hessian = self.hessians.real(sums.hessian);
        let is_enough = sums.count >= MIN_ROWS && hessian >= MIN_HESSIAN;
        is_enough.then(|| self.gradients.real(sums.gradient).powi(2) / hessian)
    }
}
