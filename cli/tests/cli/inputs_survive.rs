//! No output replaces an input.

use std::fs;
use std::os::unix::fs::symlink;

use crate::Folder;

const KEEP: &str = "module &m:1:0:$full:$large:$default;
kernel &keep(kernarg_u64 %a, kernarg_u64 %b) { ret; };";

const CASE: &str = r#"version = 1
[[case]]
name = "keeps"
args = { a = "data.npy", b = 0 }
expect.a = "expected.npy""#;

#[track_caller]
fn check_survives(folder: &Folder, input: &str, line: &str) {
    let before = folder.read(input);
    let (stdout, stderr) = folder.output(line, 1);
    let messages = stdout + &stderr;
    let cause = "already an input or an output";
    assert!(messages.contains(cause), "{line}\n{messages}");
    assert_eq!(folder.read(input), before, "{line}");
}

#[test]
fn every_option_of_every_command_spares_every_input() {
    let data = include_bytes!("doubles.npy");
    let log = r#"{"application":"dft","size":16,"seconds":1,"offloaded":false}"#;
    let platform = hsa_runtime::Platform::default().to_toml();
    let folder = Folder::new()
        .with("keep.hsail", KEEP)
        .with("keep.test.toml", CASE)
        .with("data.npy", data)
        .with("expected.npy", data)
        .with("log.jsonl", log)
        .with("halt.s", "move s0, -1\nsetcr s0, 20\n")
        .with("p.toml", platform);
    symlink("data.npy", folder.path("soft")).unwrap();
    fs::hard_link(folder.path("data.npy"), folder.path("hard")).unwrap();

    let run = "run keep.hsail -p p.toml -g 1 -a data.npy -a zeros:u8";
    for output in ["--report ", "--trace ", "--out b="] {
        for input in ["keep.hsail", "p.toml", "data.npy", "./soft", "hard"] {
            check_survives(&folder, input, &format!("{run} {output}{input}"));
        }
    }
    for input in ["keep.test.toml", "keep.hsail", "data.npy", "expected.npy"] {
        check_survives(&folder, input, &format!("test . --report {input}"));
    }
    for command in [
        "finalize keep.hsail -o p.toml",
        "bench vec-add --size 16 --report p.toml",
        "advise log.jsonl -o p.toml",
        "exec halt.s --dump p.toml,0,4",
    ] {
        check_survives(&folder, "p.toml", &format!("{command} -p p.toml"));
    }
    let mut from_env = folder.command("finalize keep.hsail -o p.toml");
    let output = from_env.env("NYUZI_HSA_PLATFORM", "p.toml").output();
    assert_eq!(output.unwrap().status.code(), Some(1));
}

#[test]
fn a_file_is_updated_in_place_only_if_nothing_of_it_is_lost() {
    let folder = Folder::new()
        .with("keep.hsail", KEEP)
        .with("data.npy", include_bytes!("doubles.npy"))
        .with("data.csv", "x\n1\n");
    let run = "run keep.hsail -g 1 -a b=0";
    folder.run(&format!("{run} -a data.npy -o a=data.npy"));
    for (input, options) in [
        ("data.npy", "-a f32:data.npy -o a=data.npy"),
        ("data.npy", "-a data.npy -o a=raw:data.npy"),
        ("data.npy", "-a data.npy -o a=data.npy --report data.npy"),
        ("data.csv", "-a u8:text:data.csv -o a=text:data.csv"),
    ] {
        check_survives(&folder, input, &format!("{run} {options}"));
    }
}

#[test]
fn a_sweep_spares_an_input_in_its_folder() {
    let folder = Folder::new().with("keep.hsail", KEEP);
    let sweep = "sweep keep.hsail -g 1 -a b=0 --vary cores=1 -o .";
    folder.output(&format!("{sweep} -a zeros:u8"), 0);
    for input in ["results.csv", "plot.svg", "journal-1-of-1.jsonl"] {
        check_survives(&folder, input, &format!("{sweep} -a raw:{input}"));
    }
}

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn included_files_are_inputs() {
    let case = "version = 1\n[[case]]\nname = 'k'\nargs.a = 'zeros:s32'\nexpect.a = 5";
    let source = "#include \"outer.h\"\nkernel void k(global int *a) { *a = FIVE; }";
    let folder = Folder::new()
        .with("k.cl", source)
        .with("k.test.toml", case)
        .with("outer.h", "#include \"inner.h\"\n")
        .with("inner.h", "#define FIVE 5\n");
    for command in [
        "compile k.cl -o",
        "finalize k.cl -o",
        "asm k.cl -o",
        "run k.cl -g 1 -a zeros:s32 --report",
        "test . --trace",
    ] {
        check_survives(&folder, "inner.h", &format!("{command} inner.h"));
    }
    // A profile shows the source that BRIG was compiled from.
    folder.run("compile k.cl -o k.brig");
    check_survives(
        &folder,
        "k.cl",
        "run k.brig -g 1 -a zeros:s32 --report k.cl",
    );
}
