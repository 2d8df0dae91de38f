//! The tutorial's kernels do what it says.

use crate::Folder;

fn folder() -> Folder {
    let names = ["wrong.cl", "dim.cl", "right.cl", "fast.cl"];
    names.into_iter().fold(Folder::new(), |folder, name| {
        let path = format!("{}/../docs/tutorial/{name}", env!("CARGO_MANIFEST_DIR"));
        folder.with(name, std::fs::read(path).unwrap())
    })
}

fn run(name: &str) -> String {
    format!("run {name}.cl --grid 512,256 --arg random:s32 --arg zeros:s32 --arg 1")
}

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn the_checks_find_one_bug_and_the_debugger_the_other() {
    let folder = folder();
    let stderr = folder.output(&(run("wrong") + " --check"), 1).1;
    let finding = "line 13\n  work-item (256, 0, 0) writes 4 bytes at offset 524288 of output";
    assert!(stderr.contains(finding), "{stderr}");

    let small = "run dim.cl --grid 3,2 --arg list:s32:10,20,30,40,50,60 --arg zeros:s32 --arg 150";
    assert_eq!(
        folder.run(&format!("{small} --check --print output")),
        "10 40 20\n50 30 60\n"
    );
    let session = "
        > break 13 if item 1,0
        > continue
        > step
        > next
        > info locals
        value = 20
        percent = 150
        factor = 1
        > quit";
    folder.debug(small, session, 0);
}

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn the_fast_kernel_is_right_and_faster() {
    let folder = folder();
    let [right, fast] = ["right", "fast"].map(|name| {
        folder.run(&format!(
            "{} --check --out input=in.bin --out output=out.bin",
            run(name)
        ));
        let [input, output] = ["in.bin", "out.bin"].map(|file| {
            let bytes = folder.read(file);
            Vec::from_iter(bytes.as_chunks().0.iter().map(|&it| i32::from_le_bytes(it)))
        });
        let expected = |index: usize| input[index % 256 * 512 + index / 256] / 100;
        assert!(output.into_iter().eq((0..512 * 256).map(expected)));
        folder.json(&(run(name) + " --mode timed"))["timing"]["cycles"]
            .as_u64()
            .unwrap()
    });
    assert!(fast < right, "{fast} against {right}");
}
