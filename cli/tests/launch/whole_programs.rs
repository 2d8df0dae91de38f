//! Timing, sweeping and advising on whole programs.

use std::fs;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

use crate::{PREFIX, succeed};

/// A folder with `smooth.c` compiled in it.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut cc = Command::new("cc");
        succeed(
            cc.args(["tests/launch/smooth.c", "-lOpenCL", "-o"])
                .arg(folder.path().join("smooth")),
        );
        Self(folder)
    }

    fn output(&self, line: &str) -> Output {
        let mut tool = Command::new(PREFIX.join("bin/nyuzi-hsa"));
        tool.env("NYUZI_HSA_CACHE", self.0.path().join("cache"));
        tool.current_dir(&self.0)
            .args(line.split(' '))
            .output()
            .unwrap()
    }

    fn json(&self, line: &str) -> Value {
        let output = self.output(line);
        assert!(output.status.success(), "{output:?}");
        serde_json::from_slice(&output.stdout).unwrap()
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }
}

fn kernel<'a>(times: &'a Value, name: &str) -> &'a Value {
    let mut kernels = times["kernels"].as_array().unwrap().iter();
    kernels.find(|it| it["name"] == name).unwrap()
}

fn seconds(value: &Value) -> f64 {
    value["seconds"].as_f64().unwrap()
}

#[test]
#[ignore = "needs the libraries of --workspace, clang, llvm-spirv and ocl-icd-opencl-dev"]
fn a_programs_time_repeats_and_samples_estimate_it() {
    let folder = Folder::new();
    let whole = folder.json("launch --json -- ./smooth");
    assert_eq!(whole, folder.json("launch --json -- ./smooth"));
    assert_eq!(kernel(&whole, "smooth")["packets"], 30);
    let kernels = whole["kernels"].as_array().unwrap();
    let sum: f64 = kernels
        .iter()
        .chain([&whole["other_packets"]])
        .map(seconds)
        .sum();
    assert!((sum / seconds(&whole) - 1.0).abs() < 1e-6, "{whole}");

    let sampled = folder.json("launch --json --sample=4 -- ./smooth");
    assert!(sampled["is_estimate"] == true && whole["is_estimate"] == false);
    // The first one acquires, so it stands for no other.
    assert_eq!(kernel(&sampled, "smooth")["estimated_packets"], 25);
    assert!(
        (seconds(&sampled) / seconds(&whole) - 1.0).abs() < 0.05,
        "{sampled} {whole}"
    );

    let output = folder.output("launch --time-kernel scale -- ./smooth");
    assert_eq!(output.stdout, b"the first is 1\n");
    assert!(String::from_utf8_lossy(&output.stderr).contains("estimate"));
}

#[test]
#[ignore = "needs the libraries of --workspace, clang, llvm-spirv and ocl-icd-opencl-dev"]
fn a_sweep_runs_a_program_at_each_point_and_keeps_what_a_failure_printed() {
    let folder = Folder::new();
    let sweep = "sweep --vary cores=1,2 --vary define.PASSES=1,3,40 -o out";
    assert_eq!(
        folder.output(&format!("{sweep} -- ./smooth")).status.code(),
        Some(1)
    );
    let results = folder.text("out/results.json");
    let runs = serde_json::from_str::<Value>(&results).unwrap()["runs"].take();
    assert_eq!(
        runs[3]["cycles"],
        folder.json("launch --json --set cores=2 -- ./smooth")["cycles"]
    );
    assert!(seconds(&runs[5]) > 2.0 * seconds(&runs[3]));
    assert!(runs[1]["status"] == "failed" && runs[4]["status"] == "failed");
    assert_eq!(folder.text("out/output/point-2.txt"), "the first is 3\n");

    let resumed = folder.output(&format!("{sweep} -- ./smooth"));
    assert!(
        resumed.stderr.starts_with(b"Resuming with 4 of 6"),
        "{resumed:?}"
    );
    assert_eq!(folder.text("out/results.json"), results);
    let other = folder.output(&format!("{sweep} -- ./smooth 2048"));
    assert!(
        String::from_utf8_lossy(&other.stderr).contains("different sweep"),
        "{other:?}"
    );
}

#[test]
#[ignore = "needs the libraries of --workspace, clang, llvm-spirv and ocl-icd-opencl-dev"]
fn the_advice_for_a_program_holds_in_a_separate_run() {
    let folder = Folder::new();
    let output = folder.output("launch --platform ultrazed-1 --profile -- ./smooth");
    let text = String::from_utf8_lossy(&output.stderr);
    let mut lines = text.lines().map(|it| Vec::from_iter(it.split_whitespace()));
    let line = lines
        .rfind(|it| it.first() == Some(&"outstanding=4"))
        .unwrap();
    let stated: f64 = line[3].parse().unwrap();
    let time = |options| {
        seconds(&folder.json(&format!("launch --json -p ultrazed-1 {options}-- ./smooth")))
    };
    let gain = time("") / time("--set outstanding=4 ");
    assert!((stated / gain - 1.0).abs() < 0.05, "{stated} for {gain}");
}

#[test]
#[ignore = "needs the libraries of --workspace, clang, llvm-spirv and ocl-icd-opencl-dev"]
fn advise_measures_a_users_application_or_says_that_it_left_it_out() {
    let folder = Folder::new();
    let log = r#"{"application":"smoothing","size":512,"seconds":5,"offloaded":false}
                 {"application":"dft","size":16,"seconds":0.001,"offloaded":false}"#;
    fs::write(folder.0.path().join("log"), log).unwrap();
    let programs = "version = 1\n[programs]\nsmoothing = ['./smooth', '{1}']";
    fs::write(folder.0.path().join("programs.toml"), programs).unwrap();
    let advise = "advise log --platform ultrazed-1 --applications 1";
    let report = folder.json(&format!("{advise} --programs programs.toml --json"));
    assert_eq!(report["proposal"]["application"], "smoothing");
    let text = String::from_utf8(folder.output(advise).stdout).unwrap();
    let (_, conclusion) = text.split_once("4. ").unwrap();
    assert!(conclusion.contains("smoothing"), "{text}");
}
