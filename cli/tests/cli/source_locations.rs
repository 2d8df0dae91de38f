//! Files, columns and inlined calls reach faults, findings, listings and profiles.

use crate::Folder;

fn folder() -> Folder {
    let header = "// Helpers.\nvoid put(global int *at, int i) {\n    at[i] = i;\n}\n";
    let source = "#include \"put.h\"
kernel void k(global int *out, int offset) {
    put(out, get_global_id(0) + offset);
}";
    Folder::new().with("put.h", header).with("k.cl", source)
}

const TRACE: &str = "put at put.h:3:11, called from k at k.cl:3:5";

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn code_from_a_header_is_reported_with_its_file_and_its_caller() {
    let folder = folder();
    folder.run("finalize k.cl -o k.hsaco");
    for file in ["k.cl", "k.hsaco"] {
        let (_, fault) = folder.output(&format!("run {file} -g 4 -a zeros:s32 -a 5000"), 1);
        assert!(
            fault.contains("at line 3: ") && fault.contains(TRACE),
            "{fault}"
        );
        let (_, finding) = folder.output(&format!("run {file} -g 4 -a zeros:s32 -a 1 --check"), 1);
        assert!(finding.contains(TRACE), "{finding}");
    }
    let listing = folder.run("disasm k.hsaco");
    assert!(listing.contains("k at k.cl:3:"), "{listing}");
}

#[test]
fn a_profile_shows_each_modules_own_text_and_the_routines() {
    let header = |name| format!("module &{name}:1:0:$full:$large:$default;\n");
    let divisions = "div_f64 $d0, 3.0, $d0; add_f64 $d0, $d0, 1.0;".repeat(100);
    let callee = header("callee")
        + "prog function &f(arg_f64 %y)(arg_f64 %x) { ld_arg_f64 $d0, [%x];\n"
        + &divisions
        + "\nst_arg_f64 $d0, [%y]; ret; };";
    let caller = header("caller")
        + "decl prog function &f(arg_f64 %y)(arg_f64 %x);
        prog kernel &k(kernarg_u64 %out) { ld_kernarg_u64 $d1, [%out]; ld_global_f64 $d0, [$d1];
        { arg_f64 %y; arg_f64 %x; st_arg_f64 $d0, [%x]; call &f(%y)(%x); ld_arg_f64 $d0, [%y]; }
        st_global_f64 $d0, [$d1]; ret; };";
    let folder = Folder::new()
        .with("callee.hsail", callee)
        .with("caller.hsail", caller);
    let (stdout, stderr) = folder.output(
        "run callee.hsail caller.hsail -g 1 -a list:f64:2 --profile",
        0,
    );
    let profile = stdout + &stderr;
    for part in [
        "st_global_f64 $d0, [$d1]",
        "another module: div_f64 $d0, 3.0",
        "(the routine math.float.f64.div.near)",
    ] {
        assert!(profile.contains(part), "{part}\n{profile}");
    }
}

#[test]
fn a_pass_can_be_skipped_dumped_and_timed_by_name() {
    let source = include_str!("../../../workloads/kernels/gauss_3x3.hsail");
    let folder = Folder::new().with("k.hsail", source);
    folder.run("finalize k.hsail -o with.hsaco");
    folder.run("finalize k.hsail -o without.hsaco --skip-pass stencil");
    assert_ne!(folder.read("with.hsaco"), folder.read("without.hsaco"));
    folder.refuses(
        "finalize k.hsail -o k.hsaco --skip-pass vectorize",
        1,
        "named `vectorize`; there are number-values",
    );

    let mut command = folder.command("finalize k.hsail -o k.hsaco");
    command.env(
        "RUST_LOG",
        "finalizer::dump::stencil=trace,finalizer::time=debug",
    );
    let log = String::from_utf8(command.output().unwrap().stderr).unwrap();
    assert!(log.contains(".row after stencil:"), "{log}");
    assert!(
        !log.contains("after vectorize") && log.contains(" runs"),
        "{log}"
    );
}
