//! What passes between the cores and the L2.

use super::line::Patch;
use crate::semantics::Lanes;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Operation {
    #[default]
    Fetch,
    Load,
    LoadSync,
    Store,
    StoreSync,
    Flush,
    DropData,
    DropCode,
}

impl Operation {
    pub(super) fn is_store(self) -> bool {
        matches!(self, Self::Store | Self::StoreSync)
    }

    /// Whether it comes from a store buffer, and not from a miss.
    pub(super) fn is_buffered(self) -> bool {
        !matches!(self, Self::Fetch | Self::Load | Self::LoadSync)
    }
}

/// Who asks for what.
#[derive(Clone, Copy, Default)]
pub(super) struct Header {
    pub(super) operation: Operation,
    pub(super) core: u8,
    /// Among those of the core.
    pub(super) thread: u8,
    pub(super) line: u32,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Request {
    pub(super) header: Header,
    /// What a store writes.
    pub(super) patch: Patch,
}

/// An answer of the L2, which every core sees.
#[derive(Clone, Copy, Default)]
pub(super) struct Response {
    pub(super) header: Header,
    /// The whole line, after a store has changed it.
    pub(super) words: Lanes,
    /// Whether a `store_sync` has stored.
    pub(super) stored: bool,
    /// The line has been dropped everywhere since, so no L1 may take these words.
    pub(super) is_stale: bool,
}
