//! `cargo bench -p hsa-capi --bench windows` shows how the cost of a dispatch depends on the memory
//! around it: the number of living blocks, and the size of the mapping that it works in.
//!
//! `-- --library FILE` measures another build of the library.

#[path = "../tests/c_programs/workshop.rs"]
mod workshop;

use workshop::{CRATE, Workshop, output_of};

const RUNS: usize = 7;

struct Comparison {
    scenario: &'static str,
    unit: &'static str,
    counts: [u64; 2],
    /// What the scenario prints, in order.
    measures: &'static [&'static str],
}

const MAPPING_MEASURES: &[&str] = &[
    "32 MiB of work, first",
    "32 MiB of work, again",
    "the same with a barrier",
    "16 work-items",
];

const COMPARISONS: [Comparison; 3] = [
    Comparison {
        scenario: "blocks",
        unit: "living blocks",
        counts: [1000, 100_000],
        measures: &["16 work-items, static data", "16 work-items, a block"],
    },
    Comparison {
        scenario: "mapping",
        unit: "MiB in the mapping",
        counts: [32, 4000],
        measures: MAPPING_MEASURES,
    },
    Comparison {
        scenario: "mapping",
        unit: "MiB in the mapping",
        counts: [32, 16_000],
        measures: MAPPING_MEASURES,
    },
];

fn main() {
    let workshop = Workshop::new("c-windows-benchmark");
    let library = workshop.path("lib/libhsa-runtime64.so");
    if let Some(other) = std::env::args().skip_while(|it| it != "--library").nth(1) {
        std::fs::copy(other, &library).unwrap();
    }
    workshop.build_scenarios(
        "windows",
        &[&format!("{CRATE}/benches/c/windows.c")],
        &library,
    );
    println!("CPU time of a dispatch in µs, as the median of {RUNS} runs, and the ratio");
    for comparison in &COMPARISONS {
        compare(&workshop, comparison);
    }
}

fn compare(workshop: &Workshop, comparison: &Comparison) {
    let Comparison {
        scenario,
        unit,
        counts,
        measures,
    } = comparison;
    let mut samples = vec![[const { Vec::<f64>::new() }; 2]; measures.len()];
    for side in (0..RUNS).flat_map(|_| 0..2) {
        let (printed, _) = output_of(&mut workshop.scenario("windows", scenario, counts[side]));
        for (series, figure) in samples.iter_mut().zip(printed.split_whitespace()) {
            series[side].push(figure.parse().unwrap());
        }
    }
    println!("\n{unit:<28}{:12}{:12}", counts[0], counts[1]);
    for (measure, series) in measures.iter().zip(samples) {
        let [small, large] = series.map(|mut figures| {
            figures.sort_by(f64::total_cmp);
            figures[RUNS / 2]
        });
        println!("{measure:<28}{small:12.1}{large:12.1}{:8.2}", large / small);
    }
}
