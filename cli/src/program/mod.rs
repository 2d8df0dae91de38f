//! Users' own programs, run on this project's libraries, which read their options from variables.

mod libraries;
mod measured;

use std::fs::{self, File};
use std::io::BufReader;
use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context, Result};
use capi_support::startup::{self, News};
use hsa_runtime::Instruments;
use hsa_runtime::profiling::Times;
use tempfile::TempDir;

pub(crate) use measured::Program;

const NEWS: &str = "news";
const PACKETS: &str = "packets";

/// A folder through which a program finds the libraries, and in which they tell what they have done.
pub(crate) struct Harness(TempDir);

impl Harness {
    /// Prepares `command`. With `logs_packets`, the libraries note the time of each.
    pub(crate) fn new(command: &mut Command, logs_packets: bool) -> Result<Self> {
        let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
        libraries::offer(command, folder.path())?;
        let [news, packets] = [NEWS, PACKETS].map(|name| folder.path().join(name));
        fs::write(&news, "")?;
        fs::write(&packets, "")?;
        command.env(startup::LAUNCH_LOG, news);
        if logs_packets {
            command.env(Instruments::PACKET_LOG, packets);
        }
        // SAFETY: the closure makes one system call, which takes no pointer.
        #[allow(unsafe_code, reason = "`SIGKILL` cannot be caught and passed on")]
        unsafe {
            command.pre_exec(|| {
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
                Ok(())
            })
        };
        Ok(Self(folder))
    }

    pub(crate) fn has_heard(&self, news: News) -> bool {
        let log = fs::read(self.0.path().join(NEWS)).unwrap_or_default();
        log.contains(&(news as u8))
    }

    /// The sum of the packets that have been logged.
    pub(crate) fn times(&self) -> Result<Times> {
        let log = File::open(self.0.path().join(PACKETS));
        let times = log.and_then(|log| Times::read(BufReader::new(log)));
        times.context("cannot read the times of the program's packets")
    }
}
