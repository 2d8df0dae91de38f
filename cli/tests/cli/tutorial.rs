//! The tutorial's kernels do what it says.

use crate::Folder;

#[test]
fn its_kernel_goes_from_wrong_to_right_to_fast() {
    let folder = ["wrong", "right", "fast"]
        .into_iter()
        .fold(Folder::new(), |folder, name| {
            let path = format!(
                "{}/../docs/tutorial/{name}.hsail",
                env!("CARGO_MANIFEST_DIR")
            );
            folder.with(name, std::fs::read(path).unwrap())
        });
    let run = |name: &str| {
        format!("run {name} --grid 512,256 --group 16,16 --arg random:u32 --arg zeros:u32")
    };
    let stderr = folder.output(&(run("wrong") + " --check"), 1).1;
    assert!(
        stderr.contains("out-of-bounds access in kernel &transpose, line 21"),
        "{stderr}"
    );

    let [right, fast] = ["right", "fast"].map(|name| {
        folder.run(&format!(
            "{} --check --out input=in.bin --out output={name}.bin",
            run(name)
        ));
        let [input, output] = ["in.bin", &format!("{name}.bin")].map(|file| folder.read(file));
        let word = |index: usize| &input[4 * (index % 256 * 512 + index / 256)..][..4];
        assert_eq!(
            output,
            Vec::from_iter((0..512 * 256).flat_map(word).copied())
        );
        folder.json(&(run(name) + " --mode timed"))["timing"]["cycles"]
            .as_u64()
            .unwrap()
    });
    assert!(fast < right, "{fast} against {right}");
}
