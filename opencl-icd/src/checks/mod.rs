//! The checks of what a program does on the host.

mod calls;
mod commands;

pub(crate) use calls::report_failed_call;
pub(crate) use commands::{HostOrder, Mover, Standing};
