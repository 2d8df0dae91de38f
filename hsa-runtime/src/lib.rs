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

pub mod accelerator;
mod agent;
mod argument;
mod buffer;
mod dispatch;
mod error;
mod executable;
mod factory;
mod fault;
mod function;
mod grid;
mod instruments;
mod kernel;
mod launch;
mod memory;
mod mode;
mod monitor;
pub mod platform;
mod program;
mod queue;
mod requests;
mod runtime;
mod slot;
mod symbol;
mod tracker;

pub use agent::Agent;
pub use argument::Argument;
pub use axi::{
    Activity, Address, CacheCounters, Clock, Counters, FaultKind, Limits, Statistics, ThreadCycles,
    Time, Timing,
};
pub use buffer::Buffer;
pub use bytemuck::Pod;
pub use checker::{Checks, Finding, Kind as Check, ParseError as ChoiceError, Place, Traced};
pub use dispatch::{Dispatch, Progress};
pub use error::{Error, Result};
pub use executable::Executable;
pub use fault::{KernelFault, Neighbour};
pub use finalizer::Options as FinalizeOptions;
pub use function::IndirectFunction;
pub use grid::Grid;
pub use instruments::{Instruments, OnDeadlock, ProfileOutputs};
pub use kernel::{Kernel, Parameter};
pub use launch::Launch;
pub use mode::Mode;
pub use nyuzi_isa::Fpu;
pub use nyuzi_isa::code_object::CodeObject;
pub use opencl::Compiler as OpenClCompiler;
pub use packet_processor::{Condition, Signal};
pub use platform::Platform;
pub use profiler::Profile;
pub use program::Program;
pub use queue::Queue;
pub use requests::{LogError, Request, RequestLog};
pub use runtime::{Runtime, RuntimeBuilder};
pub use slot::SwapOptions;

/// Packets and ring buffers, for programs that follow the AQL protocol themselves.
pub mod aql {
    pub use axi::FenceScope;
    pub use packet_processor::{
        BarrierPacket, Header, KernelDispatchPacket, MAX_QUEUE_SIZE, MIN_QUEUE_SIZE, Packet,
        PacketError, PacketType, Producers, QueueError, Ring, Status,
    };
}
