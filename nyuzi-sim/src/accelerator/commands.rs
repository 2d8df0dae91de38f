//! Which commands the accelerator takes, in either mode.

use axi::{Fault, FaultKind, Limits};
use nyuzi_isa::LANES;
use nyuzi_isa::convention::{MAX_GROUP_BYTES, MAX_GROUP_ITEMS, MAX_PRIVATE_BYTES};

/// How many commands the controller holds at once.
pub(super) const COMMANDS: u32 = 16;

pub(super) fn limits() -> Limits {
    let mut limits = Limits::default();
    limits.commands = COMMANDS;
    limits.wavefront_items = LANES as u32;
    limits.group_items = MAX_GROUP_ITEMS;
    limits.group_bytes = MAX_GROUP_BYTES;
    limits.private_bytes = MAX_PRIVATE_BYTES;
    limits
}

pub(super) fn tag_in_use() -> Fault {
    Fault::new(FaultKind::InvalidArguments, "the command's tag is not free")
}

/// From how many work-groups on a timed accelerator gives each to one thread. Parking takes about
/// twice the instructions, so half the threads may as well be idle.
pub(super) fn enough_groups(threads: u32) -> u32 {
    threads / 2
}
