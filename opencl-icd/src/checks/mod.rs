//! The checks of what a program does on the host.

mod calls;

pub(crate) use calls::report_failed_call;
