//! The command under a limit on the host's memory.

use std::process::Command;

use crate::Folder;

const KERNEL: &str = "module &m:1:0:$full:$large:$default;
kernel &mark(kernarg_u64 %bytes) {
    ld_kernarg_u64 $d0, [%bytes];
    st_global_u8 7, [$d0];
    ret;
};";

/// The exit status and all output of a run that may map so many MiB.
fn run_within(mib: u32, options: &str) -> (Option<i32>, String) {
    let folder = Folder::new().with("mark.hsail", KERNEL);
    let limit = mib * 1024;
    let script = format!("ulimit -v {limit}; exec \"$0\" run mark.hsail --grid 1 {options} 2>&1");
    let mut shell = Command::new("sh");
    shell.args(["-c", &script, env!("CARGO_BIN_EXE_nyuzi-hsa")]);
    // Otherwise glibc reserves 64 MiB for each thread.
    shell.env("MALLOC_ARENA_MAX", "1").current_dir(&folder.0);
    let output = shell.output().unwrap();
    (
        output.status.code(),
        String::from_utf8(output.stdout).unwrap(),
    )
}

#[test]
fn an_array_that_the_host_refuses_is_an_error() {
    let mut statuses = Vec::new();
    for mib in [150, 300, 450, 600, 1200] {
        let (status, text) = run_within(mib, "--arg zeros:u8:200000000 --out bytes=/dev/null");
        let is_refusal = status == Some(1) && text.contains("cannot allocate");
        assert!(
            status == Some(0) || is_refusal,
            "{mib} MiB: {status:?}\n{text}"
        );
        statuses.push(status);
    }
    assert_eq!((statuses[0], statuses[4]), (Some(1), Some(0)));
}

#[test]
fn only_the_caches_of_working_accelerators_take_memory() {
    let options = "--arg zeros:u8 --print bytes --mode timed --set count=64 --set l2_kib=65536";
    let (status, text) = run_within(512, options);
    assert!(status == Some(0) && text.contains('7'), "{text}");
    let (status, text) = run_within(128, options);
    assert!(status.is_some_and(|it| it != 0), "{text}");
    assert!(text.contains("caches: the host cannot allocate"), "{text}");
}
