//! Runs the scenarios of `client.c` on the driver, through the system's ICD loader.

mod cache;
mod commands;
mod failing_calls;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;
use std::{env, fs};

static CLIENT: LazyLock<PathBuf> = LazyLock::new(|| compiled("client"));

/// The program of a C file beside this one.
fn compiled(name: &str) -> PathBuf {
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("opencl-{name}"));
    let source = format!("tests/client/{name}.c");
    let mut cc = Command::new("cc");
    cc.args(["-Wall", "-Werror", "-pthread", &source, "-lOpenCL"]);
    assert!(cc.arg("-o").arg(&program).status().unwrap().success());
    program
}

fn client(scenario: &str, folder: &Path) -> Command {
    let mut command = on_driver(&CLIENT, folder);
    command.arg(scenario);
    command
}

/// Runs a program with a cache in `folder`, which is also its current one.
fn on_driver(program: &Path, folder: &Path) -> Command {
    let driver = env::current_exe()
        .unwrap()
        .with_file_name("libnyuzi_opencl.so");
    let mut command = Command::new("timeout");
    command.arg("300").arg(program);
    command.env("OCL_ICD_VENDORS", driver);
    command.env("NYUZI_HSA_CACHE", "cache").current_dir(folder);
    command
}

fn succeeding(command: &mut Command) -> Output {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    output
}

fn run(scenario: &str, mode: &str) -> Output {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("my")).unwrap();
    fs::write(folder.path().join("my/value.h"), "#error a decoy\n").unwrap();
    succeeding(client(scenario, folder.path()).env("NYUZI_HSA_MODE", mode))
}

fn numbers(output: &Output) -> Vec<i64> {
    let printed = String::from_utf8_lossy(&output.stdout);
    printed.lines().map(|it| it.parse().unwrap()).collect()
}

macro_rules! silent_scenarios {
    ($($name:ident),*) => {$(
        #[test]
        #[ignore = "needs clang, llvm-spirv and ocl-icd-opencl-dev"]
        fn $name() {
            for mode in ["fast", "timed"] {
                let output = run(stringify!($name), mode);
                assert!(output.stderr.is_empty(), "{output:?}");
            }
        }
    )*};
}

silent_scenarios!(
    buffers,
    events,
    programs,
    shared_memory,
    threads,
    forking,
    descriptions,
    polling,
    coherence,
    callbacks,
    extensions,
    images,
    image_mistakes
);

#[test]
#[ignore = "needs clang, llvm-spirv and ocl-icd-opencl-dev"]
fn opencl_c_3_runs_and_prints() {
    assert_eq!(run("language", "fast").stdout, b"item 5\n");
}

#[test]
#[ignore = "needs clang, llvm-spirv and ocl-icd-opencl-dev"]
fn mistakes_are_errors_and_a_fault_is_explained() {
    for mode in ["fast", "timed"] {
        let errors = String::from_utf8(run("mistakes", mode).stderr).unwrap();
        for part in [
            "&add failed in work-item (0, 0, 0)",
            "4 bytes before %a (32 bytes)",
        ] {
            assert!(errors.contains(part), "{errors}");
        }
    }
}

#[test]
#[ignore = "needs clang, llvm-spirv and ocl-icd-opencl-dev"]
fn simulated_times_repeat_exactly() {
    run("timing", "fast");
    assert_eq!(run("timing", "timed").stdout, run("timing", "timed").stdout);
}

#[test]
#[ignore = "needs clang, llvm-spirv and ocl-icd-opencl-dev"]
fn caches_stay_warm_until_the_host_looks() {
    let [cold, warm, flush] = numbers(&run("timing", "timed"))[..] else {
        panic!("three commands");
    };
    assert!(
        2 * warm < cold && flush > 0,
        "{cold}, {warm} and {flush} ns"
    );
}

#[test]
#[ignore = "needs clang, llvm-spirv and ocl-icd-opencl-dev"]
fn memory_stays_flat_over_100_000_rounds() {
    // A leak of the smallest block in each round would be over 700 pages.
    let pages = numbers(&run("rounds", "fast"))[0];
    assert!(pages < 256, "{pages} pages");
}

#[test]
#[ignore = "needs clang, llvm-spirv and ocl-icd-opencl-dev"]
fn devices_work_side_by_side_in_simulated_time_however_slow_the_host_is() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = client("two_devices", folder.path());
    command
        .env("NYUZI_HSA_MODE", "timed")
        .env("NYUZI_HSA_SET", "count=2");
    let times = numbers(&succeeding(&mut command));
    assert!(2 * times[1] < 3 * times[0], "{times:?}");
}

#[test]
#[ignore = "needs clang, llvm-spirv and ocl-icd-opencl-dev"]
fn the_checks_know_the_longest_buffer_at_a_pointer() {
    let folder = tempfile::tempdir().unwrap();
    let output = succeeding(client("aliases", folder.path()).env("NYUZI_HSA_CHECK", "1"));
    assert!(output.stderr.is_empty(), "{output:?}");
}
