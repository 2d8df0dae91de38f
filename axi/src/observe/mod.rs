//! What the host and its tools learn of a command beside the bus: events while it runs, and a report
//! when it has ended. None of it exists in hardware.

mod report;
mod rows;
mod sideband;
mod snapshot;
mod timing;

pub use report::{Address, Fault, FaultKind, Outcome, Report, Statistics};
pub use rows::Rows;
pub use sideband::{
    Attachment, Cost, Event, Observer, Recording, Stint, Survey, Traffic, Wavefront, WavefrontState,
};
pub use snapshot::Snapshot;
pub use timing::{Activity, CacheCounters, Counters, ThreadCycles, Timing};
