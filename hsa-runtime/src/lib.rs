//! A safe HSA runtime over emulated Nyuzi vector processors.
//!
//! A [`Runtime`] builds the system that a [`Platform`] describes and allocates [`Buffer`]s. Each of
//! its [`Agent`]s compiles HSAIL or BRIG into an [`Executable`], whose [`Kernel`]s are dispatched
//! through a [`Queue`].
//!
//! ```no_run
//! use hsa_runtime::{Runtime, args};
//!
//! let runtime = Runtime::new()?;
//! let executable = runtime.agent().compile("scale.hsail", std::fs::read("scale.hsail")?)?;
//! let mut values = runtime.buffer_from(&[1.0_f32, 2.0, 3.0])?;
//! let queue = runtime.agent().queue()?;
//! queue.dispatch(&executable.kernel("scale")?, 3, &args![&mut values, 0.5_f32])?;
//! println!("{:?}", values.to_vec());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// Imports run one way. Each module may use those that follow it here:
//
//     export      a dispatch as an image for a stock Nyuzi
//     runtime     builds the system, and owns it
//     dispatch    grids, arguments, packets and queues
//     code        programs, executables and kernels
//     agent       accelerators as the host sees them, and their swaps
//     monitor     checks, profiles and limits
//     image       images and samplers
//     memory      buffers and kernarg blocks
//     error
//     platform, accelerator, requests

pub mod accelerator;
mod agent;
mod code;
mod dispatch;
mod error;
mod export;
pub mod image;
mod memory;
mod monitor;
pub mod platform;
mod requests;
mod runtime;

pub use agent::{Agent, Mode, SwapOptions};
pub use axi::{
    Activity, Address, CacheCounters, Clock, Counters, FaultKind, Limits, Statistics, ThreadCycles,
    Time, Timing,
};
pub use bytemuck::Pod;
#[doc(hidden)]
pub use checker::{Checker, unstable as checking};
pub use checker::{
    Checks, Finding, FindingPattern, Kind as Check, ParseError as ChoiceError, Place, Suppressions,
    Traced,
};
#[doc(hidden)]
pub use code::linker;
pub use code::{Executable, IndirectFunction, Kernel, Parameter, Program};
pub use dispatch::{Argument, Dispatch, Grid, Launch, Progress, Queue};
pub use error::{Error, KernelFault, Neighbour, Result};
pub use export::{Export, ExportedBuffer};
pub use finalizer::Options as FinalizeOptions;
#[doc(hidden)]
pub use finalizer::optional_passes;
pub use image::{Image, Sampler};
pub use memory::Buffer;
pub use monitor::{Instruments, OnDeadlock, ProfileOutputs};
pub use nyuzi_isa::code_object::{AddressSpace, CodeObject, Declaration, SourceFrame, SourceTrace};
pub use nyuzi_isa::{CustomOpcode, Fpu};
pub use opencl::Compiler as OpenClCompiler;
pub use packet_processor::{Condition, Signal};
pub use platform::Platform;
pub use profiler::Profile;
#[doc(hidden)]
pub use profiler::unstable as profiling;
pub use requests::{LogError, Request, RequestLog};
pub use runtime::{Runtime, RuntimeBuilder};

/// Packets and ring buffers, for programs that follow the AQL protocol themselves.
pub mod aql {
    pub use axi::FenceScope;
    pub use packet_processor::{
        BarrierPacket, Header, KernelDispatchPacket, MAX_QUEUE_SIZE, MIN_QUEUE_SIZE, Packet,
        PacketError, PacketType, Producers, QueueError, Ring, Status,
    };
}
