//! Shared memory, address translation and the bus that HSA accelerators plug into.
//!
//! An accelerator has two connections. As a master it reaches host memory through the [`Smmu`].
//! As a slave it implements [`Accelerator`], through which the packet processor writes
//! [`ExecutionCommand`]s into its [registers](register).

mod bus;
mod port;
mod smmu;

pub use bus::{Burst, Direction, MemoryPort};
mod clock;

pub use clock::{TIMESTAMP_HERTZ, timestamp};
pub use port::{
    Accelerator, Address, ExecutionCommand, Fault, FaultKind, FenceScope, Limits, Outcome,
    RegisterFile, Report, Request, Statistics, Tag, register,
};
pub use smmu::{
    Allocation, BusError, IO_BASE, MapError, MemoryView, PAGE_BYTES, PAGE_COUNT, Permissions,
    SignalUpdater, Smmu, Translation, Window,
};
