//! `nyuzi-hsa launch` and the other commands that run programs, as `install` leaves it under a prefix.

mod whole_programs;

use std::os::unix::fs::symlink;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;
use std::{env, fs};

const TOOL: &str = env!("CARGO_BIN_EXE_nyuzi-hsa");

/// Runs `install` or `package` on what Cargo has built for these tests.
fn run_script(script: &str, target: &Path) {
    let built = tempfile::tempdir().unwrap();
    let beside_test = |name| env::current_exe().unwrap().with_file_name(name);
    let libraries = ["libnyuzi_opencl.so", "libhsa_runtime64.so"].map(beside_test);
    for file in libraries.into_iter().chain([TOOL.into()]) {
        symlink(&file, built.path().join(file.file_name().unwrap())).unwrap();
    }
    succeed(Command::new(script).arg(target).arg(built.path()));
}

fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

static PREFIX: LazyLock<PathBuf> = LazyLock::new(|| {
    let prefix = Path::new(env!("CARGO_TARGET_TMPDIR")).join("launch prefix");
    run_script("../install", &prefix);
    prefix
});

fn launch(options: &[&str], program: &[&str]) -> (Output, String) {
    let mut tool = Command::new(PREFIX.join("bin/nyuzi-hsa"));
    tool.env("NYUZI_HSA_CACHE_MIB", "0");
    tool.current_dir(&*PREFIX).arg("launch").args(options);
    let output = tool.arg("--").args(program).output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr).into_owned();
    (output, errors)
}

#[test]
#[ignore = "needs the libraries of --workspace, clang, llvm-spirv and ocl-icd-opencl-dev"]
fn options_reach_an_opencl_program() {
    let mut cc = Command::new("cc");
    cc.args([
        "-pthread",
        "../opencl-icd/tests/client/client.c",
        "-lOpenCL",
        "-o",
    ]);
    assert!(cc.arg(PREFIX.join("client")).status().unwrap().success());
    let nanoseconds = |options: &[&str]| {
        let (output, errors) = launch(options, &["./client", "timing"]);
        assert!(
            output.status.success() && !errors.contains("never used"),
            "{errors}"
        );
        let printed = String::from_utf8(output.stdout).unwrap();
        printed.lines().next().unwrap().parse::<u64>().unwrap()
    };
    let report = PREFIX.join("report.html");
    _ = fs::remove_file(&report);
    let quick = nanoseconds(&["--set", "clock_mhz=200", "--report", "report.html"]);
    let slow = nanoseconds(&["--set", "clock_mhz=20", "--mode", "timed"]);
    assert!(slow > 2 * quick, "{slow} ns and {quick} ns");
    assert!(fs::read_to_string(report).unwrap().contains("add"));

    let (output, errors) = launch(&["--check"], &["./client", "abrupt_end"]);
    assert_eq!(output.status.code(), Some(1), "{errors}");
    let (_, errors) = launch(&["--report", "report.html"], &["./client", "abrupt_end"]);
    assert!(errors.contains("report.html was not written"), "{errors}");
}

#[test]
#[ignore = "needs the libraries of --workspace, clang, llvm-spirv and ocl-icd-opencl-dev"]
fn the_debugger_follows_a_program_from_kernel_to_kernel() {
    let folder = tempfile::tempdir().unwrap();
    let [program, script] = ["commands", "script"].map(|it| folder.path().join(it));
    let source = "../opencl-icd/tests/client/commands.c";
    succeed(
        Command::new("cc")
            .args([source, "-lOpenCL", "-o"])
            .arg(&program),
    );
    let debug = |scenario: &str, commands: &str, answers: &[&str]| {
        fs::write(&script, commands).unwrap();
        let mut tool = Command::new(PREFIX.join("bin/nyuzi-hsa"));
        tool.env("NYUZI_HSA_CACHE_MIB", "0");
        tool.stdin(fs::File::open(&script).unwrap());
        let printed = succeed(
            tool.args(["launch", "--debug", "--"])
                .arg(&program)
                .arg(scenario),
        );
        for answer in answers {
            assert!(printed.contains(answer), "{printed}");
        }
    };
    debug(
        "ordered",
        "break even if item 5\nnext\nprint in[i] + 1\ncontinue\nprint out[11]\n",
        &[
            "in add at program.cl:2\n2\t    int i = get_global_id(0);\n",
            "in[i] + 1 = 1\n",
            "Breakpoint 1\nWork-item (5, 0, 0), in even at program.cl:6\n",
            "out[11] = 1\n",
        ],
    );
    debug(
        "with_an_offset",
        "item 1\nitem 128\nnext\nprint i\nprint get_global_id(0)\nquit\n",
        &[
            "that starts at (127, 0, 0).\n",
            "i = 128\nget_global_id(0) = 128\n",
        ],
    );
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

#[test]
#[ignore = "needs the libraries of --workspace, dpkg, clang, llvm-spirv, and PyOpenCL for /usr/bin/python3"]
fn the_package_runs_pyopencl() {
    let root = tempfile::tempdir().unwrap();
    let package = root.path().join("nyuzi-hsa.deb");
    run_script("../package", &package);
    let dpkg = |action| {
        let mut dpkg = Command::new("dpkg-deb");
        dpkg.arg(action).arg(&package);
        dpkg
    };
    assert!(succeed(dpkg("--field").arg("Depends")).contains("clang"));
    succeed(dpkg("--extract").arg(root.path()));
    let mut tool = Command::new(root.path().join("usr/bin/nyuzi-hsa"));
    tool.args([
        "launch",
        "--",
        "/usr/bin/python3",
        "../opencl-icd/tests/arrays.py",
    ]);
    tool.env("XDG_CACHE_HOME", root.path());
    assert_eq!(succeed(&mut tool), "nyuzi0\n");
}

#[test]
fn the_tool_alone_names_the_command_that_adds_the_libraries() {
    let prefix = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let tool = prefix.path().join("bin/nyuzi-hsa");
    fs::create_dir(prefix.path().join("bin")).unwrap();
    fs::hard_link(TOOL, &tool).unwrap();
    let output = Command::new(tool)
        .args(["launch", "true"])
        .output()
        .unwrap();
    let errors = String::from_utf8(output.stderr).unwrap();
    let prefix = prefix.path().canonicalize().unwrap();
    let command = format!("/install' '{}'", prefix.display());
    assert!(errors.contains(&command), "{errors}");
    assert_eq!(output.status.code(), Some(1));
}
