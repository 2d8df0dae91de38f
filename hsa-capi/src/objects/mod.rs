//! What handles stand for. Nothing here knows of the system that holds it.

pub(crate) mod code;
pub(crate) mod directives;
pub(crate) mod executable;
pub(crate) mod fixed;
pub(crate) mod heap;
pub(crate) mod image;
pub(crate) mod isa;
pub(crate) mod program;
pub(crate) mod queue;
