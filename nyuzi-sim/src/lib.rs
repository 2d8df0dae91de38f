//! An emulator of the Nyuzi vector processor and its HSA controller.
//!
//! [`Nyuzi`] is the accelerator that runs kernels for a packet processor, and [`TimedNyuzi`] does so
//! cycle by cycle. [`Machine`] is the bare processor, for programs that were written for
//! upstream's simulators.

mod accelerator;
mod config;
mod controller;
mod fast;
mod machine;
mod semantics;
mod timed;

#[doc(hidden)]
pub use accelerator::SampledNyuzi;
pub use accelerator::{Nyuzi, TimedNyuzi};
pub use config::{CacheConfig, Config, ConfigError, IoBus, Translation};
pub use machine::{Machine, MachineError, Summary};

/// Plumbing for `hsa-runtime`. It is unstable, and may change in any release.
#[doc(hidden)]
pub mod custom {
    pub use crate::semantics::custom::{LaneFunction, Unit};
}
