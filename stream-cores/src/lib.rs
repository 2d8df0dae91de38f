//! Fixed-function accelerators, and the shell that makes an HSA agent of one.
//!
//! A [`Function`] names its built-in kernels and starts a [`Task`] for each dispatch. The task moves
//! data through [`Port`]s, which tell it when that is done. [`StreamCore`] does the rest: registers,
//! arguments, cancelling, both modes and the report.

mod bus;
mod histogram;
mod shell;
mod traffic;

pub use bus::{Bus, Memory, Port, Socket};
pub use histogram::Histogram;
pub use shell::{Function, StreamCore, Task};
pub use traffic::{Pattern, Traffic, TrafficGenerator};
