//! `asm`, `finalize`, `disasm` and `run` of HSA kernels.

use crate::Folder;

const KERNELS: &str = "module &tests:1:0:$full:$large:$default;
kernel &scale(kernarg_u64 %values, kernarg_f32 %factor) {
    workitemflatabsid_u64 $d0;
    ld_kernarg_u64 $d1, [%values];
    mad_u64 $d0, $d0, 4, $d1;
    ld_global_f32 $s0, [$d0];
    ld_kernarg_f32 $s1, [%factor];
    mul_f32 $s0, $s0, $s1;
    st_global_f32 $s0, [$d0];
    ret;
};
kernel &reverse(kernarg_u64 %out, kernarg_u32 %scratch, kernarg_s16 %table[4]) {
    workitemid_u32 $s0, 0;
    ld_kernarg_u32 $s1, [%scratch];
    cvt_u64_u32 $d0, $s0;
    shl_u64 $d0, $d0, 1;
    ld_kernarg_s16 $s2, [%table][$d0];
    mad_u32 $s3, $s0, 4, $s1;
    st_group_u32 $s2, [$s3];
    barrier;
    sub_u32 $s0, 3, $s0;
    mad_u32 $s3, $s0, 4, $s1;
    ld_group_u32 $s2, [$s3];
    ld_kernarg_u64 $d1, [%out];
    add_u64 $d1, $d1, $d0;
    st_global_u16 $s2, [$d1];
    ret;
};
";

fn folder() -> Folder {
    let floats = [1f32, 2.0, 3.0, 4.0].map(f32::to_le_bytes).concat();
    let blur = workloads::named("gauss-3x3").unwrap().source();
    let folder = Folder::new().with("k.hsail", KERNELS);
    folder.with("blur.hsail", blur).with("floats.bin", floats)
}

#[test]
fn a_kernel_runs_as_text_as_brig_and_as_a_code_object() {
    let folder = folder();
    folder.run("asm k.hsail -o k.brig");
    folder.run("finalize k.brig -o k.hsaco");
    let text = folder.run("disasm k.brig");
    assert_eq!(folder.run("disasm k.hsaco --hsail"), text);
    assert!(folder.run("disasm k.hsaco").contains("mul_f"));
    let folder = folder.with("again.hsail", text);
    for file in ["k.hsail", "k.brig", "k.hsaco", "again.hsail"] {
        let line = format!("run {file} -k scale -g 4 -a f32:floats.bin -a -0.5 --print values");
        assert_eq!(folder.run(&line), "-0.5 -1.0 -1.5 -2.0\n");
    }
    folder.refuses("run k.hsaco -g 1 --exact-addresses", 1, "finalized already");
    folder.refuses("run k.hsaco -g 1 --relaxed-math", 1, "finalized already");
    folder.refuses("exec k.hsaco", 1, "use `nyuzi-hsa run`");
}

#[test]
fn results_come_back_through_every_format() {
    let folder = folder();
    let scale = "run k.hsail -k scale -g 2,2 --arg factor=2";
    folder.run(&format!("{scale} -a f32:floats.bin -o values=a.npy"));
    folder.run(&format!("{scale} -a a.npy -o 1=a.npy -o %values=a.bin"));
    let expected = [4f32, 8.0, 12.0, 16.0].map(f32::to_le_bytes).concat();
    assert_eq!(folder.read("a.bin"), expected);
    assert!(folder.read("a.npy").ends_with(&expected));

    let folder = folder.with("corner.bin", [200, 0, 0, 0, 0, 0]);
    let blur = "run blur.hsail -g 3x2 -a width=3 -a height=2";
    folder.run(&format!("{blur} -a corner.bin -a zeros:u8 -o output=a.png"));
    let printed = folder.run(&format!("{blur} -a a.png -a zeros:u8 --print input"));
    assert_eq!(printed, "113 38 0\n38 13 0\n");
}

#[test]
fn a_buffer_may_be_spelled_out() {
    let line = "run k.hsail -k scale -g 3 -a list:f32:1,-2,0.25 -a 2 --print values";
    assert_eq!(folder().run(line), "2.0 -4.0 0.5\n");
}

#[cfg(unix)]
#[test]
fn standard_output_gets_a_buffer_alone_and_keeps_what_it_had() {
    let folder = folder().with("log", "earlier ");
    let line = "run k.hsail -k scale -g 1 -a list:u8:0,0,65,66 -a 1 -o values=/dev/stdout";
    assert_eq!(folder.run(line), "\0\0AB");
    let path = folder.0.path().join("log");
    let log = std::fs::File::options().append(true).open(path).unwrap();
    assert!(folder.command(line).stdout(log).status().unwrap().success());
    assert_eq!(folder.read("log"), b"earlier \0\0AB");
}

