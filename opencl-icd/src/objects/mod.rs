//! The objects that a program holds handles to.

mod buffer;
mod context;
mod event;
mod image;
mod kernel;
mod program;
mod queue;

pub(crate) use buffer::{Buffer, HOST_ACCESS, HOST_POINTER, KERNEL_ACCESS};
pub(crate) use context::{Context, ErrorCallback};
pub(crate) use event::Event;
pub(crate) use image::{Sampler, enumerated};
pub(crate) use kernel::{Kernel, Value, address_space};
pub(crate) use program::{Build, Origin, Program};
pub(crate) use queue::{Order, Queue, Work};

use crate::cl::*;
use crate::handles::{Identity, Object};
use crate::status::Status;

macro_rules! objects {
    ($($object:ty: $invalid:expr),*) => {$(
        impl Object for $object {
            const INVALID: Status = $invalid;

            fn identity(&self) -> &Identity {
                &self.identity
            }
        }
    )*};
}

objects!(
    Buffer: CL_INVALID_MEM_OBJECT,
    Context: CL_INVALID_CONTEXT,
    Event: CL_INVALID_EVENT,
    Kernel: CL_INVALID_KERNEL,
    Program: CL_INVALID_PROGRAM,
    Queue: CL_INVALID_COMMAND_QUEUE,
    Sampler: CL_INVALID_SAMPLER
);
