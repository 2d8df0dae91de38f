//! `nyuzi-hsa test`, and the project's own conformance cases.

use crate::Folder;

const COPY: &str = "module &m:1:0:$full:$small:$default;
prog kernel &copy(kernarg_u32 %from, kernarg_u32 %to) {
    workitemabsid_u32 $s0, 0; shl_u32 $s0, $s0, 2;
    ld_kernarg_u32 $s1, [%from]; add_u32 $s1, $s1, $s0; ld_global_u32 $s3, [$s1];
    ld_kernarg_u32 $s2, [%to]; add_u32 $s2, $s2, $s0; st_global_u32 $s3, [$s2];
    ret;
};";

fn with_case(keys: &str) -> Folder {
    let case = format!("version = 1\n[[case]]\nname = 'one'\ngrid = 3\n{keys}");
    Folder::new()
        .with("copy.hsail", COPY)
        .with("copy.test.toml", case)
}

#[test]
fn our_cases_pass_on_small_and_large_platforms() {
    let cases = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/conformance");
    for system in ["", "--platform ultrazed-1", "--set fpu=none"] {
        let folder = Folder::new();
        let output = folder
            .command(&format!("test {system}"))
            .arg(cases)
            .output()
            .unwrap();
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(output.status.success(), "{system}\n{text}");
    }
}

#[test]
fn floats_agree_by_their_bits_as_nans_or_within_a_tolerance() {
    let args = "args = { from = 'list:f32:nan,-0.0,1', to = 'zeros:f32' }";
    for (keys, status) in [
        ("expect.to = [-nan, -0.0, 1]", 0),
        ("expect.to = [nan, 0.0, 1]", 1),
        ("expect.to = [nan, -0.0, 1.001]", 1),
        ("expect.to = [nan, 0.0, 1.001]\ntolerance = 0.01", 0),
        ("expect.to = [nan, 0.0, inf]\ntolerance = 0.01", 1),
    ] {
        with_case(&format!("{args}\n{keys}")).output("test .", status);
    }
}

#[test]
fn data_files_lie_beside_their_case() {
    let folder = with_case("args = { from = 'a.bin', to = 'zeros:u32' }\nexpect.to = 'u32:a.bin'");
    let folder = folder.with("a.bin", "twelve bytes");
    let mut command = Folder::new().command("test --json");
    let output = command
        .current_dir("/")
        .arg(folder.0.path())
        .output()
        .unwrap();
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(
        (&report["passed"], &report["cases"][0]["name"]),
        (&1.into(), &"one".into())
    );
}

#[test]
fn a_failure_says_why() {
    let args = "args = { from = 'list:u32:1,2,3', to = 'zeros:u32' }";
    let null = "args = { from = 0, to = 0 }";
    for (args, keys, why) in [
        (
            args,
            "expect.to = [1, 5, 6]",
            "to[1] is 2, not 5; wrong elements: 2 of 3",
        ),
        (args, "expect.to = 1", "to[1] is 2, not 1"),
        (
            args,
            "expect.to = [1, 2]",
            "`to` is u32 3, but the expected values are u32 2",
        ),
        (args, "expect.out = 1", "has no parameter `out`"),
        (args, "", "either `expect` or `error`"),
        (args, "expected.to = 1", "unknown field `expected`"),
        (args, "error = 'unmapped'", "there was no error"),
        (
            null,
            "error = ['unmapped', 'line 9']",
            "does not say \"line 9\"",
        ),
        (null, "expect.to = 0", "failed in work-item (0, 0, 0)"),
        ("files = ['lost.hsail']", "error = 'lost'", "cannot read"),
        (
            "files = ['endless.hsail']",
            "timeout = 0.05\nerror = 'ended'",
            "not ended after 0.05 s",
        ),
    ] {
        let endless = "module &m:1:0:$full:$small:$default; kernel &k() { @a: br @a; };";
        let folder = with_case(&format!("{args}\n{keys}")).with("endless.hsail", endless);
        let (report, _) = folder.output("test .", 1);
        assert!(
            report.starts_with("FAILED") && report.contains(why),
            "{report}"
        );
    }
}

#[test]
fn other_versions_and_empty_folders_fail() {
    Folder::new().refuses("test .", 1, "has no *.test.toml file");
    let (report, _) = Folder::new()
        .with("a.test.toml", "version = 2\nnew = 1")
        .output("test .", 1);
    assert!(report.contains("it has version 2"), "{report}");
}
