//! The system's two kinds of time: simulated time, and the host's timestamp.

mod simulated;
mod timestamp;

pub use simulated::{Clock, Time};
pub use timestamp::{TIMESTAMP_HERTZ, timestamp};
