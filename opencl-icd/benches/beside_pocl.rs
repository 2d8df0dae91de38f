//! `cargo bench -p opencl-icd --bench beside_pocl` prints the table "Beside PoCL" of docs/opencl-driver.md.
//!
//! It needs clang, llvm-spirv, OpenCL's headers and loader, and PoCL.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const CRATE: &str = env!("CARGO_MANIFEST_DIR");
const POCL: &str = "/etc/OpenCL/vendors/pocl.icd";
const LATENCY_RUNS: usize = 5;
const PICTURES: [(&str, &str); 2] = [
    ("A filter on images, ms", include_str!("pictures/filter.cl")),
    ("A resize on images, ms", include_str!("pictures/resize.cl")),
];

/// Our time and PoCL's, in microseconds.
type Pair = [f64; 2];

struct Bench {
    host: PathBuf,
    drivers: [PathBuf; 2],
    caches: tempfile::TempDir,
}

impl Bench {
    fn new() -> Self {
        let host = Path::new(env!("CARGO_TARGET_TMPDIR")).join("opencl-host");
        let mut cc = Command::new("cc");
        cc.args(["-O1", &format!("{CRATE}/benches/host.c"), "-lOpenCL", "-o"]);
        assert!(cc.arg(&host).status().unwrap().success());
        let ours = env::current_exe().unwrap();
        Self {
            host,
            drivers: [ours.with_file_name("libnyuzi_opencl.so"), POCL.into()],
            caches: tempfile::tempdir().unwrap(),
        }
    }

    fn run(&self, arguments: &[&str]) -> Pair {
        self.drivers.each_ref().map(|driver| {
            let mut host = Command::new(&self.host);
            host.args(arguments).env("OCL_ICD_VENDORS", driver);
            host.env("NYUZI_HSA_CACHE", self.caches.path().join("ours"));
            host.env("POCL_CACHE_DIR", self.caches.path().join("pocl"));
            let output = host.output().unwrap();
            assert!(output.status.success(), "{arguments:?}: {output:?}");
            let printed = String::from_utf8(output.stdout).unwrap();
            printed.trim().parse().unwrap()
        })
    }
}

fn geometric_mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    (values.map(f64::ln).sum::<f64>() / count).exp()
}

fn print_row(title: &str, pairs: &[Pair]) {
    let [ours, pocl] = [0, 1].map(|side| geometric_mean(pairs.iter().map(|it| it[side])));
    let ratios = pairs.iter().map(|[ours, pocl]| ours / pocl);
    let worst = ratios.fold(0.0, f64::max);
    let ratio = ours / pocl;
    println!("| {title} | {ours:.1} | {pocl:.1} | {ratio:.2} | {worst:.2} |");
}

fn main() {
    let bench = Bench::new();
    let latencies = [(); LATENCY_RUNS].map(|()| bench.run(&[]));
    let mut cold = Vec::new();
    let mut warm = Vec::new();
    let in_milliseconds = |pair: Pair| pair.map(|time| time / 1e3);
    for file in fs::read_dir(format!("{CRATE}/../workloads/kernels/ordinary")).unwrap() {
        let source = fs::read_to_string(file.unwrap().path()).unwrap();
        cold.push(in_milliseconds(bench.run(&[&source])));
        warm.push(in_milliseconds(bench.run(&[&source])));
    }
    println!("| | Ours | PoCL | Ratio | Worst ratio |\n|---|---:|---:|---:|---:|");
    print_row("A launch, µs", &latencies);
    print_row("First result with a cold cache, ms", &cold);
    print_row("First result with a warm cache, ms", &warm);
    for (title, source) in PICTURES {
        print_row(title, &[in_milliseconds(bench.run(&["picture", source]))]);
    }
}
