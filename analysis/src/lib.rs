//! Conclusions from many runs: which accelerator to build, and when to change it.

pub mod advice;
pub mod membench;
mod parallel;
pub mod plot;
mod resources;
pub mod sweep;

pub use parallel::in_parallel;
pub use resources::{Board, Resources};
