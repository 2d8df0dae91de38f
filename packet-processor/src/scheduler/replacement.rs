//! Changing an accelerator for another.

use axi::{Accelerator, ExecutionCommand, FenceScope, Tag, Time, register};
use crossbeam::channel::Sender;

/// How far the leaving accelerator is asked to go at a time. It stops when it has finished.
const SLICE: Time = Time::from_nanoseconds(1e6);

/// An accelerator that waits for another's commands to end. Dropping it gives up.
pub(crate) struct Replacement {
    pub(crate) accelerator: Box<dyn Accelerator>,
    pub(crate) outage: Time,
    /// Gets the old accelerator, to drop it on another thread.
    pub(crate) installed: Sender<Box<dyn Accelerator>>,
}

/// Has an idle accelerator write its caches back, as packets without a release fence leave results
/// there. It begins at `time` if there is a clock, and this gives the time of its end.
pub(super) fn release_all(accelerator: &mut dyn Accelerator, mut time: Option<Time>) -> Time {
    if let Some(start) = time {
        while accelerator.advance_to(start) < start {}
    }
    let mut fence = ExecutionCommand::default();
    fence.release = FenceScope::System;
    fence.send(Tag(0), accelerator);
    while !accelerator.interrupt() {
        match &mut time {
            Some(time) => *time = accelerator.advance_to(*time + SLICE),
            None => accelerator.advance(),
        }
    }
    accelerator.read(register::DONE);
    time.unwrap_or(Time::ZERO)
}
