//! Installs the library in a temporary folder, and builds and runs C programs there.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

pub(crate) const CRATE: &str = env!("CARGO_MANIFEST_DIR");

pub(crate) struct Workshop {
    folder: PathBuf,
}

/// What a program that succeeded wrote to standard output and to standard error.
pub(crate) fn output_of(command: &mut Command) -> (String, String) {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    let printed = text(&output.stdout);
    let errors = text(&output.stderr);
    assert!(
        output.status.success(),
        "{command:?}: {}\n{printed}{errors}",
        output.status
    );
    (printed, errors)
}

pub(crate) fn scenario_source(name: &str) -> PathBuf {
    Path::new(CRATE).join("tests/c_programs/c").join(name)
}

impl Workshop {
    /// Installs the library that Cargo built beside this program, and assembles all kernels.
    pub(crate) fn new(name: &str) -> Self {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        let built = std::env::current_exe()
            .unwrap()
            .with_file_name("libhsa_runtime64.so");
        output_of(
            Command::new(format!("{CRATE}/install"))
                .arg(&folder)
                .arg(built),
        );
        let folders = [scenario_source(""), Path::new(CRATE).join("examples")];
        for entry in folders.iter().flat_map(|it| fs::read_dir(it).unwrap()) {
            let path = entry.unwrap().path();
            if path.extension().is_some_and(|it| it == "hsail") {
                let module = hsail::parse(&path.to_string_lossy(), &fs::read(&path).unwrap());
                let brig = module.unwrap_or_else(|error| panic!("{error}")).to_brig();
                let file = folder.join(path.file_name().unwrap());
                fs::write(file.with_extension("brig"), brig).unwrap();
            }
        }
        Self { folder }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// A command that runs in the folder and finds the installed library.
    pub(crate) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.folder)
            .env("LD_LIBRARY_PATH", self.path("lib"));
        command
            .env_remove("NYUZI_HSA_PLATFORM")
            .env_remove("NYUZI_HSA_MODE");
        command
    }

    /// Builds a program of these files of scenarios, linked with `library`.
    pub(crate) fn build_scenarios(&self, program: &str, files: &[&str], library: &Path) {
        let mut cc = self.command("cc");
        cc.args(["-O1", "-Wall", "-pthread", "-Iinclude", "-o", program]);
        cc.args(
            ["support.c"]
                .iter()
                .chain(files)
                .map(|it| scenario_source(it)),
        );
        output_of(cc.arg(library).arg("-lm"));
    }

    pub(crate) fn scenario(&self, program: &str, name: &str, count: u64) -> Command {
        let mut command = self.command(self.path(program));
        command.args([name, &count.to_string()]);
        command
    }
}
