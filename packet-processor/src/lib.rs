//! An AQL packet processor that drives accelerators over AXI-Lite.
//!
//! Producers write [`Packet`]s into the [`Ring`] of a [`Queue`] and ring its doorbell, a
//! [`Signal`]. The [`PacketProcessor`]'s one thread turns them into execution commands, advances
//! the accelerators and decrements completion signals. It never waits for one queue or command.

mod error;
mod packet;
mod processor;
mod queue;
mod ring;
mod scheduler;
mod signal;
mod standing;
mod wake;

pub use error::{PacketError, QueueError, Status};
pub use packet::{BarrierPacket, Header, KernelDispatchPacket, Packet, PacketType};
pub use processor::{CreateQueueError, PacketProcessor, ReplaceError};
pub use queue::{Listener, OnFault, Queue};
pub use ring::{MAX_QUEUE_SIZE, MIN_QUEUE_SIZE, Producers, Ring};
pub use signal::Signal;
pub use standing::{Inspector, Obstacle, QueueStanding, RunningPacket};
pub use wake::Condition;
