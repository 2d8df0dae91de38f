//! The formats of data files, in and out, and the types of their numbers.

use crate::Folder;

/// Leaves its buffers as they are.
const KEEP: &str = "module &m:1:0:$full:$large:$default;
kernel &keep(kernarg_u64 %a, kernarg_u64 %b) { ret; };";

const RUN: &str = "run keep.hsail -g 1 -a b=list:s16:7,-8";

fn folder() -> Folder {
    Folder::new()
        .with("keep.hsail", KEEP)
        .with("numbers.csv", "1,2,3\n4,5,6\n")
        .with("doubles.npy", include_bytes!("doubles.npy"))
        .with("floats.npz", include_bytes!("floats.npz"))
        .with("photo.jpg", include_bytes!("photo.jpg"))
}

fn printed(folder: &Folder, argument: &str) -> String {
    folder.run(&format!("{RUN} -a {argument} --print a"))
}

#[test]
fn a_name_that_suggests_a_format_is_raw_with_a_warning() {
    let folder = folder().with("table.xlsx", "PK");
    for (name, advice) in [
        ("numbers.csv", "`text:numbers.csv`"),
        ("floats.npz", "`npz:floats.npz`"),
        ("photo.jpg", "`picture:photo.jpg`"),
        ("table.xlsx", "use a .npy file"),
    ] {
        let (_, warnings) = folder.output(&format!("{RUN} -a {name} -o a=copy-{name}"), 0);
        assert_eq!(folder.read(&format!("copy-{name}")), folder.read(name));
        for phrase in ["read as raw bytes", "written as raw bytes", advice] {
            assert!(warnings.contains(phrase), "{warnings}");
        }
        folder.run(&format!("{RUN} -a raw:{name} -o a=raw:meant-{name}"));
        assert_eq!(folder.read(&format!("meant-{name}")), folder.read(name));
    }
}

#[test]
fn tables_are_read_and_written() {
    let folder = folder();
    assert_eq!(printed(&folder, "u32:text:numbers.csv"), "1 2 3\n4 5 6\n");
    folder.run(&format!(
        "{RUN} -a text:f32:numbers.csv -o a=text:a.csv -o b=text:b.txt"
    ));
    assert_eq!(folder.read("a.csv"), b"1.0,2.0,3.0\n4.0,5.0,6.0\n");
    assert_eq!(folder.read("b.txt"), b"7\n-8\n");
    let untyped = format!("{RUN} -a text:numbers.csv");
    folder.refuses(&untyped, 1, "as in `f32:text:numbers.csv`");
}

#[test]
fn a_table_that_may_have_lost_numbers_gets_a_warning() {
    for (text, warning) in [
        ("x\n1\n\n3\n", "may be missing numbers"),
        ("x,y,z\n1,2,\n4,5,\n", "a length of 3, but its rows have 2"),
        ("x\n1,5\n2,5\n", "a length of 1, but its rows have 2"),
    ] {
        let folder = folder().with("t.csv", text);
        let (_, warnings) = folder.output(&format!("{RUN} -a f32:text:t.csv"), 0);
        assert!(warnings.contains(warning), "{warnings}");
    }
}

#[test]
fn arrays_of_an_archive_are_read_and_written() {
    let folder = folder();
    assert_eq!(printed(&folder, "npz:floats.npz"), "1.0 2.0 3.0 4.0\n");
    let run = format!("{RUN} -a doubles.npy");
    folder.run(&format!("{run} -o 1=npz:two.npz -o b=npz:mine:two.npz"));
    assert_eq!(printed(&folder, "u8:npz:a:two.npz"), "1 2 3 4\n");
    assert_eq!(printed(&folder, "npz:mine:two.npz"), "7 -8\n");
    folder.refuses(&format!("{RUN} -a npz:two.npz"), 1, "arrays a, mine");
    folder.refuses(&format!("{RUN} -a npz:c:two.npz"), 1, "no array `c`");
    folder.refuses(&format!("{RUN} -a npz:photo.jpg"), 1, "not an intact .npz");
    let twice = format!("{run} -o a=npz:x.npz -o b=npz:a:x.npz");
    folder.refuses(&twice, 1, "two of its arrays are named a");
}

#[test]
fn pictures_are_read_and_written() {
    let folder = folder();
    let outputs = "-o a=picture:a.pgm -o a=picture:a.jpg -o a=picture:a.png";
    folder.run(&format!("{RUN} -a u8:text:numbers.csv {outputs}"));
    assert_eq!(
        folder.read("a.pgm"),
        b"P5\n3 2 255\n\x01\x02\x03\x04\x05\x06"
    );
    assert!(folder.read("a.jpg").starts_with(b"\xff\xd8\xff"));
    for argument in ["picture:a.pgm", "gray:a.pgm", "picture:a.png"] {
        assert_eq!(printed(&folder, argument), "1 2 3\n4 5 6\n");
    }
    let report = folder.json(&format!("{RUN} -a gray:photo.jpg"));
    assert_eq!(report["buffers"][0]["shape"], serde_json::json!([2, 4]));
    folder.refuses(
        &format!("{RUN} -a picture:numbers.csv"),
        1,
        "not a PNG, JPEG",
    );
    let deep = format!("{RUN} -a zeros:u16:2x2 -o a=picture:deep.jpg");
    folder.refuses(&deep, 1, "cannot write deep.jpg");
}

