//! A program that runs unattended, to be timed on one platform after another.

use std::ffi::OsString;
use std::fmt;
use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use capi_support::startup;
use hsa_runtime::Platform;
use hsa_runtime::profiling::Times;

use super::Harness;

/// Files with these endings hold code. Others that a command line names may be its outputs.
const CODE_ENDINGS: [&str; 10] = [
    "py", "sh", "pl", "rb", "js", "jl", "lua", "cl", "hsail", "brig",
];

/// How often a program with a time limit is looked at.
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// A program and its arguments.
#[derive(Clone)]
pub(crate) struct Program(pub(crate) Vec<OsString>);

/// Why a program that has started gives no time.
pub(crate) enum Trouble {
    Failed(ExitStatus),
    TimedOut(Duration),
    RanNothing,
}

impl fmt::Display for Trouble {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Failed(status) => write!(f, "the program ended with {status}"),
            Self::TimedOut(limit) => write!(f, "it had not ended after {} s", limit.as_secs_f64()),
            Self::RanNothing => f.write_str("the program ran nothing on a device"),
        }
    }
}

impl Program {
    /// The name of its script, or else its own.
    pub(crate) fn name(&self) -> String {
        let script = self.code_files().find(|it| !is_kernel(it));
        let path = script.unwrap_or(Path::new(&self.0[0]));
        path.file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    }

    /// Its command line, for a reader.
    pub(crate) fn line(&self) -> String {
        let words = self.0.iter().map(|word| word.to_string_lossy());
        words.collect::<Vec<_>>().join(" ")
    }

    fn code_files(&self) -> impl Iterator<Item = &Path> {
        let paths = self.0[1..].iter().map(Path::new);
        paths.filter(|it| CODE_ENDINGS.contains(&&*crate::files::extension(it)) && it.is_file())
    }

    /// What tells it from another program: its words, its executable, the code that its words name,
    /// and the kernels that any of those name.
    pub(crate) fn contents(&self) -> Result<Vec<Vec<u8>>> {
        let program = &self.0[0];
        let executable = which::which(program);
        let executable = executable.with_context(|| format!("cannot run {}", program.display()))?;
        let mut contents = Vec::from_iter(self.0.iter().map(|it| it.as_encoded_bytes().to_vec()));
        for path in std::iter::once(&*executable).chain(self.code_files()) {
            let code = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
            contents.extend(kernels_named_in(&code, path));
            contents.push(code);
        }
        Ok(contents)
    }

    /// Fails now if no run could start.
    pub(crate) fn check_libraries(&self) -> Result<()> {
        Harness::new(&mut Command::new(&self.0[0]), false).map(drop)
    }

    /// Runs it in timed mode, with further variables. All that it prints goes to `output`.
    pub(crate) fn time(
        &self,
        platform: &Platform,
        variables: &[(&str, String)],
        output: File,
        limit: Option<Duration>,
    ) -> Result<Result<Times, Trouble>> {
        let mut command = Command::new(&self.0[0]);
        command.args(&self.0[1..]).envs(variables.iter().cloned());
        command
            .stdin(Stdio::null())
            .stdout(output.try_clone()?)
            .stderr(output);
        let harness = Harness::new(&mut command, true)?;
        let platform_file = harness.0.path().join("platform.toml");
        fs::write(&platform_file, platform.to_toml())?;
        command
            .env("NYUZI_HSA_PLATFORM", platform_file)
            .env_remove(startup::OVERRIDES);
        command.env("NYUZI_HSA_MODE", "timed");
        if limit.is_some() {
            // So that the processes which it starts can be stopped with it.
            command.process_group(0);
        }
        let child = command.spawn();
        let child = child.with_context(|| format!("cannot run {}", self.0[0].display()))?;
        Ok(match wait(child, limit)? {
            Err(trouble) => Err(trouble),
            Ok(()) => Some(harness.times()?)
                .filter(|it| !it.is_empty())
                .ok_or(Trouble::RanNothing),
        })
    }
}

/// The contents of the kernels' files whose names stand in a script or an executable. They are looked for
/// in the current folder, and beside it.
fn kernels_named_in(code: &[u8], own_path: &Path) -> Vec<Vec<u8>> {
    let words = code.split(|byte| !byte.is_ascii_alphanumeric() && !b"_-./".contains(byte));
    let names = words.filter_map(|word| str::from_utf8(word).ok().map(Path::new));
    let paths = (names.filter(|it| is_kernel(it))).flat_map(|name| {
        [
            name.to_owned(),
            own_path.parent().unwrap_or(own_path).join(name),
        ]
    });
    let files = paths.filter(|it| it.is_file());
    files.filter_map(|path| fs::read(path).ok()).collect()
}

fn is_kernel(path: &Path) -> bool {
    ["cl", "hsail", "brig", "spv"].contains(&&*crate::files::extension(path))
}

fn wait(mut child: Child, limit: Option<Duration>) -> Result<Result<(), Trouble>> {
    let start = Instant::now();
    while let Some(limit) = limit
        && child.try_wait()?.is_none()
    {
        if start.elapsed() >= limit {
            // SAFETY: it takes no pointer. The child has not been reaped, so the id is still its group's.
            #[allow(unsafe_code, reason = "the standard library cannot kill a group")]
            unsafe {
                libc::killpg(child.id().cast_signed(), libc::SIGKILL)
            };
            child.wait()?;
            return Ok(Err(Trouble::TimedOut(limit)));
        }
        thread::sleep(POLL_INTERVAL);
    }
    let status = child.wait()?;
    Ok(status
        .success()
        .then_some(())
        .ok_or(Trouble::Failed(status)))
}

#[test]
fn a_program_changes_with_the_kernel_that_its_script_names() {
    let folder = tempfile::tempdir().unwrap();
    let script = folder.path().join("app.py");
    fs::write(&script, "source = open('k.cl').read()").unwrap();
    let program = Program(vec!["sh".into(), script.into()]);
    let with_kernel = |text| {
        fs::write(folder.path().join("k.cl"), text).unwrap();
        program.contents().unwrap()
    };
    assert!(with_kernel("a") == with_kernel("a") && with_kernel("a") != with_kernel("b"));
}
