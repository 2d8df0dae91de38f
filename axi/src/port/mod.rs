//! The port that every accelerator plugs into.

mod builtin;
mod command;
pub mod register;
mod register_file;

pub use builtin::{BuiltinKernel, BuiltinParameter};
pub use command::{ExecutionCommand, FenceScope};
pub use register_file::{RegisterFile, Request};

use crate::observe::{Attachment, Report, Survey};
use crate::time::Time;

/// Names one of the commands that an accelerator holds. It is below [`Limits::commands`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tag(pub u32);

/// What an accelerator can take. The packet processor sends it nothing beyond these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Commands held at once, from their start until they are read from [`register::DONE`].
    pub commands: u32,
    /// Work-items in a wavefront.
    pub wavefront_items: u32,
    /// Work-items in a work-group.
    pub group_items: u32,
    /// Bytes of group memory per work-group.
    pub group_bytes: u32,
    /// Bytes of private memory per work-item.
    pub private_bytes: u32,
}

impl Default for Limits {
    /// One command at a time, and the least that HSA allows.
    fn default() -> Self {
        Self {
            commands: 1,
            wavefront_items: 1,
            group_items: 256,
            group_bytes: 32 << 10,
            private_bytes: 256,
        }
    }
}

/// A device that runs [`ExecutionCommand`]s.
///
/// It is passive: it works, and touches memory, only while it is advanced. A [`RegisterFile`]
/// does the bookkeeping behind its registers, its interrupt line and its reports.
pub trait Accelerator: Send {
    /// What it can take. This never changes.
    fn limits(&self) -> Limits;

    /// The kernels that it has in hardware. These never change.
    fn builtin_kernels(&self) -> &[BuiltinKernel] {
        &[]
    }

    /// An AXI-Lite read of one of the [registers](register).
    fn read(&mut self, offset: u32) -> u32;

    /// An AXI-Lite write to one of the [registers](register).
    fn write(&mut self, offset: u32, value: u32);

    /// AXI-Lite writes to consecutive registers, from `offset` on.
    fn write_each(&mut self, offset: u32, values: &[u32]) {
        for (offset, &value) in (offset..).step_by(4).zip(values) {
            self.write(offset, value);
        }
    }

    /// Works for a slice of about a millisecond at most, and much less once a command has finished.
    /// Over successive slices, every command that it holds gets a turn.
    fn advance(&mut self);

    /// Takes the place of [`Self::advance`] in a timed system: works, or idles, until a simulated
    /// time, and tells the time that it has reached. It stops early at the end of a slice and
    /// when a command finishes. Its registers are read and written at the time reached.
    fn advance_to(&mut self, time: Time) -> Time {
        self.advance();
        time
    }

    /// The interrupt line, high while [`register::DONE`] has a command to tell of.
    fn interrupt(&self) -> bool;

    /// Sideband: how many work-items of a running command have finished. It may lag.
    fn progress(&self, _tag: Tag) -> u64 {
        0
    }

    /// Sideband: the tools that follow the next command to start. It may ignore them.
    fn attach(&mut self, _attachment: Attachment) {}

    /// Sideband: what a running command is doing.
    fn survey(&self, tag: Tag) -> Survey {
        Survey {
            finished_items: self.progress(tag),
            ..Survey::default()
        }
    }

    /// Sideband: the report on the command that was last read from [`register::DONE`].
    fn take_report(&mut self) -> Report;
}
