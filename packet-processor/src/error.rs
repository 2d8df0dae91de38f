//! Why a queue stops.

use axi::{Fault, FaultKind};

/// The `hsa_status_t` values that a queue can stop with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[repr(u32)]
pub enum Status {
    /// `HSA_STATUS_ERROR_INVALID_ALLOCATION`
    InvalidAllocation = 0x1003,
    /// `HSA_STATUS_ERROR_INVALID_SIGNAL`
    InvalidSignal = 0x1006,
    /// `HSA_STATUS_ERROR_INVALID_QUEUE`
    InvalidQueue = 0x1007,
    /// `HSA_STATUS_ERROR_OUT_OF_RESOURCES`
    OutOfResources = 0x1008,
    /// `HSA_STATUS_ERROR_INVALID_PACKET_FORMAT`
    InvalidPacketFormat = 0x1009,
    /// `HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS`
    IncompatibleArguments = 0x100d,
    /// `HSA_STATUS_ERROR_INVALID_CODE_OBJECT`
    InvalidCodeObject = 0x1010,
    /// `HSA_STATUS_ERROR_EXCEPTION`
    Exception = 0x1016,
}

/// What is wrong with a packet.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PacketError {
    /// Its type is unknown, or is agent dispatch.
    #[error("a kernel agent cannot run a packet of type {0}")]
    Type(u8),
    /// A fence has the reserved scope.
    #[error("fence scope 3 is reserved")]
    FenceScope,
    /// Its grid has no dimensions.
    #[error("a grid has 1 to 3 dimensions, not 0")]
    Dimensions,
    /// Its grid has too many work-items to count.
    #[error("a grid of {} has 2^64 work-items or more", extents(.0))]
    GridSize([u32; 3]),
    /// Its work-groups are empty or too large.
    #[error("a work-group has 1 to {limit} work-items, not {}", extents(.size))]
    GroupSize {
        /// The size that was asked for.
        size: [u32; 3],
        /// The accelerator's limit.
        limit: u32,
    },
    /// It asks for too much group memory.
    #[error("a work-group has at most {limit} bytes of group memory, not {bytes}")]
    GroupMemory {
        /// The size that was asked for.
        bytes: u64,
        /// The accelerator's limit.
        limit: u32,
    },
    /// It asks for too much private memory.
    #[error("a work-item has at most {limit} bytes of private memory, not {bytes}")]
    PrivateMemory {
        /// The size that was asked for.
        bytes: u32,
        /// The accelerator's limit.
        limit: u32,
    },
    /// Its kernel object is 0.
    #[error("the kernel object is null")]
    NullKernel,
    /// It holds a handle that no living signal has.
    #[error("{0:#x} is not the handle of a living signal")]
    Signal(u64),
    /// The accelerator refused it, or its kernel faulted.
    #[error(transparent)]
    Fault(Fault),
}

fn extents([x, y, z]: &[u32; 3]) -> String {
    format!("{x} x {y} x {z}")
}

impl PacketError {
    /// The status that HSA specifies for it.
    pub fn status(&self) -> Status {
        match self {
            Self::Type(_) | Self::FenceScope => Status::InvalidPacketFormat,
            Self::Dimensions | Self::GridSize(_) | Self::GroupSize { .. } => {
                Status::IncompatibleArguments
            }
            Self::GroupMemory { .. } | Self::PrivateMemory { .. } => Status::InvalidAllocation,
            Self::NullKernel => Status::InvalidCodeObject,
            Self::Signal(_) => Status::InvalidSignal,
            Self::Fault(fault) => match fault.kind {
                FaultKind::InvalidKernel => Status::InvalidCodeObject,
                FaultKind::InvalidArguments => Status::IncompatibleArguments,
                FaultKind::OutOfResources => Status::OutOfResources,
                _ => Status::Exception,
            },
        }
    }
}

/// Why a queue launches no more packets.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum QueueError {
    /// A packet was bad or faulted.
    #[error("the queue stopped at packet {id}: {error}")]
    Packet {
        /// The packet's index in the queue.
        id: u64,
        /// What was wrong.
        error: PacketError,
    },
    /// The queue was inactivated, or its packet processor has gone.
    #[error("the queue is no longer active")]
    Inactive,
    /// The queue was made before a `fork`, and this is the child.
    #[error("the queue {}", host::FORKED)]
    Forked,
}

impl QueueError {
    /// The status that HSA specifies for it.
    pub fn status(&self) -> Status {
        match self {
            Self::Packet { error, .. } => error.status(),
            Self::Inactive | Self::Forked => Status::InvalidQueue,
        }
    }
}
