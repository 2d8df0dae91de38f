//! The objects that a program holds handles to.

mod buffer;
mod context;
mod event;
mod flags;
mod image;
mod kernel;
mod program;
mod queue;

pub(crate) use buffer::{Buffer, Mapping};
pub(crate) use context::{Context, ErrorCallback};
pub(crate) use event::Event;
pub(crate) use flags::{HOST_ACCESS, HOST_POINTER, KERNEL_ACCESS, flag_names};
pub(crate) use image::{Sampler, enumerated};
pub(crate) use kernel::{Kernel, Value, address_space};
pub(crate) use program::{Build, Origin, Program};
pub(crate) use queue::{Order, Queue, Work};

use crate::cl::*;
use crate::handles::{Identity, Object};
use crate::status::Status;

macro_rules! objects {
    ($($object:ty: $invalid:expr, $kind:literal;)*) => {$(
        impl Object for $object {
            const INVALID: Status = $invalid;
            const KIND: &str = $kind;

            fn identity(&self) -> &Identity {
                &self.identity
            }
        }
    )*};
}

objects! {
    Buffer: CL_INVALID_MEM_OBJECT, "a memory object";
    Context: CL_INVALID_CONTEXT, "a context";
    Event: CL_INVALID_EVENT, "an event";
    Kernel: CL_INVALID_KERNEL, "a kernel";
    Program: CL_INVALID_PROGRAM, "a program";
    Queue: CL_INVALID_COMMAND_QUEUE, "a command queue";
    Sampler: CL_INVALID_SAMPLER, "a sampler";
}
