//! Functions that kernels call by handle.

use std::fmt;
use std::sync::Arc;

use super::executable::Loaded;

/// An `indirect function` of an [`Executable`](crate::Executable), whose kernels can `icall` it.
#[derive(Clone)]
pub struct IndirectFunction {
    pub(crate) loaded: Arc<Loaded>,
    pub(crate) handle: u32,
}

impl IndirectFunction {
    /// What `icall` takes, for a table in a buffer. It means nothing to other executables.
    pub fn handle(&self) -> u32 {
        self.handle
    }
}

impl fmt::Debug for IndirectFunction {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_tuple("IndirectFunction")
            .field(&self.handle)
            .finish()
    }
}
