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

    fn bit(self) -> u8 {
        1 << self as u8
    }

    /// The bits of the classes that it could race with.
    fn rivals(self) -> u8 {
        if self.writes() {
            u8::MAX
        } else {
            Self::Write.bit() | Self::AtomicWrite.bit()
        }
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
    /// A bit for each class that has stamps. Most pages have one, and the others cost no time.
    classes: u8,
    /// For each class, up to two accesses that are not ordered with each other. With only one, a
    /// work-item that reads last and then writes would hide its race with an earlier reader.
    stamps: [[Vec<Stamp>; 2]; 4],
    /// What the writes have stored, if equal values are allowed.
    values: Vec<u8>,
}

impl Page {
    #[cold]
    fn split_words(&mut self) {
        self.log2_granule = 0;
        for stamps in self.stamps.as_flattened_mut() {
            *stamps = stamps.iter().flat_map(|&stamp| [stamp; 4]).collect();
            stamps.shrink_to_fit();
        }
    }

    #[inline]
    fn get(&self, class: Class, slot: usize, cell: usize) -> Option<Stamp> {
        let stamp = self.stamps[class as usize][slot].get(cell);
        stamp.copied().filter(|it| it.actor.exists())
    }

    #[inline]
    fn set(&mut self, class: Class, slot: usize, cell: usize, stamp: Stamp) {
        match self.stamps[class as usize][slot].get_mut(cell) {
            Some(own) => *own = stamp,
            None => self.allocate(class, slot)[cell] = stamp,
        }
    }

    #[cold]
    fn allocate(&mut self, class: Class, slot: usize) -> &mut [Stamp] {
        self.classes |= class.bit();
        let stamps = &mut self.stamps[class as usize][slot];
        *stamps = vec![Stamp::default(); (PAGE_BYTES >> self.log2_granule) as usize];
        stamps
    }

    /// An earlier access of one of these classes that races with the present one.
    #[inline]
    fn conflict(&self, classes: u8, cell: usize, judge: &impl Judge) -> Option<Stamp> {
        let mut classes = classes & self.classes;
        while classes != 0 {
            let class = Class::ALL[classes.trailing_zeros() as usize];
            classes &= classes - 1;
            for earlier in (0..2).map_while(|slot| self.get(class, slot, cell)) {
                if !judge.is_ordered(earlier) && judge.may_race(earlier) {
                    return Some(earlier);
                }
            }
        }
        None
    }

    /// Stores the low bytes of a value in a cell, and tells whether that had them already.
    fn store(&mut self, cell: usize, value: u32) -> bool {
        self.values.resize(PAGE_BYTES as usize, 0);
        if self.log2_granule == 0 {
            return std::mem::replace(&mut self.values[cell], value as u8) == value as u8;
        }
        let old = &mut self.values.as_chunks_mut().0[cell];
        std::mem::replace(old, value.to_le_bytes()) == value.to_le_bytes()
    }

    /// Whatever races with the others from now on races with this write too.
    #[inline]
    fn note_write(&mut self, cell: usize, stamp: Stamp) {
        if self.classes & !Class::Write.bit() != 0 {
            let others = self.stamps[1..].as_flattened_mut().iter_mut();
            others
                .filter_map(|it| it.get_mut(cell))
                .for_each(|it| *it = Stamp::default());
        }
        self.set(Class::Write, 0, cell, stamp);
    }

    /// For an access that many work-items may make at once. `budget` is how many more pages of
    /// bytes that are only read may keep two readers.
    #[inline]
    fn note_shared(
        &mut self,
        cell: usize,
        (class, stamp): (Class, Stamp),
        judge: &impl Judge,
        budget: &mut usize,
    ) {
        let Some(first) = self.get(class, 0, cell).filter(|&it| !judge.is_ordered(it)) else {
            return self.set(class, 0, cell, stamp);
        };
        let is_costly = self.log2_granule == 0
            && self.classes == Class::Read.bit()
            && self.stamps[class as usize][1].is_empty();
        if is_costly && *budget == 0 {
            return self.set(class, 0, cell, stamp);
        }
        *budget -= usize::from(is_costly);
        // No barrier orders another group's access, so that is the one to keep.
        let keeps_second = judge.shares_group(first)
            && (self.get(class, 1, cell)).is_some_and(|it| !judge.shares_group(it));
        if !keeps_second {
            self.set(class, 1, cell, stamp);
        }
    }
}

pub(crate) struct Shadow {
    pages: Vec<Page>,
    indices: FxHashMap<u64, usize>,
    /// The number and the index of the page that was used last.
    latest: (u64, usize),
    /// See [`BYTE_PAGES_WITH_TWO_READERS`].
    budget: usize,
}

impl Default for Shadow {
    fn default() -> Self {
        Self {
            pages: Vec::new(),
            indices: FxHashMap::default(),
            latest: (u64::MAX, 0),
            budget: BYTE_PAGES_WITH_TWO_READERS,
        }
    }
}

impl Shadow {
    /// Notes an access, and gives an earlier one that it races with. A write that has a `value`
    /// does not race with one of the same value; that gives its bytes from an offset on.
    #[inline]
    pub(crate) fn access(
        &mut self,
        bytes: &Range<u64>,
        (class, stamp): (Class, Stamp),
        value: Option<impl Fn(u64) -> u32>,
        judge: &impl Judge,
    ) -> Option<Stamp> {
        let mut conflict = None;
        let mut address = bytes.start;
        while address < bytes.end {
            if self.latest.0 != address / PAGE_BYTES {
                self.turn_to(address / PAGE_BYTES);
            }
            let page = &mut self.pages[self.latest.1];
            if page.log2_granule != 0 && !(bytes.start | bytes.end).is_multiple_of(4) {
                page.split_words();
            }
            let cell = ((address % PAGE_BYTES) >> page.log2_granule) as usize;
            let mut rivals = class.rivals();
            if (value.as_ref()).is_some_and(|value| page.store(cell, value(address - bytes.start)))
            {
                rivals &= !Class::Write.bit();
            }
            conflict = conflict.or(page.conflict(rivals, cell, judge));
            match class {
                Class::Write => page.note_write(cell, stamp),
                _ => page.note_shared(cell, (class, stamp), judge, &mut self.budget),
            }
            address += 1 << page.log2_granule;
        }
        conflict
    }

    fn turn_to(&mut self, number: u64) {
        let index = *self.indices.entry(number).or_insert_with(|| {
            self.pages.push(Page {
                log2_granule: 2,
                classes: 0,
                stamps: Default::default(),
                values: Vec::new(),
            });
            self.pages.len() - 1
        });
        self.latest = (number, index);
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
            let classes = Vec::from_iter(
                Class::ALL
                    .into_iter()
                    .filter(|it| page.classes & it.bit() != 0),
            );
            for cell in 0..(PAGE_BYTES / granule) as usize {
                let stamped = |class| Some((class, page.get(class, 0, cell)?));
                let Some((class, stamp)) = classes.iter().copied().find_map(stamped) else {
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
