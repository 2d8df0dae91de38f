//! Windows, and how they lie in the device's address space.

use std::ops::Range;

use super::page_table::Permissions;

/// Device addresses from here up belong to the I/O bus and are never mapped.
pub const IO_BASE: u32 = 0xffff_0000;

/// Windows begin here, so that a null pointer faults even with a large offset.
pub(super) const FIRST_WINDOW: u32 = 0x0100_0000;

/// Bytes after each window that no other gets, so that an overrun faults before it reaches one.
pub(super) const GUARD_BYTES: u32 = 0x1_0000;

/// Whole pages of host memory, and where the device sees them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Window {
    /// The host address of the first byte.
    pub host: u64,
    /// The device address of the first byte.
    pub device: u32,
    /// The length, a multiple of [`PAGE_BYTES`](super::PAGE_BYTES).
    pub bytes: u32,
    /// What the device may do there. Pages that the program has made read-only stay so.
    pub permissions: Permissions,
    /// Whether every object that it shows a byte of lies in it. If not, it is a piece of the
    /// program's memory, and other host addresses may have any device address.
    pub is_whole: bool,
}

impl Window {
    pub(super) fn hosts(&self) -> Range<u64> {
        self.host..self.host + u64::from(self.bytes)
    }

    /// The device addresses that it takes, with the guard after it.
    pub(super) fn footprint(&self) -> Range<u32> {
        self.device..self.device + self.bytes + GUARD_BYTES
    }

    pub(super) fn device_address(&self, host: u64) -> u32 {
        self.device + (host - self.host) as u32
    }

    pub(super) fn device_addresses(&self, hosts: &Range<u64>) -> Range<u32> {
        self.device_address(hosts.start)..self.device_address(hosts.end)
    }

    pub(super) fn translation(self, host: u64) -> Translation {
        Translation {
            device: self.device_address(host),
            window: self,
        }
    }
}

/// Where the device sees a host address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Translation {
    /// The device address.
    pub device: u32,
    /// The window that it lies in.
    pub window: Window,
}

/// Why memory could not be mapped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum MapError {
    /// No free range of device addresses is long enough.
    #[error("no room for {0} more bytes in the device's 4 GiB address space")]
    AddressSpace(u64),
    /// The operating system refused.
    #[error("the host cannot allocate {0} bytes: {1}")]
    Host(u64, std::io::Error),
}
