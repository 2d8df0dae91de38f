//! The packet processor, driving mock accelerators.

mod bad_packets;
mod barriers;
mod dispatch;
mod mock;
mod signals;
mod wake_model;
