//! Conclusions from many runs: which accelerator to build, and when to change it.

pub mod advice;
pub mod membench;
pub mod plot;
mod resources;

pub use resources::{Board, Resources};
