//! News of unmapped windows.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use host::Mutex;

/// Collects the device addresses that have been unmapped, and may since have been given out again.
#[derive(Debug)]
pub struct UnmapWatch(Arc<News>);

#[derive(Debug, Default)]
struct News {
    /// The end for each start. Addresses are reused, so this stays small even if nobody asks.
    ranges: Mutex<BTreeMap<u32, u32>>,
    has_ranges: AtomicBool,
}

impl UnmapWatch {
    pub(super) fn new() -> Self {
        Self(Arc::default())
    }

    pub(super) fn share(&self) -> Self {
        Self(Arc::clone(&self.0))
    }

    /// Returns whether anybody still watches.
    pub(super) fn note(&self, devices: &Range<u32>) -> bool {
        let mut ranges = self.0.ranges.lock();
        let end = ranges.entry(devices.start).or_default();
        *end = devices.end.max(*end);
        self.0.has_ranges.store(true, Ordering::Relaxed);
        Arc::strong_count(&self.0) > 1
    }

    /// Whether there is anything to [take](Self::take). It costs one load.
    #[inline]
    pub fn has_news(&self) -> bool {
        self.0.has_ranges.load(Ordering::Relaxed)
    }

    /// What has been unmapped since the last call.
    ///
    /// Ask after opening each view: an allocation's addresses are not reused while a view from
    /// before its unmapping lives. If the process is shared, ask after each lookup and allocation as
    /// well, since these may take the addresses of a window that no command uses.
    pub fn take(&self) -> impl Iterator<Item = Range<u32>> + use<> {
        let mut ranges = self.0.ranges.lock();
        self.0.has_ranges.store(false, Ordering::Relaxed);
        let ranges = std::mem::take(&mut *ranges);
        ranges.into_iter().map(|(start, end)| start..end)
    }
}
