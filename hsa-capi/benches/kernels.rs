//! `cargo bench -p hsa-capi --bench kernels` runs three kernels through the C library, checks their
//! results, and prints the tables of docs/performance.md.
//!
//! - `-- --pocl LIBRARY` runs the same kernels natively, on PoCL's `libpocl.so.2`.
//! - `-- --oclgrind PROGRAM` runs them once on Oclgrind.
//! - With that, `--checks` instead compares the two with all their checks on.
//! - `-- --quick` leaves out the larger grids.
//!
//! The peers need OpenCL's headers and loader.

#[path = "../tests/c_programs/workshop.rs"]
mod workshop;

use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{array, env, fs};

use workshop::{CRATE, Workshop, output_of};

const KERNELS: [(&str, &str); 3] = [
    ("vec_add", "Vec Add"),
    ("mat_mul", "Mat Mul"),
    ("gauss_5x5", "Gauss 5x5"),
];

/// What a host program prints. Times are in milliseconds.
#[derive(Clone, Copy)]
struct Sample {
    /// The processor time of the first run, which includes any work of the JIT.
    first: f64,
    /// The wall time of the quickest run, which a busy host disturbs least.
    wall: f64,
    /// The mean processor time of the later runs, on all threads together.
    processor: f64,
    own_megabytes: f64,
}

fn sample(command: &mut Command) -> Sample {
    let (printed, _) = output_of(command);
    let figures: Vec<f64> = (printed.split_whitespace().map(|it| it.parse().unwrap())).collect();
    Sample {
        first: figures[0] * 1e3,
        wall: figures[1] * 1e3,
        processor: figures[2] * 1e3,
        own_megabytes: figures[3] / 1e6,
    }
}

fn option(name: &str) -> Option<PathBuf> {
    let value = env::args().skip_while(|it| it != name).nth(1)?;
    Some(path::absolute(value).unwrap())
}

fn source(name: &str) -> String {
    format!("{CRATE}/benches/c/{name}")
}

struct Bench(Workshop);

impl Bench {
    fn new() -> Self {
        let workshop = Workshop::new("kernel-benchmarks");
        for (name, _) in KERNELS {
            let text = fs::read(format!("{CRATE}/../workloads/kernels/{name}.hsail")).unwrap();
            let brig = hsail::parse(name, &text).unwrap().to_brig();
            fs::write(workshop.path(&format!("{name}.brig")), brig).unwrap();
        }
        // Each host thread runs at least one core.
        let platform = hsa_runtime::Platform::default().to_toml();
        for cores in [1, 2] {
            let text = platform.replace("cores = 8", &format!("cores = {cores}"));
            assert_ne!(text, platform);
            fs::write(workshop.path(&format!("{cores}.toml")), text).unwrap();
        }
        let library = workshop.path("lib/libhsa-runtime64.so");
        workshop.build_scenarios(
            "on_hsa",
            &[&source("on_hsa.c"), &source("workloads.c")],
            &library,
        );
        Self(workshop)
    }

    fn ours(&self, kernel: &str, scale: u64, variables: &[(&str, &str)]) -> Sample {
        sample((self.0.scenario("on_hsa", kernel, scale)).envs(variables.iter().copied()))
    }

    fn build_opencl_host(&self) {
        let mut cc = self.0.command("cc");
        cc.args(["-O1", "-Wall", "-o", "on_opencl"]);
        output_of(cc.args([
            source("on_opencl.c"),
            source("workloads.c"),
            "-lOpenCL".into(),
        ]));
    }

    fn peer(&self, command: &mut Command, kernel: &str, scale: u64) -> Sample {
        let text = fs::read_to_string(source("kernels.cl")).unwrap();
        sample(command.args([kernel, &scale.to_string(), &text]))
    }

    fn pocl(&self, library: &Path, kernel: &str, scale: u64) -> Sample {
        let mut command = self.0.command(self.0.path("on_opencl"));
        command.env("POCL_CACHE_DIR", self.0.path("pocl"));
        self.peer(command.env("OCL_ICD_VENDORS", library), kernel, scale)
    }

    fn oclgrind(&self, program: &Path, options: &[&str], kernel: &str) -> Sample {
        let mut command = self.0.command(program);
        command.args(options);
        command.arg(self.0.path("on_opencl")).env("RUN_ONCE", "1");
        self.peer(&mut command, kernel, 1)
    }
}

/// Prints a row for each kernel, and the geometric mean of each column of ratios.
fn table<const N: usize>(title: &str, headings: [&str; N], mut row: impl FnMut(&str) -> [f64; N]) {
    let line = |first: &str, cells: &[String]| println!("| {first} | {} |", cells.join(" | "));
    let figure = |value: f64| {
        let decimals = (2.0 - value.log10().floor()).clamp(0.0, 3.0) as usize;
        format!("{value:.decimals$}")
    };
    println!("\n{title}\n\n| Kernel | {} |", headings.join(" | "));
    println!("|---{}|", "|---".repeat(N));
    let rows = KERNELS.map(|(kernel, name)| {
        let values = row(kernel);
        line(name, &values.map(figure));
        values
    });
    let means: [String; N] = array::from_fn(|column| {
        let product: f64 = rows.iter().map(|values| values[column]).product();
        let mean = figure(product.powf(1.0 / rows.len() as f64));
        if headings[column].contains('/') {
            mean
        } else {
            String::new()
        }
    });
    if means.iter().any(|mean| !mean.is_empty()) {
        line("geometric mean", &means);
    }
}

