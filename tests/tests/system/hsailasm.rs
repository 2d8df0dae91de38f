//! Exchanges BRIG with the reference assembler, `HSAILasm` from Debian's `hsail-tools`.

use std::fs;
use std::process::Command;

use hsa_runtime::{FinalizeOptions, Program};

use crate::common::{source, start};
use crate::grids::check_ids;
use crate::memory::check_reduction;

/// What `HSAILasm` makes of `input`.
fn hsailasm(action: &str, input: impl AsRef<[u8]>) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let [from, to] = ["input", "output"].map(|name| folder.path().join(name));
    fs::write(&from, input).unwrap();
    let mut command = Command::new("HSAILasm");
    let run = command.arg(action).arg(&from).arg("-o").arg(&to).output();
    let run = run.expect("HSAILasm is installed");
    let report = String::from_utf8_lossy(&[run.stdout, run.stderr].concat()).into_owned();
    assert!(run.status.success(), "HSAILasm {action}: {report}");
    fs::read(to).unwrap()
}

fn disassemble(brig: &[u8]) -> String {
    String::from_utf8(hsailasm("-disassemble", brig)).unwrap()
}

/// Our BRIG for a module, as its code object keeps it.
fn our_brig(text: &str) -> Vec<u8> {
    let mut program = Program::new();
    program.add_module("module.hsail", text).unwrap();
    let mut code = program.finalize(&FinalizeOptions::default()).unwrap();
    code.brig.remove(0)
}

#[test]
#[ignore = "needs HSAILasm"]
fn brig_from_hsailasm_runs() {
    let runtime = start("default");
    let kernel = |name: &str| {
        let brig = hsailasm("-assemble", source(&format!("{name}.hsail")));
        let executable = runtime
            .agent()
            .compile(&format!("{name}.brig"), brig)
            .unwrap();
        executable.kernel(name).unwrap()
    };
    check_ids(&runtime, &kernel("ids"));
    check_reduction(&runtime, &kernel("reduce"));
}

#[test]
#[ignore = "needs HSAILasm"]
fn random_kernels_assembled_by_hsailasm_agree_with_the_reference() {
    let mut checker = tests::random::Checker::with_assembler(|text| hsailasm("-assemble", text));
    if let Some(failure) = (150..200).find_map(|seed| checker.check(seed).err()) {
        panic!("{failure}");
    }
}

#[test]
#[ignore = "needs HSAILasm"]
fn hsailasm_reads_our_brig_as_it_reads_its_own() {
    let written = [
        "faults.hsail",
        "ids.hsail",
        "pointers.hsail",
        "reduce.hsail",
    ]
    .map(source);
    for text in written.into_iter().chain((0..30).map(tests::random::hsail)) {
        let ours = disassemble(&our_brig(&text));
        let theirs = disassemble(&hsailasm("-assemble", &text));
        let code = |listing: &str| -> Vec<String> {
            let lines = listing.lines().map(str::trim);
            let is_code = |line: &&str| {
                !line.is_empty() && !line.starts_with("//") && !line.starts_with("loc")
            };
            lines.filter(is_code).map(String::from).collect()
        };
        assert_eq!(code(&ours), code(&theirs));
    }
}

#[test]
#[ignore = "needs HSAILasm"]
fn hsailasm_accepts_what_spirv_becomes() {
    let module =
        opencl::translate("language.spv", include_bytes!("../../opencl/language.spv")).unwrap();
    let from_text = hsailasm("-assemble", module.to_string());
    assert_eq!(disassemble(&from_text), disassemble(&module.to_brig()));
}
