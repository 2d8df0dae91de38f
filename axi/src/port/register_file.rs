//! The accelerator's side of the registers.

use std::collections::VecDeque;

use super::register::{self, COMMAND_WORDS};
use super::{ExecutionCommand, Tag};
use crate::observe::{Outcome, Report};

/// What a register write asks the accelerator to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    /// Run a command, and [finish](RegisterFile::finish) it exactly once.
    Start(Tag, ExecutionCommand),
    /// Finish a command as [`Outcome::Cancelled`]. Ignore this if it has finished already.
    Cancel(Tag),
}

/// The standard registers, to which an [`Accelerator`](super::Accelerator) delegates.
#[derive(Debug, Default)]
pub struct RegisterFile {
    command: [u32; COMMAND_WORDS],
    finished: VecDeque<(Tag, Report)>,
    last_done: Report,
}

impl RegisterFile {
    /// Serves a read. An unknown register reads as 0.
    pub fn read(&mut self, offset: u32) -> u32 {
        match offset {
            register::DONE => match self.finished.pop_front() {
                Some((tag, report)) => {
                    self.last_done = report;
                    tag.0
                }
                None => register::NONE_DONE,
            },
            register::STATUS => match self.last_done.outcome {
                Outcome::Completed => register::COMPLETED,
                Outcome::Cancelled => register::CANCELLED,
                Outcome::Failed(_) => register::FAILED,
            },
            _ => self.command.get(offset as usize / 4).copied().unwrap_or(0),
        }
    }

    /// Serves a write. An unknown register ignores it.
    #[must_use]
    #[inline]
    pub fn write(&mut self, offset: u32, value: u32) -> Option<Request> {
        match offset {
            register::START => {
                let command = ExecutionCommand::decode(&self.command);
                Some(Request::Start(Tag(value), command))
            }
            register::CANCEL => Some(Request::Cancel(Tag(value))),
            _ => {
                *self.command.get_mut(offset as usize / 4)? = value;
                None
            }
        }
    }

    /// Announces that a command has ended and will touch no more memory.
    #[inline]
    pub fn finish(&mut self, tag: Tag, report: Report) {
        self.finished.push_back((tag, report));
    }

    /// The interrupt line.
    #[inline]
    pub fn interrupt(&self) -> bool {
        !self.finished.is_empty()
    }

    /// The report on the command that was last read from [`register::DONE`].
    #[inline]
    pub fn take_report(&mut self) -> Report {
        std::mem::take(&mut self.last_done)
    }
}
