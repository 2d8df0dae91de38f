//! Shadow memory: who last wrote and read each byte.
//!
//! A page has a stamp for each word until an access takes part of one, and has stamps of a class of
//! access only once there are any. So an array that is only read or only written costs twice its
//! size, or eight times if its elements are bytes.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::order::Actor;

const PAGE_BYTES: u64 = 1024;
/// Pages of bytes that are only read would double in cost with a second reader, so only so many
/// keep one.
const BYTE_PAGES_WITH_TWO_READERS: usize = 32;

/// The record of an access: who made it, and at which probe.
#[derive(Clone, Copy, Default)]
pub(crate) struct Stamp {
    pub(crate) actor: Actor,
    pub(crate) probe: u32,
}

/// Each class has stamps of its own, as a work-item's atomic update must not hide its plain write.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Class {
    Write,
    AtomicWrite,
    Read,
    AtomicRead,
}

impl Class {
    const ALL: [Self; 4] = [Self::Write, Self::AtomicWrite, Self::Read, Self::AtomicRead];

    pub(crate) fn writes(self) -> bool {
        matches!(self, Self::Write | Self::AtomicWrite)
    }
}

/// How an earlier access stands to the present one.
pub(crate) trait Judge {
    /// Whether it happens before.
    fn is_ordered(&self, earlier: Stamp) -> bool;
    /// Whether the two would race if not.
    fn may_race(&self, earlier: Stamp) -> bool;
    /// Whether it was made by the same work-group.
    fn shares_group(&self, earlier: Stamp) -> bool;
}

struct Page {
    /// The logarithm of the bytes that share a stamp: 2 or 0.
    log2_granule: u32,
    /// For each class, up to two accesses that are not ordered with each other. With only one, a
    /// work-item that reads last and then writes would hide its race with an earlier reader.
    stamps: [[Vec<Stamp>; 2]; 4],
    /// What the writes have stored, if equal values are allowed.
    values: Vec<u8>,
}

impl Page {
    fn cells(&mut self, bytes: &Range<u64>) -> Range<usize> {
        if self.log2_granule != 0 && !(bytes.start | bytes.end).is_multiple_of(4) {
            self.log2_granule = 0;
            for stamps in self.stamps.as_flattened_mut() {
                *stamps = stamps.iter().flat_map(|&stamp| [stamp; 4]).collect();
                stamps.shrink_to_fit();
            }
        }
        let first = (bytes.start % PAGE_BYTES) >> self.log2_granule;
        first as usize..(first + ((bytes.end - bytes.start) >> self.log2_granule)) as usize
    }

    #[inline]
    fn get(&self, class: Class, slot: usize, cell: usize) -> Option<Stamp> {
        let stamp = self.stamps[class as usize][slot].get(cell);
        stamp.copied().filter(|it| it.actor.exists())
    }

    #[inline]
    fn set(&mut self, class: Class, slot: usize, cell: usize, stamp: Stamp) {
        let stamps = &mut self.stamps[class as usize][slot];
        if stamps.is_empty() {
            *stamps = vec![Stamp::default(); (PAGE_BYTES >> self.log2_granule) as usize];
        }
        stamps[cell] = stamp;
    }

    /// An earlier access of a class that races with the present one.
    #[inline]
    fn conflict(&self, class: Class, cell: usize, judge: &impl Judge) -> Option<Stamp> {
        let races = |&earlier: &Stamp| !judge.is_ordered(earlier) && judge.may_race(earlier);
        let first = self.get(class, 0, cell)?;
        (Some(first).filter(races)).or_else(|| self.get(class, 1, cell).filter(races))
    }

    /// Stores a value in a cell, and tells whether that had it already.
    fn store(&mut self, cell: usize, value: &[u8]) -> bool {
        self.values.resize(PAGE_BYTES as usize, 0);
        let old = &mut self.values[cell << self.log2_granule..][..value.len()];
        let is_equal = old == value;
        old.copy_from_slice(value);
        is_equal
    }
}

#[derive(Default)]
pub(crate) struct Shadow {
    pages: Vec<Page>,
    indices: FxHashMap<u64, usize>,
    /// The number and the index of the page that was used last.
    latest: Option<(u64, usize)>,
    byte_pages_with_two_readers: usize,
}

