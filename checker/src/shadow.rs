//! Shadow memory: who last wrote and read each byte.
//!
//! A page has a stamp for each word until an access takes part of one, and has stamps of reads or of
//! writes only once there are any. So an array that is only read or only written costs twice its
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

struct Page {
    /// The logarithm of the bytes that share a stamp: 2 or 0.
    log2_granule: u32,
    writes: Vec<Stamp>,
    /// Up to two reads that are not ordered with each other. With only one, a work-item that reads
    /// last and then writes would hide its race with an earlier reader.
    reads: [Vec<Stamp>; 2],
}

impl Page {
    fn cells(&mut self, bytes: &Range<u64>) -> Range<usize> {
        if self.log2_granule != 0 && !(bytes.start | bytes.end).is_multiple_of(4) {
            self.log2_granule = 0;
            for stamps in self.reads.iter_mut().chain([&mut self.writes]) {
                *stamps = stamps.iter().flat_map(|&stamp| [stamp; 4]).collect();
                stamps.shrink_to_fit();
            }
        }
        let first = (bytes.start % PAGE_BYTES) >> self.log2_granule;
        first as usize..(first + ((bytes.end - bytes.start) >> self.log2_granule)) as usize
    }

    fn allocate(stamps: &mut Vec<Stamp>, log2_granule: u32) {
        if stamps.is_empty() {
            *stamps = vec![Stamp::default(); (PAGE_BYTES >> log2_granule) as usize];
        }
    }
}

fn stamp_at(stamps: &[Stamp], cell: usize) -> Option<Stamp> {
    stamps.get(cell).copied().filter(|it| it.actor.exists())
}

/// What the shadow memory says of an access.
#[derive(Default)]
pub(crate) struct Verdict {
    /// An earlier access that it races with.
    pub(crate) conflict: Option<Stamp>,
    /// Whether one of its bytes had never been written.
    pub(crate) unwritten: bool,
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
    /// `is_ordered` tells whether an earlier access happens before this one, and `may_race` whether
    /// the two would race if not.
    pub(crate) fn access(
        &mut self,
        mut bytes: Range<u64>,
        stamp: Stamp,
        is_write: bool,
        is_ordered: impl Fn(Stamp) -> bool,
        may_race: impl Fn(Stamp) -> bool,
    ) -> Verdict {
        let mut verdict = Verdict::default();
        let races = |&earlier: &Stamp| !is_ordered(earlier) && may_race(earlier);
        while !bytes.is_empty() {
            let end = (bytes.start | (PAGE_BYTES - 1))
                .saturating_add(1)
                .min(bytes.end);
            let index = self.index_of(bytes.start / PAGE_BYTES);
            let page = &mut self.pages[index];
            for cell in page.cells(&(bytes.start..end)) {
                let written = stamp_at(&page.writes, cell);
                verdict.unwritten |= written.is_none();
                verdict.conflict = verdict.conflict.or(written.filter(races));
                if is_write {
                    for reads in page.reads.iter_mut().filter(|it| !it.is_empty()) {
                        verdict.conflict = verdict.conflict.or(stamp_at(reads, cell).filter(races));
                        reads[cell] = Stamp::default();
                    }
                    Page::allocate(&mut page.writes, page.log2_granule);
                    page.writes[cell] = stamp;
                    continue;
                }
                let is_costly =
                    page.log2_granule == 0 && page.writes.is_empty() && page.reads[1].is_empty();
                let keeps_both = (!is_costly
                    || self.byte_pages_with_two_readers < BYTE_PAGES_WITH_TWO_READERS)
                    && stamp_at(&page.reads[0], cell).is_some_and(|it| !is_ordered(it));
                self.byte_pages_with_two_readers += usize::from(keeps_both && is_costly);
                let [first, second] = &mut page.reads;
                let reads = if keeps_both { second } else { first };
                Page::allocate(reads, page.log2_granule);
                reads[cell] = stamp;
            }
            bytes.start = end;
        }
        verdict
    }

    fn index_of(&mut self, number: u64) -> usize {
        if let Some((_, index)) = self.latest.filter(|&(latest, _)| latest == number) {
            return index;
        }
        let index = *self.indices.entry(number).or_insert_with(|| {
            self.pages.push(Page {
                log2_granule: 2,
                writes: Vec::new(),
                reads: Default::default(),
            });
            self.pages.len() - 1
        });
        self.latest = Some((number, index));
        index
    }
}
