//! The time that the bus and memory take.

mod burst;

pub use burst::{Burst, Direction, MemoryPort};
