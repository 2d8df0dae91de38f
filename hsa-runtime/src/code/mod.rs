//! Code, from source text to the kernels in an agent's memory.

mod executable;
mod function;
mod kernel;
#[doc(hidden)]
pub mod linker;
mod load;
mod program;
mod symbol;

pub use executable::Executable;
pub(crate) use executable::is_printf_buffer;
pub use function::IndirectFunction;
pub use kernel::{Kernel, Parameter};
pub use program::Program;
pub(crate) use symbol::bare;
