//! The cache of built programs.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use super::{client, succeeding};

const SOURCE: &str = "kernel void f(global int *a) { *a = VALUE; }";

/// A folder with a cache, and with a `clang` that counts its runs.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.install_clang("");
        folder
    }

    fn install_clang(&self, comment: &str) {
        let script = format!("#!/bin/sh\n# {comment}\nprintf . >>runs\nexec clang-15 \"$@\"\n");
        fs::write(self.path("counted-15"), script).unwrap();
        let executable = fs::Permissions::from_mode(0o755);
        fs::set_permissions(self.path("counted-15"), executable).unwrap();
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn command(&self, source: &str, options: &str) -> Command {
        let mut command = client("from_variables", self.0.path());
        command.env("SOURCE", source).env("OPTIONS", options);
        command.env("NYUZI_HSA_CLANG", self.path("counted-15"));
        command.env_remove("NYUZI_HSA_LLVM_SPIRV");
        command
    }

    /// Gives the log with the kernel's result, and how often clang ran.
    fn build(&self, source: &str, options: &str) -> (String, usize) {
        fs::write(self.path("runs"), "").unwrap();
        let output = succeeding(&mut self.command(source, options));
        let runs = fs::read(self.path("runs")).unwrap().len();
        (String::from_utf8(output.stdout).unwrap(), runs)
    }

    fn entries(&self) -> Vec<PathBuf> {
        let list = |folder| fs::read_dir(folder).unwrap().map(|it| it.unwrap().path());
        list(self.path("cache/programs-1")).flat_map(list).collect()
    }
}

#[test]
#[ignore = "needs clang-15, llvm-spirv-15 and ocl-icd-opencl-dev"]
fn a_program_is_built_again_only_when_something_has_changed() {
    let folder = Folder::new();
    let source = format!("#warning heed\n{SOURCE}");
    let (first, runs) = folder.build(&source, "-DVALUE=1");
    assert!(first.contains("heed") && first.ends_with('1') && runs > 0);
    assert_eq!(folder.build(&source, "-DVALUE=1"), (first.clone(), 0));
    assert!(folder.build(&source, "-DVALUE=2").0.ends_with('2'));
    let negated = source.replace("= V", "= -V");
    assert!(folder.build(&negated, "-DVALUE=2").0.ends_with("-2"));
    folder.install_clang("another release");
    assert_eq!(folder.build(&source, "-DVALUE=1"), (first, runs));
}

#[test]
#[ignore = "needs clang-15, llvm-spirv-15 and ocl-icd-opencl-dev"]
fn a_changed_or_shadowed_header_is_seen() {
    for directive in ["#include <value.h>", "#inc\\\nlude <value.h>"] {
        let folder = Folder::new();
        let source = format!("{directive}\n{SOURCE}");
        let build = || folder.build(&source, "-I first -I second");
        for (place, value) in [("second", "1"), ("second", "2"), ("first", "3")] {
            fs::create_dir_all(folder.path(place)).unwrap();
            let header = folder.path(place).join("value.h");
            fs::write(header, format!("#define VALUE {value}\n")).unwrap();
            assert_eq!(build().0, value);
        }
        assert_eq!(build(), ("3".into(), 1), "only the front end runs again");
    }
}

#[test]
#[ignore = "needs clang-15, llvm-spirv-15 and ocl-icd-opencl-dev"]
fn damaged_entries_and_unusable_folders_cost_only_time() {
    let folder = Folder::new();
    folder.build(SOURCE, "-DVALUE=7");
    for entry in folder.entries() {
        let mut bytes = fs::read(&entry).unwrap();
        *bytes.last_mut().unwrap() ^= 1;
        fs::write(entry, bytes).unwrap();
    }
    let (result, runs) = folder.build(SOURCE, "-DVALUE=7");
    assert!(result == "7" && runs > 0);
    assert_eq!(folder.build(SOURCE, "-DVALUE=7"), ("7".into(), 0));
    fs::remove_dir_all(folder.path("cache")).unwrap();
    fs::write(folder.path("cache"), "a file").unwrap();
    assert_eq!(folder.build(SOURCE, "-DVALUE=7").0, "7");
}

#[test]
#[ignore = "needs clang-15, llvm-spirv-15 and ocl-icd-opencl-dev"]
fn many_processes_share_a_full_cache() {
    const SHARD_BYTES: usize = (1 << 20) / 16;
    let folder = Folder::new();
    for shard in 0..16 {
        let shard = folder.path(&format!("cache/programs-1/{shard:x}"));
        fs::create_dir_all(&shard).unwrap();
        fs::write(shard.join("old"), [0; SHARD_BYTES]).unwrap();
    }
    let start = |value: u8| {
        let mut command = folder.command(SOURCE, &format!("-DVALUE={value}"));
        command.env("NYUZI_HSA_CACHE_MIB", "1");
        (value, command.stdout(Stdio::piped()).spawn().unwrap())
    };
    for (value, process) in [1, 2, 1, 2, 1, 2, 3, 4].map(start) {
        assert_eq!(process.wait_with_output().unwrap().stdout, [b'0' + value]);
    }
    let entries = folder.entries();
    let bytes = entries.iter().map(|it| it.metadata().unwrap().len());
    assert!(bytes.sum::<u64>() <= 1 << 20);
    assert_eq!(folder.build(SOURCE, "-DVALUE=4"), ("4".into(), 0));
}

#[test]
#[ignore = "needs clang-15, llvm-spirv-15 and ocl-icd-opencl-dev"]
fn an_interrupted_optimiser_fails_the_build() {
    let folder = Folder::new();
    folder.install_clang("\ncase \"$*\" in *plain.ll*) kill -TERM $$; esac");
    let output = folder.command(SOURCE, "-DVALUE=7").output().unwrap();
    let errors = String::from_utf8(output.stderr).unwrap();
    assert!(errors.contains("was interrupted"), "{errors}");
}

#[test]
#[ignore = "needs clang-15, llvm-spirv-15 and ocl-icd-opencl-dev"]
fn no_options_are_read_from_a_file() {
    let folder = Folder::new();
    fs::write(folder.path("options"), "folder -UVALUE -DVALUE=2").unwrap();
    assert_eq!(folder.build(SOURCE, "-DVALUE=1 -I @options").0, "1");
}
