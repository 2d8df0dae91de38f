//! Runs the files in `tests/passes` and `tests/verifier`.
//!
//! A file has a function in the [text form](crate::ir::text), and comments that say what to do:
//!
//! | Comment | Meaning |
//! |---|---|
//! | `; pass: NAME` | The pass under test |
//! | `; before: NAME ...`, `; after: NAME ...` | Passes that run before and after it |
//! | `; level: words` | The level of the input; `words` unless it is given |
//! | `; shape:`, `; fpu:`, `; budget:`, `; pointers:` | Settings, which default to `row`, `ieee`, 1000 and 1 |
//! | `; units: fma div` | The built-in custom instructions that there are |
//! | `; groups: one row`, `; groups: any` | A context is to run whole work-groups of that kind |
//! | `; indices: in bounds` | The kernel promises that |
//! | `; restrict: 0 8` | The offsets of `restrict` arguments |
//! | `; check:`, `; nextln:`, `; not:` | What the result must show, in the syntax of the `filecheck` crate |
//! | `; unchanged` | The pass must leave this function alone |
//! | `; error: TEXT` | In `tests/verifier`, what the verifier must say |
//!
//! Unless a file says `unchanged`, its checks must also *fail* without the pass. In the result,
//! values and blocks are numbered afresh, and `$V` and `$B` stand for any of them.

use std::fs;
use std::path::Path;

use filecheck::{CheckerBuilder, NO_VARIABLES};
use nyuzi_isa::convention::Shape;
use nyuzi_isa::{CustomOpcode, Fpu};

use super::{Goal, Pipeline, Settings, Unit, WholeGroups, passes};
use crate::Options;
use crate::ir::text::{parse, read};
use crate::ir::{Level, verify};
use crate::library::float::custom::FloatUnits;
use crate::routines::Routines;
use crate::target::Target;

struct TestFile {
    name: String,
    text: String,
}

fn files(folder: &str) -> Vec<TestFile> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    let load = |entry: std::io::Result<fs::DirEntry>| {
        let entry = entry.unwrap();
        TestFile {
            name: entry.file_name().display().to_string(),
            text: fs::read_to_string(entry.path()).unwrap(),
        }
    };
    let mut files: Vec<_> = fs::read_dir(folder).unwrap().map(load).collect();
    files.sort_by(|a, b| a.name.cmp(&b.name));
    assert!(!files.is_empty());
    files
}

impl TestFile {
    fn setting(&self, key: &str) -> Option<&str> {
        let prefix = format!("; {key}:");
        let mut lines = self.text.lines();
        lines.find_map(|line| Some(line.strip_prefix(&prefix)?.trim()))
    }

    fn list(&self, key: &str) -> Vec<&str> {
        let names = self.setting(key).unwrap_or_default();
        names.split_whitespace().collect()
    }

    fn is_unchanged(&self) -> bool {
        self.text.lines().any(|line| line == "; unchanged")
    }

    fn level(&self) -> Result<Level, String> {
        read(self.setting("level").unwrap_or("words"))
    }

    fn options(&self) -> Options {
        let has = |it: &CustomOpcode| {
            self.setting("units")
                .is_some_and(|all| all.contains(&it.name))
        };
        Options {
            fpu: match self.setting("fpu").unwrap_or("ieee") {
                "ieee" => Fpu::Ieee,
                "rtl" => Fpu::Rtl,
                "none" => Fpu::None,
                other => panic!("{other} is no unit"),
            },
            custom_opcodes: CustomOpcode::built_in().into_iter().filter(has).collect(),
            ..Options::default()
        }
    }

    fn settings(&self) -> Settings {
        Settings {
            target: Target::Controller,
            float_units: FloatUnits::of(&self.options()),
            shape: match self.setting("shape").unwrap_or("row") {
                "any" => Shape::Any,
                "row" => Shape::Row,
                "aligned" => Shape::AlignedRow,
                other => panic!("{other} is no shape"),
            },
            pointer_alignment: self.setting("pointers").unwrap_or("1").parse().ok(),
            trusts_indices: self.setting("indices") == Some("in bounds"),
            restricted: self
                .list("restrict")
                .iter()
                .map(|it| it.parse().unwrap())
                .collect(),
            goal: Goal::Speed,
            math_budget: self.setting("budget").unwrap_or("1000").parse().unwrap(),
            whole_groups: self.setting("groups").map(|groups| WholeGroups {
                is_one_row: groups == "one row",
                private_bytes: 0,
            }),
        }
    }

