//! What the processor tells its owner.

use crate::semantics::Fault;

/// Something that the processor's owner must hear of before the next cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Notice {
    /// The device has held this thread's access.
    Held { thread: u32 },
    /// The [`Maintenance`](super::Maintenance) with this tag is done.
    Maintained { tag: u64 },
    /// The thread had no handler for this. It is now disabled, with its pc at the instruction.
    Fault { thread: u32, fault: Fault },
    /// The program has suspended all threads.
    Halted,
}
