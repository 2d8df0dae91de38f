//! The device addresses that are not in use.

use std::collections::BTreeMap;
use std::ops::Range;

/// Disjoint ranges that do not touch, as ends by start.
pub(super) struct FreeRanges(BTreeMap<u32, u32>);

impl FreeRanges {
    pub(super) fn new(all: Range<u32>) -> Self {
        Self(BTreeMap::from([(all.start, all.end)]))
    }

    fn lengths(&self) -> impl Iterator<Item = u32> {
        self.0.iter().map(|(start, end)| end - start)
    }

    pub(super) fn longest(&self) -> u32 {
        self.lengths().max().unwrap_or(0)
    }

    pub(super) fn has_room(&self, bytes: u64) -> bool {
        self.lengths().any(|length| u64::from(length) >= bytes)
    }

    /// Takes the lowest `bytes` consecutive addresses.
    pub(super) fn take(&mut self, bytes: u32) -> Option<u32> {
        let (&start, &end) = self.0.iter().find(|&(start, end)| end - start >= bytes)?;
        self.0.remove(&start);
        if start + bytes < end {
            self.0.insert(start + bytes, end);
        }
        Some(start)
    }

    pub(super) fn give_back(&mut self, range: Range<u32>) {
        let end = self.0.remove(&range.end).unwrap_or(range.end);
        let start = match self.0.range(..range.start).next_back() {
            Some((&start, &end)) if end == range.start => start,
            _ => range.start,
        };
        self.0.insert(start, end);
    }
}
