//! `cargo bench -p hsa-capi` measures empty dispatches and finalizing through the C API.
//!
//! - `-- --peer LIBRARY` runs the same program on another HSA runtime in turn.
//! - `-- --endurance` runs the tests' scenarios of many packets and many cycles at full size instead.

#[path = "../tests/c_programs/workshop.rs"]
mod workshop;

use std::path::{Path, PathBuf};
use std::time::Instant;

use workshop::{Workshop, output_of};

const RUNS: usize = 7;
const MEASURES: [&str; 4] = [
    "round trip, µs",
    "million packets a second",
    "idle, % of a core",
    "finalize and load, ms",
];

fn main() {
    let workshop = Workshop::new("c-benchmarks");
    let ours = workshop.path("lib/libhsa-runtime64.so");
    if std::env::args().any(|it| it == "--endurance") {
        return endure(&workshop, &ours);
    }
    let peer = std::env::args().skip_while(|it| it != "--peer").nth(1);
    let peer = peer.map(|it| std::path::absolute(it).unwrap());
    compare(&workshop, &Vec::from_iter([ours].into_iter().chain(peer)));
}

fn endure(workshop: &Workshop, library: &Path) {
    workshop.build_scenarios("endurance", &["code.c", "queues.c"], library);
    for (name, count) in [
        ("packets_of_many_producers_each_run_once", 10_000_000),
        ("cycles_do_not_grow_memory", 100_000),
    ] {
        let start = Instant::now();
        let (printed, _) = output_of(&mut workshop.scenario("endurance", name, count));
        println!(
            "{name}: {count} in {:.1?}. {}",
            start.elapsed(),
            printed.trim()
        );
    }
}

fn compare(workshop: &Workshop, libraries: &[PathBuf]) {
    for (index, library) in libraries.iter().enumerate() {
        workshop.build_scenarios(&format!("speed{index}"), &["speed.c"], library);
    }
    let mut samples = vec![[const { Vec::<f64>::new() }; MEASURES.len()]; libraries.len()];
    for index in (0..RUNS).flat_map(|_| 0..libraries.len()) {
        let mut command = workshop.scenario(&format!("speed{index}"), "speed", 10_000);
        command.env("LD_LIBRARY_PATH", libraries[index].parent().unwrap());
        let (printed, _) = output_of(&mut command);
        for (series, figure) in samples[index].iter_mut().zip(printed.split_whitespace()) {
            series.push(figure.parse().unwrap());
        }
    }
    println!("The median and range of {RUNS} runs: ours, then the peer's and the ratio");
    for (measure, name) in MEASURES.iter().enumerate() {
        print!("{name:<26}");
        let mut medians = Vec::new();
        for series in samples.iter_mut().map(|it| &mut it[measure]) {
            series.sort_by(f64::total_cmp);
            medians.push(series[RUNS / 2]);
            print!(
                "{:8.2} ({:.2} to {:.2})",
                series[RUNS / 2],
                series[0],
                series[RUNS - 1]
            );
        }
        match medians[..] {
            [ours, peer] => println!("{:8.3}", ours / peer),
            _ => println!(),
        }
    }
}
