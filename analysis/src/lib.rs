//! Conclusions from many runs: which accelerator to build, and when to change it.

pub mod advice;
mod resources;

pub use resources::{Board, Resources};