    /// The text after the file's passes, with or without the one under test.
    fn run(&self, with_pass: bool) -> Result<String, String> {
        let mut unit = Unit::new(self.name.clone(), parse(&self.text)?, self.settings());
        unit.level = self.level()?;
        verify(&unit.function, unit.level)?;
        unit.makes_block_accesses = self.setting("pass") != Some("block-accesses");
        let mut names = self.list("before");
        if with_pass {
            names.extend(self.list("pass"));
        }
        names.extend(self.list("after"));

        let pipeline = Pipeline::default();
        for name in names {
            if name == "select" {
                Routines::new(&pipeline, &Options::default()).compile_callees(&mut unit)?;
            }
            let pass = passes().into_iter().find(|pass| pass.name == name);
            pipeline.run_pass(pass.ok_or(format!("{name} is no pass"))?, &mut unit)?;
        }
        if unit.machine.is_some() {
            return Ok(unit.to_string());
        }
        verify(&unit.function, unit.level)?;
        Ok(parse(&unit.function.to_string())?.to_string())
    }

    fn check(&self, result: &str) -> Result<(), String> {
        let mut builder = CheckerBuilder::new();
        let directives = format!("regex: V=v\\d+\nregex: B=block\\d+\n{}", self.text);
        let checker = builder
            .text(&directives)
            .map_err(|it| it.to_string())?
            .finish();
        match checker.explain(result, NO_VARIABLES) {
            Ok((true, _)) => Ok(()),
            Ok((false, explanation)) => Err(explanation),
            Err(error) => Err(error.to_string()),
        }
    }

    fn test_pass(&self) -> Result<(), String> {
        let result = self.run(true)?;
        let without = self.run(false)?;
        if self.is_unchanged() {
            if result != without {
                return Err(format!("the pass has changed it to\n{result}"));
            }
            return Ok(());
        }
        self.check(&result)?;
        match self.check(&without) {
            Ok(()) => Err("its checks hold without the pass too".to_owned()),
            Err(_) => Ok(()),
        }
    }

    fn test_verifier(&self) -> Result<(), String> {
        let expected = self.setting("error").ok_or("it names no error")?;
        match verify(&parse(&self.text)?, self.level()?) {
            Err(complaint) if complaint.contains(expected) => Ok(()),
            outcome => Err(format!("the verifier gives {outcome:?}")),
        }
    }
}

fn run_all(folder: &str, test: fn(&TestFile) -> Result<(), String>) {
    let mut failures = String::new();
    for file in files(folder) {
        if let Err(problem) = test(&file) {
            failures += &format!("\n== {}: {problem}\n", file.name);
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn passes_do_what_their_files_expect() {
    run_all("tests/passes", TestFile::test_pass);
}

#[test]
fn the_verifier_finds_what_its_files_expect() {
    run_all("tests/verifier", TestFile::test_verifier);
}

#[test]
fn every_pass_has_a_file_in_which_it_fires() {
    let files = files("tests/passes");
    for pass in passes() {
        let fires =
            |file: &TestFile| file.setting("pass") == Some(pass.name) && !file.is_unchanged();
        assert!(files.iter().any(fires), "{} has none", pass.name);
    }
}

#[test]
fn what_is_printed_reads_back_the_same() {
    for file in files("tests/passes") {
        let once = parse(&parse(&file.text).unwrap().to_string()).unwrap();
        let twice = parse(&once.to_string()).unwrap();
        assert_eq!(once.to_string(), twice.to_string(), "{}", file.name);
    }
}

#[test]
fn the_parser_names_the_line_of_a_mistake() {
    for (line, expected) in [
        ("x: word = frobnicate 1", "line 3: `frobnicate` is unknown"),
        ("x: word = add y, 1", "line 3: y is not defined"),
        ("jump nowhere", "line 3: nowhere is not defined"),
    ] {
        let outcome = parse(&format!("kernel\nentry:\n    {line}\n"));
        assert_eq!(outcome.err().as_deref(), Some(expected));
    }
}
