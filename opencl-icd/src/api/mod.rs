//! The API's functions. Each has the name of its C function in snake case, without the `cl`.
#![allow(clippy::too_many_arguments, reason = "OpenCL fixes the signatures")]

pub(crate) mod absent;
pub(crate) mod argument;
pub(crate) mod buffer;
pub(crate) mod building;
mod command;
pub(crate) mod context;
pub(crate) mod device;
pub(crate) mod event;
pub(crate) mod image;
pub(crate) mod kernel;
pub(crate) mod launch;
pub(crate) mod platform;
pub(crate) mod program;
pub(crate) mod queue;
pub(crate) mod rectangle;
pub(crate) mod references;
pub(crate) mod sampler;
pub(crate) mod svm;
pub(crate) mod transfer;
