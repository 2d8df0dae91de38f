//! An accelerator's 32-bit AXI-Lite registers, as byte offsets.
//!
//! Up to [`KERNARG`] this is LibHSA's execution command. A 64-bit value has its high word at +4,
//! and three dimensions lie at +0, +4 and +8.

/// [`ExecutionCommand::grid_size`](crate::ExecutionCommand::grid_size).
pub const GRID_SIZE: u32 = 0x00;
/// [`ExecutionCommand::group_size`](crate::ExecutionCommand::group_size).
pub const GROUP_SIZE: u32 = 0x0c;
/// [`ExecutionCommand::dimensions`](crate::ExecutionCommand::dimensions).
pub const DIMENSIONS: u32 = 0x18;
/// [`ExecutionCommand::address_space`](crate::ExecutionCommand::address_space).
pub const ADDRESS_SPACE: u32 = 0x1c;
/// [`ExecutionCommand::kernel`](crate::ExecutionCommand::kernel).
pub const KERNEL: u32 = 0x20;
/// [`ExecutionCommand::kernarg`](crate::ExecutionCommand::kernarg).
pub const KERNARG: u32 = 0x28;
/// [`ExecutionCommand::group_bytes`](crate::ExecutionCommand::group_bytes).
pub const GROUP_BYTES: u32 = 0x30;
/// [`ExecutionCommand::private_bytes`](crate::ExecutionCommand::private_bytes).
pub const PRIVATE_BYTES: u32 = 0x34;
/// [`ExecutionCommand::packet_id`](crate::ExecutionCommand::packet_id).
pub const PACKET_ID: u32 = 0x38;
/// [`ExecutionCommand::completion_signal`](crate::ExecutionCommand::completion_signal).
pub const COMPLETION_SIGNAL: u32 = 0x40;
/// The acquire scope in bits 0 and 1, and the release scope in bits 2 and 3.
pub const FENCES: u32 = 0x48;

/// How many registers the command takes up.
pub(super) const COMMAND_WORDS: usize = FENCES as usize / 4 + 1;

/// Writing a free tag starts the command in the registers above, which may then be overwritten.
pub const START: u32 = 0x80;
/// Writing a tag stops that command within a slice. It still appears in [`DONE`], exactly once.
pub const CANCEL: u32 = 0x84;
/// Reads as the tag of the next finished command, which frees the tag, or as [`NONE_DONE`].
pub const DONE: u32 = 0x88;
/// How the command last read from [`DONE`] ended: [`COMPLETED`], [`CANCELLED`] or [`FAILED`].
pub const STATUS: u32 = 0x8c;

/// In [`DONE`]: no command has finished.
pub const NONE_DONE: u32 = u32::MAX;
/// In [`STATUS`]: all work-items ran, and the release fence is done.
pub const COMPLETED: u32 = 0;
/// In [`STATUS`]: the command was stopped through [`CANCEL`].
pub const CANCELLED: u32 = 1;
/// In [`STATUS`]: the command faulted.
pub const FAILED: u32 = 2;
