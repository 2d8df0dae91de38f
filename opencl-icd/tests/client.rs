//! Runs the scenarios of `client.c` on the driver, through the system's ICD loader.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

static CLIENT: LazyLock<PathBuf> = LazyLock::new(|| {
    let client = Path::new(env!("CARGO_TARGET_TMPDIR")).join("opencl-client");
    let mut cc = Command::new("cc");
    cc.args(["-Wall", "-Werror", "-pthread", "tests/client.c", "-lOpenCL"]);
    assert!(cc.arg("-o").arg(&client).status().unwrap().success());
    client
});

fn run(scenario: &str, mode: &str) -> Output {
    let driver = env::current_exe()
        .unwrap()
        .with_file_name("libnyuzi_opencl.so");
    let mut command = Command::new("timeout");
    command.arg("120").arg(&*CLIENT).arg(scenario);
    command
        .env("OCL_ICD_VENDORS", driver)
        .env("NYUZI_HSA_MODE", mode);
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    output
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

silent_scenarios!(buffers, events, programs, shared_memory, threads, forking);

#[test]
#[ignore = "needs clang, llvm-spirv and ocl-icd-opencl-dev"]
fn opencl_c_3_runs_and_prints() {
    assert_eq!(run("language", "fast").stdout, b"item 5\n");
}

#[test]
#[ignore = "needs clang, llvm-spirv and ocl-icd-opencl-dev"]
fn mistakes_are_errors_and_a_fault_is_explained() {
    let errors = String::from_utf8(run("mistakes", "fast").stderr).unwrap();
    assert!(
        errors.contains("&add failed in work-item (0, 0, 0)"),
        "{errors}"
    );
}

#[test]
#[ignore = "needs clang, llvm-spirv and ocl-icd-opencl-dev"]
fn simulated_times_repeat_exactly() {
    run("timing", "fast");
    assert_eq!(run("timing", "timed").stdout, run("timing", "timed").stdout);
}
