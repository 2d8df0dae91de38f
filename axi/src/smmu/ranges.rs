//! Addresses that are not in use, and ranges of addresses.

use std::collections::BTreeMap;
use std::ops::Range;

/// Disjoint ranges that do not touch, as ends by start.
pub(super) struct FreeRanges(BTreeMap<u32, u32>);

impl FreeRanges {
    pub(super) fn new(all: Range<u32>) -> Self {
        Self(BTreeMap::from([(all.start, all.end)]))
    }

    fn lengths(&self) -> impl DoubleEndedIterator<Item = u32> {
        self.0.iter().map(|(start, end)| end - start)
    }

    pub(super) fn longest(&self) -> u32 {
        self.lengths().max().unwrap_or(0)
    }

    pub(super) fn has_room(&self, bytes: u64) -> bool {
        // The long ranges tend to come last.
        self.lengths()
            .rev()
            .any(|length| u64::from(length) >= bytes)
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

    /// Takes the highest `bytes` consecutive addresses.
    pub(super) fn take_last(&mut self, bytes: u32) -> Option<u32> {
        let (&start, &end) = self.0.iter().rfind(|&(start, end)| end - start >= bytes)?;
        if start < end - bytes {
            self.0.insert(start, end - bytes);
        } else {
            self.0.remove(&start);
        }
        Some(end - bytes)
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

/// What two ranges share. It may be empty.
pub(super) fn intersection(a: &Range<u64>, b: &Range<u64>) -> Range<u64> {
    a.start.max(b.start)..a.end.min(b.end)
}

pub(super) fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    !intersection(a, b).is_empty()
}

pub(super) fn covers(outer: &Range<u64>, inner: &Range<u64>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

/// The aligned `unit` of addresses that holds `address`.
pub(super) fn aligned_around(address: u64, unit: u64) -> Range<u64> {
    let start = address - address % unit;
    start..start.saturating_add(unit)
}
