//! An emulator of the Nyuzi vector processor and its HSA controller.
//!
//! [`Nyuzi`] is the accelerator that runs kernels for a packet processor. [`Machine`] is the bare
//! processor, for programs that were written for upstream's simulators.

mod accelerator;
mod config;
mod controller;
mod fast;
mod machine;
mod semantics;
#[allow(dead_code)]
mod timed;

pub use accelerator::Nyuzi;
pub use config::{CacheConfig, Config, ConfigError, IoBus};
pub use machine::{Machine, MachineError, Summary};
