//! News of unmapped windows.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;

use super::Window;

/// Collects the device addresses that have been unmapped, and may since have been given out again.
#[derive(Debug)]
pub struct UnmapWatch {
    /// The end for each start. Addresses are reused, so this stays small even if nobody asks.
    ranges: Arc<Mutex<BTreeMap<u32, u32>>>,
}

impl UnmapWatch {
    pub(super) fn new() -> Self {
        let ranges = Arc::default();
        Self { ranges }
    }

    pub(super) fn share(&self) -> Self {
        let ranges = Arc::clone(&self.ranges);
        Self { ranges }
    }

    /// Returns whether anybody still watches.
    pub(super) fn note(&self, window: &Window) -> bool {
        let mut ranges = self.ranges.lock();
        let end = ranges.entry(window.device).or_default();
        *end = (window.device + window.bytes).max(*end);
        Arc::strong_count(&self.ranges) > 1
    }

    /// What has been unmapped since the last call. Asking after opening each view is enough, as no
    /// address is reused while a view from before its unmapping lives.
    pub fn take(&self) -> impl Iterator<Item = Range<u32>> + use<> {
        let ranges = std::mem::take(&mut *self.ranges.lock());
        ranges.into_iter().map(|(start, end)| start..end)
    }
}
