//! The figures that Li et al. measured on their board's HBM.

use hsa_runtime::Platform;

use super::{Experiment, Membench, Table};

/// A column's name, and its figures by the labels of their rows.
type Column = (&'static str, &'static [(&'static str, f64)]);

/// From the paper's Tables 2 and 6 to 9.
fn columns(experiment: Experiment) -> &'static [Column] {
    match experiment {
        Experiment::Latency => &[
            ("paper minimum", &[("1", 58.0)]),
            ("paper mean", &[("1", 60.6)]),
            ("paper maximum", &[("1", 174.0)]),
        ],
        Experiment::Kernels => &[(
            "paper",
            &[
                ("1", 421.691),
                ("2", 418.116),
                ("4", 406.523),
                ("8", 373.381),
                ("16", 187.093),
                ("32", 136.093),
            ],
        )],
        Experiment::Random => &[(
            "paper",
            &[
                ("sequential", 421.68),
                ("lfsr, one at a time", 5.82),
                ("pointer chase", 0.994),
            ],
        )],
        Experiment::Database => &[(
            "paper",
            &[
                ("nest", 421.89),
                ("rs_tra", 13.26),
                ("rr_tra", 3.51),
                ("r_acc", 0.68),
            ],
        )],
        Experiment::Lfsr => &[(
            "paper",
            &[
                ("2", 5.96),
                ("4", 6.00),
                ("8", 5.57),
                ("16", 5.82),
                ("32", 5.57),
                ("64", 5.64),
            ],
        )],
        _ => &[],
    }
}

impl Membench {
    /// Adds the paper's figures, if hardware and traffic are those that stand for its own.
    pub(super) fn add_paper(&self, table: &mut Table) {
        let parts = |bench: &Self| {
            let platform = &bench.platform;
            let generator = platform.traffic[0];
            (platform.bus, platform.memory, generator, bench.traffic)
        };
        if !Platform::preset("hbm").is_ok_and(|board| parts(&Self::new(&board)) == parts(self)) {
            return;
        }
        for (name, figures) in columns(table.experiment) {
            table.columns.push(name);
            for row in &mut table.rows {
                let figure = figures.iter().find(|(label, _)| *label == row.label);
                row.values.push(figure.map(|&(_, value)| value));
            }
        }
    }
}
