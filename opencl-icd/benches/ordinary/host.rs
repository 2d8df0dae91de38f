//! A process of `launches.c`, which launches kernels on one OpenCL driver.

use std::io::{BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use workloads::ordinary::{Argument, Benchmark, Launch};

/// The drivers' caches of built programs stay here, so only the first run waits for compilers.
const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");

enum Request {
    Prepare,
    Launch,
    ReadBuffers,
}

enum ArgumentKind {
    Value,
    Local,
    Input,
    Output,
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
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        Ok(Self {
            requests: BufWriter::new(process.stdin.take().expect("it is piped")),
            answers: process.stdout.take().expect("it is piped"),
            process,
        })
    }

    /// Builds the kernel and sets its arguments.
    pub(crate) fn prepare(&mut self, benchmark: Benchmark, launch: &Launch) -> Result<()> {
        self.write_number(Request::Prepare as usize)?;
        self.write_string(benchmark.name().as_bytes())?;
        self.write_string(benchmark.source().as_bytes())?;
        self.write_number(launch.grid.len())?;
        for (&grid, &group) in launch.grid.iter().zip(&launch.group) {
            self.write_number(grid as usize)?;
            self.write_number(group as usize)?;
        }
        self.write_number(launch.arguments.len())?;
        (launch.arguments.iter()).try_for_each(|argument| self.write_argument(argument))
    }

    /// Launches once, from the buffers' first contents.
    pub(crate) fn launch(&mut self) -> Result<Times> {
        self.ask(Request::Launch)?;
        Ok(Times {
            processor: self.read_time()?,
            wall: self.read_time()?,
        })
    }

    /// Checks what the last launch has left in every buffer.
    pub(crate) fn check(&mut self, launch: &Launch) -> Result<()> {
        self.ask(Request::ReadBuffers)?;
        for (index, argument) in launch.arguments.iter().enumerate() {
            if let Argument::Buffer { before, .. } = argument {
                let mut found = vec![0; before.len()];
                self.answers.read_exact(&mut found)?;
                launch.check(index, &found)?;
            }
        }
        Ok(())
    }

    fn write_argument(&mut self, argument: &Argument) -> Result<()> {
        let (kind, bytes) = match argument {
            Argument::Local(bytes) => {
                self.write_number(ArgumentKind::Local as usize)?;
                return self.write_number(*bytes as usize);
            }
            Argument::Value(bytes) => (ArgumentKind::Value, bytes),
            Argument::Buffer { before, after, .. } if after.is_some() => {
                (ArgumentKind::Output, before)
            }
            Argument::Buffer { before, .. } => (ArgumentKind::Input, before),
            _ => bail!("the host program knows no such argument: {argument:?}"),
        };
        self.write_number(kind as usize)?;
        self.write_string(bytes)
    }

    fn ask(&mut self, request: Request) -> Result<()> {
        self.write_number(request as usize)?;
        Ok(self.requests.flush()?)
    }

    fn write_number(&mut self, number: usize) -> Result<()> {
        Ok(self.requests.write_all(&(number as u64).to_ne_bytes())?)
    }

    fn write_string(&mut self, bytes: &[u8]) -> Result<()> {
        self.write_number(bytes.len())?;
        Ok(self.requests.write_all(bytes)?)
    }

    fn read_time(&mut self) -> Result<Duration> {
        let mut bytes = [0; 8];
        self.answers.read_exact(&mut bytes)?;
        Ok(Duration::from_nanos(u64::from_ne_bytes(bytes)))
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        // It may have ended by itself, with a message of its own.
        self.process.kill().ok();
        self.process.wait().ok();
    }
}
