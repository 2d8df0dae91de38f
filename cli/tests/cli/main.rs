//! Tests of the command, as its users run it.

mod advice;
mod bare_metal;
mod conformance;
mod data_files;
mod debugger;
mod export;
mod findings;
mod host_memory;
mod images;
mod inputs_survive;
mod instruments;
mod kernels;
mod membench;
mod opencl;
mod polling;
mod released;
mod reports;
mod source_locations;
mod sweeps;
mod test_names;
mod timed;
mod tutorial;

use std::fs;
use std::process::{Command, Output};

use tempfile::TempDir;

/// An empty folder to run the command in.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn with(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        fs::write(self.0.path().join(name), contents).unwrap();
        self
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    fn path(&self, name: &str) -> std::path::PathBuf {
        self.0.path().join(name)
    }

    fn file_count(&self) -> usize {
        self.0.path().read_dir().unwrap().count()
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_nyuzi-hsa"));
        command.args(line.split_whitespace()).current_dir(&self.0);
        for variable in ["NYUZI_HSA_PLATFORM", "NYUZI_HSA_MODE", "RUST_LOG"] {
            command.env_remove(variable);
        }
        command
    }

    #[track_caller]
    fn output(&self, line: &str, status: i32) -> (String, String) {
        let Output {
            status: found,
            stdout,
            stderr,
        } = self.command(line).output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(found.code(), Some(status), "{line}\n{stdout}{stderr}");
        (stdout, stderr)
    }

    /// The standard output of a command that succeeds with nothing on standard error.
    #[track_caller]
    fn run(&self, line: &str) -> String {
        let (stdout, stderr) = self.output(line, 0);
        assert_eq!(stderr, "", "{line}");
        stdout
    }

    #[track_caller]
    fn json(&self, line: &str) -> serde_json::Value {
        serde_json::from_str(&self.run(&format!("{line} --json"))).unwrap()
    }

    /// Runs a command that must exit with `status`, name its `cause`, and leave no file behind.
    #[track_caller]
    fn refuses(&self, line: &str, status: i32, cause: &str) {
        let files = self.file_count();
        let (_, stderr) = self.output(line, status);
        assert!(stderr.starts_with("error: "), "{line}\n{stderr}");
        assert!(stderr.contains(cause), "{line}\n{stderr}");
        assert_eq!(self.file_count(), files, "{line}");
    }
}