fn compare_with_pocl(bench: &Bench, library: &Path) {
    let headings = [
        "Ours, wall",
        "PoCL, wall",
        "Ours / PoCL",
        "Ours, processor",
        "PoCL, processor",
        "Ours / PoCL",
    ];
    table("Against PoCL, ms", headings, |kernel| {
        let ours = bench.ours(kernel, 1, &[]);
        let peer = bench.pocl(library, kernel, 1);
        let wall = ours.wall / peer.wall;
        let processor = ours.processor / peer.processor;
        [
            ours.wall,
            peer.wall,
            wall,
            ours.processor,
            peer.processor,
            processor,
        ]
    });
}

fn compare_with_oclgrind(bench: &Bench, program: &Path) {
    let headings = [
        "Oclgrind",
        "Ours",
        "Oclgrind / ours",
        "Our first run",
        "Oclgrind / first run",
    ];
    table("Against Oclgrind, processor ms", headings, |kernel| {
        let ours = bench.ours(kernel, 1, &[]);
        let peer = bench.oclgrind(program, &[], kernel).first;
        [
            peer,
            ours.processor,
            peer / ours.processor,
            ours.first,
            peer / ours.first,
        ]
    });
}

fn compare_checks(bench: &Bench, program: &Path) {
    let headings = [
        "Oclgrind, ms",
        "Ours, ms",
        "Oclgrind / ours",
        "Oclgrind, MB",
        "Ours, MB",
        "Ours for checks, MB",
    ];
    table(
        "With all checks: processor time, and memory beside the buffers",
        headings,
        |kernel| {
            let once = ("RUN_ONCE", "1");
            let [ours, plain] =
                ["all", "none"].map(|it| bench.ours(kernel, 1, &[("NYUZI_HSA_CHECK", it), once]));
            let peer = bench.oclgrind(program, &["--data-races", "--uninitialized"], kernel);
            let added = ours.own_megabytes - plain.own_megabytes;
            [
                peer.first,
                ours.first,
                peer.first / ours.first,
                peer.own_megabytes,
                ours.own_megabytes,
                added,
            ]
        },
    );
}

fn compare_settings(bench: &Bench) {
    let [one, two] = ["1.toml", "2.toml"].map(|file| ("NYUZI_HSA_PLATFORM", file));
    table(
        "Host threads, wall ms",
        ["One", "Two", "One / two"],
        |kernel| {
            let [one, two] = [one, two].map(|it| bench.ours(kernel, 1, &[it]).wall);
            [one, two, one / two]
        },
    );
    let [on, avx2, off] = ["on", "avx2", "off"].map(|value| ("NYUZI_HSA_TRANSLATE", value));
    let headings = [
        "With the JIT",
        "With AVX2 only",
        "Interpreted",
        "Buffers from `malloc`",
    ];
    table("One host thread, processor ms", headings, |kernel| {
        [on, avx2, off, ("USE_MALLOC", "1")].map(|it| bench.ours(kernel, 1, &[it, one]).processor)
    });
}

fn compare_grids(title: &str, run: impl Fn(&str, u64) -> Sample) {
    let headings = [
        "1×",
        "10×",
        "100×",
        "10× : 1×",
        "100× : 10×",
        "Own memory, MB",
    ];
    table(title, headings, |kernel| {
        let samples = [1, 10, 100].map(|scale| run(kernel, scale));
        let memory = samples
            .iter()
            .map(|it| it.own_megabytes)
            .fold(0.0, f64::max);
        let [one, ten, hundred] = samples.map(|it| it.processor);
        [one, ten, hundred, ten / one, hundred / ten, memory]
    });
}

fn main() {
    let bench = Bench::new();
    let pocl = option("--pocl");
    let oclgrind = option("--oclgrind");
    if pocl.is_some() || oclgrind.is_some() {
        bench.build_opencl_host();
    }
    if let Some(library) = &pocl {
        compare_with_pocl(&bench, library);
    }
    if let Some(program) = oclgrind {
        if env::args().any(|it| it == "--checks") {
            return compare_checks(&bench, &program);
        }
        compare_with_oclgrind(&bench, &program);
    }
    compare_settings(&bench);
    if !env::args().any(|it| it == "--quick") {
        compare_grids("Larger grids, processor ms", |kernel, scale| {
            bench.ours(kernel, scale, &[])
        });
        if let Some(library) = &pocl {
            compare_grids("The same on PoCL", |kernel, scale| {
                bench.pocl(library, kernel, scale)
            });
        }
    }
}