#[test]
fn a_stated_type_converts_what_fits() {
    let folder = folder();
    assert_eq!(printed(&folder, "f32:doubles.npy"), "1.0 2.0 3.0 4.0\n");
    assert_eq!(printed(&folder, "s8:doubles.npy"), "1 2 3 4\n");
    for (list, element, cause) in [
        ("f64:1,1.5", "s32", "element 1: 1.5 is not a whole number"),
        ("f64:nan", "s32", "NaN is not a whole number"),
        ("f64:1e300", "f32", "too large for f32"),
        ("s64:-1", "u32", "-1 is outside u32"),
    ] {
        folder.run(&format!("{RUN} -a list:{list} -o a=a.npy"));
        folder.refuses(&format!("{RUN} -a {element}:a.npy"), 1, cause);
    }
}

#[test]
fn tests_and_sweeps_take_the_same_files() {
    let case = r#"version = 1
        [[case]]
        name = "keeps"
        args = { a = "s16:text:numbers.csv", b = "f64:npz:floats.npz" }
        expect = { a = "text:numbers.csv", b = "doubles.npy" }"#;
    let folder = folder().with("keep.test.toml", case);
    assert!(folder.run("test .").ends_with("1 passed, 0 failed\n"));
    let arguments = "-a u8:text:numbers.csv -a picture:photo.jpg";
    let sweep = format!("sweep keep.hsail -g 1 {arguments} --vary cores=1 -o out");
    let (_, messages) = folder.output(&sweep, 0);
    assert!(!messages.contains("raw bytes"), "{messages}");
}

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn a_file_must_have_the_type_that_the_kernel_states() {
    let source = "kernel void twice(global const float *in, global float *out) {
        out[get_global_id(0)] = 2 * in[get_global_id(0)];
    }";
    let folder = folder().with("twice.cl", source);
    folder.run("finalize twice.cl -o twice.hsaco");
    let run = |input: &str| format!("run twice.hsaco -g 4 -a {input} -a zeros:f32 --print out");
    for input in ["f32:doubles.npy", "npz:floats.npz", "text:numbers.csv"] {
        assert_eq!(folder.run(&run(input)), "2.0 4.0 6.0 8.0\n");
    }
    let advice = "gives f64, but the kernel takes f32; write `f32:doubles.npy`";
    folder.refuses(&run("doubles.npy"), 1, advice);
    folder.refuses(&run("s32:npz:floats.npz"), 1, "`f32:npz:floats.npz`");
    folder.refuses(&run("gray:photo.jpg"), 1, "`f32:gray:photo.jpg`");
    assert_eq!(folder.run(&run("bits:doubles.npy")), "0.0 3.75 0.0 4.0\n");
    let (_, warning) = folder.output(&run("list:s32:1,2,3,4"), 0);
    assert!(warning.contains("takes its bits as f32"), "{warning}");
}

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn a_file_must_suit_arrays_structs_and_vectors_of_three() {
    let source = "typedef struct { float x, y; } Point;
        kernel void rows(global float (*in)[2], global float *out) { *out = in[1][0]; }
        kernel void points(global Point *in, global float *out) { *out = in[1].x; }
        kernel void triples(global float3 *in, global float *out) { *out = in[1].x; }";
    let folder = folder()
        .with("k.cl", source)
        .with("3.csv", "1,2,3\n4,5,6\n");
    folder.run("finalize k.cl -o k.hsaco");
    let run = |kernel: &str, input: &str| {
        format!("run k.hsaco --kernel {kernel} -g 1 -a {input} -a zeros:f32 --print out")
    };
    for kernel in ["rows", "points"] {
        folder.refuses(
            &run(kernel, "doubles.npy"),
            1,
            "gives f64, but the kernel takes f32",
        );
        assert_eq!(folder.run(&run(kernel, "f32:doubles.npy")), "3.0\n");
    }
    folder.refuses(&run("triples", "text:3.csv"), 1, "takes the room of 4");
}

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn printed_bytes_need_not_be_utf_8() {
    let source = r#"kernel void k() { printf("caf\xe9\n"); }"#;
    let folder = Folder::new().with("k.cl", source);
    let output = folder.command("run k.cl -g 1").output().unwrap();
    assert!(output.stdout.starts_with(b"caf\xe9\n"), "{output:?}");
}