impl Shadow {
    /// Notes an access, and gives an earlier one that it races with. A write that has its `value`
    /// does not race with one of the same value.
    #[inline]
    pub(crate) fn access(
        &mut self,
        mut bytes: Range<u64>,
        (class, stamp): (Class, Stamp),
        mut value: Option<&[u8]>,
        judge: &impl Judge,
    ) -> Option<Stamp> {
        let mut conflict = None;
        while !bytes.is_empty() {
            let end = (bytes.start | (PAGE_BYTES - 1))
                .saturating_add(1)
                .min(bytes.end);
            let index = self.index_of(bytes.start / PAGE_BYTES);
            let page = &mut self.pages[index];
            for cell in page.cells(&(bytes.start..end)) {
                let own = value
                    .as_mut()
                    .and_then(|it| it.split_off(..1 << page.log2_granule));
                if !own.is_some_and(|own| page.store(cell, own)) {
                    conflict = conflict.or_else(|| page.conflict(Class::Write, cell, judge));
                }
                conflict = conflict.or_else(|| page.conflict(Class::AtomicWrite, cell, judge));
                if class.writes() {
                    conflict = conflict.or_else(|| page.conflict(Class::Read, cell, judge));
                    conflict = conflict.or_else(|| page.conflict(Class::AtomicRead, cell, judge));
                }

                if class == Class::Write {
                    // Whatever races with the others from now on races with this write too.
                    let all = page.stamps.as_flattened_mut().iter_mut();
                    for other in all.filter_map(|it| it.get_mut(cell)) {
                        *other = Stamp::default();
                    }
                    page.set(class, 0, cell, stamp);
                    continue;
                }
                let Some(first) = page.get(class, 0, cell).filter(|&it| !judge.is_ordered(it))
                else {
                    page.set(class, 0, cell, stamp);
                    continue;
                };
                let is_costly = page.log2_granule == 0
                    && page.stamps[Class::Write as usize][0].is_empty()
                    && page.stamps[class as usize][1].is_empty();
                if is_costly && self.byte_pages_with_two_readers == BYTE_PAGES_WITH_TWO_READERS {
                    page.set(class, 0, cell, stamp);
                    continue;
                }
                self.byte_pages_with_two_readers += usize::from(is_costly);
                // No barrier orders another group's access, so that is the one to keep.
                let keeps_second = judge.shares_group(first)
                    && page
                        .get(class, 1, cell)
                        .is_some_and(|it| !judge.shares_group(it));
                if !keeps_second {
                    page.set(class, 1, cell, stamp);
                }
            }
            bytes.start = end;
        }
        conflict
    }

    #[inline]
    fn index_of(&mut self, number: u64) -> usize {
        if let Some((_, index)) = self.latest.filter(|&(latest, _)| latest == number) {
            return index;
        }
        let index = *self.indices.entry(number).or_insert_with(|| {
            self.pages.push(Page {
                log2_granule: 2,
                stamps: Default::default(),
                values: Vec::new(),
            });
            self.pages.len() - 1
        });
        self.latest = Some((number, index));
        index
    }

    /// In the order of their addresses, the runs of bytes that one probe has accessed. Of several
    /// accesses to a byte, the first of [`Class::ALL`] counts.
    pub(crate) fn runs(&self, limit: usize) -> Vec<(Range<u64>, Class, Stamp)> {
        let mut pages = Vec::from_iter(&self.indices);
        pages.sort_unstable();
        let mut runs: Vec<(Range<u64>, Class, Stamp)> = Vec::new();
        for (&number, &index) in pages {
            let page = &self.pages[index];
            let granule = 1 << page.log2_granule;
            for cell in 0..(PAGE_BYTES / granule) as usize {
                let stamped = |class| Some((class, page.get(class, 0, cell)?));
                let Some((class, stamp)) = Class::ALL.into_iter().find_map(stamped) else {
                    continue;
                };
                let start = number * PAGE_BYTES + cell as u64 * granule;
                match runs.last_mut() {
                    Some((run, _, first)) if run.end == start && first.probe == stamp.probe => {
                        run.end += granule;
                    }
                    _ => runs.push((start..start + granule, class, stamp)),
                }
            }
            if runs.len() >= limit {
                break;
            }
        }
        runs
    }
}
