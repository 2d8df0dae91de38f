//! The system fabric: all that lies between the host and an HSA accelerator.
//!
//! An accelerator has two connections. As a master it reaches host memory through the [`Smmu`].
//! As a slave it implements [`Accelerator`], through which the packet processor writes
//! [`ExecutionCommand`]s into its [registers](register). In timed mode, an [`Interconnect`] tells
//! each master how long its bursts take.
//!
//! | Folder | Its job | Imports |
//! |---|---|---|
//! | `smmu` | Shared memory and address translation | |
//! | `port` | The registers and commands of an accelerator | `observe`, `time` |
//! | `bus` | The timing of AXI4 and DRAM | `time` |
//! | `observe` | Reports, counters and events for the host and its tools | `time` |
//! | `time` | Simulated time, and the host's timestamp | |

mod bus;
mod observe;
mod port;
mod smmu;
mod time;

pub use bus::{
    AddressMapping, Burst, BusConfig, Direction, DramConfig, Interconnect, LITE_READ_CYCLES,
    LITE_WRITE_CYCLES, MasterPort, MemoryPort, TestbenchMemory,
};
pub use observe::{
    Activity, Address, Attachment, CacheCounters, Cost, Counters, Event, Fault, FaultKind,
    Observer, Outcome, Recording, Report, Statistics, Stint, Survey, ThreadCycles, Timing, Traffic,
    Wavefront, WavefrontState,
};
pub use port::{
    Accelerator, BuiltinKernel, BuiltinParameter, ExecutionCommand, FenceScope, Limits,
    RegisterFile, Request, Tag, register,
};
pub use smmu::{
    Allocation, BusError, IO_BASE, Lease, MapError, MemoryView, PAGE_BYTES, PAGE_COUNT,
    Permissions, SignalUpdater, Smmu, Translation, UnmapWatch, Window,
};
pub use time::{Clock, TIMESTAMP_HERTZ, Time, timestamp};

/// Plumbing between the crates of this workspace. It may change in any release.
#[doc(hidden)]
pub mod unstable {
    pub use crate::observe::{Rows, Snapshot};
    pub use crate::smmu::{Block, Miss, Pins};
}
