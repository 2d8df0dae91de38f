//! OpenCL C and SPIR-V on the command line.

use crate::Folder;

const CASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/opencl");

const SCALE: &str = "#include \"factor.h\"
kernel void scale(global int *values, int offset) {
    int i = get_global_id(0);
    values[i] = values[i] * FACTOR + offset + EXTRA;
    if (i == 1) printf(\"hello from %d\\n\", i);
}";

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn our_cases_pass() {
    let output = Folder::new().command("test").arg(CASES).output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(
        output.status.success() && !text.contains("without optimisation"),
        "{text}"
    );
}

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn a_kernel_runs_from_every_format() {
    let folder = Folder::new().with("k.cl", format!("\u{feff}{}", SCALE.replace('\n', "\r\n")));
    std::fs::create_dir(folder.0.path().join("headers")).unwrap();
    let folder = folder.with("headers/factor.h", "#define FACTOR 3");
    let options = "-I headers -DEXTRA=100";
    for file in ["k.cl", "k.brig", "k.hsail", "k.spv"] {
        if file != "k.cl" {
            folder.run(&format!("compile k.cl {options} -o {file}"));
        }
        let line =
            format!("run {file} {options} --grid 2 --arg list:s32:1,2 --arg -5 --print values");
        assert_eq!(folder.run(&line), "hello from 1\n98 101\n", "{file}");
    }
    let text = String::from_utf8(folder.read("k.hsail")).unwrap();
    assert!(
        text.contains("kernel &scale(") && text.contains("\"k.cl\""),
        "{text}"
    );
    folder.refuses("compile k.cl -o other.brig", 1, "'factor.h' file not found");
}

#[test]
fn a_missing_tool_is_named_with_its_package() {
    let folder = Folder::new().with("k.cl", SCALE).with("bad.spv", "text");
    let mut command = folder.command("compile k.cl -o k.brig");
    let output = command
        .env("PATH", folder.0.path())
        .env_remove("NYUZI_HSA_CLANG")
        .output()
        .unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(
        message.contains("apt install clang-15 llvm-spirv-15"),
        "{message}"
    );
    folder.refuses("compile bad.spv -o k.brig", 1, "bad.spv: invalid SPIR-V");
}

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn files_are_linked_as_source_and_as_brig() {
    let caller = "extern int triple(int x);
        kernel void k(global int *v) { v[get_global_id(0)] = triple(v[get_global_id(0)]); }";
    let callee = "int triple(int x) { return 3 * x; }";
    let folder = Folder::new()
        .with("caller.cl", caller)
        .with("callee.cl", callee)
        .with("both.cl", format!("{callee} kernel void other() {{}}"));
    folder.run("compile caller.cl -o caller.brig");
    folder.run("compile callee.cl -o callee.brig");
    folder.run("compile both.cl --export triple -o both.hsail");
    let call = "--kernel k --grid 2 --arg list:s32:1,2 --print v";
    for files in [
        "caller.cl callee.cl",
        "both.cl caller.brig",
        "callee.brig caller.brig",
        "caller.cl both.hsail",
    ] {
        assert_eq!(folder.run(&format!("run {files} {call}")), "3 6\n");
    }
    folder.refuses(
        &format!("run caller.cl {call}"),
        1,
        "&triple, which no module defines",
    );
}

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn a_group_that_does_not_divide_the_grid_gets_a_warning() {
    let source = "kernel void tells(global int *o) { o[get_global_id(0)] = get_local_size(0); }
        kernel void blind(global int *o) { o[get_global_id(0)] = 1; }";
    let folder = Folder::new().with("k.cl", source);
    let run = "run k.cl --arg zeros:s32 --kernel";
    let (printed, warning) = folder.output(&format!("{run} tells --grid 3 --group 2 --print o"), 0);
    assert_eq!(printed, "2 2 1\n");
    assert!(warning.contains("do not divide the grid"), "{warning}");
    folder.run(&format!("{run} blind --grid 3 --group 2"));
    let summary = folder.json(&format!("{run} tells --grid 300"));
    assert_eq!(summary["group"], serde_json::json!([150]));
}

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn a_tools_failure_is_short_and_has_no_stack_dump() {
    let long_line = format!("constant int t[] = {{ {} lost }};", "1, ".repeat(20_000));
    let many_warnings = format!(
        "{} kernel void k() {{ lost; }}",
        "#warning old\n".repeat(2000)
    );
    let folder = Folder::new()
        .with("crash.cl", "#pragma clang __debug crash\n")
        .with("long.cl", long_line)
        .with("many.cl", many_warnings);
    for (file, cause) in [
        ("crash", "has crashed"),
        ("long", "'lost'"),
        ("many", "'lost'"),
    ] {
        let (_, message) = folder.output(&format!("compile {file}.cl -o k.brig"), 1);
        assert!(message.contains(cause), "{message}");
        assert!(
            message.len() < 2000 && !message.contains("Stack dump"),
            "{message}"
        );
    }
}

#[test]
fn a_clang_and_an_llvm_spirv_of_one_version_are_found() {
    use std::os::unix::fs::PermissionsExt;

    let chosen = |programs: &[(&str, u32)]| {
        let mut folder = Folder::new().with("k.cl", SCALE);
        for (name, version) in programs {
            let script = format!(
                "#!/bin/sh\n[ $1 = --version ] && echo 'LLVM version {version}.1.2' && exit\n\
                 echo \"$*\" >&2; exit 1\n"
            );
            folder = folder.with(name, &script);
            let executable = std::fs::Permissions::from_mode(0o755);
            std::fs::set_permissions(folder.0.path().join(name), executable).unwrap();
        }
        let mut command = folder.command("compile k.cl -o k.brig");
        command.env("PATH", folder.0.path());
        command.env_remove("NYUZI_HSA_CLANG");
        command.env_remove("NYUZI_HSA_LLVM_SPIRV");
        String::from_utf8(command.output().unwrap().stderr).unwrap()
    };
    let pair = chosen(&[
        ("clang-15", 15),
        ("clang-19", 19),
        ("clang-17", 17),
        ("llvm-spirv-17", 17),
    ]);
    assert!(pair.contains("clang-17 cannot compile"), "{pair}");
    assert!(!pair.contains("-no-opaque-pointers"), "{pair}");
    let mixed = chosen(&[("clang", 14), ("clang-18", 18), ("llvm-spirv", 18)]);
    assert!(mixed.contains("clang-18 cannot compile"), "{mixed}");
    let unnumbered = chosen(&[("clang", 15), ("llvm-spirv", 15)]);
    assert!(unnumbered.contains("-no-opaque-pointers"), "{unnumbered}");
    let too_old = chosen(&[("clang", 14), ("llvm-spirv", 14)]);
    assert!(too_old.contains("apt install"), "{too_old}");
}
