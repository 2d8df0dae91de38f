//! What it takes to write an accelerator for [`RuntimeBuilder::accelerator`].
//!
//! A fixed-function core implements [`Function`] and [`Task`], and is wrapped in a [`StreamCore`].
//! Anything else implements [`Accelerator`] itself, with the help of the `axi` crate.

use std::fmt;
use std::sync::Arc;

pub use axi::{Accelerator, BuiltinKernel, BuiltinParameter, Fault};
pub use stream_cores::{Bus, Function, Memory, Port, Socket, StreamCore, Task};

#[cfg(doc)]
use crate::RuntimeBuilder;

type Build = dyn Fn(&Socket) -> Box<dyn Accelerator> + Send + Sync;

/// An accelerator that the host program brings.
#[derive(Clone)]
pub(crate) struct CustomAccelerator {
    pub(crate) name: String,
    pub(crate) build: Arc<Build>,
}

impl fmt::Debug for CustomAccelerator {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_tuple("CustomAccelerator")
            .field(&self.name)
            .finish()
    }
}
