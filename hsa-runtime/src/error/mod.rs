//! Everything that can go wrong.

mod fault;
mod image;

use std::fmt;

use nyuzi_isa::{CustomOpcode, Fpu};
use packet_processor::{CreateQueueError, PacketError, QueueError};

use crate::platform::{PlatformError, fpu_name};
pub use fault::{KernelFault, Neighbour};
pub use image::ImageError;

/// The result of a runtime call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a runtime call failed. Its message is complete: there is no chain of sources to print.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The platform could not be read, or cannot be built.
    #[error(transparent)]
    Platform(#[from] PlatformError),
    /// There is no such mode.
    #[error("unknown mode `{0}`; the modes are `fast` and `timed`")]
    UnknownMode(String),
    /// The host refused a thread.
    #[error("cannot start the packet processor's thread: {0}")]
    Thread(std::io::Error),
    /// Memory ran out.
    #[error(transparent)]
    Memory(#[from] axi::MapError),
    /// A module is not valid HSAIL or BRIG.
    #[error(transparent)]
    Module(#[from] hsail::Error),
    /// OpenCL C or SPIR-V cannot be compiled.
    #[error(transparent)]
    OpenCl(#[from] opencl::Error),
    /// A program cannot be linked or compiled.
    #[error(transparent)]
    Finalize(#[from] finalizer::Error),
    /// A code object is damaged.
    #[error("invalid code object: {0}")]
    InvalidCodeObject(String),
    /// The code was finalized for another floating-point unit.
    #[error(
        "the code needs fpu = \"{}\", but the agent has \"{}\"; finalize it for this platform",
        fpu_name(*needed), fpu_name(*present)
    )]
    WrongFpu {
        /// What the code relies on.
        needed: Fpu,
        /// What the agent has.
        present: Fpu,
    },
    /// The code has a custom instruction, and the platform has no unit for it.
    #[error(
        "the code needs the unit `{}` on opcode {:#x}, which the platform lacks; add it, or finalize \
         the code for this platform",
        .0.name, .0.code
    )]
    MissingUnit(CustomOpcode),
    /// Code was given to an agent that is no processor.
    #[error("{0} is a fixed-function core, which runs only its built-in kernels")]
    FixedFunction(String),
    /// A kernel or variable is missing, ambiguous or unsuitable.
    #[error("{0}")]
    Symbol(String),
    /// A buffer or kernel was used with a runtime that it does not belong to.
    #[error("{0} belongs to another runtime")]
    OtherRuntime(String),
    /// The arguments do not match the kernel's parameters.
    #[error("kernel {kernel} {problem}")]
    Arguments {
        /// The kernel's name.
        kernel: String,
        /// What is wrong, as the rest of the sentence.
        problem: String,
    },
    /// A grid or its work-groups have an impossible number of dimensions.
    #[error("{0}")]
    Dimensions(String),
    /// The agent cannot run a dispatch of this size.
    #[error("cannot dispatch {kernel}: {reason}")]
    Launch {
        /// The kernel's name.
        kernel: String,
        /// The limit that it breaks.
        reason: PacketError,
    },
    /// The [`Instruments`](crate::Instruments) that were asked for are unknown, or do not go together.
    #[error("{0}")]
    Instruments(String),
    /// A dispatch cannot be [exported](crate::Runtime::export).
    #[error("cannot export: {0}")]
    Export(String),
    /// A kernel faulted.
    #[error(transparent)]
    Fault(Box<KernelFault>),
    /// The dispatch was [cancelled](crate::Dispatch::cancel).
    #[error("the dispatch was cancelled")]
    Cancelled,
    /// An accelerator could not be [replaced](crate::Agent::replace).
    #[error("{agent} keeps its accelerator: {reason}")]
    Swap {
        /// The agent's name.
        agent: String,
        /// The cause.
        reason: String,
    },
    /// The runtime was started before a `fork`, and this is the child.
    #[error("the runtime {}; start a new one", host::FORKED)]
    Forked,
    /// The queue could not be made.
    #[error(transparent)]
    CreateQueue(#[from] CreateQueueError),
    /// The queue has stopped.
    #[error(transparent)]
    Queue(#[from] QueueError),
    /// An image or a sampler is impossible.
    #[error(transparent)]
    Image(#[from] ImageError),
}

/// Shows the message, as that is what `unwrap` and a `main` that returns an error should print.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
