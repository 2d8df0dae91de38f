//! Addresses that are not in use, and ranges of addresses.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// Disjoint ranges that do not touch.
pub(super) struct FreeRanges {
    ends_by_start: BTreeMap<u32, u32>,
    /// A search looks at each length once, however many holes of that length there are.
    starts_by_length: BTreeMap<u32, BTreeSet<u32>>,
}

impl FreeRanges {
    pub(super) fn new(all: Range<u32>) -> Self {
        let mut ranges = Self {
            ends_by_start: BTreeMap::new(),
            starts_by_length: BTreeMap::new(),
        };
        ranges.insert(all);
        ranges
    }

    pub(super) fn longest(&self) -> u32 {
        self.starts_by_length
            .last_key_value()
            .map_or(0, |(&length, _)| length)
    }

    pub(super) fn has_room(&self, bytes: u64) -> bool {
        u64::from(self.longest()) >= bytes
    }

    /// Takes the lowest `bytes` consecutive addresses.
    pub(super) fn take(&mut self, bytes: u32) -> Option<u32> {
        let long_enough = self.starts_by_length.range(bytes..);
        let start = *long_enough.filter_map(|(_, starts)| starts.first()).min()?;
        let end = self.remove(start)?;
        self.insert(start + bytes..end);
        Some(start)
    }

    /// Takes the highest `bytes` consecutive addresses.
    pub(super) fn take_last(&mut self, bytes: u32) -> Option<u32> {
        let long_enough = self.starts_by_length.range(bytes..);
        let start = *long_enough.filter_map(|(_, starts)| starts.last()).max()?;
        let end = self.remove(start)?;
        self.insert(start..end - bytes);
        Some(end - bytes)
    }

    pub(super) fn give_back(&mut self, mut range: Range<u32>) {
        if let Some(end) = self.remove(range.end) {
            range.end = end;
        }
        if let Some((&start, &end)) = self.ends_by_start.range(..range.start).next_back()
            && end == range.start
        {
            self.remove(start);
            range.start = start;
        }
        self.insert(range);
    }

    fn insert(&mut self, Range { start, end }: Range<u32>) {
        if start < end {
            self.ends_by_start.insert(start, end);
            self.starts_by_length
                .entry(end - start)
                .or_default()
                .insert(start);
        }
    }

    /// Removes the range that begins at `start`, if there is one, and gives its end.
    fn remove(&mut self, start: u32) -> Option<u32> {
        let end = self.ends_by_start.remove(&start)?;
        let starts = self.starts_by_length.get_mut(&(end - start))?;
        starts.remove(&start);
        if starts.is_empty() {
            self.starts_by_length.remove(&(end - start));
        }
        Some(end)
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

#[test]
fn ranges_are_taken_from_the_lowest_or_the_highest_gap() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut ranges = FreeRanges::new(0..200);
    let mut taken: Vec<Range<u32>> = Vec::new();
    for _ in 0..2000 {
        let bytes = random.u32(1..20);
        let is_free = |&start: &u32| {
            taken
                .iter()
                .all(|it| it.end <= start || start + bytes <= it.start)
        };
        let mut gaps = (0..=200 - bytes).filter(is_free);
        let (start, expected) = if random.bool() {
            (ranges.take(bytes), gaps.next())
        } else {
            (ranges.take_last(bytes), gaps.next_back())
        };
        assert_eq!(start, expected);
        match start {
            Some(start) => taken.push(start..start + bytes),
            None => ranges.give_back(taken.swap_remove(random.usize(..taken.len()))),
        }
    }
}