#[test]
fn seeded_buffers_repeat() {
    let folder = folder();
    let values = |source: &str| {
        let line = format!("run k.hsail -k scale -g 5 -a {source} -a 1 --print values");
        folder.json(&line)["values"]["values"].clone()
    };
    let first = values("random:f32");
    let numbers = first
        .as_array()
        .unwrap()
        .iter()
        .map(|n| n.as_f64().unwrap());
    assert_eq!(numbers.filter(|n| (0.0..1.0).contains(n)).count(), 5);
    assert_eq!(values("random:f32:5:1"), first);
    assert_ne!(values("random:f32::2"), first);
}

#[test]
fn group_memory_and_arrays_are_arguments() {
    let reverse = "run k.hsail -k reverse -g 4 -a zeros:s16 -a table=1,2,3,-4 --print out";
    for scratch in ["-a group:16", "-a 0 --group-memory 16"] {
        assert_eq!(folder().run(&format!("{reverse} {scratch}")), "-4 3 2 1\n");
    }
}

#[test]
fn a_failure_names_its_cause_and_keeps_existing_files() {
    let folder = folder()
        .with("old.npy", "precious")
        .with("typo.hsail", KERNELS.replace("mul_f32", "mull_f32"));
    for (arguments, status, cause) in [
        ("-g 4 -a zeros:f32", 1, "takes 2 arguments, but was given 1"),
        ("-g 4 -a zeros:f32 -a zeros:f32", 1, "f32 %factor"),
        ("-g 4 -a zeros:f32 -a u32:1", 1, "takes f32, not u32"),
        ("-g 4 -a zeros:f32 -a size=1", 1, "no parameter `size`"),
        ("-g 4 -a old.npy -a 1", 1, "not a .npy file"),
        ("-g 4 -a missing.png -a 1", 1, "cannot read missing.png"),
        ("-g 4 -a zeros:f32:65536x65536 -a 1", 1, "2 GiB"),
        ("-g 4 -a zeros:f32 -a 1 -o values=a.png", 1, "u8 or u16"),
        ("-g 4 -a zeros:f32 -a 1 -o factor=a", 1, "not a buffer"),
        ("-g 4 -a zeros:f32 -a 1 -o 1=no/a", 1, "cannot write no/a"),
        ("-g 4 --group 2000 -a zeros:f32 -a 1", 1, "1024"),
        ("-g 100000 -a zeros:f32:4 -a 1", 1, "work-item"),
        ("-g 1 -a list:u8:256 -a 1", 1, "outside u8"),
        ("-g 1 -a list:1,2 -a 1", 2, "list:u32:1,2,3"),
        ("-g 0", 2, "at least 1"),
        ("-g 1,2,3,4", 2, "three dimensions"),
        ("-g 4 -a zeros:float", 2, "f32"),
    ] {
        let line = format!("run k.hsail -k scale -o values=old.npy {arguments}");
        folder.refuses(&line, status, cause);
    }
    folder.refuses("run k.hsail -g 4", 1, "&reverse(");
    folder.refuses("finalize typo.hsail -o old.npy", 1, "typo.hsail:8:5");
    folder.refuses("run floats.bin -g 4", 1, "a binary file");
    assert_eq!(folder.read("old.npy"), b"precious");
}

#[test]
fn a_required_work_group_is_the_default_and_no_other_is_taken() {
    let text = "module &m:1:0:$full:$large:$default; prog kernel &k(kernarg_u64 %out) {
        requiredworkgroupsize 3, 1, 1; ld_kernarg_u64 $d0, [%out]; workitemabsid_u64 $d1, 0;
        add_u64 $d0, $d0, $d1; workitemid_u32 $s0, 0; st_global_u8 $s0, [$d0]; ret; };";
    let folder = Folder::new().with("k.hsail", text);
    folder.run("finalize k.hsail -o k.hsaco");
    let run = "run k.hsaco --grid 6 --arg zeros:u8";
    assert_eq!(folder.run(&format!("{run} --print out")), "0 1 2 0 1 2\n");
    folder.refuses(
        &format!("{run} --group 6"),
        1,
        "requires work-groups of [3, 1, 1]",
    );
}

#[test]
fn a_deep_recursion_can_be_given_more_stack() {
    let folder = Folder::new().with(
        "k.hsail",
        include_str!("../../../tests/conformance/recursion.hsail"),
    );
    let run = "run k.hsail --kernel deep --grid 24 --arg out=zeros:u32 --arg depth=1000";
    folder.refuses(run, 1, "stack overflow");
    assert!(
        folder
            .run(&format!("{run} --stack 200000 --print out"))
            .ends_with(" 1000 0 0\n")
    );
}
