//! Files that release 0.1.0 wrote still open whole.
//!
//! That release wrote all of `released-0.1.0` but for the two sources, `tally.hsail` and `thirds.cl`.
//! Never write them anew: they stand for the files that users have.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::Folder;

const UNITS: [&str; 3] = ["ieee", "rtl", "none"];
const WAYS_TO_RUN: [&str; 4] = [
    "--mode fast",
    "--mode timed",
    "--check",
    "--check --mode timed",
];

const TALLY: &str = "--grid 64 --group 32 --arg zeros:f32 --arg zeros:u64:1";
const THIRDS: &str = "--grid 4 --group 2 --arg list:f64:3,6,1,7.5 --arg group:16 --arg 3";

/// A folder with copies of the released files, and without the sources.
fn released() -> Folder {
    fn copy(from: &Path, to: &Path) {
        fs::create_dir_all(to).unwrap();
        for entry in from.read_dir().unwrap() {
            let path = entry.unwrap().path();
            let target = to.join(path.file_name().unwrap());
            if path.is_dir() {
                copy(&path, &target);
            } else if path
                .extension()
                .is_some_and(|it| it != "hsail" && it != "cl")
            {
                fs::copy(path, target).unwrap();
            }
        }
    }
    let folder = Folder::new();
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/released-0.1.0");
    copy(&fixtures, folder.0.path());
    folder
}

fn stored_json(folder: &Folder, name: &str) -> Value {
    serde_json::from_slice(&folder.read(name)).unwrap()
}

/// Whether `new` has everything that `old` has, with leaves that are `alike`.
fn extends(new: &Value, old: &Value, alike: fn(&Value, &Value) -> bool) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            (old.iter()).all(|(key, old)| new.get(key).is_some_and(|new| extends(new, old, alike)))
        }
        (Value::Array(new), Value::Array(old)) => {
            new.len() >= old.len() && new.iter().zip(old).all(|(a, b)| extends(a, b, alike))
        }
        _ => alike(new, old),
    }
}

#[track_caller]
fn check_tally(folder: &Folder, file_and_options: &str) {
    let printed = folder.run(&format!(
        "run {file_and_options} {TALLY} --print out --print total"
    ));
    let numbers: Vec<f64> = printed.split_whitespace().flat_map(str::parse).collect();
    let triangle = |n: u32| f64::from(n * (n + 1) / 2);
    let out = (0..64).map(|i| (f64::from(i % 4) + 0.5) * triangle(31 - i % 32));
    let total = (100..164).map(|ticket| f64::from(ticket) + 4_294_967_297.0);
    let expected: Vec<_> = out.chain([total.sum()]).collect();
    assert_eq!(numbers, expected, "{file_and_options}");
}

#[test]
fn code_with_barriers_atomics_calls_and_variables_runs_on_its_unit() {
    let folder = released();
    for unit in UNITS {
        for way in WAYS_TO_RUN {
            check_tally(
                &folder,
                &format!("tally-{unit}.hsaco --set fpu={unit} {way}"),
            );
        }
        check_tally(&folder, &format!("tally-none.hsaco --set fpu={unit}"));
    }
    check_tally(&folder, "tally.brig");
}

#[test]
fn code_from_opencl_c_with_doubles_and_printf_runs() {
    let folder = released();
    for way in WAYS_TO_RUN {
        let printed = folder.run(&format!("run thirds.hsaco {THIRDS} --print values {way}"));
        assert_eq!(
            printed, "groups: 2\n2.0 1.0 2.5 0.3333333333333333\n",
            "{way}"
        );
    }
}

#[test]
fn checks_find_mistakes_at_the_lines_of_released_code() {
    let folder = released();
    let short = "--grid 64 --group 32 --arg zeros:f32:63 --arg zeros:u64:1";
    let (_, findings) = folder.output(&format!("run tally-ieee.hsaco {short} --check"), 1);
    assert!(
        findings.contains("line 52") && findings.contains("%out"),
        "{findings}"
    );
}

#[test]
fn code_disassembles_and_profiles_with_its_lines() {
    let folder = released();
    for unit in UNITS {
        let file = format!("tally-{unit}.hsaco");
        let listing = folder.run(&format!("disasm {file}"));
        assert!(listing.contains("tally.descriptor:"), "{file}");
        assert!(listing.contains("line 52"), "{file}");
        let module = folder.run(&format!("disasm {file} --hsail"));
        assert_eq!(module, folder.run("disasm tally.brig"));
        let profile = folder.run(&format!("run {file} {TALLY} --set fpu={unit} --profile"));
        assert!(profile.contains("ld_arg_u32 $s0, [%n];"), "{profile}");
    }
    assert!(folder.run("disasm thirds.hsaco").contains("line 8"));
    let profile = folder.run(&format!("run thirds.hsaco {THIRDS} --profile"));
    assert!(profile.contains("Line 8 takes"), "{profile}");
}

#[test]
fn images_run() {
    let folder = released();
    for file in ["k.elf", "k.hex"] {
        assert_eq!(folder.run(&format!("exec {file}")), "k");
    }
}

#[test]
fn a_platform_keeps_every_value() {
    let folder = released();
    let new = folder.json("info --platform platform.toml");
    let old = stored_json(&folder, "info.json");
    assert_eq!(new["platform"]["nyuzi"][0]["cores"], 3);
    assert!(extends(&new, &old, Value::eq), "{new:#}");
}

#[test]
fn a_log_of_requests_gives_advice() {
    let advice = released().json("advise requests.jsonl -p ultrazed-2 --set fpu=ieee --hours 1");
    assert_eq!(advice["proposal"]["application"], "symm");
}

#[test]
fn a_sweep_merges_to_the_same_results() {
    let folder = released();
    let old = stored_json(&folder, "sweep/results.json");
    let table = folder.read("sweep/results.csv");
    for source in ["sweep/results.json", "sweep/journal-1-of-1.jsonl", "sweep"] {
        let merged = Folder::new();
        let path = folder.0.path().join(source);
        let new = merged.json(&format!("sweep --merge {} --out .", path.display()));
        assert!(extends(&new, &old, Value::eq), "{source}: {new:#}");
        assert_eq!(merged.read("results.csv"), table, "{source}");
    }
}

#[test]
fn json_keeps_every_field_with_its_type() {
    let folder = released();
    let run = format!("run tally-rtl.hsaco {TALLY} --platform platform.toml --mode timed");
    for (line, name) in [
        (&*run, "run.json"),
        ("bench vec-add --size 256 --mode timed", "bench.json"),
        ("exec k.elf", "exec.json"),
    ] {
        let new = folder.json(line);
        let old = stored_json(&folder, name);
        let alike = |new: &Value, old: &Value| match old {
            // Times and counts may change with the model.
            Value::Number(_) => new.is_number(),
            _ => new == old,
        };
        assert!(extends(&new, &old, alike), "{name}: {new:#}");
        assert_eq!(new["version"], old["version"]);
    }
}
