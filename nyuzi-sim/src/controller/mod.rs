//! The controller, which turns an execution command into contexts on hardware threads, as
//! [`nyuzi_isa::convention`] describes. It knows nothing of how an engine runs those threads.
//!
//! A [`Dispatch`] is a checked command. Any number of [`Scheduler`]s, one for each host thread,
//! claim its work-groups. A group stays with the scheduler that claimed it, so wavefronts and
//! barriers need no locks. A hardware thread reaches its scheduler through a [`Port`]. In timed
//! mode there is one set of threads for all commands, which a [`ThreadAllocator`] shares out.

mod allocator;
mod atomics;
mod diagnosis;
mod dispatch;
mod grid;
mod port;
mod preview;
mod probes;
mod scheduler;
mod segments;
mod translation;
mod whole_groups;

pub(crate) use allocator::ThreadAllocator;
pub(crate) use dispatch::{Dispatch, Placement};
pub(crate) use port::{IDLE_LOOP, Port, ThreadState};
pub(crate) use preview::{Preview, WavefrontRegisters};
pub(crate) use scheduler::Scheduler;
pub(crate) use translation::Translator;
