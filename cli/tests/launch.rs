//! `nyuzi-hsa launch`, as `install` leaves it under a prefix.

use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;
use std::{env, fs};

const TOOL: &str = env!("CARGO_BIN_EXE_nyuzi-hsa");

static PREFIX: LazyLock<PathBuf> = LazyLock::new(|| {
    let prefix = Path::new(env!("CARGO_TARGET_TMPDIR")).join("launch prefix");
    let built = tempfile::tempdir().unwrap();
    let beside_test = |name| env::current_exe().unwrap().with_file_name(name);
    let libraries = ["libnyuzi_opencl.so", "libhsa_runtime64.so"].map(beside_test);
    for file in libraries
        .iter()
        .map(PathBuf::as_path)
        .chain([Path::new(TOOL)])
    {
        std::os::unix::fs::symlink(file, built.path().join(file.file_name().unwrap())).unwrap();
    }
    let installed = Command::new("../install")
        .arg(&prefix)
        .arg(built.path())
        .output()
        .unwrap();
    assert!(installed.status.success(), "{installed:?}");
    prefix
});

fn launch(options: &[&str], program: &[&str]) -> (Output, String) {
    let mut tool = Command::new(PREFIX.join("bin/nyuzi-hsa"));
    tool.current_dir(&*PREFIX).arg("launch").args(options);
    let output = tool.arg("--").args(program).output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr).into_owned();
    (output, errors)
}

#[test]
#[ignore = "needs the libraries of --workspace, clang, llvm-spirv and ocl-icd-opencl-dev"]
fn options_reach_an_opencl_program() {
    let mut cc = Command::new("cc");
    cc.args(["-pthread", "../opencl-icd/tests/client.c", "-lOpenCL", "-o"]);
    assert!(cc.arg(PREFIX.join("client")).status().unwrap().success());
    let nanoseconds = |options: &[&str]| {
        let (output, errors) = launch(options, &["./client", "timing"]);
        assert!(
            output.status.success() && !errors.contains("never used"),
            "{errors}"
        );
        String::from_utf8_lossy(&output.stdout)
            .trim()
            .parse::<u64>()
            .unwrap()
    };
    let report = PREFIX.join("report.html");
    _ = fs::remove_file(&report);
    let quick = nanoseconds(&["--set", "clock_mhz=200", "--report", "report.html"]);
    let slow = nanoseconds(&["--set", "clock_mhz=20", "--mode", "timed"]);
    assert!(slow > 2 * quick, "{slow} ns and {quick} ns");
    assert!(fs::read_to_string(report).unwrap().contains("add"));
}

#[test]
#[ignore = "needs the libraries of --workspace"]
fn status_and_signals_pass_through() {
    let (output, errors) = launch(&[], &["sh", "-c", "echo hello; exit 7"]);
    assert_eq!(output.status.code(), Some(7));
    assert_eq!(output.stdout, b"hello\n");
    assert_eq!(errors, "nyuzi-hsa: sh never used a device\n");
    let (output, _) = launch(&[], &["sh", "-c", "kill -TERM $PPID; exec sleep 60"]);
    assert_eq!(output.status.signal(), Some(libc::SIGTERM));
    let (output, errors) = launch(&["--set", "cores=0"], &["echo", "hello"]);
    assert!(
        output.stdout.is_empty() && errors.contains("cores"),
        "{errors}"
    );
}
