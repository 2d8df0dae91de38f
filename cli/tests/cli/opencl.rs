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
#[ignore = "needs clang-15 and llvm-spirv-15"]
fn our_cases_pass() {
    let output = Folder::new().command("test").arg(CASES).output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(
        output.status.success() && !text.contains("without optimisation"),
        "{text}"
    );
}

#[test]
#[ignore = "needs clang-15 and llvm-spirv-15"]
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
#[ignore = "needs clang-15 and llvm-spirv-15"]
fn lines_are_the_kernels_own_even_if_it_begins_in_a_header() {
    let source = "#include \"id.h\"\nkernel void k(global int *o) {\nint i = id();\n\no[i] = i; }";
    let folder = Folder::new()
        .with("id.h", "int id(void) { return get_global_id(0) * 3; }")
        .with("k.cl", source);
    folder.run("compile k.cl -o k.hsail");
    let text = String::from_utf8(folder.read("k.hsail")).unwrap();
    assert!(text.contains("loc 5 ") && !text.contains("id.h"), "{text}");
}
