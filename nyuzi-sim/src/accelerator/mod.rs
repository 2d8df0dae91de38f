//! Nyuzi as an accelerator on the bus: the controller, with either engine behind it.

mod commands;
mod fast;
mod sampled;
mod timed;

pub use fast::Nyuzi;
pub use sampled::SampledNyuzi;
pub use timed::TimedNyuzi;
