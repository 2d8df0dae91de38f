//! Shared memory, address translation and the bus that HSA accelerators plug into.
//!
//! An accelerator has two connections. As a master it reaches host memory through the [`Smmu`].
//! As a slave it implements [`Accelerator`], through which the packet processor writes
//! [`ExecutionCommand`]s into its [registers](register). In timed mode, an [`Interconnect`] tells
//! each master how long its bursts take.

mod bus;
mod clock;
mod port;
mod smmu;
mod time;

pub use bus::{
    AddressMapping, Burst, BusConfig, Direction, DramConfig, Interconnect, LITE_READ_CYCLES,
    LITE_WRITE_CYCLES, MasterPort, MemoryPort, TestbenchMemory,
};
pub use clock::{TIMESTAMP_HERTZ, timestamp};
pub use port::{
    Accelerator, Activity, Address, BuiltinKernel, BuiltinParameter, CacheCounters, Counters,
    ExecutionCommand, Fault, FaultKind, FenceScope, Limits, Outcome, RegisterFile, Report, Request,
    Statistics, Tag, ThreadCycles, Timing, register,
};
pub use port::{
    Attachment, Cost, Event, Observer, Recording, Stint, Survey, Traffic, Wavefront, WavefrontState,
};
pub use smmu::{
    Allocation, BusError, IO_BASE, Lease, MapError, MemoryView, PAGE_BYTES, PAGE_COUNT,
    Permissions, SignalUpdater, Smmu, Translation, UnmapWatch, Window,
};
pub use time::{Clock, Time};
