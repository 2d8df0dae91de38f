//! What becomes of findings: their text, suppressions, JSON, and tests that expect them.

use serde_json::{Value, json};

use crate::Folder;

/// All work-items write one word: the argument, plus their id times another.
const SAME_WORD: &str = "module &m:1:0:$full:$large:$default;
prog kernel &same(kernarg_u64 %word, kernarg_u32 %step) {
    workitemabsid_u32 $s0, 0; ld_kernarg_u32 $s1, [%step]; ld_kernarg_u64 $d0, [%word];
    mad_u32 $s0, $s0, $s1, 7;
    st_global_u32 $s0, [$d0];
    ret;
};";

const RUN: &str = "run k.hsail --grid 32 --group 16 --arg zeros:u32:1";

fn folder() -> Folder {
    Folder::new().with("k.hsail", SAME_WORD)
}

#[test]
fn equal_writes_race_unless_they_are_allowed() {
    let folder = folder();
    let (_, report) = folder.output(&format!("{RUN} --arg 0 --check"), 1);
    assert!(
        report.contains("they are in one work-group\n      5 | st_global_u32 $s0, [$d0];"),
        "{report}"
    );
    folder.run(&format!("{RUN} --arg 0 --allow-equal-writes"));
    folder.output(&format!("{RUN} --arg 256 --allow-equal-writes"), 1);
    let (_, report) = folder.output(
        "run k.hsail --grid 2 --group 1 --arg zeros:u32:1 --arg 1 --check",
        1,
    );
    assert!(
        report.contains("they are in different work-groups"),
        "{report}"
    );
}

#[test]
fn a_suppression_silences_only_what_it_describes() {
    let run = |fields: &str, status| {
        let file = format!("\u{feff}version = 1\r\n[[suppress]]\r\n{fields}\r\n");
        let folder = folder().with("known.toml", file);
        folder
            .output(&format!("{RUN} --arg 1 --suppressions known.toml"), status)
            .1
    };
    assert_eq!(
        run(
            "kind = 'race'\nkernel = 'same'\nvariable = 'word'\nline = 5",
            0
        ),
        ""
    );
    for other in [
        "kind = 'bounds'",
        "kernel = 'sam'",
        "line = 4",
        "variable = 'step'",
        "file = 'k.cl'",
    ] {
        assert!(run(other, 1).starts_with("check: data race"), "{other}");
    }
    for (wrong, cause) in [
        ("kind = 'races'", "`races` is no kind of finding"),
        ("lines = 5", "unknown field `lines`"),
        ("", "would silence every finding"),
    ] {
        let error = run(wrong, 1);
        assert!(
            error.contains("known.toml") && error.contains(cause),
            "{error}"
        );
    }
}

#[test]
fn findings_come_as_json() {
    let folder = folder().with("found.jsonl", "an earlier run's\n");
    let (printed, _) = folder.output(&format!("{RUN} --arg 1 --findings found.jsonl --json"), 1);
    let logged: Value = serde_json::from_slice(&folder.read("found.jsonl")).unwrap();
    assert_eq!(
        serde_json::from_str::<Value>(&printed).unwrap()["findings"],
        json!([logged])
    );
    for (field, expected) in [
        ("/version", json!(1)),
        ("/kind", json!("race")),
        ("/kernel", json!("same")),
        ("/variable", json!("%word")),
        ("/place/work_item", json!([1, 0, 0])),
        ("/place/source", json!("st_global_u32 $s0, [$d0];")),
        ("/other/frames/0/line", json!(5)),
    ] {
        assert_eq!(logged.pointer(field), Some(&expected), "{logged}");
    }
    folder.refuses(&format!("{RUN} --arg 1 --findings k.hsail"), 1, "k.hsail");
    assert_eq!(folder.read("k.hsail"), SAME_WORD.as_bytes());
}

#[test]
fn a_test_passes_with_the_findings_that_it_expects() {
    let run = |grid: u32, finding: &str, status| {
        let case = format!(
            "version = 1\n[[case]]\nname = 'a'\ngrid = {grid}\nfinding = {finding}\n\
             args = {{ word = 'zeros:u32:1', step = 1 }}"
        );
        folder()
            .with("k.test.toml", case)
            .output("test k.test.toml", status)
            .0
    };
    run(2, "'race'", 0);
    run(2, "[{ kind = 'race', line = 5 }]", 0);
    run(1, "[]", 0);
    assert!(run(1, "'race'", 1).contains("found nothing with kind = \"race\""));
    assert!(run(2, "{ kind = 'race', line = 6 }", 1).contains("line = 6"));
    assert!(run(2, "[]", 1).contains("this finding is not expected: data race"));
    assert!(run(2, "'rice'", 1).contains("`rice` is no kind of finding"));
}

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn each_mistake_in_opencl_c_is_found_and_nothing_else() {
    let cases = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/mistakes");
    for mode in ["fast", "timed"] {
        let folder = Folder::new();
        let output = folder
            .command(&format!("test --mode {mode}"))
            .arg(cases)
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stdout)
        );
    }
}

/// The second function is so long that the finalizer does not inline its three calls.
#[test]
#[ignore = "needs clang and llvm-spirv"]
fn a_report_shows_the_source_and_the_calls_that_lead_there() {
    let header = format!(
        "int pick(const int *values, int i) {{\n    return values[i]; // \u{1b}[2J\n}}\n\
         int churn(const int *values, int i) {{ int x = 0; {} return x + pick(values, i); }}",
        "x = x * 3 + i; ".repeat(500)
    );
    let kernel = "#include \"util.h\"\nkernel void k(global int *out) {\n    int table[2] = {1, 2};\n    \
                  out[0] = churn(table, 0) + churn(table, 1);\n    out[0] = churn(table, 2);\n}";
    let folder = Folder::new().with("util.h", header).with("k.cl", kernel);
    let (_, report) = folder.output("run k.cl --grid 1 --arg zeros:s32:1 --check", 1);
    for part in [
        "reads 4 bytes at offset 8 of table (8 bytes)\n  in pick at util.h:2:12, called from churn at util.h:4:",
        ", called from k at k.cl:5:14\n      2 | return values[i]; //  [2J\n",
    ] {
        assert!(report.contains(part), "{report}");
    }
}
