//! The file through which `launch` and `sweep` learn the time of each packet.
//!
//! A line is written as its packet ends, so the log is whole however the process ends, and all
//! processes of a program can share it.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use axi::{Statistics, Time};
use host::Mutex;
use profiler::unstable::Entry;

pub(super) struct PacketLog {
    file: File,
    /// When the last packet ended.
    now: Mutex<Time>,
}

impl PacketLog {
    /// The file is gone if this process has outlived the command.
    pub(super) fn open(path: &Path) -> Option<Self> {
        Some(Self {
            file: File::options().append(true).open(path).ok()?,
            now: Mutex::default(),
        })
    }

    pub(super) fn append(&self, kernel: Option<&str>, statistics: &Statistics) {
        if let Some(entry) = Entry::new(kernel, statistics, &mut self.now.lock())
            && let Err(error) = (&self.file).write_all(entry.to_line().as_bytes())
        {
            host::print_error(&format!("nyuzi-hsa: a packet's time is lost: {error}\n"));
        }
    }
}
