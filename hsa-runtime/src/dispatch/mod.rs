//! Running a kernel: a grid and arguments become a packet, which a queue follows to its end.

mod argument;
mod fault;
mod grid;
mod handle;
mod launch;
mod queue;
mod tracker;

pub use argument::Argument;
pub use grid::Grid;
pub use handle::{Dispatch, Progress};
pub use launch::Launch;
pub use queue::Queue;
