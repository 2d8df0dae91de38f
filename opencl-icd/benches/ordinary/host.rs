//! A process of `launches.c`, which launches kernels on one OpenCL driver.

use std::io::{BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::description::number;

/// The drivers' caches of built programs stay here, so only the first run waits for compilers.
const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");
const ENDED: &str = "the host program has ended";

enum Request {
    Prepare,
    Launch,
    ReadBuffers,
}

/// Where a launch's buffers lie.
#[derive(Clone, Copy)]
pub(crate) enum Buffers {
    OfTheDriver,
    /// In the program's own memory, so many bytes into a page.
    InPlace(u16),
}

pub(crate) struct Times {
    /// That of all the process's threads.
    pub(crate) processor: Duration,
    pub(crate) wall: Duration,
}

/// Compiles `launches.c`.
pub(crate) fn program() -> Result<PathBuf> {
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/launches.c");
    let program = Path::new(SCRATCH).join("opencl-launches");
    let mut cc = Command::new("cc");
    cc.args(["-O1", source, "-lOpenCL", "-o"]).arg(&program);
    ensure!(cc.status()?.success(), "cannot compile {source}");
    Ok(program)
}

pub(crate) struct Host {
    process: Child,
    requests: BufWriter<ChildStdin>,
    answers: ChildStdout,
}

impl Host {
    pub(crate) fn start(
        program: &Path,
        driver: &Path,
        cores: u8,
        buffers: Buffers,
        variables: &[(&str, &str)],
    ) -> Result<Self> {
        let offset = match buffers {
            Buffers::OfTheDriver => -1,
            Buffers::InPlace(offset) => i32::from(offset),
        };
        let mut process = Command::new(program)
            .args([cores.to_string(), offset.to_string()])
            .env("OCL_ICD_VENDORS", driver)
            .env("NYUZI_HSA_HOST_THREADS", cores.to_string())
            .env("POCL_MAX_PTHREAD_COUNT", cores.to_string())
            .env("NYUZI_HSA_CACHE", Path::new(SCRATCH).join("our-cache"))
            .env("POCL_CACHE_DIR", Path::new(SCRATCH).join("pocl-cache"))
            .envs(variables.iter().copied())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        Ok(Self {
            requests: BufWriter::new(process.stdin.take().expect("it is piped")),
            answers: process.stdout.take().expect("it is piped"),
            process,
        })
    }

    /// Builds the kernel and sets its arguments, as a description's bytes say.
    pub(crate) fn prepare(&mut self, description: &[u8]) -> Result<()> {
        self.ask(Request::Prepare)?;
        self.requests.write_all(&number(description.len()))?;
        Ok(self.requests.write_all(description)?)
    }

    /// Launches once, from the buffers' first contents.
    pub(crate) fn launch(&mut self) -> Result<Times> {
        self.ask(Request::Launch)?;
        Ok(Times {
            processor: Duration::from_nanos(self.read_number()?),
            wall: Duration::from_nanos(self.read_number()?),
        })
    }

    /// What the last launch has left in each argument, which is nothing unless it is a buffer.
    pub(crate) fn read_buffers(&mut self) -> Result<Vec<Vec<u8>>> {
        self.ask(Request::ReadBuffers)?;
        let mut buffers = Vec::new();
        for _ in 0..self.read_number()? {
            let mut bytes = vec![0; self.read_number()? as usize];
            self.answers.read_exact(&mut bytes).context(ENDED)?;
            buffers.push(bytes);
        }
        Ok(buffers)
    }

    /// The most memory that the process has had resident.
    pub(crate) fn peak_megabytes(&self) -> Result<u64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.process.id()))?;
        let line = status.lines().find_map(|it| it.strip_prefix("VmHWM:"));
        let kibibytes: u64 = line.context(ENDED)?.trim_end_matches("kB").trim().parse()?;
        Ok(kibibytes * 1024 / 1_000_000)
    }

    fn ask(&mut self, request: Request) -> Result<()> {
        self.requests.write_all(&number(request as usize))?;
        self.requests.flush().context(ENDED)
    }

    fn read_number(&mut self) -> Result<u64> {
        let mut bytes = [0; 8];
        self.answers.read_exact(&mut bytes).context(ENDED)?;
        Ok(u64::from_ne_bytes(bytes))
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        // It may have ended by itself, with a message of its own.
        self.process.kill().ok();
        self.process.wait().ok();
    }
}
